import { UserError } from '../common/errors';
import { quote } from '../common/text';
import { Assignment, type Evaluator } from './assignment';
import { type Clause, type Expr, namesBoundBy, nodesOf, type Parameter, type Span, type Statement } from './ast';
import { compare } from './comparing';
import type { Context } from './context';
import { ScriptError, type Source } from './diagnostic';
import { FUNCTIONS } from './functions';
import { bindArguments, type BoundParameter } from './functions/define';
import { importedNames } from './functions/packages';
import { getAttribute, getItem } from './members';
import { modelNames } from './model-names';
import { arithmetic, unary } from './operators';
import { lookUp, type Scope } from './scope';
import { display, formatWith, repr } from './show';
import { joinTexts, type Text } from './text';
import {
  asInteger,
  describe,
  type DictValue,
  type FunctionValue,
  is,
  isArrayLike,
  isString,
  list,
  setEntry,
  truthOf,
  type Value,
} from './values';

/** How a block ended, if not by reaching its end. */
type Jump = { type: 'break' | 'continue' } | { type: 'return'; value: Value } | undefined;

/** Walks the syntax tree. Nothing of a script is ever run as JavaScript. */
export class Interpreter implements Evaluator {
  readonly model: Map<string, Value>;
  private depth = 0;
  private definesFunctions = false;

  /** A script's own names hide those of the `library`. The statements of a `borrowed` source are never the current one. */
  constructor(
    readonly source: Source,
    readonly context: Context,
    private readonly library: ReadonlyMap<string, Value>,
    private readonly borrowed = false,
  ) {
    this.model = modelNames(context);
  }

  async run(script: readonly Statement[]): Promise<void> {
    await this.within({ variables: new Map() }, (scope) => this.block(script, scope));
  }

  private async within<T>(scope: Scope, job: (scope: Scope) => Promise<T>): Promise<T> {
    return this.holding(scope.variables, () => job(scope));
  }

  /** Counts `values` as live memory while `job` runs. */
  private async holding<T>(values: { values(): Iterable<Value> }, job: () => Promise<T>): Promise<T> {
    const { roots } = this.context.meter;
    roots.push(values);
    const result = await job();
    roots.pop();
    return result;
  }

  /** Pins a mistake to the innermost node that it passes. */
  private locate(error: unknown, span: Span): unknown {
    return error instanceof UserError && !(error instanceof ScriptError)
      ? new ScriptError(this.source, span, error.message)
      : error;
  }

  private async block(statements: readonly Statement[], scope: Scope): Promise<Jump> {
    const { statement: outer, quoted } = this.context;
    let jump: Jump;
    for (const statement of statements) {
      if (!this.borrowed) this.context.statement = this.source.locate(statement);
      const text = this.source.text.slice(statement.from, statement.to);
      this.context.quoted = this.borrowed ? { script: quoted.script, recipe: text } : { script: text };
      try {
        this.context.meter.spend('steps', 1);
        await this.context.meter.breathe();
        if ((jump = await this.execute(statement, scope))) break;
      } catch (error) {
        throw this.locate(error, statement);
      }
    }
    this.context.statement = outer;
    this.context.quoted = quoted;
    return jump;
  }

  private async execute(statement: Statement, scope: Scope): Promise<Jump> {
    switch (statement.type) {
      case 'expression': {
        const { value } = statement;
        const prints = value.type === 'call' && value.callee.type === 'name' && value.callee.name === 'print';
        const result = await (prints
          ? this.context.copies.whilePrinting(() => this.evaluate(value, scope))
          : this.evaluate(value, scope));
        if (is(result, 'intervention'))
          throw new UserError(
            'An intervention does nothing by itself. Pass it on, as in logits(text, interventions=…).',
          );
        if (value.type === 'comparison') this.context.warn('This only compares. To write, use a single =.');
        return;
      }
      case 'assign': {
        const value = await (statement.targets.length > 1
          ? this.value(statement.value, scope)
          : this.evaluate(statement.value, scope));
        for (const target of statement.targets)
          await new Assignment(this, statement, scope).assign(target, await this.guard(value, target));
        return;
      }
      case 'update':
        await new Assignment(this, statement, scope).update(statement);
        return;
      case 'for': {
        const jump = await this.loop(statement, scope, async () => {
          const ended = await this.block(statement.body, scope);
          return ended?.type === 'continue' ? undefined : ended;
        });
        return jump?.type === 'return' ? jump : undefined;
      }
      case 'import':
        for (const [name, value] of importedNames(statement.names, this.context)) scope.variables.set(name, value);
        return;
      case 'if':
        for (const { test, body } of statement.branches)
          if (!test || (await this.test(test, scope))) return this.block(body, scope);
        return;
      case 'def':
        scope.variables.set(statement.name, await this.define(statement, scope));
        return;
      case 'return':
        return { type: 'return', value: statement.value ? await this.value(statement.value, scope) : null };
      case 'assert':
        if (await this.test(statement.test, scope)) return;
        throw new UserError(
          `The assertion failed${statement.message ? `: ${quote(display(await this.value(statement.message, scope)), 300)}` : '.'}`,
        );
      case 'pass':
        return;
      default:
        return { type: statement.type };
    }
  }

