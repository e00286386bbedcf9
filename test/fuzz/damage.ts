// Valid inputs with a few faults each, so that a case gets past a reader's first check.
import fc from 'fast-check';

export const any = (values) => fc.noBias(fc.constantFrom(...values));
const place = fc.noBias(fc.nat());
const few = (edit) => fc.array(edit, { minLength: 1, maxLength: 3 });
/** Long runs find deep recursion and quadratic patterns. They are slow, so they are rare. */
const times = any([...Array(60).fill(1), 2, 2, 3, 300, 20_000]);

export const ODD_TEXTS = ['', ' ', 'a\nb', '\x1b[2J', '__proto__', 'constructor', '\ud800', '😀', '(', '[a', '\\', '0'];
export const ODD_NUMBERS = [0, 1, -1, 2, 0.5, 255, 65_536, 2 ** 31, 2 ** 32, 2 ** 53 - 1, 1e21, 1e39, -1e308];

/** JSON that `JSON.stringify` can't write goes between these marks. */
const raw = (json) => `⟦${json}⟧`;
const stringify = (value) => JSON.stringify(value).replace(/"⟦([^⟦⟧"]*)⟧"/g, '$1');
const ODD_VALUES = [
  [ODD_TEXTS, ODD_NUMBERS, null, null, true, false, {}, { toString: 1 }].flat(),
  [[], [[]], [null], [''], [{}], [0, 0], Array(500).fill(1), raw('1e999'), raw('NaN'), raw('1'.repeat(20))],
  [raw('['.repeat(200) + ']'.repeat(200)), raw('['.repeat(9000) + ']'.repeat(9000))],
].flat();

function slotsOf(value, slots = []) {
  for (const key of typeof value === 'object' && value ? Object.keys(value) : []) {
    slots.push([value, key]);
    slotsOf(value[key], slots);
  }
  return slots;
}

const set = (parent, key, value) =>
  Object.defineProperty(parent, key, { value, enumerable: true, writable: true, configurable: true });

const JSON_EDITS = {
  replace: (parent, key, { odd }) => set(parent, key, structuredClone(odd)),
  remove: (parent, key) => (Array.isArray(parent) ? parent.splice(key, 1) : delete parent[key]),
  borrow: (parent, key, { other }) => set(parent, key, structuredClone(other)),
  wrap: (parent, key) => set(parent, key, [parent[key]]),
  repeat: (parent, key, { text }) =>
    set(parent, Array.isArray(parent) ? parent.length : text, structuredClone(parent[key])),
  /** Keeps the type, and so passes a schema. */
  nudge(parent, key, { text, number, count }) {
    if (typeof parent[key] === 'number') set(parent, key, number);
    if (typeof parent[key] === 'string') set(parent, key, (number > 1 ? parent[key] : '') + text.repeat(count));
  },
};

const jsonEdit = fc.record({
  kind: any([...Object.keys(JSON_EDITS), 'replace', 'nudge', 'nudge']),
  at: place,
  from: place,
  odd: any(ODD_VALUES),
  text: any(ODD_TEXTS),
  number: any(ODD_NUMBERS),
  count: times,
});

function edited(value, edits) {
  const root = [JSON.parse(JSON.stringify(value))];
  for (const edit of edits) {
    const slots = slotsOf(root);
    if (slots.length === 0) break;
    const [[parent, key], [donor, name]] = [slots[edit.at % slots.length], slots[edit.from % slots.length]];
    JSON_EDITS[edit.kind](parent, key, { ...edit, other: donor[name] });
  }
  return root[0] ?? null;
}

/** From an arbitrary of values, as text. */
export const damagedJson = (values) => fc.tuple(values, few(jsonEdit)).map((pair) => stringify(edited(...pair)));

export const damagedJsonLines = (lists) =>
  fc.tuple(lists, few(jsonEdit)).map((pair) => `${[edited(...pair)].flat().map(stringify).join('\n')}\n`);

export const JSON_WORDS = [...'{}[]",:\\\n', 'null', '-', '9'];

/** Cuts, repeats and replaces whole words. `words` are those that mean something in the format. */
export function damagedText(texts, words) {
  const word = any([...words, ...words, ...ODD_TEXTS, ...ODD_NUMBERS.map(String), '\r', '\t', '\u00a0', '\ufeff']);
  return fc.tuple(texts, few(fc.tuple(place, any([0, 0, 1, 1, 1, 2, 9, 1e9]), word, times))).map(([text, edits]) => {
    const parts = text.match(/\w+|[^]/g) ?? [];
    for (const [at, cut, put, count] of edits) parts.splice(at % (parts.length + 1), cut, put.repeat(count));
    return parts.join('');
  });
}

/** Overwrites bytes and whole length fields, and may cut the end off. */
export function damagedBytes(files) {
  const put = fc.oneof(
    fc.uint8Array({ minLength: 1, maxLength: 2 }),
    any(['00', '80', '807f', 'ffff', '00000000', 'ffffff7f', 'ffffffff']).map((hex) => Buffer.from(hex, 'hex')),
  );
  return fc.tuple(files, few(fc.tuple(place, put)), place).map(([file, edits, end]) => {
    const bytes = Buffer.from(file);
    for (const [at, part] of edits) Buffer.from(part).copy(bytes, at % bytes.length);
    return end % 8 === 0 ? bytes.subarray(0, (end >> 3) % bytes.length) : bytes;
  });
}
