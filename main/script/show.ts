// Values as text: for `print`, for `str` and in f-strings.
import { UserError } from '../common/errors';
import { formatNumber, formatShape, quote } from '../common/text';
import { sizeOf } from '../tensor/array';
import { shapeOf, steps, type View } from './layout';
import {
  asNumber,
  asString,
  describe,
  dtypeNamed,
  is,
  isScalar,
  isString,
  mismatch,
  scalarOf,
  type Store,
  type Value,
} from './values';

type FloatText = (value: number) => string;

const twoDigitPower = (text: string): string => text.replace(/e([+-])(\d)$/, 'e$10$2');

const notFinite = (value: number): string => (Number.isNaN(value) ? 'nan' : value > 0 ? 'inf' : '-inf');

/** What `print` shows: seven digits, which is all that FP32 holds. */
export const briefly: FloatText = (value) => (Number.isInteger(value) ? String(value) : formatNumber(value, 7));

/** Python's own text for a float, since a script may put it in a prompt. */
const fully: FloatText = (value) => {
  if (!Number.isFinite(value)) return notFinite(value);
  const size = Math.abs(value);
  if (size >= 1e16 || (size > 0 && size < 1e-4)) return twoDigitPower(value.toExponential());
  return Number.isInteger(value) ? `${Object.is(value, -0) ? '-0' : value}.0` : String(value);
};

/** An array of up to so many values is shown whole, which covers a vector of most models' residuals. */
const MAX_WHOLE = 4096;
/** Of a larger one, so many at each end of each axis. */
const EDGE = 3;

/** The columns of a matrix line up. An array that is cut short says its shape. */
function showArray(store: Store, view: View): string {
  const shape = shapeOf(view);
  const isCut = sizeOf(shape.map((length) => length || 1)) > MAX_WHOLE;
  const placesOf = (length: number): number[] =>
    isCut && length > 2 * EDGE ? [...steps(EDGE), -1, ...steps(EDGE, 1, length - EDGE)] : steps(length);
  if (sizeOf(shape.map((length) => placesOf(length).length || 1)) > MAX_WHOLE)
    return `<an array of shape ${formatShape(shape)}>`;
  let width = 0;
  const show = ({ offset, axes: [axis, ...axes] }: View, depth: number): string => {
    if (!axis) {
      const text = repr(scalarOf(store.dtype, store.data[offset]!), (value) => formatNumber(value));
      if (shape.length > 1) width = Math.max(width, text.length);
      return text.padStart(width);
    }
    const parts = placesOf(axis.length).map((i) =>
      i < 0 ? '…' : show({ offset: offset + i * axis.stride, axes }, depth + 1),
    );
    return `[${parts.join(axes.length > 0 ? `,\n${' '.repeat(depth + 1)}` : ', ')}]`;
  };
  // The first pass finds the width.
  if (shape.length > 1) show(view, 0);
  return show(view, 0) + (isCut ? ` of shape ${formatShape(shape)}` : '');
}

/** As Python would print it inside a list. Long and self-containing values are cut short. */
export function repr(value: Value, floatText = fully, room = { items: 20_000 }, depth = 0): string {
  if (typeof value === 'number') return floatText(value);
  if (typeof value === 'bigint') return String(value);
  if (value === null || typeof value === 'boolean') return describe(value);
  if (is(value, 'function') && dtypeNamed(value)) return value.name;
  if (isString(value)) return JSON.stringify(asString(value, ''));
  const join = <T>(items: readonly T[], show: (item: T) => string): string => {
    const shown = items.slice(0, depth < 8 ? Math.max(0, room.items) : 0);
    room.items -= shown.length;
    return [...shown.map(show), ...(shown.length < items.length ? ['…'] : [])].join(', ');
  };
  const inner = (item: Value): string => repr(item, floatText, room, depth + 1);
  if (is(value, 'list')) return `[${join(value.items, inner)}]`;
  if (is(value, 'tuple')) return `(${join(value.items, inner)}${value.items.length === 1 ? ',' : ''})`;
  if (is(value, 'dict')) return `{${join([...value.entries.values()], (entry) => entry.map(inner).join(': '))}}`;
  if (is(value, 'array') && room.items >= 0) {
    room.items -= Math.min(MAX_WHOLE, sizeOf(value.shape));
    return showArray(value.store, value.view);
  }
  return is(value, 'tensor') ? `<${value.tensor.name} ${formatShape(value.shape)}>` : `<${describe(value)}>`;
}

