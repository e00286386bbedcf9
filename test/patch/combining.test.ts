// Merging, summarising and compacting patches, and other weights as values in scripts.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { deflateRawSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WritingOnly } from '../../main/benches/wspbench/open-circuits';
import { parseAnyPatch } from '../../main/patch/compact/read';
import { compactFile } from '../../main/patch/compact/write';
import { mergePatches } from '../../main/patch/merge';
import { buildPatch, parsePatch } from '../../main/patch/patch-file';
import { copyLoaded } from '../../main/script/loads';
import { checkScript, runScript } from '../../main/script/run';
import { parseSafetensors, serializeSafetensors } from '../../main/tensor/safetensors';
import { Weights } from '../../main/tensor/weights';
import { parseTerm } from '../../main/workbench/commands/patch-merge';
import { cli, cliJson, expectRefusal } from '../support/cli';
import { exported } from '../support/exports';
import { fixture, scratch, scratchFile } from '../support/files';
import { EMBED, inSandbox, tiny } from '../support/models';
import { lacksPython, PYTHON } from '../support/python';

const llama = await tiny();
const TINY = ['--model', fixture('tiny', 'llama')];
const targetOf = ({ model }) => ({ source: model.checkpoint, identity: model.identity });
const patchOf = async (script, options = {}, subject = llama) =>
  (await inSandbox(subject, script, options)).sandbox.patch;

const RANK_ONE = 'for l in layers: l.mlp.out += outer(embed[3], l.mlp.out[5])\n';
const [a, b] = [
  await patchOf(`${RANK_ONE}embed[7] *= 2\nfinal_norm *= 1.5`),
  await patchOf('layers[1].mlp.out *= 1.25\nlayers[0].mlp.input[:9] *= 3\nembed[7:9] = 0'),
];
const folder = scratch();
const [A, B] = [scratchFile('a.safetensors', a.bytes, folder), scratchFile('b.safetensors', b.bytes, folder)];

test.each([
  ['a:0.5', 'a', 0.5],
  ['a:-1e-1', 'a', -0.1],
  ['C:\\edits\\a', 'C:\\edits\\a', 1],
  ['C:\\edits\\a:-1', 'C:\\edits\\a', -1],
  ['C:a', 'C:a', 1],
  ['at 12:30', 'at 12:30', 1],
  ['at 12:30:2', 'at 12:30', 2],
])('the term %s is %s times %d', (text, path, weight) => {
  expect(parseTerm(text, (name) => name === 'at 12:30')).toEqual({ path, weight });
});

test.each(['a:half', 'a:0,5', 'a:', 'a:1e999'])('the term %s is refused', (text) => {
  expect(() => parseTerm(text, (name) => name === 'a')).toThrow(/expected a number, as in a:0.5/);
});

test.skipIf(lacksPython('numpy'))("a merge has NumPy's bits, norms and ranks", async () => {
  const out = join(scratch(), 'm.safetensors');
  const merged = await cliJson(['patch', 'merge', `${A}:0.3`, `${B}:-1`, '--out', out, ...TINY]);
  expect(merged.sources).toEqual([
    { path: A, weight: 0.3, sha256: a.sha256 },
    { path: B, weight: -1, sha256: b.sha256 },
  ]);
  const base = fixture('tiny', 'llama', 'model.safetensors');
  const wanted = JSON.parse(String(execFileSync(PYTHON, ['test/oracle/merge.py', base, out, A, '0.3', B, '-1'])));
  expect(merged.changes.map(({ tensor }) => tensor).toSorted()).toEqual(Object.keys(wanted).toSorted());
  for (const { tensor, relative_norm, effective_rank } of merged.changes) {
    expect(relative_norm).toBeCloseTo(wanted[tensor].norm, 6);
    expect((effective_rank ?? 1) / wanted[tensor].rank).toBeCloseTo(1, 1.5);
  }
});

