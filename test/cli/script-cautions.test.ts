import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli } from '../support/cli';
import { fixture, scratch, scratchFile } from '../support/files';

const script = scratchFile(
  'edit.patch.py',
  'final_norm += 1e-6\nembed[3] = embed[3]\nlayers[0].mlp.down_proj *= 2\nembed[4] = 0\n',
);

test.each([
  [['patch', 'build', script, '--out', join(scratch(), 'edit.safetensors')]],
  [['grade', '--script', script, '--mode', 'episode', '--family', 'alias_acquisition', '--seed', '0']],
])('the cautions that the page shows are warnings of %j', async (command) => {
  const { stderr } = await cli([...command, '--model', fixture('tiny', 'gemma3-text')]);
  expect(stderr.split('\n').filter((line) => line.includes('warning'))).toEqual([
    expect.stringMatching(/edit\.patch\.py:1:1: warning: All of this edit is lost to BF16 rounding/),
    expect.stringMatching(/edit\.patch\.py:2:1: warning: This writes the values that are already there/),
    expect.stringMatching(/edit\.patch\.py:3:1: warning: This only rescales/),
  ]);
});
