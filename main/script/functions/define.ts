import { UserError } from '../../common/errors';
import { didYouMean, plural, quote } from '../../common/text';
import type { Context } from '../context';
import type { FunctionValue, Value } from '../values';

export interface BoundParameter {
  name: string;
  fallback?: Value;
}

/** What the editor and the reference show of a function. */
export interface FunctionInfo {
  name: string;
  /** As Python writes it. `*rest` takes any number of values, as a tuple. */
  signature: string;
  summary: string;
  /** The four tools can't serve it. */
  sandboxOnly: boolean;
}

export interface Builtin extends FunctionInfo {
  parameters: BoundParameter[];
  /** Gets one value for each parameter, in order. */
  run(context: Context, ...args: Value[]): Value | Promise<Value>;
  /** Arrays have it as a method too, as in `x.mean(axis=0)`. */
  isMethod?: boolean;
  /** For a name that means something else without `np.` before it: the function that such a call means. */
  bare?(args: readonly Value[], keywords: ReadonlyMap<string, Value>, context: Context): Builtin | undefined;
}

type Options = Partial<Pick<Builtin, 'sandboxOnly' | 'isMethod' | 'bare'>>;

export const METHOD: Options = { isMethod: true };
export const SANDBOX_ONLY: Options = { sandboxOnly: true };

const CONSTANTS: Record<string, Value> = { None: null, True: true, False: false };

const literal = (text: string): Value =>
  text in CONSTANTS ? CONSTANTS[text]! : /^-?\d+$/.test(text) ? BigInt(text) : (JSON.parse(text) as Value);

/** The signature is both the documentation and the rule for binding arguments, so the two can't drift apart. */
export function define(signature: string, summary: string, run: Builtin['run'], options: Options = {}): Builtin {
  const [, name, list] = /^(\w+)\((.*)\)$/.exec(signature)!;
  const parameters = (list ? list.split(', ') : []).map((parameter) => {
    const [key, text] = parameter.split('=');
    return { name: key!, fallback: text === undefined ? undefined : literal(text) };
  });
  return { name: name!, signature, summary, sandboxOnly: false, parameters, run, ...options };
}

/** One value for each parameter, by Python's rules. */
export function bindArguments(
  name: string,
  parameters: readonly BoundParameter[],
  args: Value[],
  keywords: Map<string, Value>,
): Value[] {
  const names = parameters.map((parameter) => parameter.name);
  const usage = `${name}(${names.join(', ')})`;
  const rest = names.findIndex((parameter) => parameter.startsWith('*'));
  // As in `zeros(shape=(2, 3))`.
  const restName = names[rest]?.slice(1) ?? '';
  if (args.length === rest && keywords.has(restName)) {
    const others = new Map([...keywords].filter(([key]) => key !== restName));
    return bindArguments(name, parameters, [...args, keywords.get(restName)!], others);
  }
  const given: Value[] =
    rest < 0
      ? args
      : [...args.slice(0, rest), ...(args.length < rest ? [] : [{ kind: 'tuple' as const, items: args.slice(rest) }])];
  if (given.length > names.length)
    throw new UserError(`Found ${plural(given.length, 'argument')}; ${usage} takes at most ${names.length}.`);
  for (const key of keywords.keys()) {
    if (!names.includes(key)) throw new UserError(`${usage} has no parameter ${quote(key)}.${didYouMean(key, names)}`);
    if (names.indexOf(key) < given.length) throw new UserError(`${usage} got ${key} twice, by position and by name.`);
  }
  return parameters.map((parameter, i) => {
    const value =
      i < given.length ? given[i] : keywords.has(parameter.name) ? keywords.get(parameter.name) : parameter.fallback;
    if (value === undefined) throw new UserError(`${usage} needs a value for ${parameter.name}.`);
    return value;
  });
}

/** Other names for parameters: NumPy's, Python's, and that of `arange(n)`. */
const SYNONYMS = new Map(
  Object.entries({
    decimals: 'digits',
    ndigits: 'digits',
    a_min: 'low',
    min: 'low',
    a_max: 'high',
    max: 'high',
    n: 'start',
  }),
);

/** A built-in as a value. A method's `receiver` is its first argument. */
export function callable(
  builtin: Builtin,
  context: Context,
  { receiver, isBare }: { receiver?: Value; isBare?: boolean } = {},
): FunctionValue {
  return {
    kind: 'function',
    name: builtin.name,
    async call(given, keywords) {
      if (builtin.sandboxOnly && context.target.mode === 'episode')
        throw new UserError(sandboxOnlyMessage(builtin.name));
      const args = receiver === undefined ? given : [receiver, ...given];
      const { name, parameters, run } = (isBare && builtin.bare?.(args, keywords, context)) || builtin;
      const own = (key: string): string => parameters.find((one) => one.name === SYNONYMS.get(key))?.name ?? key;
      const named = new Map([...keywords].map(([key, value]) => [own(key), value]));
      return run(context, ...bindArguments(name, parameters, args, named));
    },
  };
}

export const sandboxOnlyMessage = (name: string): string =>
  `${name} is sandbox-only: an episode's four tools can't serve it.`;
