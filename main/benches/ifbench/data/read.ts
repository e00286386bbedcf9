// Streams the records of a file, recognised by its content: Parquet by row group, JSON Lines by line, JSON whole.
import { createReadStream } from 'node:fs';
import { codeOf, messageOf, UserError } from '../../../common/errors';
import { explainFileError, openFile, readText } from '../../../common/files';
import { spellingKey } from '../../../common/loose';
import { parseData } from '../../../common/parse';
import { checkUnpacked, withoutNan } from '../../../common/records';
import { clip, formatCount, oneLine, quote } from '../../../common/text';
import type { Work } from '../../../common/work';
import { COLUMNS } from './to-row';

const MAX_JSON_BYTES = 256e6;
const MAX_LINE_LENGTH = 16e6;

export interface DataFile {
  path: string;
  /** What messages call it. */
  name: string;
}

export interface Entry {
  place: string;
  /** Throws a UserError if this record alone is damaged. */
  read: () => unknown;
}

async function* parquetEntries({ path, name }: DataFile, work: Work): AsyncGenerator<Entry> {
  const [{ asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects, parquetSchema }, { compressors }] =
    await Promise.all([import('hyparquet'), import('hyparquet-compressors')]);
  const damaged = (error: unknown): never => {
    throw new UserError(
      `${name} is a damaged Parquet file (${clip(oneLine(messageOf(error)), 100)}). Fetch or write it again.`,
    );
  };
  const file = await asyncBufferFromFile(path);
  const metadata = await parquetMetadataAsync(file).catch(damaged);
  const present = parquetSchema(metadata).children.map(({ element }) => element.name);
  const columns = present.filter((column) => COLUMNS.map(spellingKey).includes(spellingKey(column)));
  if (columns.length === 0) {
    throw new UserError(
      `${name} has the columns ${quote(present.join(', '))}; expected some of ${COLUMNS.join(', ')}.`,
    );
  }
  for (const group of metadata.row_groups) checkUnpacked([group], name);
  let done = 0;
  for (const group of metadata.row_groups) {
    work.onProgress?.({ label: `Reading ${name}`, done, total: Number(metadata.num_rows), unit: 'items' });
    const range = { rowStart: done, rowEnd: done + Number(group.num_rows) };
    for (const value of await parquetReadObjects({ file, metadata, columns, compressors, ...range }).catch(damaged)) {
      yield { place: `Row ${++done} of ${name}`, read: () => withoutNan(value) };
    }
  }
}

/** The same rule as `decodeText`, which can't stream. */
function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  return (first === 0xfe && second === 0xff) || (first === 0 && second !== 0) ? 'utf-16be' : 'utf-8';
}

async function* lines({ path, name }: DataFile, head: Buffer, total: number, work: Work): AsyncGenerator<string> {
  const decoder = new TextDecoder(encodingOf(head), { fatal: true });
  let rest = '';
  let afterCr = false;
  let done = 0;
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 18 }) as AsyncIterable<Buffer>) {
    work.onProgress?.({ label: `Reading ${name}`, done, total, unit: 'bytes' });
    done += chunk.length;
    const text = decoder.decode(chunk, { stream: true });
    // A CRLF may straddle two chunks.
    const whole = text.slice(afterCr && text.startsWith('\n') ? 1 : 0).split(/\r\n?|\n/);
    afterCr = text.endsWith('\r');
    whole[0] = rest + whole[0];
    rest = whole.pop()!;
    yield* whole;
    if (rest.length > MAX_LINE_LENGTH) {
      throw new UserError(
        `${name} has a line of over ${formatCount(MAX_LINE_LENGTH)} characters; expected one row on each line.`,
      );
    }
  }
  yield rest + decoder.decode();
}

async function* entries(file: DataFile, work: Work): AsyncGenerator<Entry> {
  const { path, name } = file;
  const handle = await openFile(path);
  const [{ buffer, bytesRead }, { size }] = await Promise.all([
    handle.read(Buffer.alloc(4096), 0, 4096, 0),
    handle.stat(),
  ]).finally(() => handle.close());
  const head = buffer.subarray(0, bytesRead);
  if (head.toString('latin1', 0, 4) === 'PAR1') return yield* parquetEntries(file, work);

  // An array, or one object spread over lines.
  if (/^\s*(\[|\{\s*[\r\n])/.test(new TextDecoder(encodingOf(head)).decode(head))) {
    const values = [parseData(await readText(path, 'JSON file', MAX_JSON_BYTES), name)].flat();
    for (const [i, value] of values.entries()) yield { place: `Row ${i + 1} of ${name}`, read: () => value };
    return;
  }
  let number = 0;
  for await (const line of lines(file, head, size, work)) {
    const place = `Line ${++number} of ${name}`;
    // Trimming also drops the BOM that joining two files leaves.
    const text = line.trim();
    // Text copied from a chat keeps its Markdown fence.
    if (text && !/^```\w*$/.test(text)) yield { place, read: () => parseData(text, place) };
  }
}

export async function* entriesIn(file: DataFile, work: Work): AsyncGenerator<Entry> {
  try {
    yield* entries(file, work);
  } catch (error) {
    if (codeOf(error) !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw explainFileError(error, `read ${file.name}`);
    throw new UserError(`${file.name} is not Parquet, nor UTF-8 or UTF-16 text. Unpack it, or save it as UTF-8.`);
  }
}
