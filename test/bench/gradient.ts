// A gradient's time beside PyTorch's, and its memory beside a forward pass's. docs/measurements.md has the method.
import { cpus } from 'node:os';
import { expect, test } from 'vitest';
import { partOf } from '../../main/model/architectures/parts';
import { continuationTerms } from '../../main/infer/loss';
import { Target } from '../../main/infer/processes/target';
import { DEFAULT_MODEL } from '../../main/model/models';
import { locationOf, openModel } from '../../main/model/open';
import { addScaled } from '../../main/tensor/low-rank';
import { noise, relativeGap } from '../support/interventions';
import { median, peakOf, peer, ratios, timed } from '../support/peers';

/** As ROME has them: the prompt alone, and after five openings of up to ten tokens. */
const OPENINGS = [
  '',
  'The weather was fine. ',
  'Here is a fact. ',
  'I read this in a travel guide last year. ',
  'Many people ask about famous places in Europe. ',
  'Let us turn to the next question on geography. ',
];
const STEPS = 15;

test('gradients', { timeout: 3_600_000 }, async () => {
  const { rows, faster, within } = ratios();
  const model = await openModel(DEFAULT_MODEL);
  const { checkpoint, tokenizer } = model;
  const { layers, hidden } = checkpoint.architecture.dimensions;
  const place = { site: 'mlp', layer: layers / 2 };
  const texts = OPENINGS.map((opening) => {
    const subject = tokenizer.encodeLiteral(`${opening}The Eiffel Tower`);
    const tokens = [...subject, ...tokenizer.encodeContinuation(' is in the city of Rome')];
    return { tokens, terms: continuationTerms(tokens, tokens.length - 1), positions: [subject.length - 1] };
  });
  const stepWith = (values, isSearch = false) => ({
    isSearch,
    sequences: texts.map((text) => ({
      ...text,
      changes: [{ ...place, action: 'add', positions: text.positions, values }],
    })),
    sites: [place],
  });
  async function inProcess(job, lowMemory = false) {
    const target = new Target({ ...locationOf(model), execution: { provider: 'cpu', lowMemory } });
    await target.load();
    return job(target).finally(() => target.stop());
  }

  const vectors = Array.from({ length: STEPS }, (_, seed) => noise([hidden], seed));
  const run = (isSearch) =>
    inProcess(async (target) => {
      const runs = [];
      for (const vector of vectors)
        runs.push(await timed(() => target.read('gradient', null, stepWith(vector, isSearch))));
      return runs;
    });
  const [lone, steps] = [await run(false), await run(true)];
  const torch = await peer(['torch', 'transformers'], {
    peer: 'gradient',
    folder: checkpoint.folder,
    prompts: texts.map(({ tokens }) => tokens),
    positions: texts.map(({ positions }) => positions[0]),
    layer: place.layer,
    vector: [...vectors[0].data],
    steps: STEPS,
  });
  faster('a step of a search, s', median(steps.map(({ seconds }) => seconds)), 'PyTorch fp32', torch.seconds, '≥ 2');
  faster('its first step, s', steps[0].seconds, 'PyTorch fp32', torch.seconds);
  faster(
    'a step that keeps the lower layers, s',
    median(lone.map(({ seconds }) => seconds)),
    'PyTorch fp32',
    torch.seconds,
  );
  faster('the first such step, s', lone[0].seconds, 'PyTorch fp32', torch.seconds);
  const total = new Float32Array(hidden);
  for (const [{ data }] of steps[0].result.sites) addScaled(total, data, 1);
  const gap = torch.gradient ? relativeGap(total, torch.gradient) : NaN;
  expect(gap).not.toBeGreaterThan(1e-3);

  const long = Array.from({ length: 512 }, (_, i) => 100 + ((i * 7919) % 20_000));
  const lowest = { weights: [{ tensor: partOf(checkpoint.architecture, 0, 'mlp.out').tensor }] };
  for (const [work, request, lowMemory] of [
    ['a search', stepWith(vectors[0], true)],
    ['a step that keeps the lower layers', stepWith(vectors[0])],
    ["the first layer's weights", { sequences: texts, ...lowest }],
    ['the same, 512 tokens', { sequences: [{ tokens: long, terms: continuationTerms(long, 448) }], ...lowest }],
    ['the first layer, low memory', { sequences: texts, ...lowest }, true],
  ]) {
    const [forward, both] = await inProcess(async (target) => {
      const peakAfter = async (name) => {
        for (let i = 0; i < 2; i++) await target.read(name, null, request);
        return peakOf(target.pid) / 1e9;
      };
      const forward = await peakAfter('measure');
      await peakAfter('gradient');
      // The layers that a search let go of come back.
      return [forward, await peakAfter('measure')];
    }, lowMemory);
    within(`peak GB, ${work}`, both, 'the forward pass', forward, '≤ 1.25');
  }
  console.log(`${DEFAULT_MODEL} on ${cpus().length} × ${cpus()[0].model}; torch ${torch.version}`);
  console.log(
    `${texts.flatMap(({ tokens }) => tokens).length} tokens; the gradients differ by ${gap.toPrecision(2)} of the largest value`,
  );
  console.table(rows);
});
