// Regular expressions that came from outside.
import { createContext, Script } from 'node:vm';
import { codeOf } from './errors';

const TIMEOUT_MS = 500;
const MATCH = new Script('pattern.test(text)');
let scope: Record<string, unknown> | undefined;

/** Nothing, if it takes too long. A pattern may backtrack for ever, and only a script's timeout can interrupt it. */
export function testInTime(pattern: RegExp, text: string): boolean | undefined {
  try {
    return MATCH.runInContext(Object.assign((scope ??= createContext()), { pattern, text }), {
      timeout: TIMEOUT_MS,
    }) as boolean;
  } catch (error) {
    if (codeOf(error) === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return undefined;
    throw error;
  }
}
