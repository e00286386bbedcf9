import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { parsePatch, patchRecord } from '../../main/patch/patch-file';
import { bytesOf, encode } from '../../main/tensor/dtype';
import { parseSafetensors, serializeSafetensors } from '../../main/tensor/safetensors';
import { Weights } from '../../main/tensor/weights';
import { fixture, scratchFile } from '../support/files';
import { EMBED, inSandbox, tiny, UP, valuesOf } from '../support/models';
import { lacksPython, PYTHON } from '../support/python';

const llama = await tiny();
const targetOf = ({ model }) => ({ source: model.checkpoint, identity: model.identity });
const build = async (script, subject = llama) => (await inSandbox(subject, script)).sandbox.patch;
const MIXED = 'embed[5] = embed[9]\nlayers[1].mlp.up_proj *= 2';

test.each([
  ['llama', 'iwibench.replacements.v1'],
  ['llama-f16', 'intraweight.replacements.v1'],
])('a patch for %s reads back as the same weights, in %s', async (name, format) => {
  const subject = await tiny(name);
  const patch = await build(MIXED, subject);
  const again = parsePatch(patch.bytes, 'p', { ...targetOf(subject), sha256: patch.sha256 });
  expect(again.metadata).toEqual({
    format,
    ...subject.model.identity,
    sparse: JSON.stringify([{ name: EMBED, indices: '__iwi_indices_0', values: '__iwi_values_0' }]),
  });
  for (const tensor of [EMBED, UP]) expect(valuesOf(again.weights, tensor)).toEqual(valuesOf(patch.weights, tensor));
  expect(again.changes).toEqual(patch.changes);
});

test.skipIf(lacksPython('safetensors', 'numpy'))(
  "Python's safetensors reads sparse, dense and empty patches",
  async () => {
    const inPython = ({ bytes }) =>
      JSON.parse(execFileSync(PYTHON, [fixture('..', 'oracle', 'patches.py'), scratchFile('p.safetensors', bytes)]));
    const patch = await build(MIXED);
    const { metadata, tensors } = inPython(patch);
    expect(metadata).toEqual(patch.metadata);
    expect(tensors[UP]).toEqual({ indices: null, values: [...valuesOf(patch.weights, UP)] });
    const embed = valuesOf(new Weights(llama.model.checkpoint), EMBED);
    tensors[EMBED].indices.forEach((index, i) => (embed[index] = tensors[EMBED].values[i]));
    expect(embed).toEqual(valuesOf(patch.weights, EMBED));
    expect(inPython(await build('')).tensors).toEqual({});
  },
);

test('the record measures the change', async () => {
  const patch = await build('final_norm[:2] = 0\nembed[3] *= 1');
  const [a, b] = valuesOf(new Weights(llama.model.checkpoint), 'model.norm.weight');
  expect(patchRecord(patch, 'p', 2)).toMatchObject({
    changed_parameters: 2,
    l2: expect.closeTo(Math.hypot(a, b), 9),
    linf: Math.max(a, b),
    tensors: 2,
    weight_revision: 2,
  });
});

test('a tensor is sparse while changed × 10 is below its bytes', async () => {
  const keys = async (count) => [
    ...parseSafetensors((await build(`final_norm[:${count}] = 0`)).bytes, 'p').tensors.keys(),
  ];
  expect(await keys(6)).toEqual(['__iwi_indices_0', '__iwi_values_0']);
  expect(await keys(7)).toEqual(['model.norm.weight']);
});

test('equal weights give equal files, and an edit that was taken back leaves none', async () => {
  expect((await build('embed[4] = 0\nembed[2] *= 4')).sha256).toBe(
    (await build('embed[2] *= 2\nembed[4] = 0\nembed[2] *= 2')).sha256,
  );
  expect((await build('embed[2] *= 2\nembed[2] /= 2')).sha256).toBe((await build('')).sha256);
});

const floats = (name, values, shape = [values.length], dtype = 'BF16') => ({
  name,
  dtype,
  shape,
  bytes: encode(Float32Array.from(values), dtype),
});
const indices = (...values) => ({
  name: 'i',
  dtype: 'I64',
  shape: [values.length],
  bytes: bytesOf(BigInt64Array.from(values, BigInt)),
});
const sparse = (...names) => ({ sparse: JSON.stringify(names.map((name) => ({ name, indices: 'i', values: 'v' }))) });
const wholeEmbed = (name, value) => floats(name, Array(384 * 32).fill(value), [384, 32]);
const file = (tensors, metadata = {}) =>
  serializeSafetensors(tensors, { format: 'iwibench.replacements.v1', ...llama.model.identity, ...metadata });

test('accepts an alias, and two aliases that agree', () => {
  const read = (bytes) => valuesOf(parsePatch(bytes, 'p', targetOf(llama)).weights, EMBED)[33];
  expect(read(file([indices(33), floats('v', [2])], sparse('lm_head.weight')))).toBe(2);
  expect(read(file([wholeEmbed(EMBED, 3), wholeEmbed('lm_head.weight', 3)]))).toBe(3);
});

test.each([
  [/format "pt"/, file([], { format: 'pt' })],
  [/is a patch for other\/model@/, file([], { model_id: 'other/model' })],
  [/is a patch for local@abc/, file([], { revision: 'abc' })],
  [/its format is intraweight/, file([], { format: 'intraweight.replacements.v1' })],
  [/"nothing" is not a tensor/, file([floats('nothing', [1])])],
  [/BF16 \[1\], not BF16 \[32\]/, file([floats('model.norm.weight', [1])])],
  [/F32 \[32\], not BF16/, file([floats('model.norm.weight', Array(32).fill(1), [32], 'F32')])],
  [/not finite/, file([indices(0), floats('v', [NaN])], sparse(EMBED))],
  [/different values/, file([wholeEmbed(EMBED, 1), wholeEmbed('lm_head.weight', 2)])],
  [/different values/, file([wholeEmbed(EMBED, 1), indices(0), floats('v', [1])], sparse('lm_head.weight'))],
  [/"v" is missing/, file([indices(0)], sparse(EMBED))],
  [/used twice/, file([indices(0), floats('v', [1])], sparse(EMBED, UP))],
  [/rise strictly/, file([indices(4, 4), floats('v', [1, 1])], sparse(EMBED))],
  [/rise strictly/, file([indices(-1), floats('v', [1])], sparse(EMBED))],
  [/below 12,288/, file([indices(12_288), floats('v', [1])], sparse(EMBED))],
  [/non-empty/, file([indices(), floats('v', [])], sparse(EMBED))],
  [/BF16 \[1\], not BF16 \[2\]/, file([indices(0, 1), floats('v', [1])], sparse(EMBED))],
  [/Unrecognized key/, file([], { sparse: '[{"name":"a","indices":"i","values":"v","extra":1}]' })],
  [/not valid JSON/, file([], { sparse: '[' })],
])('refuses a bad patch: %s', (message, bytes) =>
  expect(() => parsePatch(bytes, 'p', targetOf(llama))).toThrow(message),
);

test('a script in place of a patch, and half a name, get a hint', () => {
  expect(() => parsePatch(Buffer.from('embed[3] *= 2'), 'a.patch.py', targetOf(llama))).toThrow(/as --script/);
  expect(() => new Weights(llama.model.checkpoint).tensor('embed')).toThrow(`such as "${EMBED}"`);
});

test('refuses a file whose hash is not the recorded one', () => {
  expect(() => parsePatch(file([]), 'p', { ...targetOf(llama), sha256: '0'.repeat(64) })).toThrow(
    /changed after it was recorded/,
  );
});
