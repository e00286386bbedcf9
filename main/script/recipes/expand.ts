// Turns the calls of recipes into the statements that they stand for.
import { UserError } from '../../common/errors';
import { type Expr, namesBoundBy, nodesOf, type Span, type Statement } from '../ast';
import { Source } from '../diagnostic';
import { FUNCTIONS } from '../functions';
import { bindArguments } from '../functions/define';
import { applyEdit, type TextEdit } from '../outline';
import { parseScript } from '../parse';
import { type Recipe, recipes } from './library';

const namesIn = (root: unknown): (Expr & { type: 'name' })[] => nodesOf(root).filter((node) => node.type === 'name');

/** The names that statements give values to, inside their functions too. */
const boundIn = (statements: readonly Statement[]): string[] => [
  ...namesBoundBy(statements),
  ...nodesOf(statements).flatMap((node) =>
    node.type === 'def' ? [...node.parameters.map(({ name }) => name), ...namesBoundBy(node.body)] : [],
  ),
];

const withEdits = (text: string, edits: readonly TextEdit[]): string =>
  edits.toSorted((a, b) => b.from - a.from).reduce(applyEdit, text);

/** Its parameters as assignments, and then its body. A variable gets another name where the script has taken its own. */
function statementsOf(recipe: Recipe, call: Expr & { type: 'call' }, script: string, taken: Set<string>): string[] {
  const { definition, source } = recipe;
  const textOf = ({ from, to }: Span, text = script): string => text.slice(from, to);
  const values = bindArguments(
    recipe.name,
    definition.parameters.map(({ name, fallback }) => ({ name, fallback: fallback && textOf(fallback, source.text) })),
    call.args.map((arg) => textOf(arg)),
    new Map(call.keywords.map(([name, arg]) => [name, textOf(arg)])),
  ) as string[];
  // A variable that is passed under its own name, and only read, serves as it is.
  const rebound = boundIn(definition.body);
  const parameters = definition.parameters
    .map(({ name }, i) => ({ name, value: values[i]! }))
    .filter(({ name, value }) => name !== value || rebound.includes(name));
  const own = new Set([...parameters.map(({ name }) => name), ...rebound]);
  const numbered = (name: string, n = 2): string =>
    taken.has(name + n) || own.has(name + n) ? numbered(name, n + 1) : name + n;
  const free = (name: string): string => (own.has(name) && taken.has(name) ? numbered(name) : name);
  const renamed = withEdits(
    source.text,
    namesIn(definition.body).map(({ from, to, name }) => ({ from, to, text: free(name) })),
  );
  // Outside the call's brackets, a value of several lines needs its own.
  const enclosed = (value: string): string =>
    value.includes('\n') && !/^\[[^]*\]$/.test(value) ? `(${value})` : value;
  return [
    `# ${recipe.name}, written out`,
    ...parameters.map(({ name, value }) => `${free(name)} = ${enclosed(value)}`),
    ...renamed
      .slice(renamed.indexOf('\n', definition.from) + 1)
      .trimEnd()
      .split('\n')
      .map((line) => line.slice(4)),
  ];
}

/** The script with each call of a recipe that is a statement by itself written out. It gives the same patch. */
export function expandRecipes(script: string): string {
  const statements = parseScript(new Source(script));
  const bound = new Set(boundIn(statements));
  const taken = new Set([...bound, ...namesIn(statements).map(({ name }) => name)]);
  const edits = nodesOf(statements).flatMap((node): TextEdit[] => {
    const call = node.type === 'expression' && node.value.type === 'call' ? node.value : undefined;
    const recipe = call?.callee.type === 'name' && !bound.has(call.callee.name) && recipes().get(call.callee.name);
    if (!call || !recipe) return [];
    const indent = script.slice(script.slice(0, node.from).lastIndexOf('\n') + 1, node.from);
    if (indent.trim() !== '' || !/^[ \t]*(#.*)?(\n|$)/.test(script.slice(node.to)))
      throw new UserError(
        `The call of ${recipe.name} shares its line with another statement. Give it a line of its own.`,
      );
    const inside = new Set(boundIn([recipe.definition]));
    const hidden = namesIn(recipe.definition).find(
      ({ name }) => bound.has(name) && !inside.has(name) && (FUNCTIONS.has(name) || name === 'layers'),
    );
    if (hidden)
      throw new UserError(
        `${recipe.name} needs the built-in ${hidden.name}, which this script redefines. Rename yours.`,
      );
    const lines = statementsOf(recipe, call, script, taken);
    return [
      { from: node.from, to: node.to, text: lines.map((line, i) => (i > 0 && line ? indent + line : line)).join('\n') },
    ];
  });
  return withEdits(script, edits);
}
