// What `import` can name. No code is loaded: these are the built-in functions under the names that NumPy gives them.
import { UserError } from '../../common/errors';
import { didYouMean, quote } from '../../common/text';
import type { Context } from '../context';
import { asNumber, is, type Value } from '../values';
import { LINALG_FUNCTIONS, PRODUCT_FUNCTIONS } from './algebra';
import { ARRAY_FUNCTIONS, converter } from './arrays';
import { type Builtin, callable, define } from './define';
import { ELEMENTWISE_FUNCTIONS } from './elementwise';
import { asWhole } from './python';
import { REDUCTIONS } from './reductions';
import { SEARCH_FUNCTIONS } from './searching';
import { SHAPE_FUNCTIONS } from './shapes';

export const NUMPY_FUNCTIONS: Builtin[] = [
  ...ARRAY_FUNCTIONS,
  ...SHAPE_FUNCTIONS,
  ...ELEMENTWISE_FUNCTIONS,
  ...REDUCTIONS,
  ...SEARCH_FUNCTIONS,
  ...PRODUCT_FUNCTIONS,
];

const CONSTANTS = { pi: Math.PI, e: Math.E, inf: Infinity, nan: NaN };

const byName = (builtins: readonly Builtin[]): Record<string, Builtin> =>
  Object.fromEntries(builtins.map((builtin) => [builtin.name, builtin]));

const PACKAGES = new Map<string, Record<string, Builtin | Value>>(
  Object.entries({
    numpy: {
      ...byName(NUMPY_FUNCTIONS),
      ...byName(['float32', 'float64', 'int64', 'bool_'].map(converter)),
      ...CONSTANTS,
      newaxis: null,
      linalg: { kind: 'package', name: 'numpy.linalg' },
    },
    'numpy.linalg': byName(LINALG_FUNCTIONS),
    math: {
      ...byName([
        ...(['sqrt', 'exp', 'log', 'log2', 'log10', 'sin', 'cos', 'tanh'] as const).map((name) =>
          define(`${name}(x)`, '', (_, x) => {
            const result = Math[name](asNumber(x, 'x'));
            if (Number.isFinite(result)) return result;
            throw new UserError(`math.${name} has no finite value at ${asNumber(x, 'x')}.`);
          }),
        ),
        ...(['floor', 'ceil'] as const).map((name) =>
          define(`${name}(x)`, '', (_, x) => asWhole(Math[name](asNumber(x, 'x')))),
        ),
      ]),
      ...CONSTANTS,
    },
  }),
);

/** NumPy has so many short names that the nearest of ours is mostly another function. So this offers only the same letters. */
export function misspelt(name: string, names: readonly string[]): string {
  const letters = (word: string): string => [...new Set(word.toLowerCase())].toSorted().join('');
  return didYouMean(
    name,
    names.filter((one) => letters(one) === letters(name)),
  );
}

export function packageOf(name: string): Value {
  if (PACKAGES.has(name)) return { kind: 'package', name };
  throw new UserError(
    `There is no ${name}; scripts can import only numpy and math. Weights and activations are NumPy's arrays here.`,
  );
}

export function packageMember(name: string, member: string, context: Context): Value {
  const members = PACKAGES.get(name)!;
  if (Object.hasOwn(members, member)) {
    const found = members[member] as Builtin | Value;
    return typeof found === 'object' && found !== null && 'run' in found ? callable(found, context) : found;
  }
  const hint =
    member === 'random'
      ? ' For seeded noise, use randn(shape).'
      : misspelt(member, Object.keys(members)) || ' docs/script.md lists what they have.';
  throw new UserError(`Scripts don't have ${quote(`${name}.${member}`)}.${hint}`);
}

export function importedNames(names: readonly { name: string; path: string[] }[], context: Context): [string, Value][] {
  return names.flatMap(({ name, path: [root = '', ...members] }): [string, Value][] => {
    let value = packageOf(root);
    for (const member of members) {
      if (!is(value, 'package')) throw new UserError(`${quote(member)} can't be imported from a function or a number.`);
      const from = value.name;
      if (member === '*')
        return Object.keys(PACKAGES.get(from)!).map((one) => [one, packageMember(from, one, context)]);
      value = packageMember(from, member, context);
    }
    context.importsNumpy ||= root === 'numpy';
    return [[name, value]];
  });
}
