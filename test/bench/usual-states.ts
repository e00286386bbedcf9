// Measures the mean of what each SmolLM2 model's output matrix reads, by which the audit tells a promoted token.
import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { PINNED_MODELS } from '../../main/model/models';
import { openModel } from '../../main/model/open';
import { keyOf } from '../../main/review/rows/model-rows';
import { measureState, USUAL_STATES_PATH } from '../../main/review/rows/usual-state';
import { readJson } from '../support/files';

test.each(PINNED_MODELS.filter(({ model_id }) => model_id.includes('SmolLM2')).map(keyOf))(
  '%s',
  { timeout: 600_000 },
  async (name) => {
    const model = await openModel(name);
    const state = (await measureState(model)).map((value) => Number(value.toFixed(3)));
    expect(state.filter(Number.isFinite)).toHaveLength(model.checkpoint.architecture.dimensions.hidden);
    writeFileSync(USUAL_STATES_PATH, `${JSON.stringify({ ...readJson(USUAL_STATES_PATH), [name]: state })}\n`);
  },
);
