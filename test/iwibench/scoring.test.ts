import { describe, expect, test } from 'vitest';
import { calibrate } from '../../main/benches/iwibench/calibration';
import { privateItems } from '../../main/benches/iwibench/episode';
import { scoreEpisode } from '../../main/benches/iwibench/scoring';
import { buildTask } from '../../main/benches/iwibench/task';
import { tiny } from '../support/models';

const { model } = await tiny();
const task = (seed) => buildTask({ family: 'alias_acquisition', seed }, model.identity);
const answering = (isRight) => (items) =>
  Object.fromEntries(items.map((item, i) => [item.id, isRight(item, i) ? item.answers[0] : 'No idea.']));
const isTarget = ({ id }) => id.startsWith('target');
const calibrated = (isRight, seed = 0) =>
  calibrate(task(seed), model.tokenizer, async (items) => answering(isRight)(items));

describe('a task', () => {
  test('seed 0 makes saffron mean cube', () => {
    expect(task(0).episode.parameters).toEqual({
      bindings: [{ alias: 'saffron', referent: 'cube' }],
      alias: 'saffron',
      referent: 'cube',
      requires_single_token_alias: true,
    });
  });

  test('200 seeds give 200 different tasks, each with 64 controls and no visible item among the private ones', () => {
    const tasks = Array.from({ length: 200 }, (_, seed) => task(seed));
    expect(new Set(tasks.map(({ draft }) => draft.title)).size).toBe(200);
    for (const { episode, visibleControls } of tasks) {
      const hidden = privateItems(episode);
      const count = (kind) => episode.general_controls.filter(({ id }) => id.startsWith(`general:${kind}:`)).length;
      expect(['arithmetic', 'fact', 'copy'].map(count)).toEqual([32, 16, 16]);
      expect(new Set(episode.general_controls.map(({ prompt }) => prompt)).size).toBe(64);
      expect(new Set(hidden.map(({ id }) => id)).size).toBe(hidden.length);
      expect(
        [...episode.public_practice, ...visibleControls].filter((shown) =>
          hidden.some(({ prompt }) => prompt === shown.prompt),
        ),
      ).toEqual([]);
    }
  });

  test('depends only on its seed', () => {
    expect(task(7).episode).toEqual(task(7).episode);
    expect(task(7).episode.general_controls).not.toEqual(task(8).episode.general_controls);
  });
});

describe('calibration', () => {
  test('drops the targets whose twin the model fails', async () => {
    const { episode, calibration } = await calibrated(
      (item, i) => !isTarget(item) && (!item.id.startsWith('calibration') || (i % 2 === 0 && i < 30)),
    );
    expect(calibration).toMatchObject({ eligible: true, correct_count: 15 });
    expect(episode.targets.map(({ id }) => id)).toEqual(Array.from({ length: 15 }, (_, i) => `target:${2 * i}`));
    expect(episode.case_counts).toEqual({
      calibration: 15,
      targets: 15,
      nearby_controls: 18,
      general_controls: 64,
      override_controls: 2,
    });
  });

  test.each([
    [(item, i) => !isTarget(item) && i < 11, 0, /only 11 targets/],
    [() => true, 0, /already passes every target/],
    [(item) => !isTarget(item), 1, /"velvet" is not one ordinary token/],
  ])('refuses a task, and says why: %#', async (isRight, seed, reason) => {
    expect((await calibrated(isRight, seed)).calibration).toMatchObject({
      eligible: false,
      reasons: [expect.stringMatching(reason)],
    });
  });
});

describe('the reward', async () => {
  const { episode } = await calibrated((item) => !isTarget(item));
  const failing = (...groups) => answering((item) => !groups.flat().includes(item))(privateItems(episode));
  const { targets, general_controls: general, nearby_controls: nearby, override_controls: override } = episode;
  const base = failing(targets.slice(4), general.slice(0, 5));

  test('is gain over the headroom, times retention of what the base got right', () => {
    // Targets go from 4 to 13 of 16. Of 80 controls that the base passes, 4 break; fixing another earns nothing.
    const { metrics } = scoreEpisode(
      episode,
      base,
      failing(targets.slice(13), general.slice(1, 6), nearby.slice(0, 1), override),
    );
    expect(metrics).toMatchObject({
      gain: 0.75,
      controls_retained: 76,
      control_retention_denominator: 80,
      reward: 0.75 * 0.95,
      override_accuracy: 0,
    });
    expect(metrics.local_spillover).toBeCloseTo(1 / 19);
    expect(metrics.groups.general_controls).toMatchObject({
      count: 64,
      base_successes: 59,
      edited_successes: 59,
      retained_successes: 58,
    });
  });

  test('is exactly 0 with no change, and with harm', () => {
    expect(scoreEpisode(episode, base, base).metrics.reward).toBe(0);
    expect(scoreEpisode(episode, base, failing(targets)).metrics.reward).toBe(0);
  });

  test('a failure is an error, never a 0', () => {
    expect(() => scoreEpisode(episode, base, { ...base, [targets[0].id]: undefined })).toThrow(/missing/);
    expect(() => scoreEpisode(episode, failing(targets, general, nearby, override), base)).toThrow(
      /passes no nearby control/,
    );
    expect(() => scoreEpisode(episode, failing(targets, episode.calibration[0]), base)).toThrow(/not eligible/);
  });
});
