import type { SyntaxNode } from '@lezer/common';
import type { Arithmetic, Clause, Comparison, Expr, FormatField, Parameter } from './ast';
import { childrenOf, spanOf, splitAt, SyntaxReader } from './syntax';

const ARITHMETIC = new Set(['+', '-', '*', '/', '//', '%', '**', '@', '&', '|', '^']);
const COMPARISONS = new Set(['<', '<=', '>', '>=', '==', '!=', 'in', 'not in', 'is', 'is not']);

/** Turns Lezer's expression nodes into ours. */
export class ExpressionParser extends SyntaxReader {
  /** One expression, or a tuple where there are commas. */
  sequence(nodes: readonly SyntaxNode[]): Expr {
    if (!nodes.some(({ name }) => name === ',')) return this.single(nodes);
    return { type: 'tuple', from: nodes[0]!.from, to: nodes.at(-1)!.to, items: this.items(nodes) };
  }

  single(nodes: readonly SyntaxNode[]): Expr {
    if (nodes.length > 1)
      throw this.unsupported(nodes.find(({ name }) => ['*', '**', 'TypeDef'].includes(name)) ?? nodes[1]!);
    return this.expression(nodes[0]!);
  }

  arithmeticOperator(node: SyntaxNode, operator: string): Arithmetic {
    if (ARITHMETIC.has(operator)) return operator as Arithmetic;
    throw this.error(node, `Scripts have no ${operator} operator; expected one of + - * / // % ** @ & | ^.`);
  }

  expression(node: SyntaxNode): Expr {
    const span = spanOf(node);
    const children = childrenOf(node);
    const inside = children.slice(1, -1);
    switch (node.name) {
      case 'Number': {
        const text = this.text(node).replaceAll('_', '');
        if (!Number.isFinite(Number(text))) throw this.error(node, `${this.text(node)} is not a finite real number.`);
        return { ...span, type: 'constant', value: /^0x|^[^.e]*$/i.test(text) ? BigInt(text) : Number(text) };
      }
      case 'Boolean':
      case 'None':
        return { ...span, type: 'constant', value: node.name === 'None' ? null : this.text(node) === 'True' };
      case 'Ellipsis':
        return { ...span, type: 'ellipsis' };
      case 'String':
      case 'FormatString':
      case 'ContinuedString':
        return {
          ...span,
          type: 'format',
          parts: (node.name === 'ContinuedString' ? children : [node]).flatMap((part) => this.string(part)),
        };
      case 'VariableName':
        return { ...span, type: 'name', name: this.text(node) };
      case 'ParenthesizedExpression':
        return this.single(inside);
      case 'TupleExpression':
      case 'ArrayExpression':
        return { ...span, type: node.name === 'TupleExpression' ? 'tuple' : 'list', items: this.items(inside) };
      case 'DictionaryExpression':
        return { ...span, type: 'dict', entries: splitAt(inside, ',').map((run) => this.entry(run)) };
      case 'ArrayComprehensionExpression':
        return this.comprehension(inside);
      case 'ComprehensionExpression':
        // It is computed at once. Anywhere else, Python's would see later changes, and could be used only once.
        if (node.parent?.name !== 'ArgList') throw this.unsupported(node);
        return this.comprehension(inside);
      case 'DictionaryComprehensionExpression':
        if (inside[1]?.name !== ':') throw this.unsupported(inside[0]!);
        return { ...this.comprehension(inside.slice(2)), ...span, key: this.expression(inside[0]!) };
      case 'LambdaExpression':
        return {
          ...span,
          type: 'lambda',
          parameters: this.parameters(childrenOf(children[1]!)),
          value: this.expression(children.at(-1)!),
        };
      case 'ConditionalExpression': {
        const [whenTrue, test, whenFalse] = [0, 2, 4].map((i) => this.expression(children[i]!)) as [Expr, Expr, Expr];
        return { ...span, type: 'conditional', test, whenTrue, whenFalse };
      }
      case 'UnaryExpression':
      case 'BinaryExpression':
        return this.isLogic(node) ? this.logic(node) : this.operation(node);
      case 'CallExpression':
        return this.call(node);
      case 'MemberExpression': {
        const object = this.expression(children[0]!);
        const last = children.at(-1)!;
        if (last.name === 'PropertyName') return { ...span, type: 'attribute', object, name: this.text(last) };
        return { ...span, type: 'index', object, index: this.sequence(childrenOf(last).slice(1, -1)) };
      }
      case 'Slice': {
        const [start, stop, step] = splitAt(children, ':').map((run) =>
          run.length > 0 ? this.single(run) : undefined,
        );
        return { ...span, type: 'slice', start, stop, step };
      }
      default:
        throw this.unsupported(node);
    }
  }

  parameters(nodes: readonly SyntaxNode[]): Parameter[] {
    return splitAt(nodes, ',').map(([name, sign, fallback]) => {
      if (name!.name !== 'VariableName') throw this.unsupported(name!);
      if (sign && sign.name !== 'AssignOp') throw this.unsupported(sign);
      return { name: this.text(name!), fallback: fallback && this.expression(fallback) };
    });
  }

  private items(nodes: readonly SyntaxNode[]): Expr[] {
    return splitAt(nodes, ',').map((run) => this.single(run));
  }

  private entry(run: readonly SyntaxNode[]): [Expr, Expr] {
    if (run.length !== 3) throw this.unsupported(run[0]!);
    return [this.expression(run[0]!), this.expression(run[2]!)];
  }

