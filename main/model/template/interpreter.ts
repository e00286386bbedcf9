// transformers renders a template with Python's Jinja2. This mends the places where @huggingface/jinja gives other text.
// The library keeps the methods that are replaced here private, so its version is pinned.
import { Environment, Interpreter, parse, tokenize } from '@huggingface/jinja';
import { equals, isUndefined, str, TEXT_FILTERS, TEXT_METHODS, type Value } from './python';

/** A part of a parsed template. Which fields it has depends on its type. */
export interface Node {
  type: string;
  value?: unknown;
  key?: Node;
  operator?: { value: string };
  left?: Node;
  right?: Node;
  callee?: Node;
  args?: Node[];
  argument?: Node;
  object?: Node;
  property?: Node;
  computed?: boolean;
  operand?: Node;
  filter?: Node;
  test?: Node;
  negate?: boolean;
  lhs?: Node;
  iterable?: Node;
  body?: Node[];
  defaultBlock?: Node[];
}

declare class LibraryInterpreter {
  constructor(globals: Environment);
  run(program: Node): Value;
  evaluate(node: Node | undefined, scope: Environment): Value;
  evaluateArguments(args: readonly Node[], scope: Environment): [Value[], Map<string, Value>];
  applyFilter(operand: Value, filter: Node, scope: Environment): Value;
  renderBlock(statements: readonly Node[], scope: Environment): string;
  renderFor(loop: Node, scope: Environment): string;
}

/** With Jinja2's trim_blocks and lstrip_blocks, which the library would apply inside strings too. */
export function parseTemplate(source: string): Node {
  // The generation tag only marks what the model wrote.
  const tokens = tokenize(
    source
      .replace(/\r\n?/g, '\n')
      .replace(
        /(\{%-?)\s*(end)?generation\s*(-?%\})/g,
        (_, open, end, close) => `${open} ${end ? 'endif' : 'if true'} ${close}`,
      ),
  );
  for (const [i, token] of tokens.entries()) {
    if (token.type !== 'Text') continue;
    const line = token.value.lastIndexOf('\n') + 1;
    const isIndent = (line > 0 || i === 0) && token.value.slice(line).trim() === '';
    if (isIndent && ['OpenStatement', 'Comment'].includes(tokens[i + 1]?.type ?? ''))
      token.value = token.value.slice(0, line);
    if (['CloseStatement', 'Comment'].includes(tokens[i - 1]?.type ?? '')) token.value = token.value.replace(/^\n/, '');
  }
  return parse(tokens);
}

const valueOf = (plain: unknown): Value => new Environment().set('value', plain);
/** A node for a value that has been computed, so that it isn't computed again. */
const given = (value: Value): Node => ({ type: 'Given', value });

/** The nodes that are no expression to print. */
const STATEMENTS = new Set(['StringLiteral', 'If', 'For', 'Set', 'Comment', 'Macro']);

/** A `break` or `continue` on its way to its loop, with what was written before it. */
class Jump {
  written = '';
  constructor(readonly type: string) {}
}

const isCollection = (one: Value): boolean =>
  isUndefined(one) || ['StringValue', 'ArrayValue', 'TupleValue', 'ObjectValue'].includes(one.type);

const TESTS = new Map<unknown, (one: Value) => boolean>([
  ['iterable', isCollection],
  ['sequence', isCollection],
  ['number', ({ value }) => typeof value === 'number' || typeof value === 'boolean'],
]);

function compare(operator: string, left: Value, right: Value): boolean | undefined {
  if (operator === '==' || operator === '!=') return equals(left, right) === (operator === '==');
  if (!operator.endsWith('in') || !Array.isArray(right.value)) return undefined;
  return (right.value as Value[]).some((one) => equals(left, one)) === (operator === 'in');
}

export class PythonInterpreter extends (Interpreter as unknown as typeof LibraryInterpreter) {
  override evaluate(node: Node | undefined, scope: Environment): Value {
    switch (node?.type) {
      case 'Given':
        return node.value as Value;
      case 'Break':
      case 'Continue':
        throw new Jump(node.type);
      case 'BinaryExpression':
        return this.binary(node, scope);
      case 'CallExpression':
        return this.call(node, scope);
      case 'MemberExpression':
        return this.member(node, scope);
      case 'TestExpression': {
        const test = TESTS.get(node.test!.value);
        if (test) return valueOf(test(this.evaluate(node.operand, scope)) !== node.negate);
      }
    }
    return super.evaluate(node, scope);
  }

