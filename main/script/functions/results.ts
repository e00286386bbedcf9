// Reading data, and showing and saving results.
import { UserError } from '../../common/errors';
import type { DataTable, Figure, Plot } from '../../common/figures';
import { windowsAllows } from '../../common/file-names';
import { formatShape, plural, quote } from '../../common/text';
import { sizeOf } from '../../tensor/array';
import { serializeNpy } from '../../tensor/npy';
import type { Context } from '../context';
import { csvOf, parseLoaded } from '../data-files';
import { type Dense, steps } from '../layout';
import { COST } from '../meter';
import { briefly, display } from '../show';
import { tokensOf } from '../text';
import { asString, type DictValue, is, isArrayLike, isScalar, isString, mismatch, type Value } from '../values';
import { type Builtin, define, SANDBOX_ONLY } from './define';
import { isMany, textsOf } from './texts';

const MAX_SERIES = 24;
const MAX_POINTS = 50_000;
const MAX_CSV_CELLS = 5_000_000;

type Cell = DataTable['rows'][number][number];

/** The shortest decimal that gives the same FP32 value, so that 0.1 isn't written as 0.10000000149011612. */
function shortest(value: number): number {
  if (Math.fround(value) !== value || Number.isInteger(value)) return value;
  return [6, 7, 8, 9].map((digits) => Number(value.toPrecision(digits))).find((one) => Math.fround(one) === value)!;
}

const numberCell = (value: number): number | string =>
  Number.isFinite(value) ? shortest(value) : Number.isNaN(value) ? 'nan' : value > 0 ? 'inf' : '-inf';

const cellOf = (value: Value): Cell =>
  typeof value === 'number' || (typeof value === 'bigint' && Number.isSafeInteger(Number(value)))
    ? numberCell(Number(value))
    : value === null
      ? null
      : display(value);

const textOf = (value: Value): string => display(value, briefly);
const knownOrNull = (value: number): number | null => (Number.isFinite(value) ? shortest(value) : null);
const entriesOf = (dict: DictValue): [Value, Value][] => [...dict.entries.values()];
const counted = (length: number): string[] => steps(length).map(String);

/** A vector is one row. Its size is given to `check` before any weights are read. */
async function rowsOf(value: Value, what: string, context: Context, check: (size: number) => void) {
  if (isArrayLike(value)) check(sizeOf(value.shape));
  const { shape, data }: Dense = await context.dense(value, what);
  if (shape.length < 1 || shape.length > 2 || data.length === 0)
    throw new UserError(
      `${what} has the shape ${formatShape(shape)}; expected a vector or a matrix with some values.${shape.length > 2 ? ' Index or average the other axes first.' : ''}`,
    );
  if (!isArrayLike(value)) check(data.length);
  context.meter.spend('arithmetic', COST.item * data.length);
  const width = shape.at(-1)!;
  const rows = steps(data.length / width, width).map((start) => Array.from(data.subarray(start, start + width)));
  return { rows, isVector: shape.length === 1 };
}

/** A text stands for its tokens, as the model reads them. */
async function labelsOf(value: Value, count: number, what: string, context: Context): Promise<string[]> {
  if (value === null) return counted(count);
  const { tokenizer } = context.target.model;
  const labels = isString(value)
    ? tokensOf((await textsOf(value, what, context))[0]!, tokenizer).map((id) => tokenizer.piece(id))
    : (await context.iterate(value, what)).map(textOf);
  if (labels.length === count) return labels;
  throw new UserError(`${what} has ${plural(labels.length, isString(value) ? 'token' : 'label')}; expected ${count}.`);
}

