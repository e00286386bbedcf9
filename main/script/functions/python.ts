// The built-ins that a Python user reaches for.
import { UserError } from '../../common/errors';
import { order } from '../comparing';
import type { Context } from '../context';
import { steps } from '../layout';
import { briefly, display, repr } from '../show';
import {
  asInteger,
  asNumber,
  asString,
  type Cursor,
  type DictValue,
  integers,
  is,
  isArrayLike,
  isString,
  list,
  mismatch,
  setEntry,
  truthOf,
  tuple,
  type Value,
} from '../values';
import { type Builtin, define } from './define';

function toNumber(value: Value): number {
  if (!isString(value)) return asNumber(value, 'x');
  const text = asString(value, 'x').trim().toLowerCase();
  if (text === 'nan' || /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/.test(text.slice(0, 400))) return Number(text);
  if (/^[+-]?inf(inity)?$/.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  throw mismatch('x', value, 'a number');
}

export function asWhole(value: number): bigint {
  if (Number.isFinite(value)) return BigInt(Math.trunc(value));
  throw mismatch('x', value, 'a finite number');
}

/** Each item with what it is to be ordered by. */
export async function keyed(items: Value, key: Value, context: Context): Promise<{ key: Value; item: Value }[]> {
  if (key !== null && !is(key, 'function')) throw mismatch('key', key, 'a function');
  const result = [];
  for (const item of await context.iterate(items))
    result.push({ key: key ? await context.settle(await key.call([item], new Map())) : item, item });
  return result;
}

export async function sorted(context: Context, items: Value, key: Value, reverse: Value): Promise<Value[]> {
  const sign = truthOf(reverse) ? -1 : 1;
  const ordered = (await keyed(items, key, context)).toSorted((a, b) => sign * order(a.key, b.key, context));
  return ordered.map(({ item }) => item);
}

export function lazily(itemAt: Cursor, context: Context): Value {
  return { kind: 'list', items: context.collect(itemAt), itemAt };
}

async function zipped(context: Context, lists: Value): Promise<Cursor> {
  const cursors: Cursor[] = [];
  for (const column of await context.iterate(lists)) cursors.push(await context.cursor(column));
  return (i) => {
    const items = cursors.map((itemAt) => itemAt(i));
    return items.length > 0 && items.every((item) => item !== undefined) ? tuple(items) : undefined;
  };
}

export const PYTHON_FUNCTIONS: Builtin[] = [
  define(
    'print(*values, sep=" ")',
    'Shows values in the output, rounded for reading.',
    async (context, values, sep) => {
      context.print((await context.iterate(values)).map((value) => display(value, briefly)).join(asString(sep, 'sep')));
      return null;
    },
  ),
  define('warn(message)', 'Shows a warning at the statement, and goes on.', (context, message) => {
    context.warn(asString(message, 'message'));
    return null;
  }),
  define('len(x)', 'The number of items, or of rows.', async (context, x) => {
    if (is(x, 'list', 'tuple')) return BigInt(x.items.length);
    return BigInt(isArrayLike(x) ? x.shape[0]! : (await context.iterate(x, 'x')).length);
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
      return list(integers(steps(length, stride, from)));
    },
  ),
  define('enumerate(items, start=0)', 'Pairs of a count and an item.', async (context, items, start) => {
    const [itemAt, first] = [await context.cursor(items), asInteger(start, 'start')];
    return lazily((i) => {
      const item = itemAt(i);
      return item === undefined ? undefined : tuple([BigInt(first + i), item]);
    }, context);
  }),
  define(
    'zip(*lists)',
    'Tuples of the items at each place, as far as the shortest list goes.',
    async (context, lists) => lazily(await zipped(context, lists), context),
  ),
  define('reversed(items)', 'The items, last first.', async (context, items) => {
    const itemAt = await context.cursor(items);
    const { length } = context.collect(itemAt);
    return lazily((i) => (i < length ? itemAt(length - 1 - i) : undefined), context);
  }),
  define('sorted(items, key=None, reverse=False)', 'The items in order.', async (context, items, key, reverse) =>
    list(await sorted(context, items, key, reverse)),
  ),
  define('list(items=None)', 'A new list of the items.', async (context, items) =>
    list(await context.iterate(items ?? '')),
  ),
  define('tuple(items=None)', 'A tuple of the items.', async (context, items) =>
    tuple(await context.iterate(items ?? '')),
  ),
  define('dict(pairs=None)', 'A new dict of these pairs, or a copy of a dict.', async (context, pairs) => {
    const dict: DictValue = { kind: 'dict', entries: new Map(is(pairs, 'dict') ? pairs.entries : []) };
    context.meter.items(dict.entries.size);
    for (const pair of is(pairs, 'dict') ? [] : await context.iterate(pairs ?? '')) {
      const items = await context.iterate(pair, 'A pair');
      if (items.length !== 2) throw mismatch('A pair', pair, 'a key and a value');
      setEntry(dict, items[0]!, items[1]!);
    }
    return dict;
  }),
  define('bool(x)', 'Whether a value counts as true.', (_, x) => truthOf(x)),
  define('int(x)', 'A number without its fraction.', (_, x) => (typeof x === 'bigint' ? x : asWhole(toNumber(x)))),
  define('float(x)', 'A plain number.', (_, x) => toNumber(x)),
  define('str(x)', 'A value as text.', (_, x) => (isString(x) ? x : display(x))),
  define('repr(x)', 'A value as text, with strings in double quotes.', (_, x) => repr(x)),
];
