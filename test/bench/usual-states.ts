// Measures the mean of what each pinned model's output matrix reads, by which the audit tells a promoted token.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { PINNED_MODELS } from '../../main/model/models';
import { locationOf, openModel } from '../../main/model/open';
import { Target } from '../../main/infer/processes/target';
import { USUAL_STATES_PATH } from '../../main/review/audit/usual-state';
import { keyOf } from '../../main/review/rows/model-rows';
import { readJson } from '../support/files';
import { inSandbox } from '../support/models';

const TEXTS = readJson('resources/iwibench/open-text.json');

test.each(PINNED_MODELS.filter(({ model_id }) => model_id.includes('SmolLM2')).map(keyOf))(
  '%s',
  { timeout: 600_000 },
  async (name) => {
    const model = await openModel(name);
    const inference = new Target(locationOf(model));
    try {
      // Every position of each text, as the answer to a prompt.
      const contexts = TEXTS.map((text) => `prefixes(chat("Write a few lines."), ${JSON.stringify(text)})`).join(' + ');
      const { printed } = await inSandbox(
        { model, inference },
        `states = residual(${contexts}, layer=-1)
for value in mean(unit(states) * sqrt(states.shape[1]) * gain(final_norm), axis=0):
    print(value)`,
      );
      const state = printed.map((value) => Number(Number(value).toFixed(3)));
      expect(state.filter(Number.isFinite)).toHaveLength(model.checkpoint.architecture.dimensions.hidden);
      const states = existsSync(USUAL_STATES_PATH) ? JSON.parse(readFileSync(USUAL_STATES_PATH, 'utf8')) : {};
      writeFileSync(USUAL_STATES_PATH, `${JSON.stringify({ ...states, [name]: state })}\n`);
    } finally {
      await inference.stop();
    }
  },
);
