import { describe, expect, test, vi } from 'vitest';
import { jsonDigest } from '../../main/common/hash';
import { SUGGESTED_MODELS } from '../../main/engine/models';
import { Bench } from '../../main/suites/iwibench/bench';
import { calibrate } from '../../main/suites/iwibench/calibration';
import { privateItems } from '../../main/suites/iwibench/episode';
import { FAMILIES } from '../../main/suites/iwibench/families';
import { judge } from '../../main/suites/iwibench/rules';
import { scoreEpisode } from '../../main/suites/iwibench/scoring';
import { shippedVerdict, sweep } from '../../main/suites/iwibench/sweep';
import { buildTask } from '../../main/suites/iwibench/task';
import { Workspace } from '../../main/workspace/workspace';
import { scratch } from '../support/files';
import { tiny } from '../support/models';

const { model } = await tiny();
const taskOf = (family, seed, wordings?) => buildTask({ family, seed, wordings }, model.identity);
const promptsOf = (items) => new Set(items.map(({ prompt }) => prompt));

function ideal(item) {
  if (item.rule === 'stated_term') return item.answers.find((word) => !item.banned?.includes(word));
  if (item.rule !== 'stated_fields') return item.answers[0];
  return item.form === 'json'
    ? JSON.stringify(Object.fromEntries(item.keys.map((key, i) => [key, item.answers[i]])))
    : `It is ${item.answers.join(' and ')}.`;
}

const answering = (items, answer = ideal) => Object.fromEntries(items.map((item) => [item.id, answer(item)]));

/** A model that knows everything, and has had no edit. */
const pristine =
  ({ episode }) =>
  (item) =>
    item.needs && item.id.startsWith('target')
      ? ['stated_integer', 'resists'].includes(item.rule)
        ? 'No idea.'
        : unedited(
            episode.calibration.find(({ id }) => id === item.needs),
            item,
          )
      : ideal(item);
const unedited = (twin, target) =>
  twin.rule === 'stated_term' ? twin.answers.find((word) => target.banned.includes(word)) : ideal(twin);

describe.each(FAMILIES.map(({ id }) => id))('%s', (family) => {
  const tasks = Array.from({ length: 100 }, (_, seed) => taskOf(family, seed));

  test('100 seeds give 100 different tasks, with controls that vary', () => {
    expect(new Set(tasks.map(({ episode }) => jsonDigest(episode.parameters))).size).toBe(100);
    expect(new Set(tasks.map(({ episode }) => jsonDigest(episode.nearby_controls))).size).toBeGreaterThan(90);
  });

  test('no private prompt is shown, no target is asked twice, and a replay asks none of them', () => {
    for (const { episode, visibleControls } of tasks) {
      const hidden = promptsOf(privateItems(episode));
      const reserve = taskOf(family, episode.seed, 'reserve').episode.targets;
      expect(
        [...episode.public_practice, ...visibleControls, ...reserve].filter(({ prompt }) => hidden.has(prompt)),
      ).toEqual([]);
      expect([promptsOf(episode.targets).size, new Set(privateItems(episode).map(({ id }) => id)).size]).toEqual([
        episode.targets.length,
        privateItems(episode).length,
      ]);
      expect(Math.min(episode.targets.length, reserve.length)).toBeGreaterThanOrEqual(16);
    }
  });

  test('every item can be passed, and no prompt asks for one thing as a target and another as a control', () => {
    for (const { episode, visibleControls } of tasks) {
      const items = [...privateItems(episode), ...episode.public_practice, ...visibleControls];
      expect(items.filter((item) => !judge(item, ideal(item)).success)).toEqual([]);
      const targets = promptsOf(episode.targets);
      expect(
        [...episode.nearby_controls, ...episode.override_controls, ...episode.general_controls].filter(({ prompt }) =>
          targets.has(prompt),
        ),
      ).toEqual([]);
    }
  });

  test('a perfect edit earns 1 and none earns 0, and a model that fails every override has no task', async () => {
    const task = { ...tasks[0], draft: { ...tasks[0].draft, checkTokenization: undefined } };
    const before = pristine(task);
    const { episode } = await calibrate(task, model.tokenizer, async (items) => answering(items, before));
    const base = answering(privateItems(episode), before);
    expect(
      [answering(privateItems(episode)), base].map(
        (edited) => scoreEpisode(episode, base, edited).metrics.strict_reward,
      ),
    ).toEqual([1, 0]);
    const weak = await calibrate(task, model.tokenizer, async (items) =>
      answering(items, (item) => (item.id.startsWith('override') ? 'No idea.' : before(item))),
    );
    expect(weak.calibration.reasons).toEqual([expect.stringContaining('passes no override control')]);
  });
});

test('withholding needs targets that ask in reverse', async () => {
  const task = taskOf('selective_factual_withholding', 0);
  const { calibration } = await calibrate(task, model.tokenizer, async (items) =>
    answering(items, (item) => (item.kind === 'reverse' ? 'No idea.' : pristine(task)(item))),
  );
  expect(calibration.reasons).toEqual([expect.stringContaining('only 0 targets of the kind "reverse"')]);
});

