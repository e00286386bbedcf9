// The one reader of records. The content says whether it is Parquet, a table, a JSON list or JSON Lines.
import { csvRows, type Layout, type Row } from '../csv';
import { UserError } from '../errors';
import { decodeStart, decodeText, NotText, START_BYTES } from '../files';
import { tooManyRows } from '../lines';
import { isParquet, type ParquetReading, parquetRecords } from './parquet';
import { jsonPieces, openingOf, parsePiece, type PieceReading } from './pieces';
import { type Input, openSource, type Source, type SourceLimits } from './source';

export interface PlacedRecord {
  /** Where it is, for messages. */
  place: string;
  value: unknown;
  /** Only for a row of a table, in which two columns may have one name. */
  fields?: Row['fields'];
}

export interface Reading extends SourceLimits, PieceReading, ParquetReading {
  /** With it, text that doesn't open like JSON is read as CSV or TSV. A table is held whole. */
  table?: Layout;
  /** With it, a damaged line of JSON doesn't end the reading. It keeps its place, as a record whose value is undefined. */
  onDamage?: (error: UserError) => void;
}

async function* anyRecords(source: Source, reading: Reading): AsyncGenerator<PlacedRecord> {
  const [{ name, size, read }, { table, maxRows, onDamage }] = [source, reading];
  const start = await read(0, START_BYTES);
  if (isParquet(start)) return yield* parquetRecords(source, reading);
  if (table && !/^[[{]/.test(openingOf(start))) {
    for (const row of csvRows(decodeText(await read(0, size), name), name, table))
      yield { ...row, value: Object.fromEntries(row.fields) };
    return;
  }
  const isFenced = decodeStart(start).startsWith('```');
  for await (const piece of jsonPieces(source, reading)) {
    if (isFenced && /^```\w*\s*$/.test(piece.text)) continue;
    const { place } = piece;
    let value: unknown;
    try {
      if (!piece.isText) throw new NotText(place);
      value = parsePiece(piece, maxRows);
    } catch (error) {
      if (!onDamage || !(error instanceof UserError)) throw error;
      onDamage(error);
    }
    if (place !== name || !Array.isArray(value)) yield { place, value };
    else for (const [i, item] of value.entries()) yield { place: `Item ${i + 1} of ${name}`, value: item };
  }
}

/** It reads no further than the caller does. */
export async function* recordsIn(input: Input, reading: Reading = {}): AsyncGenerator<PlacedRecord> {
  const [source, { maxRows = Infinity }] = [await openSource(input, reading), reading];
  let count = 0;
  try {
    for await (const record of anyRecords(source, reading)) {
      if (++count > maxRows) throw tooManyRows(source.name, maxRows);
      yield record;
    }
  } finally {
    await source.close?.();
  }
}

/** Every record at once. */
export async function readRecords(input: Input, reading: Reading & { maxRows: number }): Promise<PlacedRecord[]> {
  const records: PlacedRecord[] = [];
  for await (const record of recordsIn(input, reading)) records.push(record);
  return records;
}

/** Every record of a file or pipe that the user named, which must have some. */
export async function readDataset(path: string, maxBytes: number, maxRows: number): Promise<PlacedRecord[]> {
  const records = await readRecords(path, { maxBytes, maxRows, allowsPipe: true });
  if (records.length === 0) throw new UserError(`${path} is empty; expected rows of Parquet, JSON Lines or JSON.`);
  return records;
}
