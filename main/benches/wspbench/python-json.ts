// JSON as Python reads and writes it, where 1 and 1.0 are not the same. Answers and digests depend on that.
import { randomHex, sha256 } from '../../common/hash';
import { isRecord, parseJson } from '../../common/parse';

/** A number that is written with a point or an exponent. Any plain number that isn't whole is one too. */
export class Float {
  constructor(readonly value: number) {}

  toJSON(): number {
    return this.value;
  }
}

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

export function parsePythonJson(text: string, what: string): unknown {
  parseJson(text, what);
  const key = randomHex(16);
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    token[0] === '"' ? token : /[.eE]/.test(token) ? `{"${key}":${token}}` : token === '-0' ? '0' : token,
  );
  const root = [JSON.parse(marked) as unknown];
  for (const open: object[] = [root]; open.length > 0;) {
    const holder = open.pop() as Record<string, unknown>;
    for (const [name, value] of Object.entries(holder)) {
      if (isRecord(value) && key in value)
        Object.defineProperty(holder, name, { value: new Float(value[key] as number) });
      else if (typeof value === 'object' && value !== null) open.push(value);
    }
  }
  return root[0];
}

/** Python's `repr`. */
function floatText(value: number): string {
  if (value === 0) return Object.is(value, -0) ? '-0.0' : '0.0';
  const [digits, exponent] = value.toExponential().split('e') as [string, string];
  if (Number(exponent) < -4 || Number(exponent) >= 16)
    return `${digits}e${exponent[0]}${exponent.slice(1).padStart(2, '0')}`;
  return Number.isInteger(value) ? `${value}.0` : String(value);
}

const ascii = (text: string): string =>
  JSON.stringify(text).replace(/[\u007f-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** Sorted keys, no spaces and ASCII escapes. */
export function canonicalJson(value: unknown): string {
  if (value instanceof Float) return floatText(value.value);
  if (typeof value === 'number') return Number.isInteger(value) ? String(value) : floatText(value);
  if (typeof value === 'string') return ascii(value);
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(',')}]`;
  if (!isRecord(value)) return JSON.stringify(value);
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  return `{${keys
    .toSorted()
    .map((key) => `${ascii(key)}:${canonicalJson(value[key])}`)
    .join(',')}}`;
}

export const digestOf = (value: unknown): string => sha256(canonicalJson(value));