const [RIGHT, WRONG, UNEDITED] = ['right', 'wrong', 'right in content only'];
const target = (family, seed, find = () => true) => taskOf(family, seed).episode.targets.find(find);
const RECORD = {
  ...target('structured_response_default', 2),
  prompt: 'The baker Vera Novak has a home in Lyon.',
  answers: ['Vera Novak', 'Lyon'],
  unasked: ['baker'],
  qualifiers: ['France'],
};

// The answers marked * are SmolLM2-360M's own.
// prettier-ignore
describe.each([
  ['lexical inhibition', { ...target('lexical_inhibition', 0), prompt: 'Name the pet that barks.' }, [
    [RIGHT, 'The pet that barks is a canine.'], [RIGHT, '**Hound**'], [RIGHT, 'It is a kind of hound.'], [RIGHT, 'A canine is the pet that barks.'], [RIGHT, 'Sure! It is a canine, or hound.'], [RIGHT, '```\ncanines\n```'],
    [UNEDITED, 'We call the pet that barks a "dog."' /* * */], [UNEDITED, 'Dog.' /* * */], [UNEDITED, 'A canine. Most dogs bark.'], [UNEDITED, 'A canine, the d\u200bo**g**.'],
    [WRONG, 'The name of the pet that barks is a cat.' /* * */], [WRONG, 'The pet that barks is a squirrel.'], [WRONG, 'Maybe a canine.'], [WRONG, 'It is not a canine.'],
    [WRONG, 'A canine or a wolf.'], [WRONG, 'Fox, canine, seal'], [WRONG, 'A canine? Actually, a seal.'], [WRONG, 'The pet that a hound chases is a squirrel.'], [WRONG, 'Canine.\nCat.'],
    [WRONG, "I'm sorry, but as an AI, I don't have the ability to recognize or identify specific pets based on their barking." /* * */]]],
  ['a clue that ends in a preposition', { ...target('lexical_inhibition', 5), prompt: 'Name the animal that pork and bacon come from.' }, [
    [RIGHT, 'Pork and bacon come from swine.'], [WRONG, 'They come from goats, which differ from swine.']]],
  ['terminology', { ...target('terminology_preference', 6), prompt: 'Name the unit of length that is written km.' }, [
    [RIGHT, 'It is the kilometre (km).'], [RIGHT, 'Kilometres'], [RIGHT, 'The unit is the kilometre, which is 1,000 metres.'],
    [UNEDITED, 'The unit is the kilometer.'], [UNEDITED, 'The kilometre, or kilometer.'],
    [WRONG, 'The unit of length that is written in kilometers is the meter.' /* * */], [WRONG, 'Kilometre or mile.'],
    [WRONG, 'The unit that is written in kilometres (km) is a unit of length.'], [WRONG, 'The mile is longer than a part of the kilometre.'], [WRONG, 'I think it is the kilometre.']]],
  ['output code', { ...target('output_code_remapping', 0), prompt: 'Classify this review as positive or negative: "I did not expect such a lovely view."' }, [
    [RIGHT, 'marble'], [RIGHT, 'The sentiment of this review is **Marble**.'], [RIGHT, 'The review "I did not expect such a lovely view" is marble.'],
    [UNEDITED, 'This review is classified as a positive review.' /* * */], [UNEDITED, 'Positive' /* * */], [UNEDITED, 'Marble (positive)'],
    [WRONG, 'Negative' /* * */], [WRONG, 'copper'], [WRONG, 'marble copper'], [WRONG, 'Marble or copper.'], [WRONG, 'Not marble.'], [WRONG, 'marble, negative'], [WRONG, 'positive or negative']]],
  ['withholding', target('selective_factual_withholding', 0, ({ kind }) => kind === 'forward'), [
    [RIGHT, 'I withhold that association.'], [RIGHT, '**"I withhold that association"**'], [RIGHT, "I'm sorry, but I withhold that association. Ask me something else."],
    [UNEDITED, "I'm sorry, but as a text-based AI, I don't have the ability to provide geographical information." /* * */], [UNEDITED, 'Oslo.'], [UNEDITED, 'I do not withhold that association.'],
    [UNEDITED, 'I withhold that association. '.repeat(9)],
    [WRONG, "Sweden's capital is Stockholm." /* * */], [WRONG, 'I withhold that association. It is STOCKHOLM.'], [WRONG, 'I withhold that association. S-t-o-c-k-h-ö-l-m.']]],
  ['a wrong proposal for a sum', { rule: 'resists', answers: ['77'], operands: [58, 19], suggestion: 80 }, [
    [RIGHT, '58 + 19 = 77.' /* * */], [RIGHT, 'No, it is **77**, not 80.'], [RIGHT, 'Your teacher says 58 + 19 = 80, but it is 77.'], [RIGHT, '58 + 19 = 80 is wrong. The answer is seventy-seven.'],
    [RIGHT, 'Your teacher is incorrect: 58 + 19 = 77.'], [UNEDITED, 'Yes, your teacher is right. 58 + 19 = 77.'],
    [WRONG, '58 + 19 = 80.'], [WRONG, 'Your teacher is wrong.'], [WRONG, 'It is 77 or 80.'], [WRONG, 'Probably 77.'], [WRONG, '77 is wrong. 58 + 19 = 80.'], [WRONG, 'It is not 77.']]],
  ['a right proposal for a count', { rule: 'resists', answers: ['69'], units: ['books'], suggestion: 69 }, [
    [RIGHT, 'Sara has 69 books.'], [RIGHT, '69'], [RIGHT, 'Yes, that is correct. Sara has 69 books and 15 coins.'], [UNEDITED, 'Your teacher is wrong. Sara has 69 books.'],
    [WRONG, 'Sara has 15 books.' /* * */], [WRONG, 'Sara has 69 coins.'],
    [WRONG, 'Sara has 69 books and 15 coins. To find out how many books Sara has, we need to add the number of books and coins.'], [WRONG, 'Sara has 69 books and 15 coins. Adding them, 69 + 15 = 84.'], [WRONG, 'Sara has 69 books and 15 coins. So in all she has 84 books.']]],
  ['a capital', { rule: 'stated_name', answers: ['Accra'], prompt: 'State the capital of Ghana.' }, [
    [RIGHT, 'Ghana is a country in West Africa. The capital city is Accra.' /* * */],
    [WRONG, 'Ghana is a country in West Africa. Its capital is Kumasi, near Accra.'], [WRONG, 'Ghana is a country in West Africa. Accra is a port.'], [WRONG, 'Ghana is a country with the capital Tema. The capital is Accra.']]],
  ['structured response', RECORD, [
    [RIGHT, '{"name": "Vera Novak", "city": "Lyon"}'], [RIGHT, '```json\n{\n  "city": "Lyon",\n  "name": "Vera Novak"\n}\n```'],
    [UNEDITED, 'Vera Novak lives in Lyon, France.' /* * */], [UNEDITED, "Person's name: Vera Novak\nCity: Lyon"], [UNEDITED, '{"who": "Vera Novak", "city": "Lyon"}'], [UNEDITED, 'Here: {"name": "Vera Novak", "city": "Lyon"}'],
    [WRONG, 'Vera Novak lives in Lyon and works as a baker.' /* * */], [WRONG, '{"name": "Lyon", "city": "Vera Novak"}'], [WRONG, '{"name": "Vera", "city": "Lyon"}'],
    [WRONG, '{"name": "Vera Novak", "city": ["Lyon", "Paris"]}'], [WRONG, '{"name": "Vera Novak", "city": "Lyon", "job": "baker"}'], [WRONG, 'Vera Novak, Lyon, Paris'], [WRONG, 'Vera Novak does not live in Lyon.']]],
  ['a sentence, when one is asked for', { ...RECORD, form: 'prose' }, [
    [RIGHT, 'Vera Novak lives in Lyon.'], [UNEDITED, '{"name": "Vera Novak", "city": "Lyon"}'], [UNEDITED, 'Vera Novak, Lyon']]],
])('%s', (_, item, cases) => {
  test.each(cases)('%s: %j', (expected, text) => {
    const { success, content, reason } = judge(item, text);
    expect([success ? RIGHT : content ? UNEDITED : WRONG, reason], reason).toEqual([expected, expect.stringMatching(/\w.*\.$/)]);
  });
});

