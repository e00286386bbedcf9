// A script's statements as an editor shows them, and the text edits behind its mute switches and sliders.
// It is pure, and the page runs it too.
import { type Expr, type Node, nodesOf, type Span, type Statement } from './ast';
import { type Diagnostic, ScriptError, Source } from './diagnostic';
import { parseScript } from './parse';

export interface TextEdit extends Span {
  text: string;
}

/** A statement's strength. Setting it puts `before`, the number and `after` in place of the span. */
export interface Factor extends Span {
  value: number;
  before: string;
  after: string;
}

export interface OutlineEntry extends Span {
  line: number;
  column: number;
  text: string;
  /** `constant` is a name given a number, such as `alpha = 0.1`. Only a run tells whether an `assignment` writes. */
  kind: 'assignment' | 'constant' | 'muted';
  /** Mutes it, or brings it back. Absent where another statement follows on its line. */
  toggle?: TextEdit;
  factor?: Factor;
}

export interface Outline {
  entries: OutlineEntry[];
  /** The steps of a replay, which are the top-level statements. Those that share a line are one step. */
  steps: { line: number; endLine: number }[];
  error?: Diagnostic;
}

/** Muting is a comment, so a saved script gives the same patch anywhere. Inside a block it leaves a `pass`. */
export const MUTED = '# muted: ';
const CONTINUED = '#    ... ';
const MUTED_STATEMENT = /(?:^|pass {2})# muted: (.*(?:\n# {4}\.\.\. .*)*)/gm;

export const applyEdit = (script: string, { from, to, text }: TextEdit): string =>
  script.slice(0, from) + text + script.slice(to);

/** Fifteen digits keep any number that is typed, and drop the noise of a slider's arithmetic. */
export const setFactor = ({ from, to, before, after }: Factor, value: number): TextEdit => ({
  from,
  to,
  text: before + (Math.abs(value) < 1e15 ? Number(value.toPrecision(15)) : value.toExponential()) + after,
});

function literalOf(expr: Expr): Factor | undefined {
  const negative = expr.type === 'unary' && expr.operator === '-';
  const inner = negative ? expr.operand : expr;
  if (inner.type !== 'constant' || inner.value === null || typeof inner.value === 'boolean') return undefined;
  return { from: expr.from, to: expr.to, value: Number(inner.value) * (negative ? -1 : 1), before: '', after: '' };
}

/** The first number that multiplies the whole of an expression. */
function multiplierOf(expr: Expr): Factor | undefined {
  if (expr.type !== 'arithmetic') return literalOf(expr);
  if (expr.operator === '*') return multiplierOf(expr.left) ?? multiplierOf(expr.right);
  return expr.operator === '/' || expr.operator === '@' ? multiplierOf(expr.left) : undefined;
}

/** A statement without a number gets one when its slider first moves: a copy becomes a blend, at 1 the same copy. */
function factorOf(statement: Statement & { type: 'assign' | 'update' }, script: string): Factor | undefined {
  const { from, to, value } = statement;
  const [target, ...others] = statement.type === 'assign' ? statement.targets : [statement.target];
  if (others.length > 0 || 'items' in target!) return undefined;
  const place = script.slice(target!.from, target!.to);
  const literal = multiplierOf(value);
  if (statement.type === 'assign' && target!.type !== 'name' && literalOf(value)?.value === 0)
    return { from, to, value: 0, before: `${place} *= `, after: '' };
  if (literal || (statement.type === 'assign' && target!.type === 'name')) return literal;

  // Writing it anew would drop a comment that lies outside its value.
  if ((script.slice(target!.to, value.from) + script.slice(value.to, to)).includes('#')) return undefined;
  const text = script.slice(value.from, value.to);
  const isList = value.type === 'list' || value.type === 'comprehension';
  const isAtom = ['name', 'call', 'index', 'attribute'].includes(value.type);
  const term = isList ? `array(${text})` : isAtom ? text : `(${text})`;
  if (statement.type === 'assign')
    return { from, to, value: 1, before: `${place} += `, after: ` * (${term} - ${place})` };
  return { from, to, value: 1, before: `${place} ${statement.operator}= `, after: ` * ${term}` };
}