  /** Runs `body` for each item until it jumps. As in Python, it sees what it changes in the items to come. */
  private async loop(
    { target, over }: { target: Expr; over: Expr },
    scope: Scope,
    body: () => Promise<Jump | void>,
  ): Promise<Jump> {
    const items = await this.value(over, scope);
    const itemAt = await this.context.cursor(items);
    const total = is(items, 'list', 'tuple') ? items.items.length : isArrayLike(items) ? items.shape[0]! : Infinity;
    const turns = async (onTurn: (index: number) => void): Promise<Jump> => {
      for (let i = 0, item; (item = itemAt(i)) !== undefined; i++) {
        onTurn(i);
        await new Assignment(this, target, scope).assign(target, item);
        const jump = await body();
        if (jump) return jump;
      }
      return undefined;
    };
    return this.holding([items], () => this.context.meter.workload.inLoop(total, turns));
  }

  define({ name, parameters, body }: Statement & { type: 'def' }, parent: Scope = { variables: new Map() }) {
    const locals = new Set(namesBoundBy(body));
    return this.function(name, parameters, parent, async (scope) => {
      const jump = await this.block(body, { ...scope, locals });
      return jump?.type === 'return' ? jump.value : null;
    });
  }

  private async function(
    name: string,
    parameters: readonly Parameter[],
    parent: Scope,
    body: (scope: Scope) => Promise<Value>,
  ): Promise<FunctionValue> {
    this.definesFunctions = true;
    const signature: BoundParameter[] = [];
    for (const { name, fallback } of parameters)
      signature.push({ name, fallback: fallback && (await this.value(fallback, parent)) });
    const call = async (args: Value[], keywords: Map<string, Value>): Promise<Value> => {
      const values = bindArguments(name, signature, args, keywords);
      if (++this.depth > this.context.meter.limits.callDepth) {
        throw new UserError(
          `Calls are nested over ${this.context.meter.limits.callDepth} deep. Check that ${name} stops calling itself.`,
        );
      }
      await this.context.meter.breathe();
      const variables = new Map(signature.map((parameter, i) => [parameter.name, values[i]!]));
      const result = await this.within({ variables, parent }, body);
      this.depth--;
      return result;
    };
    return { kind: 'function', name, call };
  }

  /** A value that is safe to keep. */
  async value(expr: Expr, scope: Scope): Promise<Value> {
    const value = await this.evaluate(expr, scope);
    return is(value, 'expression', 'product', 'tensor')
      ? this.context.settle(value).catch((error: unknown) => Promise.reject(this.locate(error, expr)))
      : value;
  }

  private async values(exprs: readonly Expr[], scope: Scope): Promise<Value[]> {
    const values: Value[] = [];
    return this.holding(values, async () => {
      for (const expr of exprs) values.push(await this.value(expr, scope));
      return values;
    });
  }

  /** Reads a deferred slice now if what is evaluated next may call a function of the script's, which may write. */
  private async guard(value: Value, next: Expr): Promise<Value> {
    const mayWrite = (): boolean =>
      nodesOf(next).some(
        (node) => node.type === 'call' && !(node.callee.type === 'name' && FUNCTIONS.has(node.callee.name)),
      );
    return is(value, 'expression', 'tensor') && this.definesFunctions && mayWrite()
      ? this.context.settle(value)
      : value;
  }

  private async test(expr: Expr, scope: Scope): Promise<boolean> {
    return truthOf(await this.value(expr, scope));
  }

  async member(expr: Expr & { type: 'index' | 'attribute' }, object: Value, scope: Scope): Promise<Value> {
    const member = await (expr.type === 'attribute'
      ? getAttribute(object, expr.name, this.context)
      : getItem(object, await this.value(expr.index, scope), this.context));
    return is(member, 'tensor') ? { ...member, written: this.source.text.slice(expr.from, expr.to) } : member;
  }

