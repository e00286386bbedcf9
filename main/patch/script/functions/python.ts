// The built-ins and methods that a Python user reaches for.
import { UserError } from '../../../common/errors';
import { steps } from '../array-math';
import type { Context } from '../context';
import { equal, order } from '../operators';
import {
  asInteger,
  asKey,
  asNumber,
  asString,
  display,
  is,
  isArrayLike,
  type Key,
  list,
  mismatch,
  repr,
  truthOf,
  tuple,
  type Value,
} from '../values';
import { type Builtin, define } from './define';

const itemsOf = (value: Value): Value[] => (is(value, 'list', 'tuple') ? value.items : []);
const entriesOf = (value: Value): Map<Key, Value> => (is(value, 'dict') ? value.entries : new Map());

function toNumber(value: Value): number {
  const number = typeof value === 'string' ? Number(value.trim() || NaN) : asNumber(value, 'x');
  if (Number.isNaN(number)) throw mismatch('x', value, 'a number');
  return number;
}

const truths = async (context: Context, values: Value): Promise<boolean[]> =>
  isArrayLike(values)
    ? [...new Set((await context.array(values)).data.map(Math.sign))].map(Boolean)
    : (await context.iterate(values)).map(truthOf);

export const PYTHON_FUNCTIONS: Builtin[] = [
  define('print(*values)', 'Shows values in the output.', (context, values) => {
    context.print(itemsOf(values).map(display).join(' '));
    return null;
  }),
  define('len(x)', 'The number of items, or of rows.', async (context, x) => {
    if (is(x, 'list', 'tuple')) return x.items.length;
    return isArrayLike(x) ? x.shape[0]! : (await context.iterate(x, 'x')).length;
  }),
  define(
    'range(start, stop=None, step=1)',
    'Whole numbers from start up to stop, or from 0 with one argument.',
    ({ meter }, start, stop, step) => {
      const [from, to] =
        stop === null ? [0, asInteger(start, 'stop')] : [asInteger(start, 'start'), asInteger(stop, 'stop')];
      const stride = asInteger(step, 'step');
      if (stride === 0) throw new UserError('The step is 0; expected any other whole number.');
      const length = Math.max(0, Math.ceil((to - from) / stride));
      meter.items(length);
      return list(steps(length, stride, from));
    },
  ),
  define('enumerate(items, start=0)', 'Pairs of a count and an item.', async (context, items, start) =>
    list((await context.iterate(items)).map((item, i) => tuple([i + asInteger(start, 'start'), item]))),
  ),
  define(
    'zip(*lists)',
    'Tuples of the items at each place, as far as the shortest list goes.',
    async (context, lists) => {
      const columns: Value[][] = [];
      for (const column of itemsOf(lists)) columns.push(await context.iterate(column));
      const length = columns.reduce((least, column) => Math.min(least, column.length), columns[0]?.length ?? 0);
      return list(Array.from({ length }, (_, i) => tuple(columns.map((column) => column[i]!))));
    },
  ),
  define('list(items)', 'A new list of the items.', async (context, items) => list(await context.iterate(items))),
  define('reversed(items)', 'The items, last first.', async (context, items) =>
    list((await context.iterate(items)).toReversed()),
  ),
  define('sorted(items, key=None, reverse=False)', 'The items in order.', async (context, items, key, reverse) => {
    if (key !== null && !is(key, 'function')) throw mismatch('key', key, 'a function');
    const keyed: [Value, Value][] = [];
    for (const item of await context.iterate(items))
      keyed.push([key ? await context.settle(await key.call([item], new Map())) : item, item]);
    return list(keyed.toSorted(([a], [b]) => (truthOf(reverse) ? order(b, a) : order(a, b))).map(([, item]) => item));
  }),
  define('any(items)', 'Whether some item is true.', async (context, items) =>
    (await truths(context, items)).includes(true),
  ),
  define(
    'all(items)',
    'Whether every item is true.',
    async (context, items) => !(await truths(context, items)).includes(false),
  ),
  define('int(x)', 'A number without its fraction.', (_, x) => Math.trunc(toNumber(x))),
  define('float(x)', 'A plain number.', (_, x) => toNumber(x)),
  define('str(x)', 'A value as text.', (_, x) => display(x)),
  define('repr(x)', 'A value as text, with strings in quotes.', (_, x) => repr(x)),
];

const onText = (signature: string, apply: (text: string, ...args: string[]) => Value): Builtin =>
  define(signature, '', ({ meter }, ...args) => {
    const [text, ...rest] = args.flatMap((arg) => (arg === null ? [] : asString(arg, 'The argument')));
    meter.items(text!.length);
    return apply(text!, ...rest);
  });

export const STRING_METHODS: Builtin[] = [
  onText('lower(text)', (text) => text.toLowerCase()),
  onText('upper(text)', (text) => text.toUpperCase()),
  onText('capitalize(text)', (text) => text.slice(0, 1).toUpperCase() + text.slice(1).toLowerCase()),
  onText('strip(text)', (text) => text.trim()),
  onText('startswith(text, prefix)', (text, prefix) => text.startsWith(prefix)),
  onText('endswith(text, suffix)', (text, suffix) => text.endsWith(suffix)),
  onText('split(text, sep=None)', (text, sep?: string) =>
    list(sep === undefined ? (text.match(/\S+/g) ?? []) : text.split(sep)),
  ),
  define('replace(text, old, new)', '', (context, text, old, replacement) =>
    joined(asString(text, 'text').split(asString(old, 'old')), asString(replacement, 'new'), context),
  ),
  define('join(text, items)', '', async (context, text, items) =>
    joined(
      (await context.iterate(items)).map((item) => asString(item, 'An item')),
      asString(text, 'text'),
      context,
    ),
  ),
];

function joined(parts: readonly string[], separator: string, { meter }: Context): string {
  meter.items(parts.reduce((length, part) => length + part.length + separator.length, 0));
  return parts.join(separator);
}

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
  define('index(items, item)', '', (context, items, item) => {
    const index = itemsOf(items).findIndex((member) => equal(member, item, context));
    if (index < 0) throw new UserError(`${repr(item)} is not in the list.`);
    return index;
  }),
];

export const DICT_METHODS: Builtin[] = [
  define('keys(dict)', '', async (context, dict) => list(await context.iterate(dict))),
  define('values(dict)', '', async (context, dict) =>
    list((await context.iterate(dict)).map((key) => entriesOf(dict).get(asKey(key))!)),
  ),
  define('items(dict)', '', async (context, dict) =>
    list((await context.iterate(dict)).map((key) => tuple([key, entriesOf(dict).get(asKey(key))!]))),
  ),
  define('get(dict, key, default=None)', '', (_, dict, key, fallback) =>
    entriesOf(dict).has(asKey(key)) ? entriesOf(dict).get(asKey(key))! : fallback,
  ),
];
