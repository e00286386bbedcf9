import { UserError } from '../../common/errors';
import type { Context } from '../context';
import { ScriptError } from '../diagnostic';
import { sandboxOnlyMessage } from '../functions';
import { Interpreter } from '../interpreter';
import type { FunctionValue } from '../values';
import { recipes } from './library';

/** The recipes as a script's functions. They see none of its variables, and their writes and mistakes are those of the calling statement. */
export function recipeFunctions(context: Context): Map<string, FunctionValue> {
  return new Map(
    [...recipes().values()].map(({ name, source, definition, sandboxOnly }) => {
      const call: FunctionValue['call'] = async (args, keywords) => {
        if (sandboxOnly && context.target.mode === 'episode') throw new UserError(sandboxOnlyMessage(name));
        try {
          const recipe = await new Interpreter(source, context, new Map(), true).define(definition);
          return await recipe.call(args, keywords);
        } catch (error) {
          if (!(error instanceof ScriptError)) throw error;
          const { message } = error.diagnostic;
          throw new UserError(`In ${name}: ${/^The assertion failed: "(.*)"$/s.exec(message)?.[1] ?? message}`);
        }
      };
      return [name, { kind: 'function', name, call }];
    }),
  );
}
