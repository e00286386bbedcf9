// Facts to edit, from a file in any of the layouts that are in use.
import { columnKey, columnOf, refuseTotals, type Row, withColumn } from '../../common/csv';
import { UserError } from '../../common/errors';
import { at, textOf } from '../../common/fields';
import { isRecord } from '../../common/parse';
import { type PlacedRecord, readRecords } from '../../common/records/read';
import { clip, quote } from '../../common/text';
import type { Asked } from '../../model/frames';
import { MAX_RECORDS } from './settings';

const MAX_BYTES = 256e6;

export interface FactRecord {
  prompt: string;
  subject: string;
  to: string;
  /** The answer before the edit. */
  truth?: string;
  paraphrases: string[];
  /** Prompts on other subjects, each with its right answer if that is known. */
  neighbours: { prompt: string; answer?: string }[];
  /** What fluency is read after. */
  opening: string;
  /** CounterFact compares two answers. zsRE, and any record with no true answer, counts right tokens. */
  scoring: 'likelihood' | 'tokens';
}

/** In a chat, an unfinished sentence comes with a request to finish it. Without one, a small model mostly declines. */
export const askedAs = (prompt: string, raw: boolean): Asked => ({
  prompt: raw || /[?？]$/.test(prompt) ? prompt : `Complete this sentence: ${prompt}`,
  raw,
});

const COLUMNS = {
  prompt: [['prompt', 'src', 'question']],
  subject: [['subject']],
  to: [['to', 'target_new', 'alt', 'new', 'new_answer'], ['target']],
  truth: [['truth', 'ground_truth', 'target_true', 'true', 'old', 'true_answer'], ['answers']],
};
const PARAPHRASE = /^(paraphrase|rephrase)(_prompt)?s?_?\d*$/;
const NEIGHBOUR = /^(?:neighbou?r(?:hood)?|locality|loc)(?:_prompt)?s?_?(\d*)$/;
const NEIGHBOUR_ANSWER = /^(?:neighbou?r(?:hood)?|locality|loc)_?(\d*)_(?:answer|ans|ground_truth|truth)_?(\d*)$/;

/** One text or a list of them. CounterFact writes an answer as `{"str": …}`. */
const textsIn = (value: unknown): string[] =>
  [value].flat().flatMap((one) => textOf(one, at(one, 'str'))?.replace(/\r\n?/g, '\n').trim() ?? []);

function recordOf({ place, value, fields: cells }: PlacedRecord): FactRecord {
  if (!isRecord(value))
    throw new UserError(
      `${place} is ${clip(JSON.stringify(value), 60)}; expected a record, as in {"prompt": "…", "subject": "…", "to": "…"}.`,
    );
  const fields =
    cells ?? Object.entries({ ...value, ...(isRecord(value.requested_rewrite) && value.requested_rewrite) });
  const row: Row = { place, fields };
  const optional = (name: keyof typeof COLUMNS): string | undefined => textsIn(columnOf(row, COLUMNS[name])?.[1])[0];
  const required = (name: keyof typeof COLUMNS): string => {
    const text = optional(name);
    if (text !== undefined) return text;
    throw new UserError(
      `${place} has no ${quote(name)}; expected a prompt, its subject, and the new answer under "to". Fill it in, or delete the row.`,
    );
  };
  const matching = (pattern: RegExp) =>
    fields.flatMap(([name, given]) => {
      const match = pattern.exec(columnKey(name));
      return match ? [{ number: match.slice(1).join(''), texts: textsIn(given) }] : [];
    });

  const [subject, truth] = [required('subject'), optional('truth')];
  const filled = (text: string): string => text.replace('{}', () => subject);
  const prompt = filled(required('prompt'));
  if (!prompt.includes(subject))
    throw new UserError(
      `${place} has the subject ${quote(subject)}, which is not in its prompt ${quote(prompt)}. Copy it from there, with its capitals.`,
    );
  const isZsre = fields.some(([name]) => columnKey(name) === 'src');
  const answers = matching(NEIGHBOUR_ANSWER);
  return {
    prompt,
    subject,
    to: required('to'),
    truth,
    paraphrases: matching(PARAPHRASE).flatMap(({ texts }) => texts.map(filled)),
    neighbours: matching(NEIGHBOUR).flatMap(({ number, texts }) =>
      texts.map((text, i) => ({
        // zsRE's unrelated questions lack their question mark, which the papers add.
        prompt: isZsre && !text.endsWith('?') ? `${text}?` : text,
        answer: answers.find((one) => one.number === number)?.texts[i] ?? (isZsre ? undefined : truth),
      })),
    ),
    opening: matching(/^generation_prompts?$/)[0]?.texts[0] ?? prompt,
    scoring: isZsre || truth === undefined ? 'tokens' : 'likelihood',
  };
}

export async function readFacts(path: string, skip = 0, limit = Infinity): Promise<(FactRecord & { place: string })[]> {
  const table = { isHeader: withColumn(COLUMNS.prompt[0]!), expected: 'the columns prompt, subject and to' };
  const all = await readRecords(path, { maxBytes: MAX_BYTES, maxRows: MAX_RECORDS, allowsPipe: true, table });
  refuseTotals(all.flatMap(({ place, fields }) => (fields ? { place, fields } : [])));
  if (all.length > skip) return all.slice(skip, skip + limit).map((one) => ({ ...recordOf(one), place: one.place }));
  throw new UserError(
    all.length === 0
      ? `${path} is empty; expected records with a prompt, a subject and a new answer.`
      : `${path} has ${all.length} records, and --skip leaves out ${skip}. Skip fewer.`,
  );
}
