import type { SyntaxNode, Tree } from '@lezer/common';
import { parser } from '@lezer/python';
import { formatBytes, quote } from '../common/text';
import type { Expr, Span, Statement } from './ast';
import type { ScriptError, Source } from './diagnostic';
import { LIMITS } from './meter';
import { ExpressionParser } from './parse-expression';
import { childrenOf, spanOf, splitAt } from './syntax';

interface Context {
  inLoop: boolean;
  inFunction: boolean;
}

const CLOSERS: Record<string, string> = { '(': ')', '[': ']', '{': '}' };

const strictParser = parser.configure({ strict: true });
/** How far past its first mistake a script is read, to describe that mistake. */
const READ_ON = 2000;

/** Recovering from mistakes is very slow, and only the first is told. `end` is where reading stopped short. */
function treeOf(text: string): { tree: Tree; end: number } {
  try {
    return { tree: strictParser.parse(text), end: Infinity };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    const end = Number(/\d+$/.exec(error.message)?.[0] ?? text.length) + READ_ON;
    return end < text.length
      ? { tree: parser.parse(text.slice(0, end)), end }
      : { tree: parser.parse(text), end: Infinity };
  }
}

/** Lezer can't read `2.` or `1.e-3`, so it is shown digits in their place. Values are read from the script's own text. */
const withoutBareDots = (text: string): string =>
  text.replace(/(?<![\w.\\])\d[\d_]{0,30}\.(?=e[+-]?\d|[^\w.]|$)/gi, (number) => '1'.repeat(number.length));

class StatementParser extends ExpressionParser {
  script(): Statement[] {
    const { tree, end } = treeOf(withoutBareDots(this.source.text));
    let depth = 0;
    tree.iterate({
      enter: (node) => {
        if (node.type.isError) throw this.syntaxError(node.node, end);
        if (node.name === 'VariableName') this.checkName(node);
        if (++depth > LIMITS.nesting)
          throw this.error(node, `This is nested over ${LIMITS.nesting} deep. Split it into several statements.`);
      },
      leave: () => void depth--,
    });
    return this.block(childrenOf(tree.topNode), { inLoop: false, inFunction: false }, '');
  }

  /** Lezer takes any character beyond ASCII for a letter, so text pasted from a document would fail obscurely. */
  private checkName(name: Span): void {
    const stray = /[^\p{L}\p{M}\p{N}_]/u.exec(this.text(name));
    if (!stray) return;
    const code = `U+${stray[0].codePointAt(0)!.toString(16).toUpperCase().padStart(4, '0')}`;
    const found = /[“”‘’]/.test(stray[0]) ? 'a curly quote' : `the character ${quote(stray[0])} (${code})`;
    const from = name.from + stray.index;
    throw this.error({ from, to: from + 1 }, `Found ${found}; expected plain ASCII outside strings. Type it again.`);
  }

