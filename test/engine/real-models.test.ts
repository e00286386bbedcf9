import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cli, cliJson } from '../support/cli';
import { fixture, readJson, scratch, scratchFile } from '../support/files';
import { casesOf, SMALL_MODEL, WITH_DEFAULT_MODEL } from '../support/models';

describe.each(['135M', '360M'])('SmolLM2-%s against transformers in fp32', (size) => {
  test.skipIf(size === '360M' && !WITH_DEFAULT_MODEL)(
    'varied prompts give the same greedy tokens, pristine and patched',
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

      const all = [...expected.prompts.keys()];
      const asked = casesOf(
        all.filter((i) => i % 3 === 0),
        all.filter((i) => i % 3 > 0),
      );
      const [prompts, pristine, patched] = ['prompts', 'pristine', 'patched'].map((part) =>
        asked.map((i) => expected[part][i]),
      );
      expect(patched).not.toEqual(pristine);
      const generate = [
        'generate',
        '--prompts',
        scratchFile('prompts.json', JSON.stringify(prompts)),
        '--max-new-tokens',
        String(expected.max_new_tokens),
        ...model,
      ];
      expect((await cliJson(generate)).generations).toMatchObject(pristine);
      expect((await cliJson([...generate, '--patch', patch])).generations).toMatchObject(patched);
    },
  );
});

test('the number of threads changes no digit of a logit', async () => {
  const script = scratchFile('a.patch.py', 'print(tolist(logits([chat("Name a shape."), "A cube has"])[:, ::997]))');
  const printed = async (threads) => {
    const { code, stderr } = await cli(
      ['patch', 'build', script, '--out', join(scratch(), 'p'), '--model', SMALL_MODEL],
      { INTRAWEIGHT_THREADS: threads },
    );
    return [code, /\[\[.*\]\]/.exec(stderr)[0]];
  };
  expect(await printed('1')).toEqual([0, (await printed('3'))[1]]);
});
