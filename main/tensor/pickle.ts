// Python's pickle format, read as data. Where Python would import a name or call it, this only notes that down.

/** What is wrong with a pickle, as the end of a sentence. */
export class PickleProblem extends Error {}

/** A name that Python would import, such as `collections.OrderedDict`. */
export class Named {
  constructor(readonly name: string) {}
}

/** A call that Python would make. `items` are those that it would then set on the result. */
export class Call extends Named {
  items?: Map<unknown, unknown>;

  constructor(
    name: string,
    readonly args: readonly unknown[],
  ) {
    super(name);
  }
}

export interface PickleSource {
  /** The next bytes. It throws if there are fewer. */
  take(count: number): Buffer;
  /** Throws for a name that has no place in this file. */
  checkName(name: string): void;
  /** What stands for an object that is stored outside the pickle. */
  external(id: unknown): unknown;
}

/** A tensor takes about 30 steps, and a step may allocate an object. */
const MAX_STEPS = 1_000_000;
const MAX_NAME_BYTES = 256;
const MAX_INTEGER_BYTES = 16;

/** The opcodes that protocols 2 to 5 use for plain data, under their names in Python's `pickletools`. */
const OP = {
  MARK: 0x28, EMPTY_TUPLE: 0x29, STOP: 0x2e, BINBYTES: 0x42, SHORT_BINBYTES: 0x43, BINFLOAT: 0x47, BININT: 0x4a,
  BININT1: 0x4b, BININT2: 0x4d, NONE: 0x4e, BINPERSID: 0x51, REDUCE: 0x52, BINSTRING: 0x54, SHORT_BINSTRING: 0x55,
  BINUNICODE: 0x58, EMPTY_LIST: 0x5d, APPEND: 0x61, BUILD: 0x62, GLOBAL: 0x63, APPENDS: 0x65, BINGET: 0x68,
  LONG_BINGET: 0x6a, BINPUT: 0x71, LONG_BINPUT: 0x72, SETITEM: 0x73, TUPLE: 0x74, SETITEMS: 0x75, EMPTY_DICT: 0x7d,
  PROTO: 0x80, TUPLE1: 0x85, TUPLE2: 0x86, TUPLE3: 0x87, NEWTRUE: 0x88, NEWFALSE: 0x89, LONG1: 0x8a,
  SHORT_BINUNICODE: 0x8c, STACK_GLOBAL: 0x93, MEMOIZE: 0x94, FRAME: 0x95,
} as const; // prettier-ignore

const malformed = (): PickleProblem => new PickleProblem('its pickle is damaged');

