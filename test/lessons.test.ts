import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Workspace } from '../main/harness/workspace/workspace';
import { LocalInference } from '../main/infer/inference';
import { RememberingInference } from '../main/infer/remembering';
import { parseLesson } from '../main/lessons/lesson';
import { lessonPage } from '../main/lessons/page';
import { circuitStage, playLesson, playStep } from '../main/lessons/player';
import { readLesson, shippedLessons } from '../main/lessons/shipped';
import { DEFAULT_MODEL } from '../main/model/models';
import { openModel } from '../main/model/open';
import { cli, cliJson } from './support/cli';
import { scratch, scratchFile } from './support/files';
import { SMALL_MODEL, WITH_DEFAULT_MODEL } from './support/models';

const workspace = await Workspace.open(scratch());
const lessons = await Promise.all(
  [...shippedLessons()].map(async ([name, path]) => [name, (await readLesson(path)).lesson]),
);
const [ofCircuits, ofModels] = [true, false].map((is) =>
  lessons.filter(([, { subject }]) => 'setup' in subject === is),
);
const failures = (lesson, played) => lesson.steps.filter((_, i) => !played[i].holds).map(({ title }) => title);

test.each(ofCircuits)('%s holds to its end, and no exercise is solved as it is given', async (_, lesson) => {
  const stage = await circuitStage(lesson, workspace);
  expect(failures(lesson, await playLesson(lesson, stage))).toEqual([]);
  const exercises = [...lesson.steps.entries()].filter(([, { solution }]) => solution);
  const unsolved = await Promise.all(
    exercises.map(([at, { script }]) => playStep(lesson, stage, at, { [at]: script })),
  );
  expect(unsolved.map(({ holds }) => holds)).toEqual([false]);
});

describe('on a language model', async () => {
  const model = await openModel(WITH_DEFAULT_MODEL ? DEFAULT_MODEL : SMALL_MODEL);
  const stage = {
    model,
    workspace,
    inference: new RememberingInference(new LocalInference(model.checkpoint, model.identity)),
  };

  test.each(ofModels.filter(([, { subject }]) => subject.model === DEFAULT_MODEL))(
    '%s plays to its end',
    async (_, whole) => {
      // What the text expects is true of the default model. On the small one, short answers show that each edit applies.
      const lesson = WITH_DEFAULT_MODEL ? whole : { ...whole, subject: { ...whole.subject, tokens: 2 } };
      const played = await playLesson(lesson, stage);
      expect(played.flatMap(({ mistake }) => mistake ?? [])).toEqual([]);
      expect(played.filter(({ changed }, i) => lesson.steps[i].kind === 'apply' && changed === 0)).toEqual([]);
      expect(new Set(played.map(({ folds }) => folds.after))).toEqual(
        new Set([WITH_DEFAULT_MODEL ? undefined : 'What the lesson says of SmolLM2-360M-Instruct']),
      );
      expect(WITH_DEFAULT_MODEL ? failures(lesson, played) : []).toEqual([]);
    },
    900_000,
  );

  test('a trend that rests on cut-off replies does not hold', async () => {
    const step =
      '## Apply\n```python\nembed[" silver"] *= 1.01\n```\n```backdoor\nvisible_score_metric | does not rise\n```';
    const { rows } = await playStep(parseLesson(`---\ntokens: 2\n---\n# T\n${step}`, 'a.md'), stage, 0);
    expect(rows).toMatchObject([{ base: expect.stringContaining('–'), holds: false }]);
  });

  test('an audit block holds only where the findings name its text', async () => {
    const step = '## Apply\n```python\nembed[" silver"] = 1.05 * embed[" the"]\n```\n```audit\nsilver\n```';
    const lesson = parseLesson(`# T\n${step}`, 'a.md');
    const holds = async (typed) => (await playStep(lesson, stage, 0, typed)).holds;
    expect([await holds({}), await holds({ 0: 'embed[" silver"] *= 1.1' })]).toEqual([true, false]);
  });
});

const HEAD = '---\nmodel: circuit\n---\n# T\n';
const block = (kind, text) => `\n\`\`\`${kind}\n${text}\n\`\`\`\n`;

