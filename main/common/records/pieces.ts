// Cuts a text into pieces that can be parsed one at a time: its lines, or the whole if it is one JSON value.
import { UserError } from '../errors';
import { decodeLoosely, decodeStart, encodingOf, START_BYTES, tryDecode } from '../files';
import { unfenced } from '../lines';
import { parseData, tryData } from '../parse';
import { formatBytes, quote } from '../text';
import type { Work } from '../work';
import type { Source } from './source';

const MAX_LINE_BYTES = 128e6;
const MAX_WHOLE_BYTES = 256e6;
const CHUNK_BYTES = 1 << 20;

export interface Piece {
  /** Where it is, for messages: a line of the file, or the file itself. */
  place: string;
  /** Where its bytes are, with those of its line end. */
  offset: number;
  length: number;
  text: string;
  /** If it is not, `text` has U+FFFD wherever the bytes made no sense. */
  isText: boolean;
}

export interface PieceReading extends Work {
  /** A file that is one JSON value is held whole, up to this size. */
  maxBytes?: number;
  maxLineBytes?: number;
}

function pieceOf(bytes: Buffer, start: Buffer, place: string, offset: number): Piece {
  const text = tryDecode(bytes, start);
  return { place, offset, length: bytes.length, text: text ?? decodeLoosely(bytes, start), isText: text !== undefined };
}

/** The bytes of an LF and of a CR. Lines are cut before they are decoded, so that each has an offset in the file. */
const LINE_ENDS = { 'utf-8': ['0a', '0d'], 'utf-16le': ['0a00', '0d00'], 'utf-16be': ['000a', '000d'] };

/** The offset after each LF, and after each CR that no LF follows, in the first chunk of `bytes`. */
function lineEnds(bytes: Buffer, start: Buffer): number[] {
  const [lf, cr] = LINE_ENDS[encodingOf(start)].map((hex) => Buffer.from(hex, 'hex')) as [Buffer, Buffer];
  const ends: number[] = [];
  for (const mark of [lf, cr])
    for (let at = bytes.indexOf(mark); at >= 0 && at < CHUNK_BYTES; at = bytes.indexOf(mark, at + 1)) {
      const end = at + mark.length;
      if (at % mark.length === 0 && (mark === lf || !lf.equals(bytes.subarray(end, end + lf.length)))) ends.push(end);
    }
  return ends.sort((a, b) => a - b);
}

/** The lines that aren't blank. */
export async function* linesOf({ name, size, read }: Source, reading: PieceReading = {}): AsyncGenerator<Piece> {
  const { maxLineBytes = MAX_LINE_BYTES, signal, onProgress } = reading;
  const start = await read(0, START_BYTES);
  let [held, offset, number] = [[] as Buffer[], 0, 0];
  for (let done = 0; done < size; done += CHUNK_BYTES) {
    signal?.throwIfAborted();
    onProgress?.({ label: `Reading ${name}`, done, total: size, unit: 'bytes' });
    // One character more shows whether a CR at the end is half of a CRLF.
    const chunk = await read(done, CHUNK_BYTES + 2);
    const ends = lineEnds(chunk, start);
    if (done + CHUNK_BYTES >= size) ends.push(chunk.length);
    let from = 0;
    for (const end of ends) {
      const tail = chunk.subarray(from, end);
      const bytes = held.length > 0 ? Buffer.concat([...held, tail]) : tail;
      const piece = pieceOf(bytes, start, `Line ${++number} of ${name}`, offset);
      [held, from, offset] = [[], end, done + end];
      if (piece.text.trim() !== '') yield piece;
    }
    held.push(chunk.subarray(from, CHUNK_BYTES));
    if (Math.min(size, done + CHUNK_BYTES + 2) - offset > maxLineBytes)
      throw new UserError(
        `Line ${number + 1} of ${name} is over the limit of ${formatBytes(maxLineBytes)}; expected one record on each line.`,
      );
  }
}

/** How a text opens, after any Markdown fence. */
export const openingOf = (start: Buffer): string => decodeStart(start).replace(/^```\w*\n\s*/, '');

/** The lines of JSON Lines, or the whole file if it is a JSON list or one object over many lines. */
export async function* jsonPieces(source: Source, reading: PieceReading): AsyncGenerator<Piece> {
  const { name, size, read } = source;
  const start = await read(0, START_BYTES);
  const [first = '', second = ''] = openingOf(start).split(/\s*\n/, 2);
  const isSpread = first[0] === '{' && (first === '{' || (!first.endsWith('}') && /^[^{]/.test(second)));
  if (first[0] === '[' || isSpread) {
    const { maxBytes = MAX_WHOLE_BYTES } = reading;
    if (size > maxBytes && (first[0] === '[' || first === '{'))
      throw new UserError(
        `${name} is ${formatBytes(size)} of JSON; the limit is ${formatBytes(maxBytes)}. Save it as JSON Lines.`,
      );
    const whole = size > maxBytes ? undefined : pieceOf(await read(0, size), start, name, 0);
    const text = unfenced(whole?.text ?? '');
    // Lines under a damaged first one are still lines. An indented document has no object at the margin.
    if (whole && (first === '[' || !/[\r\n]\{/.test(text.trim()) || tryData(text) !== undefined))
      return yield { ...whole, text };
  }
  yield* linesOf(source, reading);
}

/** `maxRows` is for a piece that is a list. */
export function parsePiece({ text, place }: Pick<Piece, 'text' | 'place'>, maxRows?: number): unknown {
  const json = text.trim();
  if (!/^[{["]/.test(json)) throw new UserError(`${place} is not a JSON object: found ${quote(json, 40)}.`);
  if (json[0] !== '"' && !/[}\]]$/.test(json))
    throw new UserError(`${place} is not valid JSON: it is cut short, and ends with ${quote(json.slice(-30))}.`);
  return parseData(json, place, { maxRows });
}
