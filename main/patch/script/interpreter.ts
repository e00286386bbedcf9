import { UserError } from '../../common/errors';
import { didYouMean, plural, quote } from '../../common/text';
import { type Arithmetic, type Clause, type Expr, nodesOf, type Span, type Statement } from './ast';
import type { Context } from './context';
import { ScriptError, type Source } from './diagnostic';
import { builtinOf, FUNCTIONS } from './functions';
import { bindArguments, type BoundParameter } from './functions/define';
import { getAttribute, getItem, modelNames, setItem } from './members';
import { arithmetic, compare, negate } from './operators';
import { writeTensor } from './tensor-access';
import {
  asInteger,
  asKey,
  describe,
  display,
  formatWith,
  type FunctionValue,
  is,
  type Key,
  list,
  mismatch,
  repr,
  truthOf,
  type Value,
} from './values';

interface Scope {
  variables: Map<string, Value>;
  parent?: Scope;
}

/** How a block ended, if not by reaching its end. */
type Jump = { type: 'break' | 'continue' } | { type: 'return'; value: Value } | undefined;

/** Walks the syntax tree. Nothing of a script is ever run as JavaScript. */
export class Interpreter {
  private readonly model: Map<string, Value>;
  private depth = 0;
  private definesFunctions = false;

  /** A script's own names hide those of the `library`. The statements of a `borrowed` source are never the current one. */
  constructor(
    private readonly source: Source,
    private readonly context: Context,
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
    const outer = this.context.statement;
    let jump: Jump;
    for (const statement of statements) {
      if (!this.borrowed) this.context.statement = this.source.locate(statement);
      try {
        this.context.meter.spend('steps', 1);
        await this.context.meter.breathe();
        if ((jump = await this.execute(statement, scope))) break;
      } catch (error) {
        throw this.locate(error, statement);
      }
    }
    this.context.statement = outer;
    return jump;
  }

