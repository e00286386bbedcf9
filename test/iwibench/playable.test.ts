// Calibrates today's items by today's rules, on answers that the default model really gave.
import { expect, test } from 'vitest';
import { calibrate } from '../../main/benches/iwibench/calibration';
import { partitionOf } from '../../main/benches/iwibench/catalogue/partition';
import { buildTask } from '../../main/benches/iwibench/task';
import { readJson } from '../support/files';
import { tiny } from '../support/models';
import { PLAYABLE, RECORDED_ANSWERS } from '../support/playable';

const { answers, ...identity } = readJson(RECORDED_ANSWERS);
const { model } = await tiny();

async function recorded(items) {
  const missing = items.filter(({ prompt }) => !(prompt in answers)).map(({ id }) => id);
  expect(missing, 'No answer is recorded: see "Reference fixtures" in docs/testing.md').toEqual([]);
  return Object.fromEntries(items.map(({ id, prompt }) => [id, answers[prompt]]));
}

test.each(PLAYABLE)('$family $seed, a $partition task, is eligible in the $wordings wordings', async (key) => {
  const { calibration } = await calibrate(buildTask(key, identity), model.tokenizer, recorded);
  expect([calibration.reasons, partitionOf(key.family, key.seed)]).toEqual([[], key.partition]);
});