  private async comprehend({ key, item, clauses }: Expr & { type: 'comprehension' }, outer: Scope): Promise<Value> {
    const scope: Scope = { variables: new Map(), parent: outer };
    const [items, dict] = [list([]), { kind: 'dict', entries: new Map() } satisfies DictValue];
    const descend = async ([clause, ...rest]: readonly Clause[]): Promise<void> => {
      if (clause && 'test' in clause) {
        if (await this.test(clause.test, scope)) await descend(rest);
      } else if (clause) {
        await this.loop(clause, scope, () => descend(rest));
      } else {
        if (key) setEntry(dict, await this.value(key, scope), await this.value(item, scope));
        else items.items.push(await this.value(item, scope));
        await this.context.meter.breathe();
      }
    };
    await this.holding([items, dict], () => descend(clauses));
    return key ? dict : items;
  }

  /** The result may be deferred, and must then be used before anything is written. */
  async evaluate(expr: Expr, scope: Scope): Promise<Value> {
    try {
      this.context.meter.spend('steps', 1);
      return await this.compute(expr, scope);
    } catch (error) {
      throw this.locate(error, expr);
    }
  }

  private async compute(expr: Expr, scope: Scope): Promise<Value> {
    const { context } = this;
    switch (expr.type) {
      case 'constant':
        return expr.value;
      case 'ellipsis':
        return { kind: 'ellipsis' };
      case 'name':
        return lookUp(expr.name, scope, [this.model, this.library], context);
      case 'format': {
        const parts: Text[] = [];
        for (const part of expr.parts) {
          const value = typeof part === 'string' ? part : await this.value(part.value, scope);
          if (typeof part === 'string') parts.push(part);
          else if (isString(value) && !part.repr && part.spec === '') parts.push(value);
          else parts.push(formatWith(part.repr ? repr(value) : value, part.spec));
        }
        return joinTexts(parts, '', context.meter);
      }
      case 'list':
      case 'tuple':
        return { kind: expr.type, items: await this.values(expr.items, scope) };
      case 'dict': {
        const dict: DictValue = { kind: 'dict', entries: new Map() };
        for (const [key, value] of expr.entries)
          setEntry(dict, await this.value(key, scope), await this.value(value, scope));
        return dict;
      }
      case 'comprehension':
        return this.comprehend(expr, scope);
      case 'lambda':
        return this.function('lambda', expr.parameters, scope, (inner) => this.value(expr.value, inner));
      case 'slice': {
        const bound = async (part: Expr | undefined): Promise<number | null> => {
          const value = part ? await this.value(part, scope) : null;
          return value === null ? null : asInteger(value, "A slice's bound");
        };
        return {
          kind: 'slice',
          start: await bound(expr.start),
          stop: await bound(expr.stop),
          step: await bound(expr.step),
        };
      }
      case 'unary':
        if (expr.operator === 'not') return !(await this.test(expr.operand, scope));
        return unary(expr.operator, await this.evaluate(expr.operand, scope), context);
      case 'arithmetic': {
        const left = await this.guard(await this.evaluate(expr.left, scope), expr.right);
        return arithmetic(expr.operator, left, await this.evaluate(expr.right, scope), context);
      }
      case 'logic': {
        const left = await this.value(expr.left, scope);
        return truthOf(left) === (expr.operator === 'or') ? left : this.evaluate(expr.right, scope);
      }
      case 'comparison': {
        let [left, result]: [Value, Value] = [await this.value(expr.first, scope), true];
        for (const [operator, next] of expr.rest) {
          if (!truthOf(result)) break;
          const right = await this.value(next, scope);
          [left, result] = [right, await compare(operator, left, right, context)];
        }
        return result;
      }
      case 'conditional':
        return this.evaluate((await this.test(expr.test, scope)) ? expr.whenTrue : expr.whenFalse, scope);
      case 'attribute':
        return this.member(expr, await this.evaluate(expr.object, scope), scope);
      case 'index':
        return this.member(expr, await this.guard(await this.evaluate(expr.object, scope), expr.index), scope);
      case 'call': {
        const callee = await this.value(expr.callee, scope);
        if (!is(callee, 'function'))
          throw new UserError(`Found a call of ${describe(callee)}, which is not a function. To index it, use [ ].`);
        const values = await this.values([...expr.args, ...expr.keywords.map(([, value]) => value)], scope);
        const keywords = new Map(expr.keywords.map(([name], i) => [name, values[expr.args.length + i]!]));
        return callee.call(values.slice(0, expr.args.length), keywords);
      }
    }
  }
}
