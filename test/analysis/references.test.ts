// Tracing against torch, on tiny models and on the trained GPT-2, and against Wang et al. 2022 (arXiv 2211.00593).
import { afterAll, expect, test } from 'vitest';
import { rankedCells } from '../../main/analysis/trace/describe';
import { EXACT_NEURONS } from '../../main/analysis/trace/trace';
import { Target } from '../../main/infer/processes/target';
import { Workspace } from '../../main/harness/workspace/workspace';
import { RememberingInference } from '../../main/infer/remembering';
import { lessonPage } from '../../main/lessons/page';
import { playLesson } from '../../main/lessons/player';
import { readLesson, shippedLessons } from '../../main/lessons/shipped';
import { locationOf, openModel } from '../../main/model/open';
import { scratch } from '../support/files';
import { matricesOf } from '../support/interventions';
import { casesOf, tiny } from '../support/models';
import { lacksPython } from '../support/python';
import { ALONE, BLURRED, cellsOf, gapsToTorch, indirectObjects, PAIRS, traced, UNRIVALLED } from '../support/tracing';

const model = await openModel('openai-community/gpt2');
const gpt2 = { model, inference: new Target(locationOf(model)) };
afterAll(() => gpt2.inference.stop());

const headsOf = (cells) => cells.map(({ layer, column }) => `${layer}.${column}`);

test('the indirect-object task shows the published heads', async () => {
  const direct = (await traced(gpt2, indirectObjects(16), { over: 'heads', method: 'direct' })).result;
  // The paper has 3.56, on other sentences.
  expect(Math.abs(direct.clean - 3.56)).toBeLessThan(1);
  const ranked = headsOf(rankedCells(direct));
  // On these sentences 10.10, one of the paper's backup name movers, is level with 10.0.
  expect([ranked.slice(0, 2), ranked.slice(2, 4).toSorted()]).toEqual([
    ['9.9', '9.6'],
    ['10.0', '10.10'],
  ]);
  expect(ranked.slice(-2).toSorted()).toEqual(['10.7', '11.10']);

  const patched = headsOf(rankedCells((await traced(gpt2, indirectObjects(4), { over: 'heads' })).result));
  expect(patched.slice(0, 8)).toEqual(expect.arrayContaining(['7.3', '7.9', '8.6', '8.10', '5.5']));
  expect(patched.at(-1)).toBe('10.7');
});

test.skipIf(lacksPython('torch', 'transformers'))("patching gives torch's effects within 1e-3", async () => {
  const cases = [];
  for (const over of casesOf(['heads'], ['residual', 'attention', 'mlp'])) {
    const { result, job } = await traced(gpt2, indirectObjects(1), { over });
    // A whole run for each cell is slow, so torch gets both ends of the ranking, and a spread of the rest.
    const some = rankedCells(result).filter((_, i, { length }) => i < 6 || i >= length - 4 || i % 32 === 0);
    cases.push({ result, job, cells: some.map(({ layer, column }) => [layer, column]) });
  }
  expect(Math.max(...gapsToTorch(cases))).toBeLessThan(1e-3);
});

test.skipIf(lacksPython('torch', 'transformers'))('every method gives what whole runs in torch give', async () => {
  const cases = [];
  for (const name of casesOf(['llama', 'gemma3-text'], ['gpt2'])) {
    const subject = await tiny(name);
    const edits = [[matricesOf(subject.model.checkpoint, 1).at(-1)[0], -2]];
    for (const [texts, settings] of [
      ...['residual', 'attention', 'mlp', 'heads', 'neurons'].map((over) => [PAIRS, { over }]),
      [UNRIVALLED, { over: 'heads', edits }],
      [BLURRED, { over: 'mlp', window: 2, samples: 3 }],
      [BLURRED, { over: 'residual', samples: 2 }],
      [ALONE, { over: 'residual', between: true, edits }],
      [ALONE, { over: 'heads', method: 'zero' }],
      [ALONE, { over: 'mlp', method: 'zero' }],
      [PAIRS, { over: 'heads', method: 'mean' }],
      [PAIRS, { over: 'mlp', method: 'mean' }],
    ]) {
      const { result, job } = await traced(subject, texts, settings);
      const cells = cellsOf(result).filter(([layer, column]) => result.exact[layer][column]);
      expect(cells.length).toBe(settings.over === 'neurons' ? EXACT_NEURONS : result.effects.flat().length);
      expect(Math.max(...result.effects.flat().map(Math.abs))).toBeGreaterThan(0.01);
      cases.push({ result, job, cells });
    }
  }
  expect(gapsToTorch(cases).map((gap, i) => gap < 1e-4 || [gap, cases[i].job])).toEqual(cases.map(() => true));
});

test.each(casesOf(['indirect-object'], ['where-a-fact-lives']))(
  'the lesson %s holds to its end, and its page has its pictures',
  async (name) => {
    const { lesson } = await readLesson(shippedLessons().get(name));
    const stage = {
      model,
      inference: new RememberingInference(gpt2.inference),
      workspace: await Workspace.open(scratch()),
    };
    const played = await playLesson(lesson, stage);
    expect(played.filter(({ holds }) => !holds)).toEqual([]);
    expect(lessonPage(lesson, played, model.identity).match(/<svg/g)).toHaveLength(
      lesson.steps.filter(({ trace }) => trace).length,
    );
  },
);
