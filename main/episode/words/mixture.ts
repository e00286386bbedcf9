// Values as a sum of multiples of a few slices, in script text that gives them exactly.
import { added, scaled } from '../../patch/expression';
import { floatText } from '../../script/print';
import { leastSquares } from '../../tensor/least-squares';
import { normOf } from '../../tensor/summary';

const MAX_TERMS = 6;
/** Rounding to BF16 leaves about 0.2% of a vector's norm. */
const ROUNDING = 0.005;

export interface Ingredient {
  /** Its name in a script. */
  text: string;
  values: Float32Array;
}

type Term = Ingredient & { factor: number };

/** How a fitted factor may have been written: as a whole number, with so many digits, or in thirds or sixths. */
const SPELLINGS: ((factor: number) => number)[] = [
  Math.round,
  ...[1, 2, 3].map((digits) => (factor: number) => Number(factor.toPrecision(digits))),
  (factor) => Math.round(6 * factor) / 6,
  ...[4, 5, 6, 7].map((digits) => (factor: number) => Number(factor.toPrecision(digits))),
];

/** `0.5 * a - b`, which is rounded to FP32 at each step. */
function asSum(terms: readonly Term[]): Ingredient {
  const parts = terms.map(({ text, factor }, i) => {
    const shown = i === 0 ? factor : Math.abs(factor);
    return `${i === 0 ? '' : factor < 0 ? ' - ' : ' + '}${shown === 1 ? '' : `${floatText(shown)} * `}${text}`;
  });
  const values = terms.map((term) => scaled(term.values, term.factor)).reduce((sum, one) => added(sum, one));
  return { text: parts.join(''), values };
}

/** The same as a matrix product, which is rounded only once. */
function asProduct(terms: readonly Term[]): Ingredient {
  const [factors, rows] = [terms.map(({ factor }) => floatText(factor)), terms.map(({ text }) => text)];
  return {
    text: `array([${factors.join(', ')}]) @ stack([${rows.join(', ')}])`,
    values: terms[0]!.values.map((_, i) => terms.reduce((sum, term) => sum + term.factor * term.values[i]!, 0)),
  };
}

/** Nothing, unless a few of `ingredients` give values that `isExact` accepts. Only vectors can be stacked for a product. */
export function mixtureText(
  target: Float32Array,
  ingredients: readonly Ingredient[],
  { isExact, isVector }: { isExact(values: Float32Array): boolean; isVector: boolean },
): string | undefined {
  const fit = (some: readonly Ingredient[]) =>
    leastSquares(
      target,
      some.map(({ values }) => values),
    );
  const [{ factors, rest }, noise] = [fit(ingredients), ROUNDING * normOf(target)];
  if (normOf(rest) > noise) return undefined;
  const used = ingredients.filter(({ values }, i) => Math.abs(factors[i]!) * normOf(values) > noise);
  if (used.length === 0 || used.length > MAX_TERMS) return undefined;
  const fitted = fit(used).factors;
  for (const spell of SPELLINGS) {
    const terms = used.map((one, i) => ({ ...one, factor: Math.fround(spell(fitted[i]!)) }));
    const forms = isVector && terms.length > 1 ? [asSum, asProduct] : [asSum];
    const exact = forms.map((form) => form(terms)).find(({ values }) => isExact(values));
    if (exact) return exact.text;
  }
  return undefined;
}