/** From a list of dicts, a list of rows, a dict of columns, a dict of single values, a vector or a matrix. */
async function tableOf(
  value: Value,
  context: Context,
  check: (size: number) => void,
): Promise<Omit<DataTable, 'title'>> {
  if (isArrayLike(value)) {
    const { rows, isVector } = await rowsOf(value, 'The table', context, check);
    return { rows: isVector ? rows[0]!.map((one) => [numberCell(one)]) : rows.map((row) => row.map(numberCell)) };
  }
  const evenly = async (parts: Value[], noun: string): Promise<Cell[][]> => {
    const all: Cell[][] = [];
    for (const part of parts) {
      const items = isMany(part) ? await context.iterate(part) : [part];
      if (all.length === 0) check(parts.length * items.length);
      else if (items.length !== all[0]!.length)
        throw new UserError(`The ${noun} have ${all[0]!.length} and ${items.length} values; expected one length.`);
      all.push(items.map(cellOf));
    }
    return all;
  };
  if (is(value, 'dict')) {
    const entries = entriesOf(value);
    if (!entries.some(([, item]) => isMany(item)))
      return {
        head: ['name', 'value'],
        rows: await evenly(
          entries.map((items) => ({ kind: 'list', items })),
          'rows',
        ),
      };
    const columns = await evenly(
      entries.map(([, column]) => column),
      'columns',
    );
    return {
      head: entries.map(([key]) => textOf(key)),
      rows: columns[0]!.map((_, i) => columns.map((one) => one[i]!)),
    };
  }
  if (!is(value, 'list', 'tuple')) throw mismatch('The table', value, 'an array, a list of rows or a dict of columns');
  const dicts = value.items.filter((item) => is(item, 'dict'));
  if (dicts.length === 0) return { rows: await evenly(value.items, 'rows') };
  if (dicts.length < value.items.length) throw new UserError('Only some of the rows are dicts; expected all or none.');
  const head = new Map<string, string>();
  for (const { entries } of dicts) {
    context.meter.spend('arithmetic', COST.item * entries.size);
    for (const [id, [key]] of entries) if (!head.has(id)) head.set(id, textOf(key));
  }
  check(dicts.length * head.size);
  const rows = dicts.map(({ entries }) => [...head.keys()].map((id) => cellOf(entries.get(id)?.[1] ?? null)));
  return { head: [...head.values()], rows };
}

const roomIn = (context: Context) => (size: number) => context.outputs.makeRoom(size, context.meter);

const titleOf = (title: Value, noun: string, { statement }: Context): string =>
  asString(title, 'title').trim() || `${noun} of line ${statement.line}`;

function show(context: Context, figure: Figure): null {
  context.outputs.figures.push({ ...figure, line: context.statement.line });
  return null;
}

/** A dict of single values is one series over its keys, and any other dict has a series for each key. */
async function seriesOf(y: Value, labels: Value, context: Context): Promise<{ series: Plot['series']; keys?: Value }> {
  const [keys, values] = [0, 1].map((at): Value => ({
    kind: 'list',
    items: is(y, 'dict') ? entriesOf(y).map((entry) => entry[at]!) : [],
  })) as [Value, Value];
  const { rows, isVector } = await rowsOf(is(y, 'dict') ? values : y, 'y', context, (size) => {
    if (size > MAX_POINTS)
      throw new UserError(`y has ${plural(size, 'value')}; a plot takes ${plural(MAX_POINTS, 'point')}. Plot a slice.`);
    roomIn(context)(size);
  });
  if (rows.length > MAX_SERIES)
    throw new UserError(
      `y has ${rows.length} rows, and each is a series; the limit is ${MAX_SERIES}. Transpose it with .T, or draw a heatmap.`,
    );
  const given = isString(labels)
    ? { kind: 'list' as const, items: [labels] }
    : (labels ?? (is(y, 'dict') && !isVector ? keys : null));
  const names = given === null && isVector ? [''] : await labelsOf(given, rows.length, 'labels', context);
  const series = rows.map((row, i) => ({ name: names[i]!, values: row.map(knownOrNull) }));
  return { series, keys: is(y, 'dict') && isVector ? keys : undefined };
}

async function placesOf(x: Value, count: number, context: Context): Promise<Plot['x']['values']> {
  if (x === null) return steps(count);
  const items = isString(x) ? [x] : await context.iterate(x, 'x');
  if (!items.every(isScalar)) return labelsOf(x, count, 'x', context);
  if (items.length !== count)
    throw new UserError(
      `x has ${plural(items.length, 'value')}, and each series has ${count}. A series is a row of y.`,
    );
  if (!items.map(Number).every(Number.isFinite)) throw new UserError('x holds nan or inf; expected finite numbers.');
  return items.map((item) => shortest(Number(item)));
}

