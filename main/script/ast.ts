/** Offsets into the script's text. */
export interface Span {
  from: number;
  to: number;
}

export type Arithmetic = '+' | '-' | '*' | '/' | '//' | '%' | '**' | '@' | '&' | '|' | '^';
export type Comparison = '<' | '<=' | '>' | '>=' | '==' | '!=' | 'in' | 'not in' | 'is' | 'is not';

export type Clause = { target: Expr; over: Expr } | { test: Expr };

export interface FormatField {
  value: Expr;
  repr: boolean;
  spec: string;
}

export type Expr = Span &
  (
    | { type: 'constant'; value: bigint | number | boolean | null }
    | { type: 'format'; parts: (string | FormatField)[] }
    | { type: 'name'; name: string }
    | { type: 'list' | 'tuple'; items: Expr[] }
    | { type: 'dict'; entries: [Expr, Expr][] }
    /** With a `key` it makes a dict. */
    | { type: 'comprehension'; key?: Expr; item: Expr; clauses: Clause[] }
    | { type: 'lambda'; parameters: Parameter[]; value: Expr }
    | { type: 'unary'; operator: '-' | '+' | '~' | 'not'; operand: Expr }
    | { type: 'arithmetic'; operator: Arithmetic; left: Expr; right: Expr }
    | { type: 'logic'; operator: 'and' | 'or'; left: Expr; right: Expr }
    | { type: 'comparison'; first: Expr; rest: [Comparison, Expr][] }
    | { type: 'conditional'; test: Expr; whenTrue: Expr; whenFalse: Expr }
    | { type: 'call'; callee: Expr; args: Expr[]; keywords: [string, Expr][] }
    | { type: 'attribute'; object: Expr; name: string }
    | { type: 'index'; object: Expr; index: Expr }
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
    /** Each `path` is a package or a member of one, such as numpy.linalg.norm. */
    | { type: 'import'; names: { name: string; path: string[] }[] }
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

const namesOfTarget = (target: Expr): string[] =>
  target.type === 'name' ? [target.name] : 'items' in target ? target.items.flatMap(namesOfTarget) : [];

/** The names that statements give values to, apart from those inside their functions. */
export const namesBoundBy = (statements: readonly Statement[]): string[] =>
  statements.flatMap((node) => {
    if (node.type === 'def') return [node.name];
    if (node.type === 'import') return node.names.map(({ name }) => name);
    if (node.type === 'for') return [...namesOfTarget(node.target), ...namesBoundBy(node.body)];
    if (node.type === 'if') return node.branches.flatMap(({ body }) => namesBoundBy(body));
    return node.type === 'assign' ? node.targets.flatMap(namesOfTarget) : [];
  });