  private string(node: SyntaxNode): (string | FormatField)[] {
    const [opening, prefix, quotes] = /^(\w*)("""|'''|"|')/.exec(this.text(node))!;
    if (/b/i.test(prefix!)) throw this.error(node, 'Scripts have no bytes. Leave out the b.');
    const literal = (from: number, to: number): string => {
      const text =
        node.name === 'String' ? this.text({ from, to }) : this.text({ from, to }).replace(/([{}])\1/g, '$1');
      return /r/i.test(prefix!) ? text : this.unescape(text, node);
    };
    let at = node.from + opening.length;
    const parts = node.getChildren('FormatReplacement').flatMap((field) => {
      const before = literal(at, field.from);
      at = field.to;
      const [conversion, spec, echo] = ['FormatConversion', 'FormatSpec', 'FormatSelfDoc'].map((name) =>
        field.getChild(name),
      );
      const value = this.sequence(
        childrenOf(field)
          .slice(1, -1)
          .filter(({ name }) => !/^Format(Conversion|Spec|SelfDoc)$/.test(name)),
      );
      const repr = conversion ? this.text(conversion) !== '!s' : Boolean(echo && !spec);
      const label = echo ? this.text({ from: field.from + 1, to: echo.to }) : '';
      return [before + label, { value, repr, spec: spec ? this.text(spec).slice(1) : '' }];
    });
    return [...parts, literal(at, node.to - quotes!.length)];
  }

  private comprehension(nodes: readonly SyntaxNode[]): Expr & { type: 'comprehension' } {
    const starts = nodes.flatMap(({ name }, i) => (name === 'for' || name === 'if' ? [i] : []));
    const clauses = starts.map((start, i): Clause => {
      const run = nodes.slice(start + 1, starts[i + 1]);
      if (nodes[start]!.name === 'if') return { test: this.single(run) };
      const [target, over] = splitAt(run, 'in');
      return { target: this.sequence(target!), over: this.single(over!) };
    });
    return {
      type: 'comprehension',
      from: nodes[0]!.from,
      to: nodes.at(-1)!.to,
      item: this.single(nodes.slice(0, starts[0])),
      clauses,
    };
  }

  private call(node: SyntaxNode): Expr {
    const [callee, list] = childrenOf(node);
    const inside = childrenOf(list!).slice(1, -1);
    const call = {
      ...spanOf(node),
      type: 'call' as const,
      callee: this.expression(callee!),
      args: [] as Expr[],
      keywords: [] as [string, Expr][],
    };
    if (inside[1]?.name === 'for') return { ...call, args: [this.comprehension(inside)] };
    for (const run of splitAt(inside, ',')) {
      if (run[1]?.name === 'AssignOp' && call.keywords.some(([name]) => name === this.text(run[0]!)))
        throw this.error(run[0]!, `${this.text(run[0]!)} is given twice; expected it once.`);
      if (run[1]?.name === 'AssignOp') call.keywords.push([this.text(run[0]!), this.single(run.slice(2))]);
      else if (call.keywords.length > 0)
        throw this.error(run[0]!, 'This argument has no name but follows a named one. Name it too.');
      else call.args.push(this.single(run));
    }
    return call;
  }

  private operatorOf(node: SyntaxNode): string {
    const children = childrenOf(node);
    if (node.name === 'UnaryExpression') return this.text(children[0]!);
    return node.name === 'BinaryExpression'
      ? children
          .slice(1, -1)
          .map((part) => this.text(part))
          .join(' ')
      : '';
  }

  private isLogic(node: SyntaxNode): boolean {
    return ['and', 'or', 'not'].includes(this.operatorOf(node));
  }

  /** Lezer reads `not a and b` as `not (a and b)`, so the words are laid flat and grouped again as Python groups them. */
  private logic(root: SyntaxNode): Expr {
    const flatten = (node: SyntaxNode): SyntaxNode[] =>
      this.isLogic(node) ? childrenOf(node).flatMap(flatten) : [node];
    const negation = ([first, ...rest]: SyntaxNode[]): Expr =>
      first!.name === 'not'
        ? { type: 'unary', from: first!.from, to: rest.at(-1)!.to, operator: 'not', operand: negation(rest) }
        : this.expression(first!);
    const join = (operator: 'and' | 'or', operands: Expr[]): Expr =>
      operands.reduce((left, right) => ({ type: 'logic', from: left.from, to: right.to, operator, left, right }));
    return join(
      'or',
      splitAt(flatten(root), 'or').map((run) => join('and', splitAt(run, 'and').map(negation))),
    );
  }

  private operation(node: SyntaxNode): Expr {
    const span = spanOf(node);
    const children = childrenOf(node);
    const operator = this.operatorOf(node);
    const right = this.expression(children.at(-1)!);
    if (node.name === 'UnaryExpression') {
      if (operator !== '-' && operator !== '+' && operator !== '~') throw this.unsupported(node);
      return { ...span, type: 'unary', operator, operand: right };
    }
    const left = this.expression(children[0]!);
    if (!COMPARISONS.has(operator))
      return { ...span, type: 'arithmetic', operator: this.arithmeticOperator(children[1]!, operator), left, right };
    const link: [Comparison, Expr] = [operator as Comparison, right];
    const chained = left.type === 'comparison' && children[0]!.name === 'BinaryExpression';
    return chained
      ? { ...left, ...span, rest: [...left.rest, link] }
      : { ...span, type: 'comparison', first: left, rest: [link] };
  }
}
