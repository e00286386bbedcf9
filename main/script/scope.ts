// What a name means at a place in a script.
import { UserError } from '../common/errors';
import { didYouMean, quote } from '../common/text';
import type { Context } from './context';
import { builtinOf, FUNCTIONS } from './functions';
import { packageOf } from './functions/packages';
import type { Value } from './values';

export interface Scope {
  variables: Map<string, Value>;
  parent?: Scope;
  /** The names that a function assigns. In Python they never mean a variable outside it. */
  locals?: ReadonlySet<string>;
}

export const outsideVariable = (name: string): UserError =>
  new UserError(
    `A function can't assign ${name} and also use the ${name} outside it. Pass it in, and return the new value.`,
  );

/** A script's own names hide those that are `given`, and those hide the built-in functions, and then the `library`. */
export function lookUp(
  name: string,
  scope: Scope,
  [given, library]: readonly [ReadonlyMap<string, Value>, ReadonlyMap<string, Value>],
  context: Context,
): Value {
  const passed: Scope[] = [];
  for (let at: Scope | undefined = scope; at; at = at.parent) {
    const value = at.variables.get(name);
    if (value !== undefined && passed.some(({ locals }) => locals?.has(name))) throw outsideVariable(name);
    if (value !== undefined) return value;
    passed.push(at);
  }
  const value = given.get(name) ?? builtinOf(name, context) ?? library.get(name);
  if (value) return value;
  if (['np', 'numpy', 'torch', 'math'].includes(name)) return packageOf(name === 'np' ? 'numpy' : name);
  if (['set', 'map', 'filter', 'next', 'iter', 'pow', 'slice', 'isinstance', 'type', 'getattr'].includes(name))
    throw new UserError(`Scripts don't have Python's ${name}. docs/script.md lists what they have.`);
  const known = [...passed.map(({ variables }) => variables), given, FUNCTIONS, library];
  throw new UserError(
    `${quote(name)} is not defined.${didYouMean(
      name,
      known.flatMap((names) => [...names.keys()]),
    )}`,
  );
}
