// What `=` and `+=` do to each kind of target. A write either reaches what the script names, or stops the script.
import { UserError } from '../common/errors';
import { plural } from '../common/text';
import { converted } from './array-math';
import type { Expr, Span, Statement } from './ast';
import type { Context } from './context';
import { lostChange } from './copies';
import { ScriptError, type Source } from './diagnostic';
import { getItem, indicesOf, setItem } from './members';
import { arithmetic } from './operators';
import { MUTED } from './outline';
import { outsideVariable, type Scope } from './scope';
import { writeTensor } from './tensor-access';
import { arrayValue, is, isArrayLike, list, mismatch, type Store, tuple, type Value } from './values';

/** What an assignment needs of the interpreter. */
export interface Evaluator {
  readonly source: Source;
  readonly context: Context;
  readonly model: ReadonlyMap<string, Value>;
  evaluate(expr: Expr, scope: Scope): Promise<Value>;
  value(expr: Expr, scope: Scope): Promise<Value>;
  member(expr: Expr & { type: 'index' | 'attribute' }, object: Value, scope: Scope): Promise<Value>;
}

const WHOLE = tuple([]);

const memoryOf = (value: Value): object | undefined =>
  is(value, 'array') ? value.store : is(value, 'tensor') ? value.tensor : undefined;

/** One assigning statement, or the target of one loop. */
export class Assignment {
  private readonly context: Context;
  /** The values of `a, b = …` that have yet to be assigned, innermost list last. */
  private readonly waiting: { target: Expr; value: Value }[][] = [];

  constructor(
    private readonly evaluator: Evaluator,
    private readonly statement: Span,
    private readonly scope: Scope,
  ) {
    this.context = evaluator.context;
  }

  async assign(target: Expr, value: Value): Promise<void> {
    const { context, evaluator, scope } = this;
    if (target.type === 'name') {
      if (!scope.parent && is(evaluator.model.get(target.name), 'tensor')) {
        throw new UserError(
          `This would only rename ${target.name}. To overwrite the weights, write ${target.name}[:] = …`,
        );
      }
      scope.variables.set(target.name, await context.settle(value));
    } else if (target.type === 'index') {
      const object = await this.container(target.object);
      const index = await evaluator.value(target.index, scope);
      await this.spareWaiting(is(object, 'module') ? await getItem(object, index, context) : object);
      await setItem(object, index, value, context);
      this.changed(object, target.object);
    } else if (target.type === 'attribute') {
      const tensor = await evaluator.evaluate(target, scope);
      if (!is(tensor, 'tensor')) throw mismatch('The target', tensor, 'a tensor');
      await this.spareWaiting(tensor);
      await writeTensor(tensor, [], '=', value, context);
    } else if ('items' in target) {
      const items = await context.iterate(value, 'The thing to unpack');
      if (items.length !== target.items.length)
        throw new UserError(`Found ${plural(items.length, 'value')} for ${plural(target.items.length, 'name')}.`);
      const pairs = target.items.map((one, i) => ({ target: one, value: items[i]! }));
      this.waiting.push(pairs);
      for (let next; (next = pairs.shift());) await this.assign(next.target, next.value);
      this.waiting.pop();
    } else {
      throw new UserError("This can't be assigned to; expected a name.");
    }
  }

  async update({ target, operator, value: right }: Statement & { type: 'update' }): Promise<void> {
    const { context, evaluator, scope } = this;
    const object = target.type === 'index' ? await this.container(target.object) : null;
    const index = target.type === 'index' ? await evaluator.value(target.index, scope) : WHOLE;
    if (is(object, 'tensor'))
      return writeTensor(object, indicesOf(index), operator, await evaluator.evaluate(right, scope), context);

    const current = await (target.type === 'index' ? getItem(object, index, context) : this.container(target));
    let value = await evaluator.evaluate(right, scope);
    if (is(current, 'tensor')) return writeTensor(current, [], operator, value, context);
    if (is(current, 'list') && operator === '+' && !isArrayLike(value)) value = list(await context.iterate(value));
    const result = await context.settle(await arithmetic(operator, current, value, context));
    if (is(current, 'list') && is(result, 'list')) {
      Object.assign(current, { items: result.items, itemAt: undefined });
    } else if (is(current, 'array')) {
      const [array, place, expr] =
        is(object, 'array') && target.type === 'index' ? [object, index, target.object] : [current, WHOLE, target];
      if (is(result, 'array') && result.store.dtype === 'float') this.makeFloats(array.store);
      await setItem(array, place, result, context);
      this.changed(array, expr);
    } else if (target.type === 'index') {
      await setItem(object, index, result, context);
      this.changed(object, target.object);
    } else {
      if (target.type === 'name' && !scope.variables.has(target.name)) throw outsideVariable(target.name);
      await this.assign(target, result);
    }
  }

  /** NumPy refuses `v /= 2` for whole numbers, though it has only one sense. */
  private makeFloats(store: Store): void {
    if (store.dtype !== 'int') return;
    const { data } = converted({ ...store, shape: [store.data.length] }, 'float', this.context.meter);
    Object.assign(store, { dtype: 'float', data });
  }

  /** Copies the waiting values that a write into `object` could change, so that `x[a], x[b] = x[b], x[a]` swaps. */
  private async spareWaiting(object: Value): Promise<void> {
    const memory = memoryOf(object);
    for (const pair of memory ? this.waiting.flat() : []) {
      if (pair.target.type === 'name' || memoryOf(pair.value) !== memory) continue;
      const array = await this.context.dense(pair.value);
      pair.value = arrayValue(converted(array, array.dtype, this.context.meter));
    }
  }

  /** What a write goes into. A write into a copy that nothing keeps would be lost without a word. */
  private async container(expr: Expr): Promise<Value> {
    const { evaluator, scope } = this;
    if (expr.type !== 'index' && expr.type !== 'attribute') {
      const root = await evaluator.value(expr, scope);
      if (!is(root, 'weights')) return root;
      throw new UserError(`${root.label} can only be read. Write to the model, as in W[name] = other[name].`);
    }
    const parent = await this.container(expr.object);
    const object = await evaluator.member(expr, parent, scope);
    if (!isArrayLike(parent) || is(object, 'tensor') || memoryOf(object) === memoryOf(parent)) return object;
    throw new ScriptError(
      evaluator.source,
      expr,
      is(object, 'array')
        ? 'A list or a mask picks a copy, so writing into it would change nothing. Use one pair of brackets, as in x[rows, 3] = 0.'
        : "This is one value, and can't be written into.",
    );
  }

  /** `expr` is what the statement calls the array. */
  private changed(array: Value, expr: Span): void {
    if (!is(array, 'array') || !array.store.copyOf) return;
    const { context, statement } = this;
    const { source } = this.evaluator;
    context.warn('This changes a copy of a slice, where NumPy would change the weights too. To say so, use .copy().');
    context.copies.changed(array.store, () => {
      if (source.text.includes(MUTED, statement.to)) return undefined;
      const [name, text] = [expr, statement].map(({ from, to }) => source.text.slice(from, to)) as [string, string];
      const change = { name, statement: text, script: source.text };
      return new ScriptError(source, statement, lostChange(array, change, context.target.model));
    });
  }
}
