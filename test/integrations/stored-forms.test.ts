// Checkpoints under other names, and as torch.save lays them out, against transformers: as they are, and as we export them.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { LocalInference } from '../../main/infer/inference';
import { openFolder } from '../../main/model/open';
import { exportPatch } from '../../main/patch/exchange/export';
import { NAMINGS, renamed } from '../support/checkpoints';
import { SPARSE } from '../support/exports';
import { fixture, scratch } from '../support/files';
import { EMBED, inSandbox } from '../support/models';
import { lacksPython, PYTHON } from '../support/python';

const prompts = [[10, 20, 30, 40]];

const python = (mode, jobs) =>
  execFileSync(PYTHON, [fixture('..', 'oracle', 'layouts.py'), mode], {
    input: JSON.stringify(jobs),
    encoding: 'utf8',
    stdio: 'pipe',
    env: { ...process.env, HF_HUB_OFFLINE: '1' },
  });

const LAYOUTS = [
  ['llama', { legacy: true, head: EMBED }],
  ['qwen2', { shards: 3, scattered: true }],
  ['gpt2', { legacy: true, scattered: true, head: 'wte.weight' }],
  ['gemma3', { shards: 2, head: 'language_model.model.embed_tokens.weight' }],
  // One storage for two tensors that the config doesn't tie, so an edit must part them.
  ['llama-f16', { head: EMBED }],
];

test.skipIf(lacksPython('torch', 'transformers'))('transformers gives our tokens from each', async () => {
  const saved = LAYOUTS.map(([name, layout]) => ({ source: fixture('tiny', name), out: scratch(), ...layout }));
  // transformers no longer loads the format from before PyTorch 1.6, so it is given the same tensors in a zip.
  const zipped = saved.map((job) => ({ ...job, legacy: false, out: scratch() }));
  python('save', [...saved, ...zipped]);
  const folders = [
    ...NAMINGS.map(([label, ...naming]) => [label, renamed(...naming)]),
    ...saved.map(({ out }, i) => [JSON.stringify(LAYOUTS[i]), out, zipped[i].out]),
  ];
  const [jobs, ours] = [[], []];
  for (const [label, folder, twin = folder] of folders) {
    const model = await openFolder(folder);
    const inference = new LocalInference(model.checkpoint, model.identity);
    const { patch } = (await inSandbox({ model, inference }, SPARSE)).sandbox;
    const { out } = await exportPatch(model.checkpoint, patch, { as: 'checkpoint', out: join(scratch(), 'new') });
    jobs.push({ model: twin, prompts }, { model: out, prompts });
    for (const edit of [null, patch]) ours.push([label, await inference.generate(edit, { prompts, maxNewTokens: 8 })]);
  }
  const theirs = JSON.parse(python('generate', jobs));
  expect(theirs.map((tokens, i) => [ours[i][0], tokens])).toEqual(ours);
});