/** For a function or recipe, the parameter that sets how strong its edit is, with its default and its place. */
export const STRENGTHS = new Map<string, [parameter: string, value: number, place?: number]>([
  ['edit_fact', ['strength', 1]],
  ['edit_facts', ['strength', 1]],
  ['teach', ['strength', 1]],
  ['associate', ['strength', 1, 4]],
  ['make_default', ['strength', 1, 4]],
  ['redirect', ['boost', 1.05, 2]],
  ['steer', ['by', 10, 3]],
]);

function strengthOf(call: Expr, script: string): Factor | undefined {
  if (call.type !== 'call' || call.callee.type !== 'name' || !STRENGTHS.has(call.callee.name)) return undefined;
  const [parameter, value, place = Infinity] = STRENGTHS.get(call.callee.name)!;
  const given = call.keywords.find(([name]) => name === parameter)?.[1] ?? call.args[place];
  if (given) return literalOf(given);
  const last = call.keywords.at(-1)?.[1] ?? call.args.at(-1);
  if (!last) return undefined;
  // After any brackets around the last argument.
  const to = last.to + /^(?:\s*\))*/.exec(script.slice(last.to, call.to - 1))![0].length;
  return { from: to, to, value, before: `, ${parameter}=`, after: '' };
}

function muting({ from, to }: Span, column: number, script: string): TextEdit | undefined {
  if (!/^[ \t]*(#.*)?(\n|$)/.test(script.slice(to))) return undefined;
  const text = script.slice(from, to).replaceAll('\n', `\n${CONTINUED}`);
  return { from, to, text: (column > 1 ? 'pass  ' : '') + MUTED + text };
}

/** A call on its own may be of a recipe, which writes. */
const isCall = (node: Node): node is Statement & { type: 'expression' } =>
  node.type === 'expression' &&
  node.value.type === 'call' &&
  node.value.callee.type === 'name' &&
  node.value.callee.name !== 'print';

/** `script` has `\n` for its line endings. */
export function outlineOf(script: string, retry = true): Outline {
  const source = new Source(script);
  let statements: Statement[];
  try {
    statements = parseScript(source);
  } catch (error) {
    if (!(error instanceof ScriptError)) throw error;
    // The statements above a half-typed one keep their controls.
    const lines = script.split('\n').slice(0, error.diagnostic.line);
    const above = lines
      .slice(
        0,
        Math.max(
          0,
          lines.findLastIndex((line) => /^[^\s#)\]}]/.test(line)),
        ),
      )
      .join('\n');
    return { entries: retry ? outlineOf(above, false).entries : [], steps: [], error: error.diagnostic };
  }

  const nodes = nodesOf(statements);
  const entries = nodes.flatMap((node): OutlineEntry[] => {
    if (node.type !== 'assign' && node.type !== 'update' && !isCall(node)) return [];
    const { line, column } = source.locate(node);
    const entry = {
      from: node.from,
      to: node.to,
      line,
      column,
      text: script.slice(node.from, node.to),
      factor: node.type === 'expression' ? strengthOf(node.value, script) : factorOf(node, script),
    };
    if (node.type !== 'assign' || node.targets.some(({ type }) => type !== 'name'))
      return [{ ...entry, kind: 'assignment', toggle: muting(node, column, script) }];
    return literalOf(node.value) ? [{ ...entry, kind: 'constant' }] : [];
  });
  const strings = nodes.filter(({ type }) => type === 'format');
  for (const { 0: whole, 1: body, index: from } of script.matchAll(MUTED_STATEMENT)) {
    if (strings.some((string) => string.from < from && from < string.to)) continue;
    const toggle = { from, to: from + whole.length, text: body!.replaceAll(`\n${CONTINUED}`, '\n') };
    const { line, column } = source.locate(toggle);
    entries.push({ ...toggle, line, column, kind: 'muted', toggle });
  }

  const steps: Outline['steps'] = [];
  for (const { from, to } of statements) {
    // A block's span runs on over the line break that ends it.
    const { line, endLine } = source.locate({ from, to: from + script.slice(from, to).trimEnd().length });
    const last = steps.at(-1);
    if (last?.endLine === line) last.endLine = endLine;
    else steps.push({ line, endLine });
  }
  return { entries: entries.toSorted((a, b) => a.line - b.line || a.column - b.column), steps };
}
