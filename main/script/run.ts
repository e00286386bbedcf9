import { clip } from '../common/text';
import { type Expr, nodesOf, type Statement } from './ast';
import { Context } from './context';
import { type Diagnostic, ScriptError, Source } from './diagnostic';
import { FUNCTIONS, sandboxOnlyMessage } from './functions';
import { Interpreter } from './interpreter';
import { LIMITS, type Limits, Meter } from './meter';
import type { Outputs } from './outputs';
import { parseScript } from './parse';
import { recipeFunctions } from './recipes/call';
import { recipes } from './recipes/library';
import type { Mode, ScriptTarget } from './target';

export interface RunOptions {
  signal?: AbortSignal;
  onPrint?: (text: string, line: number) => void;
  /** Called once for each distinct warning. */
  onWarning?: (warning: Diagnostic) => void;
  /** Gathers its figures and files. Without it, they are checked and dropped. */
  outputs?: Outputs;
  limits?: Partial<Limits>;
  /** Statements of the script were left out, and they may be those that write a changed copy back. */
  isPartial?: boolean;
}

const sourceOf = (text: string): Source => new Source(text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n'));

/** Calls of functions that an episode can't serve, unless the script defines its own of that name. */
function sandboxOnlyCalls(script: readonly Statement[]): (Expr & { type: 'name' })[] {
  const nodes = nodesOf(script);
  const own = new Set(nodes.flatMap((node) => (node.type === 'def' ? [node.name] : [])));
  const callees = nodes.flatMap((node) => (node.type === 'call' && node.callee.type === 'name' ? [node.callee] : []));
  return callees.filter(({ name }) => (FUNCTIONS.get(name) ?? recipes().get(name))?.sandboxOnly && !own.has(name));
}

/** The mistakes that show without running a script. */
export function checkScript(text: string, mode: Mode): Diagnostic[] {
  const source = sourceOf(text);
  try {
    const script = parseScript(source);
    return (mode === 'episode' ? sandboxOnlyCalls(script) : []).map(
      (call) => new ScriptError(source, call, sandboxOnlyMessage(call.name)).diagnostic,
    );
  } catch (error) {
    if (error instanceof ScriptError) return [error.diagnostic];
    throw error;
  }
}

/** Throws a `ScriptError` at the first mistake. The writes before it have reached the target. */
export async function runScript(
  text: string,
  target: ScriptTarget,
  { signal, onPrint, onWarning, outputs, limits, isPartial }: RunOptions = {},
): Promise<void> {
  const source = sourceOf(text);
  const script = parseScript(source);
  const [refused] = target.mode === 'episode' ? sandboxOnlyCalls(script) : [];
  if (refused) throw new ScriptError(source, refused, sandboxOnlyMessage(refused.name));

  const meter = new Meter({ ...LIMITS, ...limits }, signal, target.workload);
  const warned = new Set<string>();
  const warn = (message: string): void => {
    const key = `${context.statement.line} ${message}`;
    if (!warned.has(key) && warned.add(key).size <= 200)
      onWarning?.({ ...context.statement, severity: 'warning', message });
  };
  let room = meter.limits.printedCharacters;
  const print = (line: string): void => {
    if (room > 0) onPrint?.(clip(line, room), context.statement.line);
    if ((room -= line.length + 1) <= 0) warn('The output is too long, and the rest is not shown.');
  };
  const context: Context = new Context(target, meter, print, warn, outputs);
  meter.workload.line = () => context.statement.line;
  await new Interpreter(source, context, recipeFunctions(context)).run(script);
  if (!isPartial) context.copies.check();
}