test('a merge cancels exactly, and refuses an overflow', async () => {
  const merge = async (...weights) => {
    const terms = weights.map((weight) => ({ weights: a.weights, weight }));
    return buildPatch((await mergePatches(llama.model.checkpoint, terms)).weights, llama.model.identity);
  };
  expect((await merge(0.3, 0.7)).sha256).toBe(a.sha256);
  expect((await merge(0.3, -0.3)).changes).toEqual([]);
  await expect(merge(1e60)).rejects.toThrow(/The merge gives .* not finite/);
});

test('patch show summarises many tensors, and lists rows on request', async () => {
  const summary = (await cli(['patch', 'show', A, ...TINY])).stdout;
  expect(summary).toMatch(/Effective rank.*\n +layer +mlp.out\n +0 +1/);
  expect(summary).toMatch(/embed +relative norm [\d.]+% +effective rank 1\nfinal_norm +relative norm (49|50)/);
  expect(summary).not.toMatch(/row \d/);
  const rows = (await cli(['patch', 'show', A, '--tensor', 'layers[1].mlp', '--rows', '2', ...TINY])).stdout;
  expect(rows.match(/row \d/g)).toHaveLength(2);
  await expectRefusal(['patch', 'show', A, '--tensor', 'q_proj', ...TINY], /changes no tensor with "q_proj"/);
});

test('scripts do task arithmetic with patches, which go along when the script is saved', async () => {
  const script = 'p = patch("a.safetensors")\nfor name in p: W[name] += 0.5 * p[name]';
  const { weights } = await mergePatches(llama.model.checkpoint, [{ weights: a.weights, weight: 0.5 }]);
  const elsewhere = scratch();
  await copyLoaded(script, folder, elsewhere);
  expect((await patchOf(script, { folder: elsewhere })).sha256).toBe(buildPatch(weights, llama.model.identity).sha256);
  const reading = `p = patch(file="b.safetensors")\nprint(p, len(p), "${EMBED}" in p, abs(p[final_norm]).max())`;
  expect((await inSandbox(llama, reading, { folder })).printed).toEqual(['<patch("b.safetensors")> 3 True 0']);
});

test("a checkpoint's parts lie as the model's do, from a folder or from the Hub's cache", async () => {
  const edit = 'layers[1].heads[1].out *= 2\n';
  const { out, patch, ...gpt2 } = await exported('gpt2', `${edit}embed[4] = 0`, 'checkpoint');
  const part = 'layers[1].heads[1].out = checkpoint("new")[layers[1].heads[1].out]';
  expect((await patchOf(part, { folder: dirname(out) }, gpt2)).sha256).toBe((await patchOf(edit, {}, gpt2)).sha256);

  const [cache, commit] = [scratch(), 'c'.repeat(40)];
  cpSync(out, join(cache, 'models--acme--tuned', 'snapshots', commit), { recursive: true });
  vi.stubEnv('HF_HUB_CACHE', cache);
  onTestFinished(() => void vi.unstubAllEnvs());
  const whole = `other = checkpoint("acme/tuned@${commit}")\nfor name in other: W[name] = other[name]`;
  expect((await patchOf(whole, {}, gpt2)).sha256).toBe(patch.sha256);
  await expect(patchOf('checkpoint("acme/absent")')).rejects.toThrow(/a script downloads nothing/);
  await expect(patchOf(whole)).rejects.toThrow(/not an edit of this model.*Choose a fine-tune/);
});

