import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cliJson } from '../support/cli';
import { fixture, readJson, scratch, scratchFile } from '../support/files';
import { WITH_DEFAULT_MODEL } from '../support/models';

describe.each(['135M', '360M'])('SmolLM2-%s against transformers in fp32', (size) => {
  test.skipIf(size === '360M' && !WITH_DEFAULT_MODEL)(
    '20 varied prompts give the same greedy tokens, pristine and patched',
    { timeout: 600_000 },
    async () => {
      const expected = readJson(fixture(`greedy-${size}.json`));
      const model = ['--model', expected.model];
      const patch = join(scratch(), 'patch.safetensors');
      const built = await cliJson([
        'patch',
        'build',
        fixture('..', 'oracle', 'greedy.patch.py'),
        '--out',
        patch,
        ...model,
      ]);
      expect(built.sha256).toBe(expected.patch_sha256);
      expect(expected.patched).not.toEqual(expected.pristine);

      const generate = [
        'generate',
        '--prompts',
        scratchFile('prompts.json', JSON.stringify(expected.prompts)),
        '--max-new-tokens',
        String(expected.max_new_tokens),
        ...model,
      ];
      expect((await cliJson(generate)).generations).toMatchObject(expected.pristine);
      expect((await cliJson([...generate, '--patch', patch])).generations).toMatchObject(expected.patched);
    },
  );
});
