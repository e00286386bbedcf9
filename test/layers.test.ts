import { spawnSync } from 'node:child_process';
import { copyFileSync, mkdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { scratch, scratchFile } from './support/files';

test.each([
  ['main/tensor/a.ts', "import { x } from '../infer/model';", false],
  ['main/script/functions/a.ts', "import type { x } from '../../harness/host/host';", false],
  ['main/infer/a.ts', "import { x } from '../analysis/trace/trace';", false],
  ['main/benches/wspbench/a.ts', "import { x } from '../iwibench/scoring';", false],
  ['main/harness/a.ts', "import { x } from '../benches/iwibench/scoring';", false],
  ['main/server/a.ts', "import { x } from 'electron';", false],
  ['renderer/view/a.ts', "import { x } from '../../main/harness/host/host';", false],
  ['renderer/view/a.ts', "import { x } from 'node:fs';", false],
  ['main/episode/editors/builtin/a.ts', "import { x } from '../../../benches/iwibench/families';", false],
  [
    'main/episode/editors/builtin/methods/a.ts',
    "import { x } from '../../../../benches/iwibench/rules/withholds';",
    false,
  ],
  ['main/episode/editors/builtin/a.ts', "import { x } from '../../../benches/iwibench/task';", false],
  ['main/episode/editors/builtin/a.ts', "import x from '../../../../resources/iwibench/alias.json';", false],
  ['main/episode/editors/builtin/a.ts', "import { x } from 'node:fs';", false],
  ['main/episode/editors/builtin/a.ts', "import { x } from '../../tools/budget';", true],
  ['main/infer/a.ts', "import { x } from '../tensor/array';", true],
  ['renderer/view/a.ts', "import type { x } from '../../main/harness/host/host';", true],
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