test("neither function leaves the script's folder, writes, or serves an episode or an attempt", async () => {
  const [inner, model] = [join(folder, 'inner'), fixture('tiny', 'llama')];
  mkdirSync(inner);
  for (const name of ['.hidden', 'leaky']) cpSync(model, join(inner, name), { recursive: true });
  rmSync(join(inner, 'leaky', 'model.safetensors'));
  symlinkSync(join(model, 'model.safetensors'), join(inner, 'leaky', 'model.safetensors'));
  symlinkSync(model, join(inner, 'linked'));
  symlinkSync(A, join(inner, 'link.safetensors'));
  for (const name of ['own.safetensors', '.hidden/a.safetensors']) scratchFile(name, a.bytes, inner);
  for (const [script, message] of [
    ['patch("../a.safetensors")', /script's folder or below/],
    [`patch(${JSON.stringify(A)})`, /script's folder or below/],
    ['patch("link.safetensors")', /script's folder or below/],
    ['patch(".hidden/a.safetensors")', /not a hidden one/],
    ['load("own.safetensors")', /expected a .npy/],
    [`checkpoint(${JSON.stringify(model)})`, /expected a Hub id, or a folder below/],
    ['checkpoint(".hidden")', /not a hidden one/],
    ['checkpoint("linked")', /link out of/],
    ['checkpoint("leaky")', /link out of/],
    ['p = patch("own.safetensors")\np[embed] += 1', /can only be read/],
    ['p = patch("own.safetensors")\np[embed][3] = 1', /can only be read/],
    ['patch("own.safetensors")[embed[3]]', /Take a slice after that/],
  ])
    await expect(patchOf(script, { folder: inner }), script).rejects.toThrow(message);
  expect(checkScript('patch("a")\ncheckpoint("b")', 'episode')).toHaveLength(2);
  const attempt = new WritingOnly(llama.model, llama.inference, { folder });
  await expect(runScript('patch("a.safetensors")', attempt)).rejects.toThrow(/during an attempt/);
});

test.each(['llama', 'llama-f16', 'gpt2'])('a compact file of tiny %s rebuilds the same bytes', async (name) => {
  const subject = await tiny(name);
  for (const script of ['', 'embed[3, 4] = 1\nlayers[0].mlp.input *= -1.3\nfinal_norm[:] = 0', RANK_ONE]) {
    const patch = await patchOf(script, {}, subject);
    const compact = await compactFile(patch);
    expect(Buffer.compare(parseAnyPatch(compact, 'it', targetOf(subject)).bytes, patch.bytes)).toBe(0);
  }
  const lowRank = await patchOf(RANK_ONE, {}, subject);
  expect((await compactFile(lowRank)).length).toBeLessThan(lowRank.bytes.length / 2);
});

test('a compact file is refused if its hash, its size or its values are wrong', async () => {
  const file = await compactFile(b);
  const { tensors, metadata } = parseSafetensors(file, 'it');
  const changed = (key, bytes) =>
    serializeSafetensors(
      [...tensors].map(([name, { dtype, shape, offset, length }]) =>
        name === key
          ? { name, dtype, shape: [bytes.length], bytes }
          : { name, dtype, shape, bytes: file.subarray(offset, offset + length) },
      ),
      metadata,
    );
  const reading = (bytes) => () => parseAnyPatch(bytes, 'it', targetOf(llama));
  const corrected = (length) => changed(`corrections:${EMBED}`, deflateRawSync(Buffer.alloc(length)));
  expect(reading(corrected(2 * 32 * 2))).toThrow(/gives the SHA-256/);
  for (const length of [5, 1e7]) expect(reading(corrected(length))).toThrow(/corrections of .* are damaged/);
  expect(() => parsePatch(file, 'it', targetOf(llama))).toThrow(/patch expand/);

  const weights = new Weights(llama.model.checkpoint);
  weights.setRows(weights.tensor(EMBED), new Map([[0, Buffer.alloc(64, '807f', 'hex')]]));
  expect(reading(await compactFile(buildPatch(weights, llama.model.identity)))).toThrow(/not finite/);
});

test('the commands compact and expand, and merge no patch of another model', async () => {
  const [small, again, never] = ['small', 'again', 'never'].map((name) => join(scratch(), `${name}.safetensors`));
  const record = await cliJson(['patch', 'compact', A, '--out', small, ...TINY]);
  expect(record).toMatchObject({ sha256: a.sha256, bytes: readFileSync(small).length, plain_bytes: a.bytes.length });
  await cliJson(['patch', 'expand', small, '--out', again, ...TINY]);
  expect(readFileSync(again).equals(a.bytes)).toBe(true);
  const other = scratchFile('o.safetensors', (await patchOf('embed[1] = 0', {}, await tiny('qwen2'))).bytes);
  await expectRefusal(['patch', 'merge', small, other, '--out', never, ...TINY], /o.safetensors is a patch for/);
  expect(existsSync(never)).toBe(false);
});
