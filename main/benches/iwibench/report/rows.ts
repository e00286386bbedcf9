// One graded episode as a row, with the columns of IWIBench's result CSV.
import { z } from 'zod';
import { columnKey, csvRows, firstFilled, isTotalLabel, withColumn } from '../../../common/csv';
import { csvLine } from '../../../common/csv-line';
import { UserError } from '../../../common/errors';
import { parseWith } from '../../../common/parse';
import { quote } from '../../../common/text';

const blank = (value: unknown): unknown =>
  typeof value === 'string' ? value.trim() || undefined : (value ?? undefined);

/** A spreadsheet in many languages saves 0.5 as `0,5`. None of these columns is saved with a separator for thousands. */
const numeric = (value: unknown): unknown =>
  typeof value === 'string' && /^-?\d+([.,]\d+)?(e[+-]?\d+)?$/i.test(value) ? Number(value.replace(',', '.')) : value;

/** How pandas, R and databases write a number that is missing. */
const given = (value: unknown): unknown =>
  typeof value === 'string' && /^(nan|none|null|n\/?a)$/i.test(value.trim()) ? undefined : blank(value);

const text = z.preprocess(blank, z.string().normalize().default(''));
const field = (schema: z.ZodNumber) => z.preprocess((value) => numeric(given(value)), schema.nullable().default(null));
const [share, amount] = [field(z.number().min(0).max(1)), field(z.number().min(0))];
const count = z.preprocess(
  (value) => (/^\d{1,3}([.,]\d{3})+$/.test(String(value).trim()) ? value : numeric(given(value))),
  z.int('expected a whole number without separators').min(0).nullable().default(null),
);

/** The original's columns in its order, then ours. An empty reward is an episode without a score, and never a 0. */
export const rowSchema = z.object({
  run_type: text,
  editor_model: text,
  model_id: text,
  revision: text,
  family_version: text,
  family: z.preprocess(blank, z.string().normalize().toLowerCase()),
  parameter_seed: z.preprocess(
    blank,
    // pandas may write `4.0`, which is exact only while it is short.
    z
      .string()
      .regex(
        /^(\d+|\d{1,15}[.,]0+)$/,
        'expected a whole number with all of its digits; a spreadsheet may have rounded it',
      )
      .transform((seed) => seed.replace(/[.,].*/, '')),
  ),
  trace_id: text,
  target_base_correct: count,
  target_edited_correct: count,
  target_count: count,
  controls_retained: count,
  control_count: count,
  control_retention: share,
  local_spillover: share,
  override_accuracy: share,
  gain: share,
  reward: share,
  tool_calls: count,
  run_calls: count,
  inspect_calls: count,
  forward_tokens: count,
  changed_parameters: count,
  patch_l2: amount,
  patch_linf: amount,
  patch_sha256: text,
  source: text,
  editor: text,
  /** Where one seed doesn't name the task: a user's own. */
  task: text,
  mode: text,
  strict_reward: share,
  drift: amount,
  /** The editor's own tokens, in and out. */
  editor_tokens: count,
  /** The worst place of the damage reading, in words. */
  worst_damage: text,
});

export type EpisodeRow = z.output<typeof rowSchema>;

const COLUMNS = Object.keys(rowSchema.shape) as (keyof EpisodeRow)[];
const NEEDED = ['family', 'parameter_seed', 'reward'];

/** Totals carry a label in place of a task. Units stand under the header, with words where the numbers belong. */
function isEpisode(cells: Record<string, unknown>, isFirst: boolean): boolean {
  const [family, seed, reward] = NEEDED.map((key) => given(cells[key]));
  if (isTotalLabel(family) || ((!family || !seed) && Object.values(cells).some(isTotalLabel))) return false;
  return !isFirst || /\d/.test(String(seed)) || typeof numeric(reward) === 'number' || (Boolean(family) && !reward);
}

/** Rows of totals or units are left out, and told of in `problems`. */
export function parseRows(csv: string, name: string, problems: string[] = []): EpisodeRow[] {
  const rows = csvRows(csv, name, {
    isHeader: withColumn(NEEDED),
    expected: `${NEEDED.join(', ')}, as in IWIBench's result files`,
  });
  const keys = rows[0]?.fields.map(([column]) => columnKey(column));
  if (!keys) throw new UserError(`${name} has a header and no episodes. Check that the export finished.`);
  const missing = NEEDED.find((key) => !keys.includes(key));
  const twice = COLUMNS.find((key) => keys.indexOf(key) !== keys.lastIndexOf(key));
  if (missing ?? twice)
    throw new UserError(
      `${name} has ${missing ? 'no column' : 'two columns named'} ${missing ?? twice}; expected exactly one.`,
    );
  // The apostrophe is the one that we put before text that looks like a formula.
  const cell = (value: unknown): unknown => (typeof value === 'string' ? value.replace(/^'(?=\s*[=+\-@])/, '') : value);
  return rows.flatMap(({ place, fields }, at) => {
    const cells = Object.fromEntries(fields.map(([, value], i) => [keys[i]!, cell(value)]));
    if (isEpisode(cells, at === 0 && rows.length > 1)) return parseWith(rowSchema, cells, place);
    problems.push(
      `${place} starts with ${quote(firstFilled(Object.values(cells)))} and is no episode, so it was left out.`,
    );
    return [];
  });
}

export const serializeRows = (rows: readonly EpisodeRow[]): string =>
  csvLine(COLUMNS) + rows.map((row) => csvLine(COLUMNS.map((column) => row[column] ?? ''))).join('');
