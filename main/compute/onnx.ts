// Writes the few ONNX protobuf messages that our graphs need. Field numbers are those of onnx.proto3.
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
export type Value = string;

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
  private readonly fields: Bytes[] = [];
  private readonly nodes: { type: string; inputs: readonly Value[]; output: Value; attributes: Attributes }[] = [];
  /** An output is its value under another name, which spares a copy. */
  private readonly names = new Map<Value, string>();
  private count = 0;

  input(name: string, element: Element, shape: readonly (number | string)[]): Value {
    this.fields.push(valueInfo(11, name, element, shape));
    return name;
  }

  output(name: string, value: Value): void {
    this.names.set(
      this.names.has(value) || !this.nodes.some(({ output }) => output === value)
        ? this.op('Identity', [value])
        : value,
      name,
    );
    this.fields.push(valueInfo(12, name, 'F32'));
  }

  constant(element: Element, shape: readonly number[], data: Uint8Array | ExternalData): Value {
    const name = `c${this.count++}`;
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

  float(value: number): Value {
    return this.constant('F32', [], bytesOf(Float32Array.of(value)));
  }

  integers(...values: number[]): Value {
    return this.constant('I64', [values.length], bytesOf(BigInt64Array.from(values, BigInt)));
  }

  /** Adds an operator with one output. Name a contrib operator with its domain, as in `com.microsoft:FusedMatMul`. */
  op(type: string, inputs: readonly Value[], attributes: Attributes = {}): Value {
    const name = `v${this.count++}`;
    this.nodes.push({ type, inputs, output: name, attributes });
    return name;
  }

  serialize(): Uint8Array {
    const named = (field: number, value: Value): Bytes => text(field, this.names.get(value) ?? value);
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
