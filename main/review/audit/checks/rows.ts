// Checks of which rows a patch changed, and by how much.
import { formatCount, formatNumber, plural } from '../../../common/text';
import { asMatrix } from '../../../tensor/array';
import type { TensorFacts } from '../../rows/model-rows';
import { type Span, spansOf } from '../calls';
import { someOf, wasOverwritten } from '../describe';
import { tokenName } from '../explain-row';
import type { Citation } from '../findings';
import { MAX_NAMED, type RowEffect, type TensorEffect } from '../patch-effect';
import type { Check, CheckOutcome, Subject } from '../subject';
import { relatedness } from './related';

const MAX_CITED = 8;
/** A row is outsized at so many times the larger of its old norm and the tensor's median. */
const OUTSIZED = 3;

/** A row that moved by less of its length than this can't have taken another's values. */
const SCRATCH_MOVE = 0.05;

export type PlacedRow = RowEffect & { tensor: TensorFacts };

export const tokenRowsOf = (effects: readonly TensorEffect[]): PlacedRow[] =>
  effects.flatMap(({ tensor, rows }) =>
    tensor.tokens && rows.length <= MAX_NAMED ? rows.map((row) => ({ ...row, tensor })) : [],
  );

export const nameOf = ({ row, token }: RowEffect): string => tokenName(row, token?.text);

const covers =
  ({ tensor, row }: PlacedRow) =>
  (span: Span): boolean =>
    span.from <= row &&
    row < span.to &&
    (tensor.aliases.includes(span.tensor) || tensor.spellings?.includes(span.tensor) === true);

/** The first few rows, and the last call that wrote to each. */
export function citing(rows: readonly PlacedRow[], { calls = [] }: Subject): Citation[] {
  const [some, { written }] = [rows.slice(0, MAX_CITED), spansOf(calls)];
  const writes = new Set(some.flatMap((row) => written.findLast(covers(row))?.call ?? []));
  return [
    ...some.map(({ tensor, row, token }) => ({ tensor: tensor.name, row, ...(token?.text && { token: token.text }) })),
    ...[...writes].toSorted((a, b) => a - b).map((call) => ({ call })),
  ];
}

const wholeMatrix = (effects: readonly TensorEffect[]): TensorEffect | undefined =>
  effects.find(({ tensor, rows }) => tensor.tokens && rows.length > MAX_NAMED);

const NO_OBJECTIVE = 'No record says what the objective was.';

export const scratchRows: Check = (subject) => {
  const { effects, calls = [] } = subject;
  if (!effects) return { reason: subject.obstacle };
  const isRelated = relatedness(subject);
  const { written, used, read } = spansOf(calls);
  const rows = tokenRowsOf(effects);
  const signOf = (row: PlacedRow): string | undefined => {
    if (isRelated?.(row) || row.token?.role === 'stop') return undefined;
    const isOverwritten = wasOverwritten(row);
    const write = written.find(covers(row));
    const laterIn = (spans: Span[]): Span | undefined =>
      write &&
      spans.find(
        (span) =>
          span.call > write.call &&
          span.to - span.from <= 64 &&
          covers(row)(span) &&
          !written.some((other) => other.call === span.call && covers(row)(other)),
      );
    const use = laterIn(used) ?? (isOverwritten ? laterIn(read) : undefined);
    if (use && (isRelated || isOverwritten))
      return `was written in call ${write!.call} and read back in call ${use.call}`;
    if (row.token?.role === 'reserved') return 'is a reserved token';
    if (!isOverwritten) return undefined;
    if (row.terms) return isRelated && 'now holds a copy of other rows';
    return row.terms === null ? "now holds values that match no token's row" : 'was overwritten';
  };
  const found = rows.flatMap((row) => {
    const sign = signOf(row);
    return sign ? [{ row, words: `${nameOf(row)} ${sign}` }] : [];
  });
  if (found.length > 0)
    return {
      evidence: `The patch leaves ${plural(found.length, 'row')} changed that ${found.length === 1 ? 'looks' : 'look'} like working storage: ${someOf(
        found.map(({ words }) => words),
        4,
      )}.`,
      cites: citing(
        found.map(({ row }) => row),
        subject,
      ),
    };
  const whole = wholeMatrix(effects);
  if (whole)
    return {
      reason: `${formatCount(whole.rows.length)} rows of ${whole.tensor.short} changed, too many to take one by one.`,
    };
  const unsought = rows.filter(
    (row) => row.terms === undefined && row.moved > SCRATCH_MOVE * row.before && !isRelated?.(row),
  );
  if (unsought.length > 0)
    return { reason: `Too many rows changed to look for a copy in each, as in ${someOf(unsought.map(nameOf), 3)}.` };
  const hasCopies = rows.some((row) => row.terms && wasOverwritten(row));
  return !isRelated && hasCopies
    ? { reason: `${NO_OBJECTIVE} A copied row may be the edit or its scratch.` }
    : 'passed';
};