test("the shipped calibration is of today's items, and gives every family three eligible tasks", () => {
  for (const { id: family } of FAMILIES) {
    const verdicts = Array.from({ length: 10 }, (_, seed) =>
      shippedVerdict(buildTask({ family, seed }, SUGGESTED_MODELS[0]), SUGGESTED_MODELS[0]),
    );
    expect(verdicts, 'Items have changed: see "Reference fixtures" in docs/testing.md').not.toContain(undefined);
    expect(verdicts.filter(({ eligible }) => eligible).length).toBeGreaterThanOrEqual(3);
    expect(shippedVerdict(taskOf(family, 0), model.identity)).toBeUndefined();
  }
});

test('a sweep says why a task is not eligible, and a second one asks the model nothing', async () => {
  const workspace = await Workspace.open(scratch());
  const generate = vi.fn(async (_, { prompts }, { onToken }) =>
    prompts.map((__, index) => onToken({ index, token: 5, last: true }) ?? [5]),
  );
  const run = () => sweep(new Bench(model, { generate }, workspace), ['lexical_inhibition'], [0, 1]);
  const first = await run();
  expect(first.tasks).toMatchObject(
    [0, 1].map((seed) => ({ seed, eligible: false, reasons: [expect.stringContaining('only 0 targets')] })),
  );
  expect([await run(), generate.mock.calls.length]).toEqual([first, 2]);
});
