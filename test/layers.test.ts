import { spawnSync } from 'node:child_process';
import { copyFileSync, mkdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { scratch, scratchFile } from './support/files';

test.each([
  ['main/tensor/a.ts', "import { x } from '../engine/model';", false],
  ['main/patch/script/a.ts', "import type { x } from '../../server/host';", false],
  ['main/server/a.ts', "import { x } from 'electron';", false],
  ['renderer/view/a.ts', "import { x } from '../../main/server/host';", false],
  ['renderer/view/a.ts', "import { x } from 'node:fs';", false],
  ['main/editors/builtin/a.ts', "import { x } from '../../suites/iwibench/families';", false],
  ['main/editors/builtin/methods/a.ts', "import { x } from '../../../suites/iwibench/rules/withholds';", false],
  ['main/editors/builtin/a.ts', "import { x } from '../../suites/iwibench/task';", false],
  ['main/editors/builtin/a.ts', "import x from '../../../resources/iwibench/alias.json';", false],
  ['main/editors/builtin/a.ts', "import { x } from 'node:fs';", false],
  ['main/editors/builtin/a.ts', "import { x } from '../../suites/iwibench/tools/budget';", true],
  ['main/engine/a.ts', "import { x } from '../tensor/array';", true],
  ['renderer/view/a.ts', "import type { x } from '../../main/server/host';", true],
  ['renderer/view/a.ts', "import { x } from '../../main/common/text';", true],
])('the linter on %s: %s is allowed: %s', (path, line, allowed) => {
  const root = scratch();
  copyFileSync('.oxlintrc.json', join(root, '.oxlintrc.json'));
  mkdirSync(join(root, dirname(path)), { recursive: true });
  scratchFile(path, `${line}\nexport type Y = typeof x;\n`, root);
  const { status, stdout } = spawnSync(process.execPath, [resolve('node_modules/oxlint/bin/oxlint')], {
    cwd: root,
    encoding: 'utf8',
  });
  expect([status === 0, !stdout.includes('no-restricted-imports')], stdout).toEqual([allowed, allowed]);
});