  private async execute(statement: Statement, scope: Scope): Promise<Jump> {
    switch (statement.type) {
      case 'expression':
        await this.evaluate(statement.value, scope);
        if (statement.value.type === 'comparison') this.context.warn('This only compares. To write, use a single =.');
        return;
      case 'assign': {
        const value = await (statement.targets.length > 1
          ? this.value(statement.value, scope)
          : this.evaluate(statement.value, scope));
        for (const target of statement.targets) await this.assign(target, await this.guard(value, target), scope);
        return;
      }
      case 'update':
        await this.update(statement.target, statement.operator, statement.value, scope);
        return;
      case 'for': {
        const items = await this.context.iterate(await this.value(statement.over, scope));
        return this.holding(items, async () => {
          for (const item of items) {
            await this.assign(statement.target, item, scope);
            const jump = await this.block(statement.body, scope);
            if (jump && jump.type !== 'continue') return jump.type === 'return' ? jump : undefined;
          }
          return undefined;
        });
      }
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

  async define(
    { name, parameters, body }: Statement & { type: 'def' },
    parent: Scope = { variables: new Map() },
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
      const variables = new Map(signature.map((parameter, i) => [parameter.name, values[i]!]));
      const jump = await this.within({ variables, parent }, (scope) => this.block(body, scope));
      this.depth--;
      return jump?.type === 'return' ? jump.value : null;
    };
    return { kind: 'function', name, call };
  }

  private async assign(target: Expr, value: Value, scope: Scope): Promise<void> {
    const { context } = this;
    if (target.type === 'name') {
      if (!scope.parent && is(this.model.get(target.name), 'tensor')) {
        throw new UserError(
          `This would only rename ${target.name}. To overwrite the weights, write ${target.name}[:] = …`,
        );
      }
      scope.variables.set(target.name, await context.settle(value));
    } else if (target.type === 'index') {
      const object = await this.container(target.object, scope);
      await setItem(object, await this.indices(target, object, scope), value, context);
    } else if (target.type === 'attribute') {
      const tensor = await this.evaluate(target, scope);
      if (!is(tensor, 'tensor')) throw mismatch('The target', tensor, 'a tensor');
      await writeTensor(tensor, [], '=', value, context);
    } else if ('items' in target) {
      const items = await context.iterate(value, 'The thing to unpack');
      if (items.length !== target.items.length)
        throw new UserError(`Found ${plural(items.length, 'value')} for ${plural(target.items.length, 'name')}.`);
      for (const [i, item] of target.items.entries()) await this.assign(item, items[i]!, scope);
    } else {
      throw new UserError("This can't be assigned to; expected a name.");
    }
  }

  /** What a write goes into. A write into a copy that nothing keeps would be lost without a word. */
  private async container(expr: Expr, scope: Scope): Promise<Value> {
    let object: Value;
    if (expr.type === 'index' || expr.type === 'attribute') {
      const parent = await this.evaluate(expr.object, scope);
      if (
        is(parent, 'array', 'expression', 'product') ||
        (is(parent, 'tensor') && (expr.type === 'index' || expr.name === 'T'))
      ) {
        throw new ScriptError(
          this.source,
          expr,
          'This is a copy, so writing into it would change nothing. Use one pair of brackets, as in x[i, j].',
        );
      }
      object = await this.member(expr, parent, scope);
    } else {
      object = await this.value(expr, scope);
    }
    if (is(object, 'array') && object.copied)
      this.context.warn('This changes a copy of a slice, not the weights. Assign it back to keep the change.');
    return object;
  }

  private async update(target: Expr, operator: Arithmetic, right: Expr, scope: Scope): Promise<void> {
    const { context } = this;
    const object = target.type === 'index' ? await this.container(target.object, scope) : null;
    const indices = target.type === 'index' ? await this.indices(target, object, scope) : [];
    if (is(object, 'tensor')) return writeTensor(object, indices, operator, await this.evaluate(right, scope), context);

    const current = await (target.type === 'index' ? getItem(object, indices, context) : this.container(target, scope));
    const value = await this.evaluate(right, scope);
    if (is(current, 'tensor')) return writeTensor(current, [], operator, value, context);
    const result = await context.settle(await arithmetic(operator, current, value, context));
    if (is(current, 'list') && is(result, 'list')) current.items = result.items;
    else if (target.type === 'index') await setItem(object, indices, result, context);
    else if (is(current, 'array')) await setItem(current, [], result, context);
    else await this.assign(target, result, scope);
  }

  /** A value that is safe to keep. */
  private async value(expr: Expr, scope: Scope): Promise<Value> {
    const value = await this.evaluate(expr, scope);
    return is(value, 'expression', 'product')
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
    return is(value, 'expression') && this.definesFunctions && mayWrite() ? this.context.settle(value) : value;
  }

  private async test(expr: Expr, scope: Scope): Promise<boolean> {
    return truthOf(await this.value(expr, scope));
  }

  /** In NumPy, `x[t]` with a tuple `t` means `x[t[0], t[1], …]`. */
  private async indices({ indices }: Expr & { type: 'index' }, object: Value, scope: Scope): Promise<Value[]> {
    const values = await this.values(indices, scope);
    return values.length === 1 && is(values[0], 'tuple') && !is(object, 'dict') ? values[0].items : values;
  }

  private async member(expr: Expr & { type: 'index' | 'attribute' }, object: Value, scope: Scope): Promise<Value> {
    if (expr.type === 'attribute') return getAttribute(object, expr.name, this.context);
    return getItem(await this.context.settle(object), await this.indices(expr, object, scope), this.context);
  }

  private lookUp(name: string, scope: Scope): Value {
    const known = [];
    for (let at: Scope | undefined = scope; at; at = at.parent) {
      if (at.variables.has(name)) return at.variables.get(name)!;
      known.push(at.variables);
    }
    const value = this.model.get(name) ?? builtinOf(name, this.context) ?? this.library.get(name);
    if (value) return value;
    if (['np', 'numpy', 'torch', 'math'].includes(name))
      throw new UserError(`There is no ${name}. The functions are built in: write norm(x), not ${name}.norm(x).`);
    throw new UserError(
      `${quote(name)} is not defined.${didYouMean(
        name,
        [...known, this.model, FUNCTIONS, this.library].flatMap((names) => [...names.keys()]),
      )}`,
    );
  }

  private async comprehend(
    item: Expr,
    [clause, ...rest]: readonly Clause[],
    scope: Scope,
    into: Value[],
  ): Promise<void> {
    if (!clause) {
      into.push(await this.value(item, scope));
      await this.context.meter.breathe();
    } else if ('test' in clause) {
      if (await this.test(clause.test, scope)) await this.comprehend(item, rest, scope, into);
    } else {
      for (const value of await this.context.iterate(await this.value(clause.over, scope))) {
        await this.assign(clause.target, value, scope);
        await this.comprehend(item, rest, scope, into);
      }
    }
  }

  /** The result may be deferred, and must then be used before anything is written. */
  private async evaluate(expr: Expr, scope: Scope): Promise<Value> {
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
        return this.lookUp(expr.name, scope);
      case 'format': {
        let text = '';
        for (const part of expr.parts) {
          const value = typeof part === 'string' ? part : await this.value(part.value, scope);
          text += typeof part === 'string' ? part : formatWith(part.repr ? repr(value) : value, part.spec);
          context.meter.items(text.length);
        }
        return text;
      }
      case 'list':
      case 'tuple':
        return { kind: expr.type, items: await this.values(expr.items, scope) };
      case 'dict': {
        const entries = new Map<Key, Value>();
        for (const [key, value] of expr.entries)
          entries.set(asKey(await this.value(key, scope)), await this.value(value, scope));
        return { kind: 'dict', entries };
      }
      case 'comprehension': {
        const items: Value[] = [];
        await this.holding(items, () =>
          this.comprehend(expr.item, expr.clauses, { variables: new Map(), parent: scope }, items),
        );
        return list(items);
      }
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
      case 'unary': {
        if (expr.operator === 'not') return !(await this.test(expr.operand, scope));
        const operand = await this.evaluate(expr.operand, scope);
        return expr.operator === '-' ? negate(operand, context) : operand;
      }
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
      case 'index':
        return this.member(expr, await this.evaluate(expr.object, scope), scope);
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
