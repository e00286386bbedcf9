// The package as a user gets it: packed, installed from the registry's dependencies, and run far from the checkout.
import { exec } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { PACKAGE_ROOT, pinnedVersion } from '../main/common/package';
import { SOLUTION, TASK } from './support/fake-llm';
import { copyOfTiny, readJson, scratch, scratchFile } from './support/files';

/** `npm test` exports the checkout's own settings, which a user's shell doesn't have. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^npm_(package|lifecycle|config_local_prefix)|^NODE_PATH$|^ONNXRUNTIME_NODE_INSTALL/i.test(name),
  ),
);
const shell = async (command, cwd) => (await promisify(exec)(command, { cwd, env })).stdout;

// npm 10 doesn't know `allowScripts`. `npm install` may put the mark back; take it out again.
test("the lock file doesn't mark ONNX Runtime's install script, so that `npm ci` fetches no CUDA libraries", () => {
  const { version, hasInstallScript } = readJson(PACKAGE_ROOT, 'package-lock.json').packages[
    'node_modules/onnxruntime-node'
  ];
  expect([version, hasInstallScript]).toEqual([pinnedVersion('onnxruntime-node'), undefined]);
});

test(
  'the packed package installs as typed, and serves as a command and as a typed library',
  { timeout: 900_000 },
  async () => {
    const folder = scratch();
    await shell(`npm pack --pack-destination "${folder}"`, PACKAGE_ROOT);
    const [tarball] = readdirSync(folder);
    scratchFile('package.json', '{}', folder);
    await shell(`npm install --prefer-offline --no-audit --no-fund ./${tarball}`, folder);
    const runtime = readJson(folder, 'package-lock.json').packages[
      'node_modules/intraweight/node_modules/onnxruntime-node'
    ];
    expect([runtime.inBundle, runtime.hasInstallScript]).toEqual([true, undefined]);

    scratchFile('my.task.json', JSON.stringify(TASK), folder);
    scratchFile('my.patch.py', SOLUTION, folder);
    const flags = `--task my.task.json --script my.patch.py --model "${copyOfTiny('qwen2')}" --workspace workspace --json`;
    const grade = await shell(`"${join(folder, 'node_modules', '.bin', 'intraweight')}" grade ${flags}`, folder);
    expect(JSON.parse(grade)).toMatchObject({ reward: 1 });

    // The manual's example, on a model that is quick. It must end by itself, with the model still open.
    const [, example] = /```js\n([^]*?)```/.exec(readFileSync(join(PACKAGE_ROOT, 'docs', 'library.md'), 'utf8'));
    const program = example.replace('openModel()', `openModel(${JSON.stringify(copyOfTiny('qwen2'))})`);
    for (const name of ['example.mjs', 'example.mts']) scratchFile(name, program, folder);
    await shell(
      `node "${join(PACKAGE_ROOT, 'node_modules/typescript/bin/tsc')}" --noEmit --strict --module nodenext example.mts`,
      folder,
    );
    expect(await shell('node example.mjs', folder)).toMatch(/^edit_fact\(/m);
    expect(readdirSync(join(folder, 'rome'))).toContain('model.safetensors.index.json');
  },
);
