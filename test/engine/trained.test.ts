// Architectures other than the default model's, on their published weights, against what test/oracle/trained.py recorded.
import { readdirSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { LocalInference } from '../../main/infer/inference';
import { continuationTerms } from '../../main/infer/loss';
import { openModel } from '../../main/model/open';
import { softmax } from '../../main/tensor/summary';
import { fixture, readJson } from '../support/files';
import { relativeGap } from '../support/interventions';
import { largestGap } from '../support/models';

const recorded = readdirSync(fixture('trained')).map((file) => readJson(fixture('trained', file)));

test.for(recorded)(
  '$model gives its tokens, log-probabilities and gradient',
  { timeout: 1_800_000 },
  async (expected, { skip }) => {
    const isLarge = !expected.model.includes('pythia');
    skip(isLarge && !process.env.INTRAWEIGHT_TEST_LARGE, 'It is gigabytes. Set INTRAWEIGHT_TEST_LARGE=1.');
    const { cases, gradient } = expected;
    const { checkpoint, identity, tokenizer } = await openModel(expected.model);
    const inference = new LocalInference(checkpoint, {
      ...identity,
      execution: { provider: 'cpu', lowMemory: isLarge },
    });
    onTestFinished(() => inference.model.close());

    const prompts = cases.map(({ prompt }) => tokenizer.encodeLiteral(prompt));
    expect(prompts).toEqual(cases.map(({ ids }) => ids));
    expect(await inference.generate(null, { prompts, maxNewTokens: expected.new_tokens })).toEqual(
      cases.map(({ answer }) => answer),
    );

    const sequences = prompts.map((tokens) => ({ tokens, positions: [tokens.length - 1] }));
    const read = await inference.read('capture', null, { sequences, layers: [], kinds: [], logits: true });
    const gaps = cases.map(({ likeliest, logprobs }, i) => {
      const probabilities = softmax(read[i].logits.data);
      return largestGap(
        likeliest.map((id) => Math.log(probabilities[id])),
        logprobs,
      );
    });
    const tokens = [...cases[0].ids, cases[0].answer[0]];
    const request = {
      sequences: [{ tokens, terms: continuationTerms(tokens, tokens.length - 1) }],
      weights: [gradient],
    };
    const [{ data }] = (await inference.read('gradient', null, request)).weights;
    expect(Math.max(...gaps)).toBeLessThan(0.01);
    expect(relativeGap(data.subarray(0, 64), gradient.values)).toBeLessThan(0.01);
  },
);
