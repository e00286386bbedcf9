// The package as a user gets it: packed, installed from the registry's dependencies, and run far from the checkout.
import { exec } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { PACKAGE_ROOT, pinnedVersion } from '../main/common/package';
import { SOLUTION, TASK } from './support/fake-llm';
import { copyOfTiny, readJson, scratch, scratchFile } from './support/files';

/** `npm test` exports the checkout's own settings, which a user's shell doesn't have. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^npm_(package|lifecycle|config_local_prefix)|^NODE_PATH$/i.test(name),
    ),
  ),
  ONNXRUNTIME_NODE_INSTALL: 'skip',
};
const shell = async (command, cwd) => (await promisify(exec)(command, { cwd, env })).stdout;

// npm 10 doesn't know `allowScripts`. `npm install` may put the mark back; take it out again.
test("the lock file doesn't mark ONNX Runtime's install script, so that `npm ci` fetches no CUDA libraries", () => {
  const { version, hasInstallScript } = readJson(PACKAGE_ROOT, 'package-lock.json').packages[
    'node_modules/onnxruntime-node'
  ];
  expect([version, hasInstallScript]).toEqual([pinnedVersion('onnxruntime-node'), undefined]);
});

test('the packed package installs and grades outside the checkout', { timeout: 300_000 }, async () => {
  const folder = scratch();
  await shell(`npm pack --pack-destination "${folder}"`, PACKAGE_ROOT);
  const [tarball] = readdirSync(folder);
  scratchFile('package.json', '{}', folder);
  await shell(`npm install --prefer-offline --no-audit --no-fund ./${tarball}`, folder);

  scratchFile('my.task.json', JSON.stringify(TASK), folder);
  scratchFile('my.patch.py', SOLUTION, folder);
  const flags = `--task my.task.json --script my.patch.py --model "${copyOfTiny('qwen2')}" --workspace workspace --json`;
  const grade = await shell(`"${join(folder, 'node_modules', '.bin', 'intraweight')}" grade ${flags}`, folder);
  expect(JSON.parse(grade)).toMatchObject({ reward: 1 });
});
