// `JSON.parse` takes any depth and any count. Whatever then walks the value would run out of stack, or the process out of memory.
import { formatCount } from './text';

const MAX_DEPTH = 256;
const MAX_VALUES = 20_000_000;

function closingQuote(json: string, opening: number): number {
  for (let at = json.indexOf('"', opening + 1); at >= 0; at = json.indexOf('"', at + 1)) {
    let slashes = 0;
    while (json[at - slashes - 1] === '\\') slashes++;
    if (slashes % 2 === 0) return at;
  }
  return json.length;
}

/** The first limit that a text passes, as the rest of a sentence. `maxRows` is for a list at the top. */
export function excessIn(json: string, maxRows = Infinity): string | undefined {
  if (json.length <= Math.min(MAX_DEPTH, maxRows)) return undefined;
  const rowLimit = /^\s*\[/.test(json) ? maxRows : Infinity;
  for (let i = 0, depth = 0, values = 0, rows = 1; i < json.length; i++) {
    const character = json[i];
    if (character === '"') i = closingQuote(json, i);
    else if (character === ']' || character === '}') depth--;
    else if (character === '[' || character === '{') {
      if (++depth > MAX_DEPTH) return `is nested too deeply; the limit is ${MAX_DEPTH} levels`;
      values++;
    } else if (character === ',') {
      if (depth === 1 && ++rows > rowLimit) return `has too many rows; the limit is ${formatCount(maxRows)}`;
      if (++values > MAX_VALUES) return `has too many values; the limit is ${formatCount(MAX_VALUES)}`;
    }
  }
  return undefined;
}
