// Writes the few ONNX protobuf messages that our graphs need. Field numbers are those of onnx.proto3.
import { type NdArray, sizeOf } from '../tensor/array';
import { bytesOf } from '../tensor/dtype';

type Bytes = Uint8Array[];

function varint(value: number): Uint8Array {
  const bytes: number[] = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Uint8Array.of(...bytes, Number(rest));
}

const integer = (field: number, value: number): Bytes => [varint(field << 3), varint(value)];
const float = (field: number, value: number): Bytes => [varint((field << 3) | 5), bytesOf(Float32Array.of(value))];
const text = (field: number, value: string): Bytes => message(field, [Buffer.from(value)]);

function message(field: number, ...parts: Bytes[]): Bytes {
  const body = parts.flat();
  return [varint((field << 3) | 2), varint(body.reduce((size, part) => size + part.length, 0)), ...body];
}

export const ELEMENT = { F32: 1, I32: 6, I64: 7, F16: 10, BF16: 16 } as const;

type Element = keyof typeof ELEMENT;

/** The name of a value in a graph. */
export type Name = string;

export type Attributes = Record<string, number | number[] | { float: number }>;

/** Bytes in a file beside the model, which the runtime reads for itself. */
export interface ExternalData {
  location: string;
  offset: number;
  length: number;
}

function attribute(name: string, value: Attributes[string]): Bytes {
  const [FLOAT, INT, INTS] = [1, 2, 7];
  if (typeof value === 'number') return message(5, text(1, name), integer(3, value), integer(20, INT));
  if (Array.isArray(value))
    return message(5, text(1, name), ...value.map((item) => integer(8, item)), integer(20, INTS));
  return message(5, text(1, name), float(2, value.float), integer(20, FLOAT));
}

function valueInfo(field: number, name: string, element: Element, shape?: readonly (number | string)[]): Bytes {
  const dimensions = shape?.map((length) =>
    message(1, typeof length === 'number' ? integer(1, length) : text(2, length)),
  );
  const type = message(1, integer(1, ELEMENT[element]), dimensions ? message(2, ...dimensions) : []);
  return message(field, text(1, name), message(2, type));
}

export class OnnxGraph {
  /** Where this graph's external data lies. The runtime takes one folder, and follows no links. */
  folder: string | undefined;
  /** Outputs that stay on the GPU. */
  readonly onDevice: string[] = [];
  /** Each input, with what it is when it isn't fed, if it may not be. */
  readonly inputs = new Map<string, NdArray | undefined>();
  /** What the runtime calls each output. A value that is output twice has one name there, which spares a copy. */
  readonly outputs = new Map<string, string>();
  /** The size of its constants as they are stored, and in FP32. */
  readonly bytes = { stored: 0, widened: 0 };
  private readonly fields: Bytes[] = [];
  private readonly nodes: { type: string; inputs: readonly Name[]; output: Name; attributes: Attributes }[] = [];
  /** An output is its value under another name, which spares a copy. */
  private readonly names = new Map<Name, string>();
  private count = 0;

  input(name: string, element: Element, shape: readonly (number | string)[]): Name {
    if (!this.inputs.has(name)) this.fields.push(valueInfo(11, name, element, shape));
    this.inputs.set(name, undefined);
    return name;
  }

  /** Unless it is fed, it is `idle` throughout, and 1 long wherever its shape has a name. */
  optionalInput(name: string, shape: readonly (number | string)[], idle: number): Name {
    const lengths = shape.map((length) => (typeof length === 'number' ? length : 1));
    this.input(
      name,
      'F32',
      shape.map((length) => (typeof length === 'number' ? length : `${length} of ${name}`)),
    );
    this.inputs.set(name, { shape: lengths, data: new Float32Array(sizeOf(lengths)).fill(idle) });
    return name;
  }

  output(name: string, value: Name): void {
    this.outputs.set(name, this.names.get(value) ?? name);
    if (this.names.has(value)) return;
    this.names.set(this.inputs.has(value) ? this.op('Identity', [value]) : value, name);
    this.fields.push(valueInfo(12, name, 'F32'));
  }

  constant(element: Element, shape: readonly number[], data: Uint8Array | ExternalData): Name {
    const name = `c${this.count++}`;
    this.bytes.stored += data.length;
    this.bytes.widened += 4 * sizeOf(shape);
    const content =
      data instanceof Uint8Array
        ? [message(9, [data])]
        : [
            ...Object.entries(data).map(([key, value]) => message(13, text(1, key), text(2, String(value)))),
            integer(14, 1),
          ];
    const dimensions = shape.map((length) => integer(1, length));
    this.fields.push(message(5, ...dimensions, integer(2, ELEMENT[element]), text(8, name), ...content));
    return name;
  }

  float(value: number): Name {
    return this.constant('F32', [], bytesOf(Float32Array.of(value)));
  }

  integers(...values: number[]): Name {
    return this.constant('I64', [values.length], bytesOf(BigInt64Array.from(values, BigInt)));
  }

  /** Adds an operator with one output. Name a contrib operator with its domain, as in `com.microsoft:FusedMatMul`. */
  op(type: string, inputs: readonly Name[], attributes: Attributes = {}): Name {
    const name = `v${this.count++}`;
    this.nodes.push({ type, inputs, output: name, attributes });
    return name;
  }

  reshape(x: Name, ...shape: number[]): Name {
    return this.op('Reshape', [x, this.integers(...shape)]);
  }

  slice(x: Name, axis: number, start: number, stop: number): Name {
    return this.op('Slice', [x, this.integers(start), this.integers(stop), this.integers(axis)]);
  }

  serialize(): Uint8Array {
    const named = (field: number, value: Name): Bytes => text(field, this.names.get(value) ?? value);
    const nodes = this.nodes.map(({ type, inputs, output, attributes }) => {
      const [operator, domain = ''] = type.split(':').toReversed();
      const settings = Object.entries(attributes).map(([name, value]) => attribute(name, value));
      return message(
        1,
        ...inputs.map((input) => named(1, input)),
        named(2, output),
        text(4, operator!),
        ...settings,
        text(7, domain),
      );
    });
    const [IR_VERSION, OPSET] = [10, 21];
    return Buffer.concat([
      ...integer(1, IR_VERSION),
      ...message(7, text(2, 'intraweight'), ...nodes, ...this.fields),
      ...message(8, text(1, ''), integer(2, OPSET)),
      ...message(8, text(1, 'com.microsoft'), integer(2, 1)),
    ]);
  }
}
