// Reads what Python's `repr` writes for plain data. Nothing is evaluated.
import { UserError } from '../../../common/errors';
import { quote } from '../../../common/text';

const MAX_DEPTH = 50;
const CONSTANTS = new Map<string, boolean | null>([
  ['None', null],
  ['True', true],
  ['False', false],
  ...['nan', 'inf', '-inf'].map((name) => [name, null] as const),
]);
const ESCAPES: Record<string, string> = {
  '\\': '\\',
  "'": "'",
  '"': '"',
  '\n': '',
  a: '\x07',
  b: '\b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
};
const ESCAPE = /\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|U([\da-fA-F]{8})|([0-7]{1,3})|([^]))/g;
const ATOM = /None|True|False|nan|-?inf|[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?/y;

/** Lists, tuples, dicts, strings, numbers, `None`, `True` and `False`. `what` names the text in messages. */
export function parsePythonLiteral(text: string, what: string): unknown {
  let at = 0;

  function fail(expected: string): never {
    const found = at < text.length ? quote(text.slice(at), 20) : 'the end';
    throw new UserError(
      `${what} is not a Python literal: found ${found} at character ${at + 1}; expected ${expected}.`,
    );
  }

  function peek(): string | undefined {
    while (at < text.length && ' \t\r\n'.includes(text[at]!)) at++;
    return text[at];
  }

  function take(mark: string): boolean {
    if (peek() !== mark) return false;
    at++;
    return true;
  }

  function string(): string {
    let end = at + 1;
    while (end < text.length && text[end] !== text[at]) end += text[end] === '\\' ? 2 : 1;
    if (end >= text.length) fail('the string to be closed');
    const content = text
      .slice(at + 1, end)
      .replace(ESCAPE, (whole, x?: string, u?: string, wide?: string, octal?: string, other?: string) => {
        if (other) return 'xuUN'.includes(other) ? fail(`a string without ${whole}`) : (ESCAPES[other] ?? whole);
        const code = octal ? parseInt(octal, 8) : parseInt((x ?? u ?? wide)!, 16);
        return code > 0x10ffff ? fail(`a string without ${whole}`) : String.fromCodePoint(code);
      });
    at = end + 1;
    return content;
  }

  function items<T>(closer: string, item: () => T): T[] {
    const found: T[] = [];
    while (!take(closer)) {
      found.push(item());
      if (!take(',') && peek() !== closer) fail(`a comma or ${closer}`);
    }
    return found;
  }

  function entry(depth: number): [string, unknown] {
    const key = peek() === "'" || peek() === '"' ? string() : fail('a quoted key');
    return take(':') ? [key, value(depth)] : fail('a colon');
  }

  function value(depth: number): unknown {
    if (depth > MAX_DEPTH) fail(`at most ${MAX_DEPTH} levels of nesting`);
    const next = peek();
    if (next === "'" || next === '"') return string();
    if (take('[')) return items(']', () => value(depth + 1));
    if (take('(')) return items(')', () => value(depth + 1));
    if (take('{')) return Object.fromEntries(items('}', () => entry(depth + 1)));
    ATOM.lastIndex = at;
    const atom = ATOM.exec(text)?.[0] ?? fail('a list, dict, string, number, None, True or False');
    at += atom.length;
    return CONSTANTS.has(atom) ? CONSTANTS.get(atom) : Number(atom);
  }

  const result = value(0);
  return peek() === undefined ? result : fail('the end');
}
