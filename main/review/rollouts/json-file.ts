// JSON and JSON Lines of any length, a value at a time, with where each lies. One bad line spoils no other.
import { type FileHandle } from 'node:fs/promises';
import { messageOf, UserError } from '../../common/errors';
import { type Json, parseValue, recordOf } from '../../common/fields';
import { explainFileError, openFile } from '../../common/files';
import { excessIn } from '../../common/json-size';
import { tooManyRows } from '../../common/lines';
import { clip, formatBytes, oneLine, quote } from '../../common/text';
import type { Line } from './rollout';

const MAX_VALUE_BYTES = 128e6;
/** Of a file that is held whole. */
const MAX_HELD_BYTES = 400e6;
const MAX_OBJECTS = 100_000;
const CHUNK_BYTES = 1 << 20;

type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be';
const bytesOf = (code: number, encoding: Encoding): Buffer =>
  encoding === 'utf-8' ? Buffer.of(code) : encoding === 'utf-16le' ? Buffer.of(code, 0) : Buffer.of(0, code);

/** The offset after each LF, and each CR that no LF follows, among the first `length` bytes. */
function lineEnds(bytes: Buffer, length: number, encoding: Encoding): number[] {
  const [lf, cr] = [bytesOf(10, encoding), bytesOf(13, encoding)];
  const ends: number[] = [];
  for (const mark of [lf, cr])
    for (let at = bytes.indexOf(mark); at >= 0 && at < length; at = bytes.indexOf(mark, at + 1)) {
      const end = at + mark.length;
      if (at % mark.length === 0 && (mark === lf || !lf.equals(bytes.subarray(end, end + lf.length)))) ends.push(end);
    }
  return ends.sort((a, b) => a - b);
}

export function encodingOf([first, second]: Uint8Array): Encoding {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  return (first === 0xfe && second === 0xff) || (first === 0 && second) ? 'utf-16be' : 'utf-8';
}

/** Without a BOM or the space around it. */
const decode = (bytes: Buffer, encoding: Encoding): string =>
  (encoding === 'utf-8' ? bytes.toString() : new TextDecoder(encoding).decode(bytes)).trim();

export const decodeStart = (start: Buffer): string => decode(start, encodingOf(start)).replace(/\r\n?/g, '\n');

export async function readAt(file: FileHandle, offset: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, offset);
  return buffer.subarray(0, bytesRead);
}

export async function withFile<T>(path: string, job: (file: FileHandle) => Promise<T>): Promise<T> {
  try {
    const file = await openFile(path);
    return await job(file).finally(() => file.close());
  } catch (error) {
    throw explainFileError(error, `read ${path}`);
  }
}

export interface Piece {
  /** From 1. */
  number: number;
  line: Line;
  text: string;
}

export interface Reading {
  signal?: AbortSignal;
  maxBytes?: number;
}

/** Visits each line that isn't blank, until `visit` returns false. */
async function eachLine(path: string, { signal }: Reading, visit: (piece: Piece) => unknown): Promise<void> {
  await withFile(path, async (file) => {
    const { size } = await file.stat();
    let encoding: Encoding | undefined;
    let held: Buffer[] = [];
    let [offset, number] = [0, 0];
    const emit = (end: number): boolean => {
      const text = decode(held.length === 1 ? held[0]! : Buffer.concat(held), encoding ?? 'utf-8');
      const piece = { number: ++number, line: { path, offset, length: end - offset }, text };
      [held, offset] = [[], end];
      return text === '' || visit(piece) !== false;
    };
    for (let position = 0; position < size; position += CHUNK_BYTES) {
      signal?.throwIfAborted();
      // One character more shows whether a CR at the end is half of a CRLF.
      const ahead = await readAt(file, position, Math.min(CHUNK_BYTES + 2, size - position));
      const chunk = ahead.subarray(0, CHUNK_BYTES);
      let start = 0;
      for (const end of lineEnds(ahead, chunk.length, (encoding ??= encodingOf(chunk)))) {
        held.push(chunk.subarray(start, (start = end)));
        if (!emit(position + start)) return;
      }
      held.push(chunk.subarray(start));
      if (position + chunk.length - offset > MAX_VALUE_BYTES)
        throw new UserError(`Line ${number + 1} of ${path} is over the limit of ${formatBytes(MAX_VALUE_BYTES)}.`);
    }
    emit(size);
  });
}

