// A file of the pairs of prompts that a trace averages over.
import type { TextPair } from '../analysis/trace/pairs';
import { columnOf, withColumn } from '../common/csv';
import { UserError } from '../common/errors';
import { isRecord } from '../common/parse';
import { clip } from '../common/text';
import { type PlacedRecord, readRecords } from '../common/records/read';

const MAX_PAIRS = 5000;
const MAX_BYTES = 16e6;

const COLUMNS = {
  clean: [['clean', 'clean_prompt'], ['prompt']],
  corrupt: [['corrupt', 'corrupted', 'corrupt_prompt', 'corrupted_prompt', 'contrast']],
  noise: [['noise'], ['subject']],
  start: [['start']],
  answer: [['answer', 'correct']],
  versus: [['versus', 'rival', 'incorrect']],
};

function pairOf({ place, value, fields }: PlacedRecord): TextPair {
  if (!isRecord(value))
    throw new UserError(
      `${place} is ${clip(JSON.stringify(value), 60)}; expected a pair, as in {"clean": "…", "corrupt": "…", "answer": "…"}.`,
    );
  const read = (name: keyof typeof COLUMNS): string | undefined => {
    const given = columnOf({ place, fields: fields ?? Object.entries(value) }, COLUMNS[name])?.[1] ?? '';
    if (typeof given === 'object')
      throw new UserError(`${place} has ${clip(JSON.stringify(given), 60)} for ${name}; expected text.`);
    return String(given).trim() === '' && name !== 'answer' ? undefined : String(given) || undefined;
  };
  const [clean, corrupt, answer] = [read('clean'), read('corrupt'), read('answer')];
  if (clean === undefined || answer === undefined)
    throw new UserError(
      `${place} has no ${clean === undefined ? 'clean prompt' : 'answer'}. Give one, or delete the row.`,
    );
  return {
    clean,
    corrupt,
    noise: corrupt === undefined ? read('noise') : undefined,
    start: read('start'),
    answer,
    versus: read('versus'),
    place,
  };
}

/** CSV, a JSON list, JSON Lines or Parquet. */
export async function readPairs(input: Parameters<typeof readRecords>[0]): Promise<TextPair[]> {
  const table = { isHeader: withColumn(COLUMNS.clean.flat()), expected: 'the columns clean, corrupt and answer' };
  const pairs = (await readRecords(input, { table, maxRows: MAX_PAIRS, maxBytes: MAX_BYTES, allowsPipe: true })).map(
    pairOf,
  );
  if (pairs.length > 0) return pairs;
  throw new UserError(
    `${typeof input === 'string' ? input : input.name} has no pairs; expected ${table.expected}, and a row for each pair.`,
  );
}
