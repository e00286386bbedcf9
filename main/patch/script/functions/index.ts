import { UserError } from '../../../common/errors';
import type { Context } from '../context';
import { type FunctionValue, is, isArrayLike, type Value } from '../values';
import { ALGEBRA_FUNCTIONS } from './algebra';
import { ARRAY_FUNCTIONS, ARRAY_METHODS } from './arrays';
import { bindArguments, type Builtin } from './define';
import { MODEL_FUNCTIONS } from './model';
import { DICT_METHODS, LIST_METHODS, PYTHON_FUNCTIONS, STRING_METHODS } from './python';

export const FUNCTIONS: ReadonlyMap<string, Builtin> = new Map(
  [...MODEL_FUNCTIONS, ...ALGEBRA_FUNCTIONS, ...ARRAY_FUNCTIONS, ...PYTHON_FUNCTIONS].map((builtin) => [
    builtin.name,
    builtin,
  ]),
);

export const sandboxOnlyMessage = (name: string): string =>
  `${name} is sandbox-only: an episode's four tools can't serve it.`;

function callable(builtin: Builtin, context: Context, receiver: Value[]): FunctionValue {
  const { name, parameters } = builtin;
  return {
    kind: 'function',
    name,
    async call(args, keywords) {
      if (builtin.sandboxOnly && context.target.mode === 'episode') throw new UserError(sandboxOnlyMessage(name));
      return builtin.run(context, ...bindArguments(name, parameters, [...receiver, ...args], keywords));
    },
  };
}

export function builtinOf(name: string, context: Context): FunctionValue | undefined {
  const builtin = FUNCTIONS.get(name);
  return builtin && callable(builtin, context, []);
}

function methodsOf(object: Value): Builtin[] {
  if (isArrayLike(object)) return ARRAY_METHODS;
  if (typeof object === 'string') return STRING_METHODS;
  return is(object, 'list') ? LIST_METHODS : is(object, 'dict') ? DICT_METHODS : [];
}

export const methodNames = (object: Value): string[] => methodsOf(object).map(({ name }) => name);

export function methodOf(object: Value, name: string, context: Context): FunctionValue | undefined {
  const method = methodsOf(object).find((candidate) => candidate.name === name);
  return method && callable(method, context, [object]);
}
