// The methods of strings, lists and dicts.
import { UserError } from '../../common/errors';
import { equal } from '../comparing';
import { repr } from '../show';
import { joinTexts, madeFrom, type Text } from '../text';
import {
  asInteger,
  asString,
  type DictValue,
  is,
  isString,
  itemsToChange,
  keyOf,
  list,
  mismatch,
  type SequenceValue,
  tuple,
  type Value,
  wrapIndex,
} from '../values';
import { type Builtin, define } from './define';
import { lazily, sorted } from './python';

/** What Python takes for white space. */
const SPACE =
  ' \t\n\v\f\r\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000';

/** A string that it gives, or the first of several, is read by the model as the original would be. */
const onText = (
  signature: string,
  apply: (text: string, ...args: (string | undefined)[]) => string | string[],
): Builtin =>
  define(signature, '', ({ meter }, source, ...args) => {
    const text = asString(source!, 'text');
    meter.items(text.length);
    const result = apply(text, ...args.map((arg) => (arg === null ? undefined : asString(arg, 'The argument'))));
    if (typeof result === 'string') return madeFrom(source as Text, result);
    return list(result.map((part, i) => (i === 0 ? madeFrom(source as Text, part) : part)));
  });

const stripper = (name: string, fromStart: boolean, fromEnd: boolean): Builtin =>
  onText(`${name}(text, chars=None)`, (text, chars = SPACE) => {
    const [all, stripped] = [Array.from(text), new Set(chars)];
    const isKept = (character: string): boolean => !stripped.has(character);
    const first = all.findIndex(isKept);
    return first < 0
      ? ''
      : all.slice(fromStart ? first : 0, fromEnd ? all.findLastIndex(isKept) + 1 : undefined).join('');
  });

const edgeTest = (name: string, method: 'startsWith' | 'endsWith'): Builtin =>
  define(`${name}(text, part)`, '', (_, text, part) =>
    (is(part, 'tuple') ? part.items : [part]).some((one) =>
      asString(text, 'text')[method](asString(one, 'The argument')),
    ),
  );

export const STRING_METHODS: Builtin[] = [
  onText('lower(text)', (text) => text.toLowerCase()),
  onText('upper(text)', (text) => text.toUpperCase()),
  onText('capitalize(text)', (text) => text.toLowerCase().replace(/^./su, (first) => first.toUpperCase())),
  stripper('strip', true, true),
  stripper('lstrip', true, false),
  stripper('rstrip', false, true),
  edgeTest('startswith', 'startsWith'),
  edgeTest('endswith', 'endsWith'),
  onText('split(text, sep=None)', (text, sep) => {
    if (sep === '') throw mismatch('sep', sep, 'at least one character. For the characters, write list(text)');
    return sep === undefined ? (text.match(new RegExp(`[^${SPACE}]+`, 'g')) ?? []) : text.split(sep);
  }),
  onText('splitlines(text)', (text) => (text === '' ? [] : text.replace(/(\r\n?|\n)$/, '').split(/\r\n?|\n/))),
  define('replace(text, old, new)', '', ({ meter }, source, old, replacement) => {
    const [text, from] = [asString(source, 'text'), asString(old, 'old')];
    const parts = from === '' ? ['', ...text, ''] : text.split(from);
    return madeFrom(source as Text, asString(joinTexts(parts, asString(replacement, 'new'), meter), ''));
  }),
  define('join(text, items)', '', async (context, text, items) => {
    const parts = (await context.iterate(items)).map((item) => (isString(item) ? item : asString(item, 'An item')));
    return joinTexts(parts, asString(text, 'text'), context.meter);
  }),
];

const itemsOf = (value: Value): Value[] => itemsToChange(value as SequenceValue);

export const LIST_METHODS: Builtin[] = [
  define('append(items, item)', '', ({ meter }, items, item) => {
    meter.items(1);
    itemsOf(items).push(item);
    return null;
  }),
  define('extend(items, more)', '', async (context, items, more) => {
    const added = await context.iterate(more);
    context.meter.items(itemsOf(items).length + added.length);
    for (const item of added) itemsOf(items).push(item);
    return null;
  }),
  define(
    'pop(items, index=-1)',
    '',
    (_, items, index) => itemsOf(items).splice(wrapIndex(asInteger(index, 'The index'), itemsOf(items).length), 1)[0]!,
  ),
  define('sort(items, key=None, reverse=False)', '', async (context, items, key, reverse) => {
    (await sorted(context, items, key, reverse)).forEach((item, i) => (itemsOf(items)[i] = item));
    return null;
  }),
  define('copy(items)', '', async (context, items) => list(await context.iterate(items))),
  define('count(items, item)', '', (context, items, item) =>
    BigInt(itemsOf(items).filter((member) => equal(member, item, context)).length),
  ),
  define('index(items, item)', '', (context, items, item) => {
    const index = itemsOf(items).findIndex((member) => equal(member, item, context));
    if (index < 0) throw new UserError(`${repr(item)} is not in the list.`);
    return BigInt(index);
  }),
];

const ofEntries = (name: string, pick: (entry: [Value, Value]) => Value): Builtin =>
  define(`${name}(dict)`, '', (context, dict) => {
    const { entries } = dict as DictValue;
    const ids = [...entries.keys()];
    return lazily((i) => (i < ids.length ? pick(entries.get(ids[i]!)!) : undefined), context);
  });

export const DICT_METHODS: Builtin[] = [
  ofEntries('keys', ([key]) => key),
  ofEntries('values', ([, value]) => value),
  ofEntries('items', (entry) => tuple([...entry])),
  define('get(dict, key, default=None)', '', (_, dict, key, fallback) => {
    const entry = (dict as DictValue).entries.get(keyOf(key));
    return entry ? entry[1] : fallback;
  }),
];
