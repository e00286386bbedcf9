// Interventions and gradients on every tiny architecture, against torch's hooks and autograd.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { partOf } from '../../main/model/architectures/parts';
import { isLowRank } from '../../main/infer/interventions';
import { continuationTerms } from '../../main/infer/loss';
import { CAPTURE_KINDS } from '../../main/model/architectures/types';
import { decode } from '../../main/tensor/dtype';
import { parseSafetensors } from '../../main/tensor/safetensors';
import { fixture, readJson, scratch, scratchFile } from '../support/files';
import { everyIntervention, everyTerm, everythingOf, gradientLimit, relativeGap } from '../support/interventions';
import { inSandbox, tiny, TINY_MODELS } from '../support/models';
import { lacksPython, PYTHON } from '../support/python';

const cases = [];
for (const name of TINY_MODELS) {
  const subject = await tiny(name);
  const { checkpoint } = subject.model;
  const { output, finalGain, dimensions } = checkpoint.architecture;
  const tokens = readJson(fixture('tiny', `${name}.expected.json`)).ids;
  const heads = dimensions.byLayer.map((sizes) => sizes.heads);
  const common = { name, heads, subject, tokens, folder: fixture('tiny', name), edits: [], interventions: [] };
  const interventions = everyIntervention(checkpoint, tokens.length);
  const edits = [
    [output, 25, 40, -2],
    [finalGain, 0, 9, 0.5],
    [partOf(checkpoint.architecture, 2, 'mlp.out').tensor, 3, 8, 2],
  ];
  // qwen2's answers pass through a repetition penalty.
  const steering = interventions.filter(({ values }) => !values || values.shape.at(-1) !== tokens.length);
  cases.push(
    { ...common, title: 'a log-probability', terms: continuationTerms(tokens, 4) },
    { ...common, title: 'every loss, intervention and edit', terms: everyTerm(tokens), interventions, edits },
    {
      ...common,
      title: 'steering',
      terms: everyTerm(tokens),
      interventions: steering,
      new_tokens: name === 'qwen2' ? 0 : 8,
    },
  );
}

describe.skipIf(lacksPython('torch', 'transformers'))('against torch', () => {
  const expected = [];
  beforeAll(() => {
    const folder = scratch();
    const job = JSON.stringify(cases, (key, value) =>
      key === 'subject' ? undefined : key === 'data' ? [...value] : value,
    );
    execFileSync(PYTHON, [fixture('..', 'oracle', 'gradients.py'), scratchFile('job.json', job), folder], {
      stdio: 'pipe',
    });
    for (const i of cases.keys()) {
      const bytes = readFileSync(join(folder, `${i}.safetensors`));
      const found = [...parseSafetensors(bytes, 'torch').tensors];
      expected[i] = Object.fromEntries(
        found.map(([key, { offset, length }]) => [key, decode(bytes.subarray(offset, offset + length), 'F32')]),
      );
    }
  });

  test.for(cases)('tiny $name: $title', async (one) => {
    const { subject, tokens, terms, interventions, edits, new_tokens } = one;
    const [{ inference, model }, theirs] = [subject, expected[cases.indexOf(one)]];
    const script = edits.map(([name, start, stop, factor]) => `W["${name}"][${start}:${stop}] *= ${factor}`).join('\n');
    const { patch } = (await inSandbox(subject, script)).sandbox;
    const ours = {};

    const layers = [...Array(model.checkpoint.architecture.dimensions.layers).keys()];
    const read = {
      sequences: [{ tokens, positions: [...tokens.keys()] }],
      layers,
      kinds: CAPTURE_KINDS,
      logits: true,
      interventions,
    };
    const [{ activations, logits }] = await inference.read('capture', patch, read);
    ours.logits = logits.data;
    for (const layer of layers) {
      for (const kind of CAPTURE_KINDS) ours[`${layer}.${kind}`] = activations[layer][kind].data;
      if (model.checkpoint.architecture.dimensions.byLayer[layer].recurrence) continue;
      ours[`${layer}.pattern`] = (await inference.read('attention', patch, { tokens, layer, interventions })).data;
    }

    const request = { sequences: [{ tokens, terms }], interventions, ...everythingOf(model.checkpoint) };
    const { values, sites, weights, factors } = await inference.read('gradient', patch, request);
    expect(await inference.read('measure', patch, request)).toEqual(values);
    ours.values = values[0];
    const forward = new Set(Object.keys(ours));
    request.sites.forEach(({ site, layer }, i) => (ours[`gradient of ${layer}.${site}`] = sites[0][i].data));
    request.weights.forEach(({ tensor }, i) => (ours[tensor] = weights[i].data));
    factors.forEach(({ left, right }, i) =>
      Object.assign(ours, { [`left ${i}`]: left.data, [`right ${i}`]: right.data }),
    );
    expect(factors).toHaveLength(interventions.filter(isLowRank).length);

    // The final norm cancels Gemma 4's factor on its last layer, so that gradient is only rounding.
    delete ours[`${model.checkpoint.architecture.layerPrefix(layers.at(-1))}layer_scalar`];
    const gaps = Object.entries(ours).map(([key, data]) => [key, relativeGap(data, theirs[key])]);
    const limit = (key) => (forward.has(key) ? 1e-4 : gradientLimit(one.name, 1e-4));
    expect(gaps.filter(([key, gap]) => !(gap < limit(key)))).toEqual([]);
    if (!new_tokens) return;
    const [answer] = await inference.generate(patch, { prompts: [tokens], maxNewTokens: new_tokens, interventions });
    expect(answer).toEqual(Array.from(theirs.answer).slice(0, answer.length));
  });
});
