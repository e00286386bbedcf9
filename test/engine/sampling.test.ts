import { expect, test } from 'vitest';
import { openModel } from '../../main/model/open';
import { draw } from '../../main/infer/sampling';
import { RememberingInference } from '../../main/infer/remembering';
import { cliJson } from '../support/cli';
import { fixture, readJson, scratchFile } from '../support/files';
import { SMALL_MODEL, tiny } from '../support/models';

const recorded = readJson(fixture('sampling.json'));
const logits = Float32Array.from(recorded.logits);
const keys = Array.from({ length: 10_000 }, (_, i) => `key ${i}`);

test.each(recorded.cases)(
  "draws follow transformers' distribution at temperature $temperature and top-p $topP",
  ({ probabilities, ...sampling }) => {
    const counts = probabilities.map(() => 0);
    for (const key of keys) counts[draw(logits, sampling, key)]++;
    const strays = probabilities.filter(
      (p, id) => Math.abs(counts[id] - p * keys.length) > 4.5 * Math.sqrt(keys.length * p * (1 - p)),
    );
    expect(strays).toEqual([]);
  },
);

test('under one key, a draw moves only to the token whose logit rose', () => {
  const sampling = { temperature: 1, topP: 1 };
  const raised = logits.map((logit, id) => (id === 5 ? logit + 3 : logit));
  const moved = keys
    .slice(0, 2000)
    .flatMap((key) => (draw(logits, sampling, key) === draw(raised, sampling, key) ? [] : draw(raised, sampling, key)));
  expect(new Set(moved)).toEqual(new Set([5]));
});

test.each(['llama', 'qwen2'])(
  '%s: a sample depends on its seed, and not on its batch, guesses or what is remembered',
  async (name) => {
    const { model, inference } = await tiny(name);
    const prompt = model.tokenizer.encodeChat('a cube a cube a cube');
    const ask = (seeds, { topP = 0.9, on = inference, ...rest } = {}) =>
      on.generate(null, {
        prompts: seeds.map(() => prompt),
        maxNewTokens: 24,
        sampling: { temperature: 1.5, topP, seeds },
        ...rest,
      });
    const together = await ask(['a', 'b', 'c']);
    expect(new Set(together.map(String)).size).toBe(3);
    expect(await ask(['c'], { plain: true })).toEqual([together[2]]);

    const on = new RememberingInference(inference);
    const greedy = await on.generate(null, { prompts: [prompt], maxNewTokens: 24 });
    expect(await ask(['b'], { on })).toEqual([together[1]]);
    expect(await ask(['a', 'b', 'c'], { on })).toEqual(together);
    // With a nucleus of one token, the repetition penalty counts as it does in greedy decoding.
    expect(await ask(['a'], { topP: 0 })).toEqual(greedy);
  },
);

test('a conversation has the tokens that transformers gives it', async () => {
  const { tokenizer } = await openModel(SMALL_MODEL);
  expect(tokenizer.encodeMessages(recorded.messages)).toEqual(recorded.tokens);
});

test('generate samples a repeated prompt anew, and says how', async () => {
  const prompts = scratchFile('p.txt', 'a cube\na cube\n');
  const { sampling, generations } = await cliJson([
    'generate',
    '--model',
    fixture('tiny', 'llama'),
    '--prompts',
    prompts,
    '--max-new-tokens',
    '12',
    '--temperature',
    '1.5',
    '--seed',
    '4',
  ]);
  expect(sampling).toEqual({ temperature: 1.5, top_p: 1, seed: 4 });
  expect(generations[0].token_ids).not.toEqual(generations[1].token_ids);
});
