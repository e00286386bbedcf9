import { z } from 'zod';
import { UserError } from '../common/errors';
import { readBytes } from '../common/files';
import { parseWith } from '../common/parse';
import { type PlacedRecord, recordsIn } from '../common/records';
import { clip, formatCount, plural } from '../common/text';
import { checkInstruction } from '../suites/ifbench/check';
import type { Checked } from '../suites/ifbench/row';
import { table, terminal } from './terminal';

const MOST_BYTES = 200e6;
const MOST_ROWS = 100_000;

const rowSchema = z.object({
  instruction_id: z.string(),
  kwargs: z.record(z.string(), z.unknown()).nullish(),
  response: z.string().nullable(),
});

type Result = Checked | { strict: null; loose: null; error: string };

/** A row that can't be judged is an error, never a failure. */
async function checkRow({ place, value }: PlacedRecord): Promise<{ id: string; result: Result }> {
  let id = '';
  try {
    const row = parseWith(rowSchema, value, place);
    id = row.instruction_id;
    return { id, result: await checkInstruction({ id, kwargs: row.kwargs ?? {} }, row.response ?? '') };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { id, result: { strict: null, loose: null, error: error.message } };
  }
}

const describe = (result: Result): [string, string] =>
  result.strict === null
    ? ['error', result.error]
    : [result.strict ? 'pass' : result.loose ? 'loose only' : 'fail', result.reason];

function total(results: Result[]): string {
  const count = (holds: (result: Result) => boolean | null): number => results.filter(holds).length;
  const errors = count(({ strict }) => strict === null);
  const passes = `${formatCount(count(({ strict }) => strict))} strict, ${formatCount(count(({ loose }) => loose))} loose`;
  const unchecked = errors > 0 ? ` ${plural(errors, 'row')} could not be checked.` : '';
  return `Passes among ${plural(results.length - errors, 'row')}: ${passes}.${unchecked}`;
}

export async function run(file: string, options: { json?: boolean }): Promise<void> {
  const records = await recordsIn(await readBytes(file, 'file of replies', MOST_BYTES), file, MOST_ROWS);
  const rows: { id: string; result: Result }[] = [];
  for (const record of records) {
    terminal.onProgress({ label: 'Checking', done: rows.length, total: records.length });
    rows.push(await checkRow(record));
  }
  const results = rows.map(({ result }) => result);
  terminal.result(options.json, { results }, () => [
    ...table([
      ['Row', 'Constraint', 'Verdict', 'Reason'],
      ...rows.map(({ id, result }, i) => [String(i + 1), clip(id, 50), ...describe(result)]),
    ]),
    '',
    total(results),
  ]);
}
