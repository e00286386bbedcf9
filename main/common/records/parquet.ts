// The rows of a Parquet file, a row group at a time.
import { messageOf, UserError } from '../errors';
import { tooManyRows } from '../lines';
import { spellingKey } from '../loose';
import { clip, formatBytes, oneLine, quote } from '../text';
import type { Work } from '../work';
import type { Source } from './source';

const MAX_UNPACKED_BYTES = 2e9;

export interface ParquetReading extends Work {
  /** For a caller that keeps every row. All the row groups must then fit in memory together. */
  maxRows?: number;
  /** The only columns of a Parquet file that are unpacked, in any spelling. */
  columns?: readonly string[];
}

export const isParquet = (start: Buffer): boolean => start.toString('latin1', 0, 4) === 'PAR1';

const exactly = (whole: bigint): number | string =>
  Number.isSafeInteger(Number(whole)) ? Number(whole) : String(whole);

/** A row as JSON would hold it: NaN is null, and a date is text, as is an integer that a double would round. */
const asJson = (row: unknown): unknown =>
  JSON.parse(JSON.stringify(row, (_, value: unknown) => (typeof value === 'bigint' ? exactly(value) : value)));

export async function* parquetRecords({ name, size, read }: Source, reading: ParquetReading) {
  const { maxRows, columns: wanted, onProgress } = reading;
  const [{ parquetMetadataAsync, parquetReadObjects, parquetSchema }, { compressors }] = await Promise.all([
    import('hyparquet'),
    import('hyparquet-compressors'),
  ]);
  const slice = async (start: number, end = size) => new Uint8Array(await read(start, end - start)).buffer;
  const file = { byteLength: size, slice };
  try {
    const metadata = await parquetMetadataAsync(file);
    const total = Number(metadata.num_rows);
    if (total > (maxRows ?? Infinity)) throw tooManyRows(name, maxRows!);
    const present = parquetSchema(metadata).children.map(({ element }) => element.name);
    const columns = wanted && present.filter((column) => wanted.map(spellingKey).includes(spellingKey(column)));
    if (columns?.length === 0)
      throw new UserError(
        `${name} has the columns ${quote(present.join(', '))}; expected some of ${wanted!.join(', ')}.`,
      );
    const held = metadata.row_groups
      .map((group) => Number(group.total_byte_size))
      .reduce((a, b) => (maxRows ? a + b : Math.max(a, b)), 0);
    if (held > MAX_UNPACKED_BYTES)
      throw new UserError(
        `${name} would unpack to ${formatBytes(held)} at once; the limit is ${formatBytes(MAX_UNPACKED_BYTES)}. Split it.`,
      );
    let done = 0;
    for (const group of metadata.row_groups) {
      onProgress?.({ label: `Reading ${name}`, done, total, unit: 'items' });
      const range = { rowStart: done, rowEnd: done + Number(group.num_rows) };
      for (const row of await parquetReadObjects({ file, metadata, columns, compressors, ...range }))
        yield { place: `Row ${++done} of ${name}`, value: asJson(row) };
    }
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new UserError(
      `${name} is a damaged Parquet file (${clip(oneLine(messageOf(error)), 100)}). Fetch or write it again.`,
    );
  }
}
