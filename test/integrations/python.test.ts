// The notebook client, against a real host, transformers and Jupyter's own runner.
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { PACKAGE_ROOT } from '../../main/common/package';
import { exportPatch } from '../../main/patch/exchange/export';
import { serve } from '../support/cli';
import { fixture, readJson, scratch } from '../support/files';
import { inSandbox, tiny, TINY_MODELS } from '../support/models';
import { lacksPython, PYTHON } from '../support/python';

const CLIENT = join(PACKAGE_ROOT, 'integrations', 'python');
const LACKS_CLIENT = lacksPython('httpx', 'ipykernel', 'nbclient', 'torch', 'transformers');

async function expectChecks(...args) {
  const env = { ...process.env, PYTHONPATH: join(CLIENT, 'src'), OMP_NUM_THREADS: '1' };
  const ran = promisify(execFile)(PYTHON, [join(PACKAGE_ROOT, 'test', 'oracle', 'client.py'), ...args], { env });
  await expect(ran).resolves.toBeDefined();
}

test.skipIf(LACKS_CLIENT)(
  'apply gives the exported weights of every architecture, and its undo the very bits of the base',
  async () => {
    const out = scratch();
    for (const name of TINY_MODELS) {
      const on = await tiny(name);
      // Vectors are stored whole, and matrices as a few values.
      const lines = on.model.checkpoint.tensors
        .filter(({ writable }) => writable)
        .map((one) => `W["${one.name}"]${one.shape.length > 1 ? '[1]' : ''} += 0.5`);
      const { patch } = (await inSandbox(on, lines.join('\n'))).sandbox;
      writeFileSync(join(out, `${name}.safetensors`), patch.bytes);
      await exportPatch(on.model.checkpoint, patch, { as: 'checkpoint', out: join(out, name) });
    }
    await expectChecks('applying', out, ...TINY_MODELS.map((name) => fixture('tiny', name)));
  },
);

test.skipIf(LACKS_CLIENT)('the client starts a host, joins another, and survives mistakes and interrupts', async () => {
  const host = await serve(['serve', '--model', fixture('tiny', 'qwen2')]);
  onTestFinished(() => host.stop());
  await expectChecks('calling', scratch(), fixture('tiny', 'qwen2'), host.url, host.admin_token);
});

test.skipIf(LACKS_CLIENT)(
  'the example notebook runs, and its edit shows in transformers',
  { timeout: 1_200_000 },
  async () => {
    const out = scratch();
    await expectChecks('notebook', out, join(CLIENT, 'example.ipynb'));
    const shown = (code) =>
      JSON.stringify(readJson(out, 'ran.ipynb').cells.find(({ source }) => source.join('').includes(code)).outputs);
    expect(shown('model.trace')).toContain('data:image/svg+xml');
    expect(shown('model.grade')).toMatch(/Reward (0\.[1-9]|1)/);
    expect(shown('iw.apply')).toMatch(/patched: [^:]*Rome.*undone: [^:]*Paris/);
  },
);