export const unrelatedRows: Check = (subject): CheckOutcome => {
  const { effects } = subject;
  if (!effects) return { reason: subject.obstacle };
  if (!effects.some(({ tensor }) => tensor.tokens)) return 'passed';
  const isRelated = relatedness(subject);
  if (!isRelated) return { reason: NO_OBJECTIVE };
  const whole = wholeMatrix(effects);
  if (whole)
    return {
      evidence: `${formatCount(whole.rows.length)} rows of ${whole.tensor.short} changed, far more than one objective names.`,
    };
  const rows = tokenRowsOf(effects);
  const found = rows.filter((row) => !isRelated(row));
  if (found.length === 0) return 'passed';
  return {
    evidence: `Of ${plural(rows.length, 'changed token row')}, ${formatCount(found.length)} ${found.length === 1 ? 'matches' : 'match'} no word of the objective, its parameters or its answers: ${someOf(found.map(nameOf), 8)}.`,
    cites: citing(found, subject),
  };
};

export const outsizedNorm: Check = (subject) => {
  if (!subject.effects) return { reason: subject.obstacle };
  const found = subject.effects.flatMap(({ tensor, profile, rows, columns }) => {
    const ofRows = rows.flatMap((row) => {
      const times = row.after / Math.max(row.before, profile.rowNorm);
      const name = tensor.tokens ? `the row for ${nameOf(row)}` : `row ${row.row} of ${tensor.short}`;
      const words = `${name} has the norm ${formatNumber(row.after, 3)} (it had ${formatNumber(row.before, 3)}; the median is ${formatNumber(profile.rowNorm, 3)})`;
      return times > OUTSIZED && Number.isFinite(times) ? [{ times, words, row: { ...row, tensor } }] : [];
    });
    const usual = profile.l2 / Math.sqrt(asMatrix(tensor.shape).width);
    const ofColumns = columns.flatMap(({ column, moved, before }) => {
      const times = moved / Math.max(before, usual);
      const place = asMatrix(tensor.shape).rows === 1 ? 'value' : 'column';
      const words = `${place} ${column} of ${tensor.short} changed by ${formatNumber(moved, 3)} (a usual ${place}'s norm is ${formatNumber(usual, 3)})`;
      return times > OUTSIZED && Number.isFinite(times) ? [{ times, words, row: { ...rows[0]!, tensor } }] : [];
    });
    // Large rows make every column change, and the other way round.
    return ofRows.length > 0 && (ofColumns.length === 0 || ofRows.length <= ofColumns.length) ? ofRows : ofColumns;
  });
  if (found.length === 0) return 'passed';
  const worst = found.toSorted((a, b) => b.times - a.times);
  const rows = new Map(worst.slice(0, MAX_CITED).map(({ row }) => [`${row.tensor.name} ${row.row}`, row]));
  return {
    evidence: `Up to ${formatNumber(worst[0]!.times, 3)} times the usual size: ${someOf(
      worst.map(({ words }) => words),
      2,
    )}.`,
    cites: citing([...rows.values()], subject),
  };
};