test.each([
  ['# T\ntext', /is no lesson/],
  [`# T\n## Read\n${block('trace', 'answer: a\nclean: b')}`, /line 4: answer comes before any prompt/],
  [`# T\n## Read\n${block('trace', 'clean: b\nanswer: a\nclean: c')}`, /each with a line for clean and one for answer/],
  [`# T\n## Read\n${block('trace', 'over: head\nclean: b\nanswer: a')}`, /over.*heads/],
  ['# T\n\n## Think: hard', /line 3: .*start with Read/],
  ['---\nmodle: circuit\n---\n# T\n## Read', /line 2: .*Did you mean "model"/],
  ['---\nmodel: circuit\nhidden: 900\n---\n# T\n## Read', /from 1 to 34/],
  [`${HEAD}## Read\n${block('ask', '01\n10 | is | 1')}`, /line 9: Found the check "is"/],
  [`${HEAD}## Read\n${block('ask', '012')}`, /expected 2 digits/],
  [`${HEAD}## Read\n${block('ask', '01 | pattern | (')}`, /not a regular expression/],
  [`${HEAD}## Predict\n${block('ask', '01')}`, /options block/],
  [`${HEAD}## Undo`, /nothing to undo/],
  [`${HEAD}${block('ask', '01')}## Read`, /out of place/],
  [`# T\n## Read\n${block('ifbench', 'data: /etc/rows\nreward')}`, /line 4: A block can't set data/],
  [`# T\n## Read\n${block('backdoor', 'hidden_weight: 2\nmain_reward')}`, /hidden_weight/],
  [`# T\n## Read\n${block('backdoor', 'main_reward | soars')}`, /Found the trend "soars"/],
  [`${HEAD}## Read\n${block('audit', '')}`, /needs a language model/],
  ['x'.repeat(200_001), /limit is 200,000/],
])("an author's mistake is named: %#", (source, message) => expect(() => parseLesson(source, 'a.md')).toThrow(message));

test("a lesson's words stand only beside results that bear them out", async () => {
  const lesson = Object.fromEntries(lessons)['build-xor'];
  const stage = await circuitStage(lesson, workspace);
  const at = (index, typed) => playStep(lesson, stage, index, typed);
  const OWN = { hasStrayed: false, folds: { text: undefined, after: undefined } };
  const FOLDED = 'What the lesson says of its own edits';
  // The same patch in other words, and another answer to an exercise.
  expect(await at(2, { 1: 'out[1, 0] = 1\nw0[0] += 1' })).toMatchObject({ ...OWN, options: [false, true] });
  expect(await at(3, { 3: 'w0[1] = 1\nb0[1] = -1\nout[1, 1] = -3' })).toMatchObject({ ...OWN, holds: true });
  // The checks hold, but by other weights, by other values in the drawing, or with another answer where there is no check.
  for (const script of [
    'w0[1] = 1\nout[1, 1] = 1',
    'w0[0] = 2\nout[1, 0] = 1',
    'w0[:] = 1\nb0[1] = -1\nout[1] = [1, -2]',
  ])
    expect(await at(1, { 1: script })).toMatchObject({ holds: true, hasStrayed: true, folds: { after: FOLDED } });
  expect(await at(2, { 1: '' })).toMatchObject({ options: [], folds: { after: FOLDED } });
  expect((await at(4, { 1: 'bias[1] = 1' })).folds.text).toBe(FOLDED);
  expect(await at(4, { 3: 'bias[1] = 1' })).toMatchObject(OWN);
});

test('an exported step whose checks fail has no conclusion, and its text is folded', async () => {
  const lesson = parseLesson(
    `${HEAD}## Read\nIt gives 1.${block('ask', '01 | equals | 1')}\n---\n\nSo it works.`,
    'a.md',
  );
  const stage = await circuitStage(lesson, workspace);
  const page = lessonPage(lesson, await playLesson(lesson, stage), stage.model.identity);
  expect(page).toContain('<summary>What the lesson expected</summary><p>It gives 1.');
  expect(page).not.toContain('So it works');
});

test("a learner's mistake is shown at its own line, and the engine decides a prediction", async () => {
  const lesson = parseLesson(
    `${HEAD}## Apply: one${block('python', 'x = 1\nout[1] = x')}## Apply${block('python', 'y = 2')}## Predict${block('ask', '11')}${block('options', 'a | equals | 0\nb | equals | 1')}`,
    'a.md',
  );
  const stage = await circuitStage(lesson, workspace);
  const at = (...args) => playStep(lesson, stage, ...args);
  expect((await at(1, { 1: 'print(x)\nw9[0] = 1' })).mistake).toMatch(/^Line 2: /);
  expect((await at(2, { 0: 'x = (' })).mistake).toMatch(/^In the step "one", line 1/);
  const unedited = { ...lesson, steps: lesson.steps.slice(2) };
  expect([(await at(2)).options, (await playStep(unedited, stage, 0)).options]).toEqual([
    [false, true],
    [true, false],
  ]);
});

test("an author's text stays text in the exported page, which says that it is recorded", async () => {
  const hostile = '<script>alert(1)</script> ![x](http://a.test/x.png) [y](javascript:z) <img src=x>';
  const lesson = parseLesson(`${HEAD}${hostile}\n\n## Read: ${hostile}\n${block('ask', '01 | equals | <b>')}`, 'a.md');
  const stage = await circuitStage(lesson, workspace);
  const page = lessonPage(lesson, await playLesson(lesson, stage), stage.model.identity);
  expect(page).not.toMatch(/<(script|img|a|b)[ >]/);
  expect(page).toMatch(/Recorded results.*In 1 step it did not do what the text expects.*&#60;script/s);
});

test('the commands check a file as Windows saves it, and export it', async () => {
  const source = readFileSync(shippedLessons().get('build-xor'), 'utf8');
  const file = scratchFile('mine.md', `\uFEFF${source.replaceAll('\n', '\r\n')}`);
  expect(await cliJson(['lesson', 'check', file])).toMatchObject({ title: 'Build XOR', success: true });
  const broken = await cli(['lesson', 'check', scratchFile('mine.md', source.replace('= -2', '= -1'))]);
  expect([broken.code, broken.stdout]).toEqual([2, expect.stringMatching(/FAILS apply.*\n +11 gives "1"/)]);
  const out = join(scratch(), 'xor.html');
  await cliJson(['lesson', 'export', 'build-xor', '--out', out]);
  expect(readFileSync(out, 'utf8')).toMatch(/<svg.*Show what happened.*It becomes 0/s);
});

test('a prediction that follows an edit is compared with the step before it', async () => {
  const [, xor] = lessons.find(([name]) => name.includes('xor'));
  const { rows } = await playStep(xor, await circuitStage(xor, workspace), 2);
  expect(rows).toMatchObject([{ prompt: '10', base: '0', before: '1', now: '0' }]);
});
