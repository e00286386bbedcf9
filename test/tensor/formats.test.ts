import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { UserError } from '../../main/common/errors';
import { bytesOf, decode, encode } from '../../main/tensor/dtype';
import { parseNpy, serializeNpy } from '../../main/tensor/npy';
import { parseSafetensors, serializeSafetensors } from '../../main/tensor/safetensors';
import { fixture, readJson } from '../support/files';

describe.each(['BF16', 'F16'])('%s', (dtype) => {
  test('rounds as torch does, ties included', () => {
    const { rounding } = readJson(fixture('numerics.json'));
    const stored = encode(new Float32Array(Uint32Array.from(rounding.bits).buffer), dtype);
    expect([...new Uint16Array(stored.buffer)]).toEqual(rounding[dtype]);
  });

  test('every stored number survives a trip through FP32', () => {
    const all = Uint16Array.from({ length: 65536 }, (_, bits) => bits);
    const values = decode(bytesOf(all), dtype);
    const again = new Uint16Array(encode(values, dtype).buffer);
    expect(all.filter((bits) => again[bits] !== bits && !Number.isNaN(values[bits]))).toHaveLength(0);
  });
});

describe('safetensors', () => {
  const file = (header, dataBytes) => {
    const length = Buffer.alloc(8);
    length.writeBigUInt64LE(BigInt(Buffer.byteLength(header)));
    return Buffer.concat([length, Buffer.from(header), Buffer.alloc(dataBytes)]);
  };
  const entry = (from, to, shape = [1], dtype = 'F32') => JSON.stringify({ dtype, shape, data_offsets: [from, to] });

  test('reads an unpadded header, a scalar and an empty tensor', () => {
    const { tensors } = parseSafetensors(file(`{"a:\\"{":${entry(0, 4, [])},"b":${entry(4, 4, [0, 3])}}`, 4), 'f');
    expect([...tensors].map(([name, { shape, length }]) => [name, shape, length])).toEqual([
      ['a:"{', [], 4],
      ['b', [0, 3], 0],
    ]);
  });

  test.each([
    [/names "a" twice/, file(`{"a":${entry(0, 4)},"\\u0061":${entry(0, 4)}}`, 4)],
    [/gap or an overlap/, file(`{"a":${entry(0, 4)},"b":${entry(2, 6)}}`, 6)],
    [/gap or an overlap/, file(`{"a":${entry(4, 8)}}`, 8)],
    [/does not fit F32 \[2\]/, file(`{"a":${entry(0, 4, [2])}}`, 4)],
    [/unknown dtype "constructor"/, file(`{"a":${entry(0, 4, [1], 'constructor')}}`, 4)],
    [/truncated/, file(`{"a":${entry(0, 4)}}`, 3)],
    [/stray bytes/, file(`{"a":${entry(0, 4)}}`, 5)],
    [/metadata is not all strings/, file('{"__metadata__":{"a":1}}', 0)],
    [/not JSON/, file('{', 0)],
    [/only 0 bytes/, Buffer.alloc(0)],
    [/header length/, Buffer.from('<!doctype html><title>Sign in</title>')],
    [/Git LFS pointer/, Buffer.from('version https://git-lfs.github.com/spec/v1\n')],
  ])('refuses a bad file: %s', (message, bytes) => expect(() => parseSafetensors(bytes, 'f')).toThrow(message));
});

describe('npy', () => {
  const sample = { shape: [2, 3], data: Float32Array.of(0, 1, 2, 3, 4, 5) };
  const read = (name) => parseNpy(readFileSync(fixture('npy', `${name}.npy`)), name);

  test.each(['f4', 'f8_big', 'f2', 'i8', 'fortran'])("reads NumPy's %s", (name) => expect(read(name)).toEqual(sample));
  test('refuses complex numbers', () => expect(() => read('complex')).toThrow(/type "c16"/));
  test('reads back what it writes', () => expect(parseNpy(serializeNpy(sample), 'f')).toEqual(sample));
});

test.each([
  [
    'safetensors',
    parseSafetensors,
    serializeSafetensors([{ name: 'a', dtype: 'BF16', shape: [2, 2], bytes: new Uint8Array(8) }], { k: 'v' }),
  ],
  ['npy', parseNpy, readFileSync(fixture('npy', 'fortran.npy'))],
])('a damaged %s file is read or refused, never a crash', (_, parse, valid) => {
  const crashes = fc
    .sample(fc.tuple(fc.nat(valid.length - 1), fc.nat(255), fc.nat(3 * valid.length)), { seed: 1, numRuns: 2000 })
    .flatMap(([at, byte, cut]) => {
      try {
        parse(
          Uint8Array.from(valid)
            .fill(byte, at, at + 1)
            .subarray(0, cut),
          'f',
        );
        return [];
      } catch (error) {
        return error instanceof UserError ? [] : [error];
      }
    });
  expect(crashes).toEqual([]);
});
