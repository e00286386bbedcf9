import type { SyntaxNode } from '@lezer/common';
import type { Span } from './ast';
import { ScriptError, type Source } from './diagnostic';

const LEFT_OUT: Record<string, string> = {
  WhileStatement: 'Scripts have no while loops, so that they always end. Use `for i in range(n):` with break.',
  PrintStatement: 'print needs parentheses, as in print(x).',
  SetExpression: 'Scripts have no sets. Use a list.',
  SetComprehensionExpression: 'Scripts have no sets. Use a list.',
  ComprehensionExpression: 'A generator works only as an argument, as in sum(x for x in xs). Make it a list, with [ ].',
  NamedExpression: 'Scripts have no :=. Assign the name on a line of its own.',
  TypeDef: 'Scripts have no type annotations. Leave it out.',
  '*': 'Scripts have no * or ** unpacking. Write the items out.',
  '**': 'Scripts have no * or ** unpacking. Write the items out.',
};

const ESCAPES: Record<string, string> = {
  n: '\n',
  t: '\t',
  r: '\r',
  a: '\x07',
  b: '\b',
  f: '\f',
  v: '\v',
  '\n': '',
  '\\': '\\',
  "'": "'",
  '"': '"',
};

export const spanOf = ({ from, to }: Span): Span => ({ from, to });

export function childrenOf(node: SyntaxNode): SyntaxNode[] {
  const children: SyntaxNode[] = [];
  for (let child = node.firstChild; child; child = child.nextSibling)
    if (child.name !== 'Comment') children.push(child);
  return children;
}

/** The runs of nodes between separators. A trailing separator adds no empty run. */
export function splitAt(nodes: readonly SyntaxNode[], separator: string): SyntaxNode[][] {
  const runs: SyntaxNode[][] = [[]];
  for (const node of nodes) {
    if (node.name === separator) runs.push([]);
    else runs.at(-1)!.push(node);
  }
  return runs.at(-1)!.length > 0 ? runs : runs.slice(0, -1);
}

/** Reads the text behind Lezer's nodes. */
export class SyntaxReader {
  constructor(readonly source: Source) {}

  text({ from, to }: Span): string {
    return this.source.text.slice(from, to);
  }

  error(span: Span, problem: string): ScriptError {
    return new ScriptError(this.source, span, problem);
  }

  unsupported(node: SyntaxNode): ScriptError {
    const word = /^\w+|^\S/.exec(this.text(node))?.[0] ?? '';
    return this.error(
      node,
      LEFT_OUT[node.name] ?? `\`${word}\` can't be used here. Scripts are a small part of Python: see docs/script.md.`,
    );
  }

  /** Python's backslash escapes. An unknown one keeps its backslash. */
  unescape(text: string, span: Span): string {
    if (/(?<!\\)\\N\{/.test(text)) throw this.error(span, 'Scripts have no \\N{…}. Type the character itself.');
    return text.replace(/\\(x\w{2}|u\w{4}|U\w{8}|[0-7]{1,3}|[^])/g, (whole, code: string) => {
      if (!/^([xuU].|[0-7])/.test(code)) return ESCAPES[code] ?? whole;
      const point = /^\d/.test(code) ? parseInt(code, 8) : Number(`0x${code.slice(1)}`);
      if (!(point <= 0x10ffff)) throw this.error(span, `${whole} is not a character. Write a backslash as \\\\.`);
      return String.fromCodePoint(point);
    });
  }
}
