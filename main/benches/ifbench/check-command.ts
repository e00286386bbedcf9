import { z } from 'zod';
import { UserError } from '../../common/errors';
import { parseLoosely } from '../../common/loose';
import { type PlacedRecord, readDataset } from '../../common/records/read';
import { clip, formatCount, plural } from '../../common/text';
import { checkInstruction } from './check';
import type { Checked } from './row';
import { table, terminal } from '../../harness/commands/terminal';

const MOST_BYTES = 200e6;
const MOST_ROWS = 100_000;

const rowSchema = z.object({
  instruction_id: z.string(),
  kwargs: z.record(z.string(), z.unknown()).nullish(),
  prompt: z.string().optional().catch(undefined),
  response: z.string().nullable(),
});

type Result = Checked | { strict: null; loose: null; as_published: { strict: null; loose: null }; error: string };

/** A row that can't be judged is an error, never a failure. */
async function checkRow({ place, value }: PlacedRecord): Promise<{ id: string; result: Result }> {
  let id = '';
  try {
    const row = parseLoosely(rowSchema, value, place);
    id = row.instruction_id;
    if (row.response === null) throw new UserError(`${place} has no response, so there is nothing to check.`);
    const instruction = { id, kwargs: row.kwargs ?? {}, prompt: row.prompt };
    return { id, result: await checkInstruction(instruction, row.response) };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return {
      id,
      result: { strict: null, loose: null, as_published: { strict: null, loose: null }, error: error.message },
    };
  }
}

type Verdicts = Pick<Result, 'strict' | 'loose'>;

const inWords = ({ strict, loose }: Verdicts): string => (strict ? 'pass' : loose ? 'loose only' : 'fail');

const describe = (result: Result): string[] =>
  'error' in result ? ['error', '', result.error] : [inWords(result), inWords(result.as_published), result.reason];

function total(results: Result[]): string[] {
  const checked = results.filter((result) => !('error' in result));
  const passes = (some: Verdicts[]): string =>
    (['strict', 'loose'] as const)
      .map((rule) => `${formatCount(some.filter((one) => one[rule]).length)} ${rule}`)
      .join(', ');
  const errors = results.length - checked.length;
  const unchecked = errors > 0 ? ` ${plural(errors, 'row')} could not be checked.` : '';
  return [
    `Passes among ${plural(checked.length, 'row')}: ${passes(checked)}.${unchecked}`,
    `As published, by upstream's checkers with their bugs: ${passes(checked.map(({ as_published }) => as_published))}.`,
  ];
}

export async function run(file: string, options: { json?: boolean }): Promise<void> {
  const records = await readDataset(file, MOST_BYTES, MOST_ROWS);
  const rows: { id: string; result: Result }[] = [];
  for (const record of records) {
    terminal.onProgress({ label: 'Checking', done: rows.length, total: records.length });
    rows.push(await checkRow(record));
  }
  const results = rows.map(({ result }) => result);
  terminal.result(options.json, { results }, () => [
    ...table([
      ['Row', 'Constraint', 'Verdict', 'As published', 'Reason'],
      ...rows.map(({ id, result }, i) => [String(i + 1), clip(id, 50), ...describe(result)]),
    ]),
    '',
    ...total(results),
  ]);
}
