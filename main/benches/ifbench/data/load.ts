// IFBench's rows, from the Hub, from files, or from our own prompts.
import { readFileSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { UserError } from '../../../common/errors';
import { explainFileError, ifMissing } from '../../../common/files';
import { PACKAGE_ROOT } from '../../../common/package';
import { didYouMean, plural, quote } from '../../../common/text';
import { pacer, type Work } from '../../../common/work';
import { recordsIn } from '../../../common/records/read';
import { DatasetUnavailable, fetchListedFiles } from '../../../model/hub/dataset';
import type { HubSettings } from '../../../model/hub/settings';
import type { IFBENCH_MODES } from '../presets';
import type { IfRow } from '../row';
import { chooseFiles } from './layout';
import { COLUMNS, toRow } from './to-row';

type Mode = (typeof IFBENCH_MODES)[number];

type DataFile = { path: string; name: string };

export interface RowChoice {
  mode: Mode;
  /** `own`, a file, a folder or a Hub id. Without it, the mode's data set on the Hub. */
  data?: string;
  config?: string;
  constraint_filter?: string;
  /** -1 is all. */
  num_examples?: number;
}

export interface LoadedRows {
  rows: IfRow[];
  /** What was skipped, each with its place. Past MAX_PROBLEMS, a last entry counts the rest. */
  problems: string[];
  source: { name: string; revision?: string };
}

/** IFBench_test keeps its rows in a split named `train`. */
const DATASETS: Record<Mode, { id: string; splits: string[] }> = {
  test: { id: 'allenai/IFBench_test', splits: ['test', 'train'] },
  multi_test: { id: 'allenai/IFBench_multi-turn', splits: ['test', 'train'] },
  train: { id: 'allenai/IF_multi_constraints_upto5', splits: ['train'] },
};

const MAX_PROBLEMS = 1000;
const MAX_LINE_BYTES = 16e6;
const DATA_ENDING = /\.(parquet|jsonl|ndjson|json)$/i;
const HUB_ID = /^\w[\w.-]*\/\w[\w.-]*$/;

/** `count:` is the one prefix that test and train ids share. */
const TEST_ID =
  /^(ratio:|words:|sentence:|format:|repeat:|custom:|count:(?!lowercase_counting|counting_composition|count_))/;

/** The prompts that come with Intraweight, of every mode. */
export const ownRows = (): IfRow[] =>
  readFileSync(join(PACKAGE_ROOT, 'resources', 'ifbench', 'own.jsonl'), 'utf8')
    .trim()
    .split('\n')
    .map((line, i) => toRow(JSON.parse(line), `Line ${i + 1} of own.jsonl`, i));

function modeOf({ messages, instructions }: IfRow): Mode {
  if (messages.length > 1) return 'multi_test';
  return instructions.every(({ id }) => TEST_ID.test(id)) ? 'test' : 'train';
}

/** Nothing, if there is no such path. */
async function localFiles(path: string): Promise<DataFile[] | undefined> {
  try {
    const found = await stat(path).catch(ifMissing(undefined));
    if (!found) return undefined;
    if (!found.isDirectory()) return [{ path, name: path }];
    const names = (await readdir(path, { withFileTypes: true }))
      .filter((entry) => !entry.isDirectory() && !/^\.|\.md$/i.test(entry.name))
      .map((entry) => join(path, entry.name))
      .sort(new Intl.Collator('en', { numeric: true }).compare);
    if (names.length > 0) return names.map((name) => ({ path: name, name }));
    throw new UserError(
      `The folder ${path} holds no data files; expected Parquet, JSON Lines or JSON. Name the folder that they lie directly in.`,
    );
  } catch (error) {
    throw explainFileError(error, `read ${path}`);
  }
}

async function locate(
  { mode, data, config }: RowChoice,
  hub: HubSettings,
  work: Work,
): Promise<{ files: DataFile[]; source: LoadedRows['source'] }> {
  if (data !== undefined) {
    const files = await localFiles(data);
    if (files) return { files, source: { name: data } };
    if (!HUB_ID.test(data) || DATA_ENDING.test(data)) {
      throw new UserError(
        `Found no file or folder ${quote(data, 300)}; expected own, a path, or a Hub id such as ${DATASETS.test.id}. Check --data.`,
      );
    }
  }
  const id = data ?? DATASETS[mode].id;
  try {
    const { files, commit } = await fetchListedFiles(
      id,
      (listing) => chooseFiles(id, listing, DATASETS[mode].splits, config),
      hub,
      work,
    );
    return { files, source: { name: id, ...(commit && { revision: commit }) } };
  } catch (error) {
    if (!(error instanceof DatasetUnavailable)) throw error;
    throw new UserError(`${error.message} Or use --data own for the built-in prompts, or --data FILE.`, {
      cause: error,
    });
  }
}

/** A damaged file among several is reported like a damaged row. */
async function* rowsIn(files: DataFile[], report: (problem: string) => void, work: Work): AsyncGenerator<IfRow> {
  const breathe = pacer(work.signal);
  const onDamage = ({ message }: UserError): void => report(message);
  const reading = { ...work, columns: COLUMNS, maxLineBytes: MAX_LINE_BYTES, onDamage };
  let position = 0;
  for (const file of files) {
    try {
      for await (const { place, value } of recordsIn(file, reading)) {
        await breathe();
        try {
          if (value !== undefined) yield toRow(value, place, position);
        } catch (error) {
          if (!(error instanceof UserError)) throw error;
          report(error.message);
        }
        position++;
      }
    } catch (error) {
      if (!(error instanceof UserError) || files.length === 1) throw error;
      report(error.message);
    }
  }
}

/** Reads no further than it must. Whether a row's ids and kwargs make sense is for the caller to check. */
export async function loadRows(choice: RowChoice, hub: HubSettings, work: Work): Promise<LoadedRows> {
  const { mode, constraint_filter: filter = '', num_examples: wanted = -1 } = choice;
  if (wanted !== -1 && !(Number.isInteger(wanted) && wanted > 0)) {
    throw new UserError(`num_examples is ${wanted}; expected a whole number from 1, or -1 for all rows.`);
  }
  work.signal?.throwIfAborted();
  const { files, source } =
    choice.data === 'own' ? { files: undefined, source: { name: 'own' } } : await locate(choice, hub, work);

  const problems: string[] = [];
  let skipped = 0;
  const report = (problem: string): void => {
    if (++skipped <= MAX_PROBLEMS) problems.push(problem);
  };
  const rows: IfRow[] = [];
  const needle = filter.toLowerCase();
  const otherIds = new Set<string>();
  for await (const row of files ? rowsIn(files, report, work) : ownRows().filter((own) => modeOf(own) === mode)) {
    if (row.instructions.some(({ id }) => id.toLowerCase().includes(needle))) rows.push(row);
    else for (const { id } of row.instructions) otherIds.add(id);
    if (rows.length === wanted) break;
  }
  if (skipped > MAX_PROBLEMS) problems.push(`${plural(skipped - MAX_PROBLEMS, 'more row')} could not be read.`);
  if (rows.length > 0) return { rows, problems, source };

  if (otherIds.size > 0) {
    const prefixes = [...new Set([...otherIds].map((id) => id.split(':')[0]!))].sort();
    throw new UserError(
      `No constraint id in ${source.name} contains ${quote(filter)}; expected part of an id, and these start with ${quote(prefixes.join(', '), 300)}. Change constraint_filter or leave it out.${didYouMean(filter, [...prefixes, ...otherIds])}`,
    );
  }
  throw new UserError(
    `${source.name} has no readable row. ${problems[0] ?? 'It is empty.'} Expected Parquet, JSON Lines or JSON whose rows have prompt, instruction_id_list and kwargs, or messages and ground_truth. Check the data, or try --data own.`,
  );
}
