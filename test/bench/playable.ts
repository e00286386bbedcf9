// Records the default model's answers to the calibration of the language and factual tasks that the tests check.
import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Bench } from '../../main/benches/iwibench/bench';
import { privateItems } from '../../main/benches/iwibench/episode';
import { buildTask } from '../../main/benches/iwibench/task';
import { Workspace } from '../../main/harness/workspace/workspace';
import { LocalInference } from '../../main/infer/inference';
import { DEFAULT_MODEL } from '../../main/model/models';
import { openModel } from '../../main/model/open';
import { PLAYABLE, RECORDED_ANSWERS } from '../support/playable';

test('the tasks are eligible on the default model', { timeout: 3_600_000 }, async () => {
  const model = await openModel(DEFAULT_MODEL);
  const bench = new Bench(model, new LocalInference(model.checkpoint, model.identity), await Workspace.open());
  const answers = {};
  for (const key of PLAYABLE) {
    const { outputs, calibration } = await bench.calibrate(key);
    expect(calibration.reasons, JSON.stringify(key)).toEqual([]);
    for (const { id, prompt } of privateItems(buildTask(key, model.identity).episode))
      if (id in outputs) answers[prompt] = outputs[id];
  }
  writeFileSync(RECORDED_ANSWERS, `${JSON.stringify({ ...model.identity, answers })}\n`);
});
