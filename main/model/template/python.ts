// What Python does with a template's values, where JavaScript does something else.

/** One of @huggingface/jinja's values. A list holds more of them, and a dict is a Map of them. */
export interface Value {
  type: string;
  value: unknown;
}

export const isUndefined = ({ type }: Value): boolean => type === 'UndefinedValue';

const ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t', '\\': '\\\\', "'": "\\'" };

function quoted(text: string): string {
  const mark = text.includes("'") && !text.includes('"') ? '"' : "'";
  const escape = (character: string): string => {
    if (character === ' ' || (character === "'" && mark === '"')) return character;
    const hex = character.codePointAt(0)!.toString(16);
    const [letter, digits] = hex.length <= 2 ? ['x', 2] : hex.length <= 4 ? ['u', 4] : ['U', 8];
    return ESCAPES[character] ?? `\\${letter}${hex.padStart(digits, '0')}`;
  };
  return mark + text.replace(/[\\'\p{C}\p{Z}]/gu, escape) + mark;
}

const repr = (one: Value): string => (typeof one.value === 'string' ? quoted(one.value) : str(one));

/** As a template prints it. */
export function str(one: Value): string {
  const { type, value } = one;
  if (type === 'NullValue') return 'None';
  if (isUndefined(one)) return '';
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (value instanceof Map)
    return `{${Array.from(value as Map<string, Value>, ([key, item]) => `${quoted(key)}: ${repr(item)}`).join(', ')}}`;
  if (!Array.isArray(value)) return String(one);
  const items = (value as Value[]).map(repr).join(', ');
  return type === 'TupleValue' ? `(${items}${value.length === 1 ? ',' : ''})` : `[${items}]`;
}

const isNumeric = ({ value }: Value): boolean => typeof value === 'number' || typeof value === 'boolean';

export function equals(a: Value, b: Value): boolean {
  if (isNumeric(a) && isNumeric(b)) return Number(a.value) === Number(b.value);
  if (a.type !== b.type) return false;
  if (!Array.isArray(a.value) && !(a.value instanceof Map)) return a.value === b.value;
  const [ours, theirs] = [a, b].map(({ value }) => new Map((value as Map<unknown, Value>).entries()));
  return (
    ours!.size === theirs!.size && [...ours!].every(([key, one]) => theirs!.has(key) && equals(one, theirs!.get(key)!))
  );
}

/** Python also counts the four separator controls as white space. */
const isSpace = (character: string): boolean =>
  /\p{White_Space}/u.test(character) || (character >= '\x1c' && character <= '\x1f');

function strip(text: string, characters: unknown, left: boolean, right: boolean): string {
  const unwanted = typeof characters === 'string' ? new Set(characters) : undefined;
  const isKept = (character: string): boolean => !(unwanted?.has(character) ?? isSpace(character));
  const all = [...text];
  const first = all.findIndex(isKept);
  return first < 0 ? '' : all.slice(left ? first : 0, right ? all.findLastIndex(isKept) + 1 : undefined).join('');
}

function split(text: string, separator: unknown, limit: unknown): string[] {
  const most = typeof limit === 'number' && limit >= 0 ? limit : Infinity;
  if (separator === '') throw new Error('empty separator');
  if (typeof separator === 'string') {
    const parts = text.split(separator);
    return parts.length > most ? [...parts.slice(0, most), parts.slice(most).join(separator)] : parts;
  }
  const words: string[] = [];
  for (let start = 0, end = 0; start < text.length; start = ++end) {
    if (isSpace(text[start]!)) continue;
    while (end < text.length && (words.length >= most || !isSpace(text[end]!))) end++;
    words.push(text.slice(start, end));
  }
  return words;
}

function capitalize(text: string): string {
  const [first = ''] = text;
  return first.toUpperCase() + text.slice(first.length).toLowerCase();
}

type TextFunction = (text: string, ...given: unknown[]) => unknown;

export const TEXT_METHODS = new Map<unknown, TextFunction>([
  ['strip', (text, characters) => strip(text, characters, true, true)],
  ['lstrip', (text, characters) => strip(text, characters, true, false)],
  ['rstrip', (text, characters) => strip(text, characters, false, true)],
  ['split', split],
  ['capitalize', capitalize],
  ['title', (text) => text.replace(/\p{Cased}+/gu, capitalize)],
]);

/** Filters that first print whatever they are given. */
export const TEXT_FILTERS = new Map<unknown, TextFunction>([
  ['string', (text) => text],
  ['trim', TEXT_METHODS.get('strip')!],
  ['capitalize', capitalize],
  ['title', (text) => text.replace(/[^-\s({[<]+/gu, capitalize)],
]);