  private syntaxError(node: SyntaxNode, end: number): ScriptError {
    const parent = node.parent!;
    if (parent.name.endsWith('String'))
      return this.error(parent, 'This string is never closed; expected a matching quote on the same line.');
    const rest = this.source.text.slice(node.from, node.from + 200);
    // A space from a web page looks like any other.
    if (/^[ \t]*[^\S \t\n]/.test(rest)) {
      const from = node.from + rest.search(/[^ \t]/);
      this.checkName({ from, to: from + 1 });
    }
    const found = /^[ \t]*(\w+|[^\s#])/.exec(rest);

    const [opener, closer] = [parent.firstChild!, CLOSERS[parent.firstChild!.name]];
    if (closer && parent.lastChild!.name !== closer && parent.to < end) {
      return this.error(
        opener,
        `This ${opener.name} is never closed; expected a comma or ${closer}${found ? ` before ${quote(found[1]!)}` : ''}.`,
      );
    }
    let expected = found ? 'an operator or the end of the line' : 'a value';
    if (parent.name === 'Body') expected = parent.firstChild!.name === ':' ? 'an indented block' : 'a colon';
    if (/^(If|For)Statement$|^FunctionDefinition$/.test(parent.name))
      expected = 'the rest of the statement, ending with a colon';
    const from = node.from + (found ? found[0].length - found[1]!.length : 0);
    return this.error(
      { from, to: from + (found?.[1]!.length ?? 0) },
      `Found ${found ? quote(found[1]!) : 'the end of the line'}; expected ${expected}.`,
    );
  }

  /** Lezer accepts stray indentation, which would hide a statement that was meant to be inside a loop. */
  private block(nodes: readonly SyntaxNode[], context: Context, indentation?: string): Statement[] {
    return nodes.flatMap((node) => {
      const before = this.text({ from: node.from - this.source.locate(node).column + 1, to: node.from });
      if (before !== (indentation ??= before))
        throw this.error(node, 'This line is not indented like the others of its block. Line it up with them.');
      const group = node.name === 'StatementGroup' ? childrenOf(node).filter(({ name }) => name !== ';') : [node];
      return group.map((member) => this.statement(member, context));
    });
  }

  private body(node: SyntaxNode, context: Context): Statement[] {
    return this.block(childrenOf(node).slice(1), context);
  }

  private statement(node: SyntaxNode, context: Context): Statement {
    const span = spanOf(node);
    const children = childrenOf(node);
    const rest = children.slice(1);
    switch (node.name) {
      case 'ExpressionStatement':
        return { ...span, type: 'expression', value: this.sequence(children) };
      case 'AssignStatement': {
        const sides = splitAt(children, 'AssignOp').map((run) => this.sequence(run));
        return { ...span, type: 'assign', value: sides.pop()!, targets: sides.map((side) => this.target(side)) };
      }
      case 'UpdateStatement': {
        const [left, right] = splitAt(children, 'UpdateOp');
        const sign = node.getChild('UpdateOp')!;
        const target = this.target(this.single(left!));
        if ('items' in target)
          throw this.error(target, `${this.text(sign)} takes one target. Write a statement for each.`);
        return {
          ...span,
          type: 'update',
          target,
          operator: this.arithmeticOperator(sign, this.text(sign).slice(0, -1)),
          value: this.sequence(right!),
        };
      }
      case 'ForStatement': {
        const stray = node.getChild('else') ?? node.getChild('async');
        if (stray) throw this.unsupported(stray);
        const [target, over] = splitAt(rest.slice(0, -1), 'in').map((run) => this.sequence(run));
        return {
          ...span,
          type: 'for',
          target: this.target(target!),
          over: over!,
          body: this.body(rest.at(-1)!, { ...context, inLoop: true }),
        };
      }
      case 'IfStatement': {
        const branches = children.flatMap((child, i) => {
          if (child.name !== 'Body') return [];
          return {
            test: children[i - 1]!.name === 'else' ? undefined : this.expression(children[i - 1]!),
            body: this.body(child, context),
          };
        });
        return { ...span, type: 'if', branches };
      }
      case 'FunctionDefinition': {
        if (children.length !== 4) throw this.unsupported(node.getChild('TypeDef') ?? children[0]!);
        return {
          ...span,
          type: 'def',
          name: this.text(rest[0]!),
          parameters: this.parameters(childrenOf(rest[1]!).slice(1, -1)),
          body: this.body(rest[2]!, { inLoop: false, inFunction: true }),
        };
      }
      case 'ImportStatement':
        return { ...span, type: 'import', names: this.imported(children) };
      case 'ReturnStatement':
        if (!context.inFunction) throw this.error(node, 'return is outside a function; expected it inside a def.');
        return { ...span, type: 'return', value: rest.length > 0 ? this.sequence(rest) : undefined };
      case 'AssertStatement':
        return {
          ...span,
          type: 'assert',
          test: this.expression(rest[0]!),
          message: rest[2] && this.expression(rest[2]),
        };
      case 'BreakStatement':
      case 'ContinueStatement':
        if (!context.inLoop) throw this.error(node, `${this.text(node)} is outside a loop; expected it inside a for.`);
        return { ...span, type: node.name === 'BreakStatement' ? 'break' : 'continue' };
      case 'PassStatement':
        return { ...span, type: 'pass' };
      default:
        throw this.unsupported(node);
    }
  }

  private imported(nodes: readonly SyntaxNode[]): { name: string; path: string[] }[] {
    const words = (run: readonly SyntaxNode[] = []): string[] =>
      run.filter(({ name }) => name === 'VariableName' || name === '*').map((word) => this.text(word));
    const [before, after = []] = splitAt(nodes, 'import');
    const from = words(before);
    return splitAt(after, ',').flatMap((run) => {
      const [path = [], [alias] = []] = splitAt(run, 'as').map(words);
      if (path.length === 0) return [];
      // `import a.b` names only a.
      return { name: alias ?? path[0]!, path: [...from, ...(alias ? path : path.slice(0, 1))] };
    });
  }

  private target(target: Expr): Expr {
    if ('items' in target) target.items.forEach((item) => this.target(item));
    else if (!['name', 'index', 'attribute'].includes(target.type)) {
      throw this.error(
        target,
        `${quote(this.text(target))} can't be assigned to; expected a name, a tensor or a slice of one.`,
      );
    }
    return target;
  }
}

/** Throws a `ScriptError` at the first thing that is not in the language. */
export function parseScript(source: Source): Statement[] {
  const reader = new StatementParser(source);
  if (source.text.length > LIMITS.scriptBytes) {
    const sizes = `${formatBytes(source.text.length)}; the limit is ${formatBytes(LIMITS.scriptBytes)}`;
    throw reader.error({ from: 0, to: 0 }, `The script is ${sizes}. Keep large arrays in .npy files and load them.`);
  }
  return reader.script();
}
