// The lines of a text, one at a time, so that a file of very many can be refused before they are all held.
import { UserError } from './errors';
import { formatCount } from './text';

export interface PlacedLine {
  line: string;
  /** Where it is, for messages. */
  place: string;
}

/** Those that aren't blank. */
export function* linesIn(text: string, name: string): Generator<PlacedLine> {
  for (let start = 0, end = 0, number = 1; start < text.length; start = end + 1, number++) {
    if (text[(end = start)] === '\n') continue;
    if ((end = text.indexOf('\n', start)) < 0) end = text.length;
    const line = text.slice(start, end);
    // Files that were joined may each have brought a BOM.
    if (line.trim() !== '') yield { line: line.replace(/^\uFEFF/, ''), place: `Line ${number} of ${name}` };
  }
}

export const tooManyRows = (name: string, limit: number): UserError =>
  new UserError(`${name} has too many rows; the limit is ${formatCount(limit)}. Split it.`);

/** All of them, if there are at most `limit`. */
export function rowsIn(text: string, name: string, limit: number): PlacedLine[] {
  const lines: PlacedLine[] = [];
  for (const line of linesIn(text, name)) if (lines.push(line) > limit) throw tooManyRows(name, limit);
  return lines;
}

/** Text copied from a chat keeps its Markdown fence. Its lines keep their numbers. */
export function unfenced(text: string): string {
  const [opening, body] = [/^```\w*(?=\n)/.exec(text), text.trimEnd()];
  return opening && body.endsWith('\n```') ? body.slice(opening[0].length, -3) : text;
}