/** Little-endian, in two's complement. */
function integerOf(bytes: Buffer): number | bigint {
  if (bytes.length > MAX_INTEGER_BYTES) throw malformed();
  const unsigned = bytes.reduceRight((sum, byte) => (sum << 8n) | BigInt(byte), 0n);
  const value = BigInt.asIntN(8 * bytes.length, unsigned);
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

class Machine {
  private stack: unknown[] = [];
  /** The stacks that marks have set aside. */
  private readonly marked: unknown[][] = [];
  private readonly memo = new Map<number, unknown>();

  constructor(private readonly source: PickleSource) {}

  run(): unknown {
    for (let steps = 0; steps < MAX_STEPS; steps++) {
      const op = this.unsigned(1);
      if (op === OP.STOP) return this.top();
      if (this.change(op)) continue;
      const value = this.make(op);
      this.stack.push(value);
    }
    throw new PickleProblem('it holds too many objects, where about 30,000 tensors fit in one file');
  }

  /** The steps that leave no new value. Gives whether `op` is one. */
  // prettier-ignore
  private change(op: number): boolean {
    switch (op) {
      case OP.PROTO: this.source.take(1); break;
      case OP.FRAME: this.source.take(8); break;
      case OP.MARK: this.marked.push(this.stack); this.stack = []; break;
      case OP.BINPUT: this.memo.set(this.unsigned(1), this.top()); break;
      case OP.LONG_BINPUT: this.memo.set(this.unsigned(4), this.top()); break;
      case OP.MEMOIZE: this.memo.set(this.memo.size, this.top()); break;
      case OP.APPEND: this.append(this.pop(1)); break;
      case OP.APPENDS: this.append(this.popToMark()); break;
      case OP.SETITEM: this.setItems(this.pop(2)); break;
      case OP.SETITEMS: this.setItems(this.popToMark()); break;
      // An object's attributes, such as a state dict's `_metadata`, hold no weights.
      case OP.BUILD: this.pop(1); break;
      default: return false;
    }
    return true;
  }

  // prettier-ignore
  private make(op: number): unknown {
    const { source } = this;
    switch (op) {
      case OP.NONE: return null;
      case OP.NEWTRUE: return true;
      case OP.NEWFALSE: return false;
      case OP.BININT1: return this.unsigned(1);
      case OP.BININT2: return this.unsigned(2);
      case OP.BININT: return source.take(4).readInt32LE();
      case OP.LONG1: return integerOf(this.counted(1));
      case OP.BINFLOAT: return source.take(8).readDoubleBE();
      case OP.SHORT_BINSTRING: case OP.SHORT_BINUNICODE: return this.counted(1).toString();
      case OP.BINSTRING: case OP.BINUNICODE: return this.counted(4).toString();
      case OP.SHORT_BINBYTES: return this.counted(1);
      case OP.BINBYTES: return this.counted(4);
      case OP.EMPTY_LIST: case OP.EMPTY_TUPLE: return [];
      case OP.TUPLE1: case OP.TUPLE2: case OP.TUPLE3: return this.pop(op - OP.TUPLE1 + 1);
      case OP.TUPLE: return this.popToMark();
      case OP.EMPTY_DICT: return new Map();
      case OP.BINGET: return this.recall(this.unsigned(1));
      case OP.LONG_BINGET: return this.recall(this.unsigned(4));
      case OP.GLOBAL: return this.named([this.line(), this.line()]);
      case OP.STACK_GLOBAL: return this.named(this.pop(2));
      case OP.REDUCE: return this.call(this.pop(2));
      case OP.BINPERSID: return source.external(this.pop(1)[0]);
      default: throw new PickleProblem(`its pickle has the opcode 0x${op.toString(16)}, which no tensor needs`);
    }
  }

  private unsigned(bytes: number): number {
    return this.source.take(bytes).readUIntLE(0, bytes);
  }

  /** Bytes that follow their own count. */
  private counted(countBytes: number): Buffer {
    return this.source.take(this.unsigned(countBytes));
  }

  private line(): string {
    const bytes: number[] = [];
    for (let byte; (byte = this.unsigned(1)) !== 0x0a;) if (bytes.push(byte) > MAX_NAME_BYTES) throw malformed();
    return Buffer.from(bytes).toString();
  }

  private top(): unknown {
    if (this.stack.length === 0) throw malformed();
    return this.stack.at(-1);
  }

  private pop(count: number): unknown[] {
    if (this.stack.length < count) throw malformed();
    return this.stack.splice(-count);
  }

  private popToMark(): unknown[] {
    const [values, outer] = [this.stack, this.marked.pop()];
    if (!outer) throw malformed();
    this.stack = outer;
    return values;
  }

  private recall(key: number): unknown {
    if (!this.memo.has(key)) throw malformed();
    return this.memo.get(key);
  }

  private append(values: unknown[]): void {
    const list = this.top();
    if (!Array.isArray(list)) throw malformed();
    for (const value of values) list.push(value);
  }

  private setItems(flat: unknown[]): void {
    const target = this.top();
    const items = target instanceof Call ? (target.items ??= new Map()) : target;
    if (!(items instanceof Map) || flat.length % 2 !== 0) throw malformed();
    for (let i = 0; i < flat.length; i += 2) items.set(flat[i], flat[i + 1]);
  }

  private named(parts: unknown[]): Named {
    if (!parts.every((part) => typeof part === 'string' && part.length <= MAX_NAME_BYTES)) throw malformed();
    const name = parts.join('.');
    this.source.checkName(name);
    return new Named(name);
  }

  private call([callee, args]: unknown[]): Call {
    if (!(callee instanceof Named) || callee instanceof Call || !Array.isArray(args)) throw malformed();
    return new Call(callee.name, args);
  }
}

/** One pickle. Lists and tuples become arrays, and dicts become maps. */
export const readPickle = (source: PickleSource): unknown => new Machine(source).run();
