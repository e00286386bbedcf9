/** Offsets into the script's text. */
export interface Span {
  from: number;
  to: number;
}

export type Arithmetic = '+' | '-' | '*' | '/' | '//' | '%' | '**' | '@';
export type Comparison = '<' | '<=' | '>' | '>=' | '==' | '!=' | 'in' | 'not in' | 'is' | 'is not';

export type Clause = { target: Expr; over: Expr } | { test: Expr };

export interface FormatField {
  value: Expr;
  repr: boolean;
  spec: string;
}

export type Expr = Span &
  (
    | { type: 'constant'; value: number | string | boolean | null }
    | { type: 'format'; parts: (string | FormatField)[] }
    | { type: 'name'; name: string }
    | { type: 'list' | 'tuple'; items: Expr[] }
    | { type: 'dict'; entries: [Expr, Expr][] }
    | { type: 'comprehension'; item: Expr; clauses: Clause[] }
    | { type: 'unary'; operator: '-' | '+' | 'not'; operand: Expr }
    | { type: 'arithmetic'; operator: Arithmetic; left: Expr; right: Expr }
    | { type: 'logic'; operator: 'and' | 'or'; left: Expr; right: Expr }
    | { type: 'comparison'; first: Expr; rest: [Comparison, Expr][] }
    | { type: 'conditional'; test: Expr; whenTrue: Expr; whenFalse: Expr }
    | { type: 'call'; callee: Expr; args: Expr[]; keywords: [string, Expr][] }
    | { type: 'attribute'; object: Expr; name: string }
    | { type: 'index'; object: Expr; indices: Expr[] }
    | { type: 'slice'; start?: Expr; stop?: Expr; step?: Expr }
    | { type: 'ellipsis' }
  );

export interface Parameter {
  name: string;
  fallback?: Expr;
}

export type Statement = Span &
  (
    | { type: 'expression'; value: Expr }
    | { type: 'assign'; targets: Expr[]; value: Expr }
    | { type: 'update'; target: Expr; operator: Arithmetic; value: Expr }
    | { type: 'for'; target: Expr; over: Expr; body: Statement[] }
    | { type: 'if'; branches: { test?: Expr; body: Statement[] }[] }
    | { type: 'def'; name: string; parameters: Parameter[]; body: Statement[] }
    | { type: 'return'; value?: Expr }
    | { type: 'assert'; test: Expr; message?: Expr }
    | { type: 'break' | 'continue' | 'pass' }
  );

export type Node = Expr | Statement;

/** Every node under `root`, itself included, parents first. */
export function nodesOf(root: unknown, found: Node[] = []): Node[] {
  if (typeof root !== 'object' || root === null) return found;
  if ('type' in root) found.push(root as Node);
  for (const child of Object.values(root)) nodesOf(child, found);
  return found;
}
