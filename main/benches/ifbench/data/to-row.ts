// From a record of any of IFBench's three formats to an IfRow. The record's shape says which it is.
import { z } from 'zod';
import { UserError } from '../../../common/errors';
import { known } from '../../../common/fields';
import { parseLoosely } from '../../../common/loose';
import { tryData } from '../../../common/parse';
import { plural, quote } from '../../../common/text';
import type { IfRow, Instruction } from '../row';
import { parsePythonLiteral } from './python-literal';

const ids = z.array(z.string().min(1)).min(1, 'expected at least one id');
const kwargs = z.array(z.record(z.string(), z.unknown()).nullable()).nullish();
const truthSchema = z.object({ instruction_id: ids, kwargs });
const recordSchema = z.object({
  key: z.union([z.string(), z.number()]).nullish(),
  prompt: z.string().nullish(),
  messages: z.array(z.object({ role: z.enum(['system', 'user', 'assistant']), content: z.string() })).nullish(),
  instruction_id_list: ids.nullish(),
  kwargs,
  ground_truth: z.unknown().optional(),
});

/** The only columns that are read. */
export const COLUMNS = Object.keys(recordSchema.shape);

function pair(names: string[], all: z.output<typeof kwargs>, place: string): Instruction[] {
  if (all && all.length !== names.length) {
    throw new UserError(
      `${place} has ${plural(names.length, 'id')} and ${plural(all.length, 'set')} of kwargs; expected one set for each id.`,
    );
  }
  return names.map((id, i) => ({ id, kwargs: known(all?.[i] ?? {}) }));
}

function fromGroundTruth(truth: unknown, place: string): Instruction[] {
  const what = `${place}: ground_truth`;
  const decode = (value: unknown): unknown => {
    if (typeof value !== 'string') return value;
    // Python writes keys in single quotes, so double quotes suggest JSON.
    return (/^[\s[]*\{\s*"/.test(value) ? tryData(value) : undefined) ?? parsePythonLiteral(value, what);
  };
  const found = parseLoosely(truthSchema, decode([decode(truth)].flat()[0]), what);
  return pair(found.instruction_id, found.kwargs, what);
}

/** `position` stands in for a missing key. Throws a UserError that starts with `place`. */
export function toRow(value: unknown, place: string, position: number): IfRow {
  const record = parseLoosely(recordSchema, value, place);
  const lack = (expected: string): UserError =>
    new UserError(`${place} has the fields ${quote(Object.keys(value as object).join(', '))}; expected ${expected}.`);

  let instructions: Instruction[];
  if (record.instruction_id_list) instructions = pair(record.instruction_id_list, record.kwargs, place);
  else if (record.ground_truth) instructions = fromGroundTruth(record.ground_truth, place);
  else throw lack('a value for instruction_id_list or ground_truth');

  let messages: IfRow['messages'];
  if (record.messages?.length) messages = record.messages;
  else if (record.prompt?.trim()) messages = [{ role: 'user', content: record.prompt }];
  else throw lack('text in prompt or messages');
  const { role } = messages.at(-1)!;
  if (role !== 'user') throw new UserError(`${place} ends with a message of the ${role}; expected one of the user.`);

  return { key: String(record.key ?? position), messages, instructions };
}
