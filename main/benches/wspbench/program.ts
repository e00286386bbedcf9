// Boolean programs: as an answer's JSON, and as the text that people type.
import { quote } from '../../common/text';
import { integerBelow, isObject, listOf, objectWith, Refusal, refusal } from './strict';

export const INPUTS = 10;
export const PROGRAM_LIMITS = { nodes: 128, depth: 6 };

const PAIR = ['left', 'right'];

/** Each gate's fields, and its value. Majority has its three operands in one list. */
export const GATES = {
  and: [PAIR, (a, b) => a & b],
  or: [PAIR, (a, b) => a | b],
  xor: [PAIR, (a, b) => a ^ b],
  nand: [PAIR, (a, b) => 1 - (a & b)],
  nor: [PAIR, (a, b) => 1 - (a | b)],
  not: [['arg'], (a) => 1 - a],
  mux: [['condition', 'then', 'else'], (condition, a, b) => (condition ? a : b)],
  majority: [['args'], (a, b, c) => Number(a + b + c >= 2)],
} satisfies Record<string, [string[], (a: number, b: number, c: number) => number]>;

export type Gate = keyof typeof GATES;
export type Program = { op: 'input'; index: number } | { op: Gate; args: Program[] };

const isGate = (op: unknown): op is Gate => typeof op === 'string' && Object.hasOwn(GATES, op);
const arityOf = (op: Gate): number => (op === 'majority' ? 3 : GATES[op][0].length);

export function readProgram(json: unknown, root: string): Program {
  let nodes = 0;
  const read = (node: unknown, where: string, depth: number): Program => {
    if (depth > PROGRAM_LIMITS.depth || ++nodes > PROGRAM_LIMITS.nodes)
      throw new Refusal(
        `${root} is too large; expected at most ${PROGRAM_LIMITS.nodes} nodes, and depth ${PROGRAM_LIMITS.depth} below the root.`,
      );
    const op = isObject(node) ? node.op : undefined;
    if (op === 'input')
      return { op, index: integerBelow(objectWith(node, where, ['op', 'index']).index, `${where}.index`, INPUTS) };
    if (!isGate(op)) throw refusal(`${where}.op`, op, `input, ${Object.keys(GATES).join(', ')}`);
    const fields = objectWith(node, where, ['op', ...GATES[op][0]]);
    const args =
      op === 'majority'
        ? listOf(fields.args, `${where}.args`, 3).map((arg, i) => read(arg, `${where}.args[${i}]`, depth + 1))
        : GATES[op][0].map((field) => read(fields[field], `${where}.${field}`, depth + 1));
    return { op, args };
  };
  return read(json, root, 0);
}

export function programJson(program: Program): object {
  if (program.op === 'input') return program;
  const [{ op }, args] = [program, program.args.map(programJson)];
  return {
    op,
    ...(op === 'majority' ? { args } : Object.fromEntries(GATES[op][0].map((field, i) => [field, args[i]]))),
  };
}

/** Its value on every input. Input 0 is the top bit of a row's number. */
export function tableOf(program: Program): Uint8Array {
  const table = new Uint8Array(2 ** INPUTS);
  if (program.op === 'input') return table.map((_, row) => (row >> (INPUTS - 1 - program.index)) & 1);
  const [a, b = a, c = a] = program.args.map(tableOf) as [Uint8Array, Uint8Array?, Uint8Array?];
  const gate = GATES[program.op][1];
  return table.map((_, row) => gate(a[row]!, b[row]!, c[row]!));
}

export const programText = (program: Program): string =>
  program.op === 'input' ? `x${program.index}` : `${program.op}(${program.args.map(programText).join(', ')})`;

/** `xor(x0, and(x1, not(x2)))` as an answer's JSON. */
export function parseProgramText(text: string): object {
  const tokens = text.toLowerCase().match(/\w+|\S/g) ?? [];
  let at = 0;
  const unexpected = (expected: string): Refusal =>
    new Refusal(
      `Found ${at < tokens.length ? quote(tokens[at]!) : 'the end'}${at > 0 ? ` after ${quote(tokens.slice(Math.max(0, at - 4), at).join(''))}` : ''}; expected ${expected}.`,
    );
  const take = (mark: string, expected: string): void => {
    if (tokens[at] !== mark) throw unexpected(expected);
    at++;
  };
  const read = (depth: number): Program => {
    const op = tokens[at] ?? '';
    if (/^x\d$/.test(op)) return { op: 'input', index: Number(tokens[at++]![1]) };
    if (!isGate(op)) throw unexpected(`x0 to x9, or a gate: ${Object.keys(GATES).join(', ')}`);
    if (depth >= PROGRAM_LIMITS.depth)
      throw unexpected(`an input, since gates nest at most ${PROGRAM_LIMITS.depth} deep`);
    at++;
    const args = Array.from({ length: arityOf(op) }, (_, i) => {
      take(i === 0 ? '(' : ',', i === 0 ? `( and the operands of ${op}` : `a comma, since ${op} takes ${arityOf(op)}`);
      return read(depth + 1);
    });
    take(')', `), since ${op} takes ${arityOf(op)}`);
    return { op, args };
  };
  const program = read(0);
  if (at < tokens.length) throw unexpected('the end');
  return programJson(program);
}
