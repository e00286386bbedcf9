import type { Context } from '../context';
import { type FunctionValue, is, isArrayLike, isScalar, isString, type Value } from '../values';
import { LINALG_FUNCTIONS } from './algebra';
import { BANK_FUNCTIONS } from './banks';
import { COPY_FUNCTION } from './copying';
import { type Builtin, callable } from './define';
import { DIRECTION_FUNCTIONS } from './directions';
import { GRADIENT_FUNCTIONS } from './gradients';
import { INTERVENTION_FUNCTIONS } from './interventions';
import { DICT_METHODS, LIST_METHODS, STRING_METHODS } from './methods';
import { MODEL_FUNCTIONS } from './model';
import { OTHER_WEIGHTS_FUNCTIONS } from './other-weights';
import { NUMPY_FUNCTIONS } from './packages';
import { PYTHON_FUNCTIONS } from './python';
import { RESULT_FUNCTIONS } from './results';
import { SOLVING_FUNCTIONS } from './solving';
import { TEXT_FUNCTIONS } from './texts';
import { TRACE_FUNCTION } from './tracing';

export { sandboxOnlyMessage } from './define';

/** In the groups that the reference shows. */
export const FUNCTION_GROUPS = {
  model: [...TEXT_FUNCTIONS, ...MODEL_FUNCTIONS, ...BANK_FUNCTIONS],
  interventions: [...INTERVENTION_FUNCTIONS, ...GRADIENT_FUNCTIONS, TRACE_FUNCTION],
  solving: SOLVING_FUNCTIONS,
  arrays: [...DIRECTION_FUNCTIONS, COPY_FUNCTION],
  results: [...RESULT_FUNCTIONS, ...OTHER_WEIGHTS_FUNCTIONS],
  numpy: [...NUMPY_FUNCTIONS, ...LINALG_FUNCTIONS],
  python: PYTHON_FUNCTIONS,
};

export const FUNCTIONS: ReadonlyMap<string, Builtin> = new Map(
  Object.values(FUNCTION_GROUPS).flatMap((group) => group.map((builtin) => [builtin.name, builtin])),
);

const ARRAY_METHODS = [...FUNCTIONS.values()].filter(({ isMethod }) => isMethod);

export function builtinOf(name: string, context: Context): FunctionValue | undefined {
  const builtin = FUNCTIONS.get(name);
  return builtin && callable(builtin, context, { isBare: true });
}

/** One value of an array is a plain number here, so numbers have the arrays' methods. */
function methodsOf(object: Value): Builtin[] {
  if (isArrayLike(object) || isScalar(object)) return ARRAY_METHODS;
  if (isString(object)) return STRING_METHODS;
  return is(object, 'list') ? LIST_METHODS : is(object, 'dict') ? DICT_METHODS : [];
}

export const methodNames = (object: Value): string[] => methodsOf(object).map(({ name }) => name);

export function methodOf(object: Value, name: string, context: Context): FunctionValue | undefined {
  const method = methodsOf(object).find((candidate) => candidate.name === name);
  // NumPy has no method `norm`, so that one is the bare function.
  return method && callable(method, context, { receiver: object, isBare: name === 'norm' });
}
