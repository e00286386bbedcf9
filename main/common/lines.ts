// What every reader of rows shares.
import { UserError } from './errors';
import { formatCount } from './text';

export const tooManyRows = (name: string, limit: number): UserError =>
  new UserError(`${name} has too many rows; the limit is ${formatCount(limit)}. Split it.`);

/** Text copied from a chat keeps its Markdown fence. Its lines keep their numbers. */
export function unfenced(text: string): string {
  const [opening, body] = [/^```\w*(?=[\r\n])/.exec(text), text.trimEnd()];
  return opening && /^[\r\n]```$/.test(body.slice(-4)) ? body.slice(opening[0].length, -3) : text;
}
