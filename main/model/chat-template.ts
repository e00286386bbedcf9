// A checkpoint's chat template is a stranger's program. Jinja gives it no way to a file, and this gives it an end.
import { Environment } from '@huggingface/jinja';
import { formatCount } from '../common/text';
import { formatNow } from './template/clock';
import { type Node, parseTemplate, PythonInterpreter } from './template/interpreter';
import type { Value } from './template/python';

const MAX_SOURCE_CHARACTERS = 200_000;
/** Sizes and steps are in one unit: a value, or so many characters. */
const CHARACTERS_A_UNIT = 16;
const MAX_SIZE = 65_536;
const MAX_STEPS = 2_000_000;
const MAX_DEPTH = 32;
/** An indent or a separator is repeated for each line, so a small value could give a huge one. */
const MAX_PADDING = 64;
const PADDING_FILTERS = new Set(['tojson', 'indent']);

/** It stops counting past `most`, since a list may hold another many times over, or itself. */
function sizeOf(
  { value }: Pick<Value, 'value'>,
  most: number,
  ofNumber: (value: number) => number = () => 1,
  depth = 0,
): number {
  if (typeof value === 'string') return 1 + value.length / CHARACTERS_A_UNIT;
  if (typeof value === 'number') return ofNumber(value);
  if (depth > MAX_DEPTH) return Infinity;
  let size = 1;
  for (const [key, part] of Array.isArray(value) || value instanceof Map ? value.entries() : []) {
    if (typeof key === 'string') size += key.length / CHARACTERS_A_UNIT;
    if ((size += sizeOf(part as Value, most - size, ofNumber, depth + 1)) > most) break;
  }
  return size;
}

class MeteredInterpreter extends PythonInterpreter {
  private readonly paddings = new Set<unknown>();

  constructor(
    globals: Environment,
    private readonly maxSize: number,
    private steps: number,
  ) {
    super(globals);
  }

  /** Text and control statements never pass through `evaluate`. */
  override renderBlock(statements: readonly Node[], scope: Environment): string {
    this.spend(1 + statements.length);
    const value = super.renderBlock(statements, scope);
    this.charge({ value });
    return value;
  }

  private charge(result: Pick<Value, 'value'>): void {
    const size = sizeOf(result, this.maxSize);
    this.checkSize(size);
    this.spend(size);
  }

  private spend(steps: number): void {
    if ((this.steps -= steps) < 0) throw new Error('it takes too many steps');
  }

  checkSize(size: number): void {
    if (!(size <= this.maxSize)) throw new Error('it builds too large a value');
  }

  override evaluate(node: Node | undefined, scope: Environment): Value {
    if (node?.type === 'Given') return node.value as Value;
    const { callee, args = [] } = node?.filter ?? {};
    if (PADDING_FILTERS.has(callee?.value as string))
      for (const one of args) this.paddings.add(one.key ? one.value : one).add(one.argument);
    const result = super.evaluate(node, scope);
    this.charge(result);
    if (node && this.paddings.has(node) && sizeOf(result, MAX_PADDING, Math.abs) > MAX_PADDING)
      throw new Error('it asks for too wide an indent');
    return result;
  }
}

export class ChatTemplate {
  private readonly template: Node;

  constructor(source: string) {
    if (source.length > MAX_SOURCE_CHARACTERS)
      throw new Error(
        `it has ${formatCount(source.length)} characters; the limit is ${formatCount(MAX_SOURCE_CHARACTERS)}`,
      );
    this.template = parseTemplate(source);
  }

  /** The limits grow with the conversation, which a template may go through again for each message. */
  render(variables: { messages: readonly unknown[] } & Record<string, unknown>): string {
    const globals = new Environment();
    let given = 0;
    for (const [name, value] of Object.entries(variables)) given += sizeOf(globals.set(name, value), Infinity);
    const meter = new MeteredInterpreter(
      globals,
      MAX_SIZE + 8 * given,
      MAX_STEPS + 100 * variables.messages.length * given,
    );
    const builtins = {
      true: true,
      false: false,
      none: null,
      True: true,
      False: false,
      None: null,
      raise_exception(message: string): never {
        throw new Error(message);
      },
      range(first: number, last?: number, step = 1): number[] {
        if (step === 0) throw new Error('range() step must not be zero');
        const [start, stop] = last === undefined ? [0, first] : [first, last];
        const length = Math.max(0, Math.ceil((stop - start) / step));
        meter.checkSize(length);
        return Array.from({ length }, (_, i) => start + i * step);
      },
      strftime_now: formatNow,
      date_string: formatNow('%d %b %Y'),
    };
    for (const [name, value] of Object.entries(builtins)) if (!(name in variables)) globals.set(name, value);
    return meter.run(this.template).value as string;
  }
}
