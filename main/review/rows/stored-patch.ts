// What a patch file says by itself, with no model to check it against.
import { z } from 'zod';
import { UserError } from '../../common/errors';
import { isRecord, parseJson, parseWith, tryJson } from '../../common/parse';
import { quote } from '../../common/text';
import { readPatchMetadata } from '../../patch/patch-file';
import { aligned, decode, isFloatType } from '../../tensor/dtype';
import { parseSafetensors } from '../../tensor/safetensors';
import type { Rollout } from '../rollouts/rollout';

export interface StoredChange {
  name: string;
  /** Of a sparse tensor, only if the agent's manifest survives. */
  shape?: readonly number[];
  count: number;
  /** The flat place of each value. They rise. */
  indexAt(i: number): number;
  values(from: number, to: number): Float32Array;
}

const sparseSchema = z.array(z.object({ name: z.string(), indices: z.string(), values: z.string() }));
const manifestSchema = z.object({
  tensors: z.array(
    z.object({ name: z.string(), aliases: z.array(z.string()).default([]), shape: z.array(z.int().positive()) }),
  ),
});

/** The JSON that ends the agent's opening message. */
export function briefingIn({ messages }: Rollout): Record<string, unknown> {
  const text = messages.find(({ role }) => role === 'user')?.text ?? '';
  const json = tryJson(text.slice(Math.max(0, text.search(/^\{/m))));
  return isRecord(json) ? json : {};
}

export function storedChanges(bytes: Uint8Array, file: string, rollout: Rollout): StoredChange[] {
  const what = `The sparse metadata of ${file}`;
  const sparse = parseWith(sparseSchema, parseJson(readPatchMetadata(bytes, file).sparse ?? '[]', what), what);
  const { tensors } = parseSafetensors(bytes, file);
  const manifest = manifestSchema.safeParse(briefingIn(rollout).manifest).data?.tensors ?? [];
  const refuse = (key: string): UserError =>
    new UserError(`In ${file}, ${quote(key)} is missing or has the wrong dtype or length. Build the patch again.`);
  const valuesIn = (key: string): Pick<StoredChange, 'count' | 'values'> => {
    const { dtype = '', offset = 0, length = 0 } = tensors.get(key) ?? {};
    if (!isFloatType(dtype)) throw refuse(key);
    const size = dtype === 'F32' ? 4 : 2;
    const data = bytes.subarray(offset, offset + length);
    return { count: length / size, values: (from, to) => decode(data.subarray(from * size, to * size), dtype) };
  };
  const keys = new Set(sparse.flatMap(({ indices, values }) => [indices, values]));
  return [
    ...sparse.map(({ name, indices, values }): StoredChange => {
      const [stored, held] = [tensors.get(indices), valuesIn(values)];
      if (stored?.dtype !== 'I64' || stored.length !== 8 * held.count) throw refuse(indices);
      const wide = aligned(bytes.subarray(stored.offset, stored.offset + stored.length), 4);
      const halves = new Uint32Array(wide.buffer, wide.byteOffset, 2 * held.count);
      const shape = manifest.find((one) => one.name === name || one.aliases.includes(name))?.shape;
      return { name, shape, ...held, indexAt: (i) => halves[2 * i]! + halves[2 * i + 1]! * 2 ** 32 };
    }),
    ...[...tensors]
      .filter(([key]) => !keys.has(key))
      .map(([name, { shape }]): StoredChange => ({ name, shape, ...valuesIn(name), indexAt: (i) => i })),
  ];
}