  override applyFilter(operand: Value, filter: Node, scope: Environment): Value {
    const name = (filter.callee ?? filter).value;
    const ofText = TEXT_FILTERS.get(name);
    if (ofText) return valueOf(ofText(str(operand), ...this.plainArguments(filter, scope)));
    if (name === 'length' && (isUndefined(operand) || typeof operand.value === 'string'))
      return valueOf([...str(operand)].length);
    if (name === 'join' && Array.isArray(operand.value)) operand = valueOf((operand.value as Value[]).map(str));
    // The first of an empty list is undefined.
    return super.applyFilter(operand, filter, scope) ?? valueOf(undefined);
  }

  override renderBlock(statements: readonly Node[], scope: Environment): string {
    let written = '';
    try {
      for (const one of statements) {
        if (one.type === 'Round') written += (one.value as (scope: Environment) => string)(scope);
        else written += STATEMENTS.has(one.type) ? super.renderBlock([one], scope) : str(this.evaluate(one, scope));
      }
    } catch (error) {
      if (error instanceof Jump) error.written = written + error.written;
      throw error;
    }
    return written;
  }

  /** Each round has variables of its own, and keeps what it wrote before a jump. */
  override renderFor(loop: Node, scope: Environment): string {
    const isFiltered = loop.iterable!.type === 'SelectExpression';
    const found = this.evaluate(isFiltered ? loop.iterable!.lhs : loop.iterable, scope);
    const items = given(isUndefined(found) || typeof found.value === 'string' ? valueOf([...str(found)]) : found);
    let isBroken = false;
    const round = (outer: Environment): string => {
      try {
        return isBroken ? '' : this.renderBlock(loop.body!, new Environment(outer));
      } catch (error) {
        if (!(error instanceof Jump)) throw error;
        isBroken = error.type === 'Break';
        return error.written;
      }
    };
    const iterable = isFiltered ? { ...loop.iterable!, lhs: items } : items;
    return super.renderFor({ ...loop, iterable, body: [{ type: 'Round', value: round }] }, scope);
  }

  private binary(node: Node, scope: Environment): Value {
    const operator = node.operator!.value;
    if (operator === 'and' || operator === 'or') return super.evaluate(node, scope);
    const [left, right] = [this.evaluate(node.left, scope), this.evaluate(node.right, scope)];
    if (operator === '~') return valueOf(str(left) + str(right));
    if (operator === '%' && left.type === 'IntegerValue' && right.type === 'IntegerValue') {
      const [a, b] = [left.value as number, right.value as number];
      return valueOf(((a % b) + b) % b);
    }
    const verdict = compare(operator, left, right);
    return verdict === undefined
      ? super.evaluate({ ...node, left: given(left), right: given(right) }, scope)
      : valueOf(verdict);
  }

  private member(node: Node, scope: Environment): Value {
    const object = this.evaluate(node.object, scope);
    if (typeof object.value !== 'string' || !node.computed || node.property!.type === 'SliceExpression')
      return super.evaluate({ ...node, object: given(object) }, scope);
    const { value: index } = this.evaluate(node.property, scope);
    return valueOf(typeof index === 'number' ? [...object.value].at(index) : undefined);
  }

  private call(node: Node, scope: Environment): Value {
    let callee = node.callee!;
    const name = (callee.property ?? callee).value;
    const method = callee.object && TEXT_METHODS.get(name);
    if (method) {
      const object = this.evaluate(callee.object, scope);
      if (typeof object.value === 'string') return valueOf(method(object.value, ...this.plainArguments(node, scope)));
      callee = { ...callee, object: given(object) };
    }
    const called = this.evaluate(callee, scope);
    if (isUndefined(called) && name === 'dict') {
      // A namespace takes the same arguments.
      const { value } = super.evaluate({ ...node, callee: { type: 'Identifier', value: 'namespace' } }, scope);
      return Object.assign(valueOf({}), { value });
    }
    if (isUndefined(called)) throw new Error(`${String(name)} is not a function that is supported`);
    return super.evaluate({ ...node, callee: given(called) }, scope);
  }

  private plainArguments({ args = [] }: Node, scope: Environment): unknown[] {
    const [[first, second], named] = this.evaluateArguments(args, scope);
    return [(first ?? named.get('sep') ?? named.get('chars'))?.value, (second ?? named.get('maxsplit'))?.value];
  }
}