export const display = (value: Value, floatText?: FloatText): string =>
  isString(value) ? asString(value, '') : repr(value, floatText);

/** Decimal places as Python rounds them. JavaScript rounds an exact half away from zero, and Python to an even digit. */
export function fixed(value: number, digits: number): string {
  if (Math.abs(value) >= 1e21) return `${BigInt(value)}${digits > 0 ? '.' : ''}${'0'.repeat(digits)}`;
  const isHalf = Math.abs(value * 2 ** (digits + 1)) % 2 === 1;
  const cut = value.toFixed(digits + 1).replace(/\.?\d$/, '');
  return isHalf && /[02468]$/.test(cut) ? cut : value.toFixed(digits);
}

/** So many significant digits, without the zeros at their end. With no type, a fixed number keeps one decimal. */
function general(value: number, digits: number, isUntyped: boolean): string {
  const scientific = value.toExponential(digits - 1);
  const power = Number(scientific.split('e')[1]);
  if (power < -4 || power >= digits - Number(isUntyped)) return twoDigitPower(scientific.replace(/\.?0*e/, 'e'));
  const text = fixed(value, digits - 1 - power).replace(/(\.\d*?)0+$/, '$1');
  return isUntyped ? text.replace(/\.$/, '.0') : text.replace(/\.$/, '');
}

function numberText(value: Value, type: string | undefined, precision: number | undefined): string {
  if (type === 'd' && typeof value !== 'number' && isScalar(value)) return String(BigInt(value));
  const number = asNumber(value, 'The formatted value');
  if (type === 'd' && !Number.isInteger(number)) throw mismatch('The formatted value', value, 'a whole number');
  if (!Number.isFinite(number)) return notFinite(number) + (type === '%' ? '%' : '');
  if (type === 'd') return fixed(number, 0);
  if (type === 'f') return fixed(number, precision ?? 6);
  if (type === '%') return `${fixed(100 * number, precision ?? 6)}%`;
  if (type === 'e') return twoDigitPower(number.toExponential(precision ?? 6));
  if (type === 'g' || precision !== undefined) return general(number, (precision ?? 6) || 1, type === undefined);
  return display(typeof value === 'boolean' ? BigInt(value) : value);
}

/** The part of Python's format specs that tables of numbers need, such as `8.3f`, `+.1%` and `<12`. */
export function formatWith(value: Value, spec: string): string {
  const match = /^([<>^])?(\+)?(0)?(\d{1,3})?(,)?(?:\.([1-8]?\d))?([dfeg%s])?$/.exec(spec);
  if (!match) throw new UserError(`The format ${quote(spec)} is not supported; expected one like .3f, 8d, .1% or <12.`);
  const [, align, plus, zero, width = '0', comma, precision, type] = match;
  const isNumber = type ? type !== 's' : spec !== '' && isScalar(value);
  const digits = precision === undefined ? undefined : Number(precision);
  let text = isNumber ? numberText(value, type, digits) : Array.from(display(value)).slice(0, digits).join('');
  if (isNumber && comma) text = text.replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ','));
  if (isNumber && plus && !text.startsWith('-')) text = `+${text}`;
  const gap = Math.max(0, Number(width) - Array.from(text).length);
  if (zero && isNumber && !align) return text.replace(/^[+-]?/, (sign) => sign + '0'.repeat(gap));
  const before = { '<': 0, '^': Math.floor(gap / 2), '>': gap }[align ?? (isNumber ? '>' : '<')]!;
  return (zero ?? ' ').repeat(before) + text + (zero ?? ' ').repeat(gap - before);
}
