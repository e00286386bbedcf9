import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { unzipSync, zipSync } from 'fflate';
import { parseAnyPatch } from '../../main/patch/compact/read';
import { compactFile } from '../../main/patch/compact/write';
import { buildPatch, parsePatch } from '../../main/patch/patch-file';
import { allFinite, sizeOf } from '../../main/tensor/array';
import { DTYPE_BYTES } from '../../main/tensor/dtype';
import { parseNpy, serializeNpy } from '../../main/tensor/npy';
import { parseNpz, serializeNpz } from '../../main/tensor/npz';
import { parseSafetensors, serializeSafetensors } from '../../main/tensor/safetensors';
import { locateInFile, readTensorFile } from '../../main/tensor/tensor-file';
import { fixture, scratch, scratchFile } from '../support/files';
import { inSandbox, tiny, valuesOf } from '../support/models';
import { any, damagedBytes, damagedJson, damagedText, JSON_WORDS } from './damage';

const shapes = fc.array(fc.nat(3), { maxLength: 3 });
const names = fc.uniqueArray(any(['a', 'b.weight', 'c-1', 'constructor', '0']), { maxLength: 3 });
const arrays = shapes.map((shape) => ({ shape, data: Float32Array.from({ length: sizeOf(shape) }, (_, i) => i / 3) }));
const named = (values) =>
  fc.tuple(names, fc.tuple(values, values, values)).map(([keys, all]) => keys.map((key, i) => [key, all[i]]));

const headerOf = (file) => file.toString('utf8', 8, 8 + file.readUInt32LE(0));

function withHeader(file, json) {
  const length = Buffer.alloc(8);
  length.writeUInt32LE(Buffer.byteLength(json));
  return Buffer.concat([length, Buffer.from(json), file.subarray(8 + file.readUInt32LE(0))]);
}

const damagedTensors = (files) =>
  fc.oneof(
    damagedBytes(files),
    files.chain((file) =>
      fc
        .oneof(
          damagedJson(fc.constant(JSON.parse(headerOf(file)))),
          damagedText(fc.constant(headerOf(file)), [...JSON_WORDS, 'F32', 'I64', 'BF16']),
        )
        .map((json) => withHeader(file, json)),
    ),
  );

const stored = named(fc.record({ dtype: any(Object.keys(DTYPE_BYTES)), shape: shapes })).map((tensors) =>
  tensors.map(([name, { dtype, shape }]) => ({
    name,
    dtype,
    shape,
    bytes: Buffer.alloc(sizeOf(shape) * DTYPE_BYTES[dtype], name),
  })),
);

export const safetensors = {
  inputs: damagedTensors(stored.map((tensors) => serializeSafetensors(tensors, { format: 'pt' }))),
  read(bytes) {
    const { tensors, metadata } = parseSafetensors(bytes, 'x');
    const held = (file, all) =>
      [...all]
        .map(([name, { dtype, shape, offset, length }]) => {
          assert(offset + length <= file.length && length === sizeOf(shape) * DTYPE_BYTES[dtype]);
          return { name, dtype, shape, bytes: file.subarray(offset, offset + length) };
        })
        .toSorted((a, b) => (a.name < b.name ? -1 : 1));
    return () => {
      const again = serializeSafetensors(held(bytes, tensors), metadata);
      assert.deepEqual(held(again, parseSafetensors(again, 'x').tensors), held(bytes, tensors));
    };
  },
};

const torchFile = (name) => readFileSync(fixture('torch', `${name}.bin`));
const zipped = (name) => {
  const members = unzipSync(torchFile(name));
  const pickle = `${name}/data.pkl`;
  return damagedBytes(fc.constant(members[pickle])).map((bytes) =>
    zipSync({ ...members, [pickle]: bytes }, { level: 0, mtime: 1e12 }),
  );
};
const torchFolder = scratch();

export const pytorch = {
  inputs: fc.oneof(
    damagedBytes(any(['zip', 'zip64', 'before-1.6'].map(torchFile))),
    zipped('zip'),
    zipped('protocol-4'),
  ),
  async read(file) {
    const path = scratchFile('x.bin', file, torchFolder);
    const [places, tensors] = [await locateInFile(path), await readTensorFile(path, 1e8)];
    return () => {
      for (const { offset, length, strides } of places.values()) assert(offset + (strides ? 0 : length) <= file.length);
      for (const { dtype, shape, bytes } of tensors) assert.equal(bytes.length, sizeOf(shape) * DTYPE_BYTES[dtype]);
    };
  },
};

