// A workspace's labels: a file for each reviewer, which only grows. Every file in the folder counts, so copying merges.
import { existsSync } from 'node:fs';
import { open, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { appendLines, makeFolder } from '../../common/durable';
import { messageOf, UserError } from '../../common/errors';
import { explainFileError, realPlace } from '../../common/files';
import { randomHex, sha256 } from '../../common/hash';
import { jsonLines } from '../../common/journal';
import { groupBy } from '../../common/lists';
import { parseLoosely } from '../../common/loose';
import { parseWith } from '../../common/parse';
import { Queue } from '../../common/work';
import type { Workspace } from '../../workspace/workspace';
import { damageOf, eachPiece, encodingOf, objectsIn, readAt, summarise } from '../rollouts/json-file';
import { foldersUnder } from '../rollouts/walk';
import { type Label, LABEL_FORMAT, labelSchema, type NewLabel, newLabelSchema } from './label';

const MAX_FILE_BYTES = 256e6;
/** Agreement is reckoned for each two of them. */
const MAX_REVIEWERS = 500;

export interface LabelSet {
  labels: Label[];
  problems: string[];
}

export interface Merged {
  added: number;
  /** Those that were here already. */
  known: number;
  problems: string[];
}

/** The hash keeps apart names that differ only in case, or in what a file name can't hold. */
function stemOf(reviewer: string): string {
  const words = reviewer
    .normalize('NFKD')
    .toLowerCase()
    .replace(/\p{M}/gu, '')
    .match(/[a-z0-9]+/g);
  return `${words?.join('-').slice(0, 40) ?? 'reviewer'}-${sha256(reviewer).slice(0, 10)}`;
}

async function readLabels(path: string): Promise<LabelSet> {
  const [labels, damage]: [Label[], string[]] = [[], []];
  const failure = await eachPiece(path, { maxBytes: MAX_FILE_BYTES }, (piece) => {
    const values = objectsIn(piece);
    if (!values) damage.push(damageOf(piece));
    for (const value of values ?? []) {
      try {
        labels.push(parseLoosely(labelSchema, value, `Line ${piece.number} of ${path}`));
      } catch (error) {
        damage.push(`${messageOf(error)} It was left out.`);
      }
    }
    return labels.length > 0 || damage.length < 1000;
  }).catch((error: unknown) => (error instanceof UserError ? error.message : Promise.reject(error as Error)));
  if (labels.length === 0 && damage.length > 0)
    return { labels, problems: [`${path} holds no labels; expected JSON Lines of ${LABEL_FORMAT}. ${damage[0]}`] };
  return { labels, problems: [...summarise(damage), ...(failure ? [failure] : [])] };
}

/** An editor may have saved it as UTF-16, where our lines couldn't be read. */
async function takesOurLines(path: string): Promise<boolean> {
  if (!existsSync(path)) return true;
  const file = await open(path);
  const head = await readAt(file, 0, 2).finally(() => file.close());
  return head.length < 2 || encodingOf(head) === 'utf-8';
}

const inOrder = (a: Label, b: Label): number => Date.parse(a.time) - Date.parse(b.time) || (a.id < b.id ? -1 : 1);

const holdsSomething = ({ verdict, tags, note, cites }: Label): boolean =>
  verdict !== null || tags.length > 0 || note.trim() !== '' || cites.length > 0;

export class Labels {
  private readonly writes = new Queue();
  private readonly files = new Map<string, { stamp: string; set: LabelSet }>();

  constructor(private readonly workspace: Workspace) {}

  /** Once it returns, the label survives a crash. */
  add(given: NewLabel): Promise<Label> {
    return this.writes.run(async () => {
      const fields = parseWith(newLabelSchema, given, 'The label');
      // It comes after the one that it replaces, whatever the clock says.
      const time = (await this.history()).labels
        .filter(({ reviewer, rollout }) => reviewer === fields.reviewer && rollout === fields.rollout)
        .reduce((latest, earlier) => Math.max(latest, Date.parse(earlier.time) + 1), Date.now());
      const label: Label = {
        format: LABEL_FORMAT,
        id: randomHex(20),
        ...fields,
        tags: [...new Set(fields.tags)],
        time: new Date(time).toISOString(),
      };
      await this.store(label.reviewer, [label]);
      return label;
    });
  }

  /** Each reviewer's latest on each rollout, oldest first. */
  async all(): Promise<LabelSet> {
    const { labels, problems } = await this.history();
    const latest = new Map(labels.toSorted(inOrder).map((label) => [`${label.rollout}\n${label.reviewer}`, label]));
    return { labels: [...latest.values()].filter(holdsSomething).toSorted(inOrder), problems };
  }

  /** Takes in a label file, a folder of them, or another workspace's. */
  merge(path: string): Promise<Merged> {
    return this.writes.run(async () => {
      const stats = await stat(path).catch((error: unknown) => Promise.reject(explainFileError(error, `read ${path}`)));
      const folder = existsSync(join(path, 'labels')) ? join(path, 'labels') : path;
      const { labels, problems } = stats.isDirectory()
        ? await this.readFolder(folder, new Map())
        : await readLabels(path);
      if (labels.length === 0)
        throw new UserError(
          problems[0] ??
            `${path} holds no labels; expected JSON Lines of ${LABEL_FORMAT}. Choose a file from a workspace's labels folder.`,
        );
      const ours = (await this.history()).labels;
      if (new Set([...ours, ...labels].map(({ reviewer }) => reviewer)).size > MAX_REVIEWERS)
        throw new UserError(`${path} brings too many reviewers; a workspace's limit is ${MAX_REVIEWERS}. Merge fewer.`);
      const here = new Set(ours.map(({ id }) => id));
      const theirs = [...new Map(labels.map((label) => [label.id, label])).values()];
      const fresh = theirs.filter(({ id }) => !here.has(id));
      for (const [reviewer, own] of groupBy(fresh, (label) => label.reviewer)) await this.store(reviewer, own);
      return { added: fresh.length, known: theirs.length - fresh.length, problems };
    });
  }

  private async store(reviewer: string, labels: readonly Label[]): Promise<void> {
    const folder = await this.workspace.writable('labels');
    try {
      await makeFolder(folder);
      let stem = stemOf(reviewer);
      while (!(await takesOurLines(join(folder, `${stem}.jsonl`)))) stem += '-more';
      await appendLines(join(folder, `${stem}.jsonl`), jsonLines(labels));
    } catch (error) {
      throw explainFileError(error, `write in ${folder}`);
    }
  }

  /** Every label that was ever given. */
  private async history(): Promise<LabelSet> {
    const folder = this.workspace.path('labels');
    return existsSync(folder) ? this.readFolder(folder, this.files) : { labels: [], problems: [] };
  }

  private async readFolder(folder: string, cache: Labels['files']): Promise<LabelSet> {
    const [within, problems, sets]: [string, string[], LabelSet[]] = [await realPlace(folder), [], []];
    for await (const paths of foldersUnder(within, { within, problems }))
      for (const path of paths) {
        const stats = await stat(path).catch(() => undefined);
        if (!stats) continue;
        const stamp = `${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
        const known = cache.get(path);
        const set = known?.stamp === stamp ? known.set : await readLabels(path);
        cache.set(path, { stamp, set });
        sets.push(set);
      }
    return {
      labels: sets.flatMap((set) => set.labels),
      problems: [...problems, ...sets.flatMap((set) => set.problems)],
    };
  }
}