/** It must be one name that every system allows, so that no file can land outside the folder for results. */
function fileNameOf(value: Value): string {
  const given = asString(value, 'name');
  const name = /\.[a-z]\w*$/i.test(given) ? given : `${given}.npy`;
  if (/^[^.\s].*\.(npy|csv)$/i.test(name) && windowsAllows(name) && Buffer.byteLength(name) <= 200) return name;
  throw new UserError(`save got ${quote(given)}; expected a file's name that ends in .npy or .csv, with no folder.`);
}

export const RESULT_FUNCTIONS: Builtin[] = [
  define(
    'load(name)',
    'What a .npy, .txt, .csv, .tsv or .jsonl file beside the script holds.',
    async (context, name) => {
      const file = asString(name, 'name');
      return parseLoaded(await context.target.load!(file), file, context);
    },
    SANDBOX_ONLY,
  ),
  define(
    'save(name, array)',
    'Saves an array as .npy, or an array or a table as .csv.',
    async (context, given, value) => {
      const [name, { outputs, meter, statement }] = [fileNameOf(given), context];
      let bytes: Uint8Array;
      if (/\.csv$/i.test(name))
        bytes = csvOf(
          await tableOf(value, context, (size) => {
            if (size > MAX_CSV_CELLS)
              throw new UserError(
                `This is ${plural(size, 'cell')}; a CSV takes ${plural(MAX_CSV_CELLS, 'cell')}. Save it as .npy.`,
              );
            meter.spend('arithmetic', 10 * COST.item * size);
          }),
        );
      else {
        if (is(value, 'dict')) throw mismatch('array', value, 'an array. Save a table as .csv');
        const array = await context.dense(value, 'array');
        meter.spend('arithmetic', COST.elementwise * array.data.length);
        bytes = serializeNpy(array, ({ float: 'float32', int: 'int64', bool: 'bool' } as const)[array.dtype]);
      }
      outputs.save({ name, bytes, line: statement.line }, meter);
      return null;
    },
  ),
  define(
    'heatmap(values, title="", rows=None, columns=None, xlabel="", ylabel="")',
    'Draws a matrix, blue below 0 and orange above. rows and columns are labels, or a text for its tokens.',
    async (context, values, title, rows, columns, xlabel, ylabel) => {
      const { rows: all } = await rowsOf(values, 'values', context, roomIn(context));
      const heatmap = {
        title: titleOf(title, 'Heatmap', context),
        rows: { name: asString(ylabel, 'ylabel'), labels: await labelsOf(rows, all.length, 'rows', context) },
        columns: {
          name: asString(xlabel, 'xlabel'),
          labels: await labelsOf(columns, all[0]!.length, 'columns', context),
        },
        values: all.map((row) => row.map(knownOrNull)),
      };
      return show(context, { kind: 'heatmap', heatmap });
    },
  ),
  define(
    'plot(x=None, y=None, title="", labels=None, xlabel="", ylabel="", kind="line")',
    'Draws y against x, or one argument against its positions, as a "line", "bar" or "scatter" plot.',
    async (context, x, y, title, labels, xlabel, ylabel, kind) => {
      const style = (['line', 'bar', 'scatter'] as const).find((one) => one === kind);
      if (!style) throw mismatch('kind', kind, '"line", "bar" or "scatter"');
      if (isString(y)) throw mismatch('y', y, 'numbers. For a title, write title=');
      const { series, keys = null } = await seriesOf(y ?? x, labels, context);
      const values = await placesOf((y === null ? null : x) ?? keys, series[0]!.values.length, context);
      const axes = { x: { name: asString(xlabel, 'xlabel'), values }, y: { name: asString(ylabel, 'ylabel') } };
      return show(context, { kind: 'plot', plot: { title: titleOf(title, 'Plot', context), style, ...axes, series } });
    },
  ),
  define(
    'table(rows, title="", columns=None)',
    'Shows a list of rows or of dicts, a dict of columns, or a matrix. columns are the headings.',
    async (context, value, title, columns) => {
      const { head: own, rows } = await tableOf(value, context, roomIn(context));
      if (isString(columns)) throw mismatch('columns', columns, 'a list of headings');
      const width = own?.length ?? rows[0]?.length;
      const head = columns === null || !width ? own : await labelsOf(columns, width, 'columns', context);
      return show(context, { kind: 'table', table: { title: titleOf(title, 'Table', context), head, rows } });
    },
  ),
];