const NPY_WORDS = [..."(),'<>|", 'f2', 'f8', 'i8', 'u1', 'b1', 'c8', 'O', 'True', '0,', '1,'];

const npyFiles = fc.oneof(
  damagedBytes(arrays.map((array) => serializeNpy(array))),
  arrays.chain((array) => {
    const file = Buffer.from(serializeNpy(array));
    const end = 10 + file.readUInt16LE(8);
    return damagedText(fc.constant(file.toString('latin1', 10, end).trim()), NPY_WORDS).map((text) => {
      const start = Buffer.from('\x93NUMPY\x02\0\0\0\0\0', 'latin1');
      start.writeUInt32LE(text.length, 8);
      return Buffer.concat([start, Buffer.from(text, 'latin1'), file.subarray(end)]);
    });
  }),
);

function checkArray({ shape, data }) {
  assert(shape.every(Number.isSafeInteger) && data.length === sizeOf(shape));
  // An array without values must not claim rows that a loop would visit.
  assert(sizeOf(shape.map((length) => length || 1)) <= 2 ** 31);
}

export const npy = {
  inputs: npyFiles,
  read(bytes) {
    const array = parseNpy(bytes, 'x');
    return () => {
      checkArray(array);
      assert.deepEqual(parseNpy(serializeNpy(array), 'x'), array);
    };
  },
};

export const npz = {
  inputs: fc.oneof(
    damagedBytes(named(arrays).map((members) => serializeNpz(Object.fromEntries(members)))),
    damagedBytes(arrays.map((array) => zipSync({ 'a.npy': serializeNpy(array) }, { level: 0, mtime: 1e12 }))),
    fc
      .tuple(any(['a.npy', 'a.npy', 'a.npy', 'a', 'b/a.npy', '__proto__.npy']), npyFiles)
      .map(([name, file]) => zipSync({ [name]: file }, { mtime: 1e12 })),
  ),
  read(bytes) {
    const members = parseNpz(bytes, 'x', 1e6);
    return () => {
      Object.values(members).forEach(checkArray);
      assert.deepEqual(parseNpz(serializeNpz(members), 'x', 1e6), members);
    };
  },
};

const llama = await tiny();
const target = { source: llama.model.checkpoint, identity: llama.model.identity };
const patchOf = async (script) => buildPatch((await inSandbox(llama, script)).sandbox.weights, target.identity).bytes;
const PATCHES = [
  await patchOf('embed[3, :9] = 1\nfinal_norm *= 2'),
  await patchOf('layers[1].mlp.up_proj[2:9, 5] = 0'),
];

const compactOf = async (script) => compactFile((await inSandbox(llama, script)).sandbox.patch);
const COMPACT = [
  await compactOf('embed[3, :9] = 1\nfinal_norm *= 2'),
  await compactOf('layers[1].mlp.input[2:] += outer(layers[1].mlp.input[2:, 0], embed[3])'),
];

export const compactPatches = {
  // A hash guards every byte, so few damaged files are read.
  inputs: fc.oneof({ arbitrary: damagedTensors(any(COMPACT)), weight: 20 }, { arbitrary: any(COMPACT), weight: 1 }),
  read(bytes) {
    const patch = parseAnyPatch(bytes, 'x', target);
    return () =>
      assert.equal(parsePatch(patch.bytes, 'x', target).sha256, parseSafetensors(bytes, 'x').metadata.patch_sha256);
  },
};

export const patches = {
  inputs: damagedTensors(any(PATCHES)),
  read(bytes) {
    const { weights } = parsePatch(bytes, 'x', target);
    return () => {
      for (const { name } of weights.touched) assert(allFinite(valuesOf(weights, name)));
      const again = buildPatch(weights, target.identity);
      assert.equal(buildPatch(parsePatch(again.bytes, 'x', target).weights, target.identity).sha256, again.sha256);
    };
  },
};