export const readLine = ({ path, offset, length }: Line): Promise<string> =>
  withFile(path, async (file) => decode(await readAt(file, offset, length), encodingOf(await readAt(file, 0, 2))));

/** Visits each line, or the whole file once if it is one value over many lines. Stops when `visit` returns false. */
export async function eachPiece(path: string, reading: Reading, visit: (piece: Piece) => unknown): Promise<void> {
  const whole = await withFile(path, async (file) => {
    const { size } = await file.stat();
    const { maxBytes = Infinity } = reading;
    if (size > maxBytes) throw new UserError(`${path} is ${formatBytes(size)}; the limit is ${formatBytes(maxBytes)}.`);
    const start = await readAt(file, 0, Math.min(size, 4096));
    const [first = '', second = ''] = decodeStart(start).split(/\s*\n/, 2);
    const isSpread = first[0] === '[' || first === '{' || (second !== '' && !first.endsWith('}') && second[0] !== '{');
    if (!isSpread || size > MAX_VALUE_BYTES) return undefined;
    const bytes = size === start.length ? start : await readAt(file, 0, size);
    const text = decode(bytes, encodingOf(bytes));
    // Lines under a damaged first one are still lines. An indented document has no object at the margin.
    if (first !== '[' && /[\r\n]\{/.test(text) && parseValue(text) === undefined) return undefined;
    return { number: 1, line: { path, offset: 0, length: size }, text };
  });
  if (whole) visit(whole);
  else await eachLine(path, reading, visit);
}

/** The objects of a line: itself, or those of its list. Nothing if it is damaged. */
export function objectsIn({ text }: Pick<Piece, 'text'>): Json[] | undefined {
  const value = parseValue(text);
  if (Array.isArray(value)) return value.map(recordOf).filter((item) => item !== undefined);
  const record = recordOf(value);
  return record && [record];
}

function faultIn(text: string): string {
  if (!/^[{[]/.test(text)) return `is not a JSON object: found ${quote(text, 40)}`;
  if (!/[}\]]$/.test(text)) return `is cut short: it ends with ${quote(text.slice(-30))}`;
  const excess = excessIn(text);
  if (excess) return excess;
  try {
    JSON.parse(text);
    return 'is not a JSON object';
  } catch (error) {
    return `is not valid JSON (${clip(oneLine(messageOf(error)), 120)})`;
  }
}

export const damageOf = ({ number, line, text }: Piece): string =>
  `${text.includes('\n') ? '' : `Line ${number} of `}${line.path} ${faultIn(text)}. It was left out; copy the file again.`;

/** One sentence for all the bad lines of a file. */
export const summarise = (damage: readonly string[]): string[] =>
  damage.length > 3 ? [...damage.slice(0, 2), `${damage[2]} So were ${damage.length - 3} more lines.`] : [...damage];

/** Every object in a file. A damaged line is `undefined`, so that the others keep their places. */
export async function readObjects(path: string, problems: string[]): Promise<(Json | undefined)[]> {
  const [objects, damage]: [(Json | undefined)[], string[]] = [[], []];
  await eachPiece(path, { maxBytes: MAX_HELD_BYTES }, (piece) => {
    const found = objectsIn(piece);
    if (!found) damage.push(damageOf(piece));
    for (const object of found ?? [undefined])
      if (objects.push(object) > MAX_OBJECTS) throw tooManyRows(path, MAX_OBJECTS);
  });
  problems.push(...summarise(damage));
  return objects;
}
