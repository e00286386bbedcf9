// The rows of a dataset file, recognised by its content: Parquet, JSON Lines, or JSON.
import type { RowGroup } from 'hyparquet';
import { messageOf, UserError } from './errors';
import { decodeText } from './files';
import { linesIn, rowsIn, tooManyRows, unfenced } from './lines';
import { isRecord, parseKeepingSeeds } from './parse';
import { clip, formatBytes, oneLine } from './text';

export interface PlacedRecord {
  /** Where it is, for messages. */
  place: string;
  value: unknown;
}

const MAX_UNPACKED_BYTES = 2e9;

/** Refuses row groups that are too large to hold at once. */
export function checkUnpacked(groups: readonly RowGroup[], name: string): void {
  const size = groups.reduce((sum, { total_byte_size }) => sum + Number(total_byte_size), 0);
  if (size > MAX_UNPACKED_BYTES)
    throw new UserError(
      `${name} would unpack to ${formatBytes(size)} at once; the limit is ${formatBytes(MAX_UNPACKED_BYTES)}. Split it.`,
    );
}

/** pandas fills a gap in a column of numbers with NaN. As in JSON, that and the infinities are null. */
export function withoutNan(value: unknown): unknown {
  if (typeof value === 'number') return Number.isFinite(value) ? value : null;
  if (Array.isArray(value)) return value.map(withoutNan);
  if (!isRecord(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withoutNan(item)]));
}

async function parquetRows(bytes: Uint8Array, name: string, limit: number): Promise<unknown[]> {
  const [{ parquetMetadata, parquetReadObjects }, { compressors }] = await Promise.all([
    import('hyparquet'),
    import('hyparquet-compressors'),
  ]);
  const file = new Uint8Array(bytes).buffer;
  try {
    const metadata = parquetMetadata(file);
    if (metadata.num_rows > limit) throw tooManyRows(name, limit);
    checkUnpacked(metadata.row_groups, name);
    return (await parquetReadObjects({ file, metadata, compressors })).map(withoutNan);
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new UserError(
      `${name} is a damaged Parquet file (${clip(oneLine(messageOf(error)), 100)}). Fetch or write it again.`,
    );
  }
}

export async function recordsIn(bytes: Buffer, name: string, limit: number): Promise<PlacedRecord[]> {
  const numbered = (values: unknown[]): PlacedRecord[] =>
    values.map((value, i) => ({ place: `Row ${i + 1} of ${name}`, value }));
  if (bytes.toString('latin1', 0, 4) === 'PAR1') return numbered(await parquetRows(bytes, name, limit));
  const text = unfenced(decodeText(bytes, name));
  if (text.trim() === '') throw new UserError(`${name} is empty; expected Parquet, JSON Lines or JSON.`);
  const [first] = linesIn(text, name);
  if (/^\s*\[/.test(text) || (/^\s*\{/.test(text) && !first!.line.trimEnd().endsWith('}')))
    return numbered([parseKeepingSeeds(text, name, limit)].flat());
  return rowsIn(text, name, limit).map(({ line, place }) => ({ place, value: parseKeepingSeeds(line, place) }));
}
