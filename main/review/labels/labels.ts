// A workspace's labels: a file for each reviewer, which only grows. Every file in the folder counts, so copying merges.
import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { appendLines, makeFolder } from '../../common/durable';
import { UserError } from '../../common/errors';
import { encodingOf, explainFileError, realPlace, startOf } from '../../common/files';
import { randomHex, sha256 } from '../../common/hash';
import { jsonLines } from '../../common/journal';
import { groupBy } from '../../common/lists';
import { parseWith } from '../../common/parse';
import type { Workspace } from '../../harness/workspace/workspace';
import type { Library } from '../rollouts/library';
import { foldersUnder } from '../rollouts/walk';
import { attach } from './attach';
import { opinionOf } from './csv';
import { FormerIds } from './former-ids';
import { after, type Attached, inOrder, type Label, LABEL_FORMAT, type NewLabel, newLabelSchema } from './label';
import { planMerge } from './merge';
import { EXPECTED, type LabelSet, readLabels } from './read';
import { accountName } from './reviewer';

/** Agreement is reckoned for each two of them. */
const MAX_REVIEWERS = 500;
/** Ends the name of a file of labels that were given elsewhere. */
const MERGED = '.merged.jsonl';

export interface Merged {
  added: number;
  /** Those that were here already. */
  known: number;
  problems: string[];
  /** Names that were kept apart, and verdicts that changed or didn't. Absent where there is nothing to tell. */
  notes?: string[];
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

/** An editor may have saved it as UTF-16, where our lines couldn't be read. */
const takesOurLines = async (path: string): Promise<boolean> =>
  !existsSync(path) || encodingOf(await startOf(path)) === 'utf-8';

const keyOf = ({ rollout, reviewer }: Label): string => `${rollout}\n${reviewer}`;

/** Release 0.1.0 stored the switch as it stood at each later note or tag. The earlier line says how the verdict was made. */
function withTrueBlindness(labels: readonly Label[]): Label[] {
  const [mended, last] = [new Map<Label, Label>(), new Map<string, Label>()];
  for (const label of labels.filter(({ saw }) => !saw).toSorted(inOrder)) {
    const before = last.get(keyOf(label));
    const isFlipped = label.verdict && before?.verdict === label.verdict && before.blind !== label.blind;
    if (isFlipped && opinionOf(before) !== opinionOf(label)) mended.set(label, { ...label, blind: before.blind });
    last.set(keyOf(label), mended.get(label) ?? label);
  }
  return labels.map((label) => mended.get(label) ?? label);
}

const holdsSomething = ({ verdict, tags, note, cites }: Label): boolean =>
  verdict !== null || tags.length > 0 || note.trim() !== '' || cites.length > 0;

export class Labels {
  private readonly writes = pLimit(1);
  private readonly files = new Map<string, { stamp: string; set: LabelSet }>();

  private readonly former: FormerIds;

  /** Without a library, labels stay under the ids that they were stored with. */
  constructor(
    private readonly workspace: Workspace,
    private readonly library?: Pick<Library, 'lastEntries'>,
  ) {
    this.former = new FormerIds(workspace);
  }

  /** Once it returns, the label survives a crash. */
  add(given: NewLabel): Promise<Attached> {
    return this.writes(async () => {
      const fields = parseWith(newLabelSchema, given, 'The label');
      const tags = [...new Set(fields.tags)];
      const label: Label = { format: LABEL_FORMAT, id: randomHex(20), ...fields, tags, time: after([], Date.now()) };
      const [attached, ...earlier] = await this.attached([label, ...(await this.history()).labels]);
      // It comes after the one that it replaces, whatever the clock says.
      const time = after(
        earlier.filter((one) => keyOf(one) === keyOf(attached!)),
        Date.now(),
      );
      await this.store(label.reviewer, [{ ...label, time }]);
      return { ...attached!, time };
    });
  }

  /** Each reviewer's latest on each rollout, oldest first. */
  async all(): Promise<LabelSet<Attached>> {
    const { labels, problems } = await this.history();
    const attached = await this.attached(withTrueBlindness(labels));
    const latest = new Map(attached.toSorted(inOrder).map((label) => [keyOf(label), label]));
    return { labels: [...latest.values()].filter(holdsSomething).toSorted(inOrder), problems };
  }

  /** Takes in a label file, a folder of them, or another workspace's. */
  merge(path: string): Promise<Merged> {
    return this.writes(async () => {
      const stats = await stat(path).catch((error: unknown) => Promise.reject(explainFileError(error, `read ${path}`)));
      const folder = existsSync(join(path, 'labels')) ? join(path, 'labels') : path;
      const { labels, problems } = stats.isDirectory()
        ? await this.readFolder(folder, new Map())
        : await readLabels(path);
      if (labels.length === 0)
        throw new UserError(
          problems[0] ?? `${path} holds no labels; ${EXPECTED}. Choose a file from a workspace's labels folder.`,
        );
      const { labels: ours, merged } = await this.history();
      const both = [...ours, ...labels];
      if (new Set(both.map(({ reviewer }) => reviewer)).size > MAX_REVIEWERS)
        throw new UserError(`${path} brings too many reviewers; a workspace's limit is ${MAX_REVIEWERS}. Merge fewer.`);
      const held = (await this.attached(both)).map(({ rollout }, i) => ({
        label: both[i]!,
        on: rollout,
        isMerged: merged.has(both[i]!),
      }));
      const { fresh, known, notes } = planMerge(held.slice(0, ours.length), held.slice(ours.length), accountName());
      for (const [reviewer, own] of groupBy(fresh, (label) => label.reviewer)) await this.store(reviewer, own, MERGED);
      return { added: fresh.length, known, problems, ...(notes.length > 0 && { notes }) };
    });
  }

  private async attached(labels: readonly Label[]): Promise<Attached[]> {
    const entries = labels.length > 0 && this.library ? await this.library.lastEntries() : [];
    return attach(await this.former.upgrade(labels, entries), entries);
  }

  private async store(reviewer: string, labels: readonly Label[], ending = '.jsonl'): Promise<void> {
    const folder = await this.workspace.writable('labels');
    try {
      await makeFolder(folder);
      let stem = stemOf(reviewer);
      while (!(await takesOurLines(join(folder, stem + ending)))) stem += '-more';
      await appendLines(join(folder, stem + ending), jsonLines(labels));
    } catch (error) {
      throw explainFileError(error, `write in ${folder}`);
    }
  }

  /** Every label that was ever given. */
  private async history(): Promise<LabelSet & { merged: Set<Label> }> {
    const folder = this.workspace.path('labels');
    return existsSync(folder) ? this.readFolder(folder, this.files) : { labels: [], problems: [], merged: new Set() };
  }

  private async readFolder(folder: string, cache: Labels['files']) {
    const merged = new Set<Label>();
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
        if (path.endsWith(MERGED)) for (const label of set.labels) merged.add(label);
      }
    return {
      labels: sets.flatMap((set) => set.labels),
      merged,
      problems: [...problems, ...sets.flatMap((set) => set.problems)],
    };
  }
}
