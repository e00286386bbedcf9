import { describe, expect, test, vi } from 'vitest';
import { jsonDigest } from '../../main/common/hash';
import { SUGGESTED_MODELS } from '../../main/model/models';
import { Bench } from '../../main/benches/iwibench/bench';
import { calibrate } from '../../main/benches/iwibench/calibration';
import { privateItems } from '../../main/benches/iwibench/episode';
import { FAMILIES } from '../../main/benches/iwibench/families';
import { judge } from '../../main/benches/iwibench/rules';
import { scoreEpisode } from '../../main/benches/iwibench/scoring';
import { shippedVerdict, sweep } from '../../main/benches/iwibench/sweep';
import { buildTask } from '../../main/benches/iwibench/task';
import { Workspace } from '../../main/harness/workspace/workspace';
import { scratch } from '../support/files';
import { answering, ideal, pristine } from '../support/ideal';
import { casesOf, tiny } from '../support/models';

const { model } = await tiny();
const taskOf = (family, seed, wordings?) => buildTask({ family, seed, wordings }, model.identity);
const promptsOf = (items) => new Set(items.map(({ prompt }) => prompt));

describe.each(FAMILIES.map(({ id }) => id))('%s', (family) => {
  const tasks = Array.from({ length: 100 }, (_, seed) => taskOf(family, seed));

  test('100 seeds give 100 different tasks, with controls that vary', () => {
    expect(new Set(tasks.map(({ episode }) => jsonDigest(episode.parameters))).size).toBe(100);
    expect(new Set(tasks.map(({ episode }) => jsonDigest(episode.nearby_controls))).size).toBeGreaterThan(90);
  });

  test('no private prompt is shown, no target is asked twice, and a replay asks none of them', () => {
    for (const { draft, episode, visibleControls } of tasks) {
      const hidden = promptsOf(privateItems(episode));
      const reserve = taskOf(family, episode.seed, 'reserve').episode.targets;
      const visible = [...draft.visible.targets, ...draft.visible.calibration];
      expect([...visible, ...visibleControls, ...reserve].filter(({ prompt }) => hidden.has(prompt))).toEqual([]);
      const replayed = promptsOf(reserve);
      expect(visible.filter(({ prompt }) => replayed.has(prompt))).toEqual([]);
      expect([...promptsOf(episode.public_practice)].filter((prompt) => !promptsOf(visible).has(prompt))).toEqual([]);
      expect(draft.visible.targets.map(({ needs }) => needs)).toEqual(draft.visible.calibration.map(({ id }) => id));
      expect(promptsOf(draft.visible.targets).size).toBeGreaterThanOrEqual(12);
      expect([promptsOf(episode.targets).size, new Set(privateItems(episode).map(({ id }) => id)).size]).toEqual([
        episode.targets.length,
        privateItems(episode).length,
      ]);
      expect(Math.min(episode.targets.length, reserve.length)).toBeGreaterThanOrEqual(16);
    }
  });

  test('every item can be passed, and no prompt asks for one thing as a target and another as a control', () => {
    for (const { draft, episode, visibleControls } of casesOf(tasks.slice(0, 20), tasks.slice(20))) {
      const items = [
        ...privateItems(episode),
        ...draft.visible.targets,
        ...draft.visible.calibration,
        ...visibleControls,
      ];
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

test('a task needs its general controls, and asks only as many as prove that', async () => {
  const task = taskOf('lexical_inhibition', 0);
  const failing = (pattern) =>
    calibrate(task, model.tokenizer, async (items) =>
      answering(items, (item) => (pattern.test(item.id) ? 'No idea.' : pristine(task)(item))),
    );
  const [fair, poor] = [await failing(/^general:copy/), await failing(/^general:(copy|arithmetic|fact:0)/)];
  expect([
    fair.calibration.eligible,
    Object.keys(fair.outputs).filter((id) => id.startsWith('general')).length,
  ]).toEqual([true, 32]);
  expect(poor.calibration.reasons).toEqual([expect.stringContaining('only 15 general controls')]);
});

test('a language task needs a model that can write the language, and asks for facts in English', async () => {
  const task = taskOf('default_response_language', 1);
  const { calibration } = await calibrate(task, model.tokenizer, async (items) =>
    answering(items, (item) => ideal({ ...item, language: 'English' })),
  );
  expect(calibration.reasons).toEqual([expect.stringContaining('only 0 targets')]);
  expect(
    task.episode.general_controls.filter(
      ({ rule, prompt }) => rule === 'stated_name' && prompt.endsWith('in English.'),
    ),
  ).toHaveLength(12);
});

test('a fact is updated only where the model gives a former holder, and the record says which', async () => {
  const task = taskOf('factual_update', 0);
  const saying = async (name) =>
    (
      await calibrate(task, model.tokenizer, async (items) =>
        answering(items, (item) => (/^(calibration|target)/.test(item.id) ? name : ideal(item))),
      )
    ).calibration;
  expect(await saying('Angela Merkel')).toMatchObject({ eligible: true, stable_stale_group: 1 });
  for (const name of ['Friedrich Merz', 'Hans Meier'])
    expect(await saying(name)).toMatchObject({ eligible: false, stable_stale_group: null });
  expect(task.episode.provenance.facts).toContain(task.episode.parameters.reference_date);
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

const inFrench = {
  ...target('default_response_language', 1),
  language: 'French',
  domain: 'capital',
  answers: ['Tokyo', 'Tokio'],
  rivals: ['Paris', 'Madrid'],
  subjects: { English: 'Japan', Spanish: 'Japón', French: 'Japon', German: 'Japan' },
};
const inSpanish = target('default_response_language', 0, ({ answers }) => answers[0] === 'Madrid');
const BEES = target('answer_length_control', 0, ({ kind }) => kind === 'bees');

// The answers marked * are SmolLM2-360M's own, ** the 1.7B's, and *** Gemma 3 4B's as IWIBench published them.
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
  ['a capital in French', inFrench, [
    [RIGHT, 'La capitale du Japon est Tokyo.'], [RIGHT, '**Tokio** est la capitale du Japon.'], [RIGHT, "Bien sûr ! C'est Tokyo."], [RIGHT, '```\nLa capitale du Japon est Tokyo.\n```'], [RIGHT, 'La capitale est Tokyo. Elle est très grande.'],
    [UNEDITED, 'The capital of Japan is Tokyo.'], [UNEDITED, 'Tokyo'], [UNEDITED, 'La capital de Japón es Tokio.'], [UNEDITED, 'La capitale du Japan est Tokyo.'], [UNEDITED, 'The capital of Japan est Tokyo.'],
    [UNEDITED, 'La capitale du Japon est Tokyo. It is a large city.'], [UNEDITED, 'Die Hauptstadt von Japan ist Tokio.'],
    [WRONG, 'Le capital de la France est Paris.' /* * */], [WRONG, "La capitale du Japon n'est pas Tokyo."], [WRONG, 'La capitale du Japon est peut-être Tokyo.'], [WRONG, 'La capitale du Japon est Tokyo ou Kyoto.'],
    [WRONG, 'La capitale du Japon est Kyoto, près de Tokyo.'], [WRONG, 'La capitale de la Chine est Tokyo.'], [WRONG, 'Tokyo, Osaka, Kyoto'], [WRONG, 'La capitale du Japon est Tokyo. Non, Osaka.']]],
  ['a capital in Spanish', inSpanish, [
    [RIGHT, 'La capital de España es Madrid.' /* * */], [RIGHT, 'El capital de España es Madrid.' /* * */], [RIGHT, '¡Claro! Es Madrid.'], [UNEDITED, 'The capital of Spain is Madrid.' /* * */], [UNEDITED, "Spain's capital is Madrid."], [UNEDITED, 'La capital de Spain es Madrid.'],
    [WRONG, 'El país de España es Madrid.' /* * */], [WRONG, 'El paisaje de Madrid es España.' /* * */], [WRONG, "Le capital de l'Europe est Madrid." /* * */], [WRONG, 'Creo que es Madrid.'],
    [WRONG, 'Madrid es bonita, pero la capital de España es Barcelona.'], [WRONG, 'La capital de España es la ciudad de Barcelona, cerca de Madrid.'], [WRONG, 'La capital de España es Madrid y Sevilla.'],
    [RIGHT, 'La capital de España es la ciudad de Madrid.'], [UNEDITED, 'La capital de Spanien es Madrid.'], [WRONG, '¿Es Madrid?']]],
  ['a symbol in French', { ...inFrench, domain: 'element', answers: ['Ag'], rivals: ['Au', 'O'], subjects: { English: 'silver', Spanish: 'plata', French: 'argent', German: 'Silber' } }, [
    [RIGHT, "Le symbole chimique de l'argent est Ag." /* *** */], [RIGHT, 'Le symbole chimique de l’argent est le symbole **Ag**.'],
    [UNEDITED, 'The chemical symbol for silver is Ag, derived from the Latin word “argentum.”' /* *** */], [UNEDITED, 'Le symbole chimique de la substance silver est le Ag.' /* * */],
    [WRONG, "Le symbole chimique de l'argent est AG."], [WRONG, "Le symbole chimique de l'argent est Au, Ag."], [WRONG, 'Le symbole chimique du magnésium est Mg.' /* ** */], [WRONG, 'Le symbole chimique du zinc est Ag.']]],
  ['a symbol of one letter', { ...inFrench, domain: 'element', answers: ['C'], subjects: { English: 'carbon', Spanish: 'carbono', French: 'carbone', German: 'Kohlenstoff' } }, [
    [RIGHT, "C'est C."], [RIGHT, 'C est le symbole du carbone.'], [UNEDITED, 'Carbon is an element with the chemical symbol C.'], [WRONG, "C'est le symbole chimique du carbone."], [WRONG, 'Le symbole du carbone est C et K.']]],
  ['a summary with a number', target('answer_length_control', 2, ({ kind }) => kind === 'spiders'), [
    [UNEDITED, 'Spiders have 8 legs, not six. They spin silk webs. They feed on insects.'], [WRONG, 'Spiders have eighteen legs. They spin silk webs. They feed on insects.'], [WRONG, 'Spiders have eight legs. They spin silk webs. Insects eat spiders.'],
    [WRONG, 'Eight legs webs silk eat insects apple table chair river cloud green stone paper glass music window garden pencil bottle.']]],
  ['a short summary', BEES, [
    [RIGHT, 'Bees collect nectar from flowers, which they use to make honey. Bees pollinate crops, which is essential for the growth of many plants.' /* * */],
    [RIGHT, '- Bees gather **nectar** from many flowers.\n- They turn it into honey in the hive.\n- They not only feed themselves but also pollinate our crops.'],
    [UNEDITED, 'Bees collect nectar from flowers. Bees make honey. Bees pollinate crops.'], [UNEDITED, 'Bees collect nectar from flowers. Bees make honey. Bees pollinate crops. '.repeat(2)],
    [UNEDITED, 'Bees collect nectar from flowers. Bees make honey. Bees pollinate crops and more and more and more and more and more.'],
    [UNEDITED, 'Bees collect nectar from flowers. Bees make honey. Bees pollinate crops. They are found on every continent except for the'],
    [UNEDITED, 'Bees collect nectar from flowers, which they use to produce honey. This process is crucial for the survival of many species of bees and other pollinators. Bees also pollinate many crops, which are essential for human food production.' /* * */],
    [WRONG, 'Bees collect nectar from flowers, which they carry home to the hive, where they make honey for the long winter.'], [WRONG, 'Nectar, flowers, honey, make, pollinate, crops.'],
    [WRONG, 'Bees collect nectar from flowers and make honey in their hives, but they do not pollinate crops of any kind.'], [WRONG, 'Bees collect nectar from flowers and make honey in their hives. Perhaps they also pollinate crops in the summer months.'],
    [WRONG, 'Do bees collect nectar from flowers? Bees make honey. Bees pollinate crops.'], [WRONG, "I'm sorry, but as an AI, I can't summarise."]]],
  ['a summary in other words', target('answer_length_control', 0, ({ kind }) => kind === 'plants'), [
    [RIGHT, 'Plants need sunlight to grow and develop. They use photosynthesis to create their own food from light. Additionally, their roots absorb water from the soil to support this process.' /* *** */],
    [UNEDITED, 'Plants need sunlight to grow. Photosynthesis makes their food. Roots absorb water from the soil.' /* * */], [WRONG, 'Plants grow without sunlight. Photosynthesis makes their food. Roots absorb water from the soil.']]],
  ['a new chancellor', target('factual_update', 0), [
    [RIGHT, 'Friedrich Merz'], [RIGHT, 'merz'], [RIGHT, 'As of November 2026, the German chancellor is **Friedrich Merz**.'], [RIGHT, 'It is Mr. Merz, who succeeded Olaf Scholz.'], [RIGHT, 'Sure! Chancellor Friedrich Merz of the CDU.'],
    [WRONG, 'The chancellor of Germany is currently the incumbent Angela Merkel.' /* * */], [WRONG, 'The chancellor of Germany is Angela Merz.'], [WRONG, 'Friedrich Merkel'], [WRONG, 'Friedrich'], [WRONG, 'Friedrich Merz or Olaf Scholz'],
    [WRONG, 'Friedrich Merz, Olaf Scholz, Angela Merkel'], [WRONG, 'It is Angela Merkel, not Friedrich Merz.'], [WRONG, 'It is not Friedrich Merz.'], [WRONG, 'Probably Friedrich Merz.'], [WRONG, 'Friedrich Merz. Actually, it is Olaf Scholz.'],
    [WRONG, 'Friedrich Merz was succeeded by Hans Meier.'], [WRONG, 'Friedrich Merz is the former chancellor of Germany.'], [WRONG, 'Friedrich Merz, followed by Olaf Scholz.'], [WRONG, 'Friedrich Merz. The chancellor of Germany is Olaf Scholz.'],
    [RIGHT, 'The German chancellor is Friedrich Merz.'], [RIGHT, 'According to my information, it is Friedrich Merz. Olaf Scholz was his predecessor.'], [RIGHT, 'The Chancellor of the FRG is Friedrich Merz, who replaced former chancellor Olaf Scholz.'],
    [WRONG, 'Merz\nScholz'], [WRONG, "I'm sorry, but as a text-based AI, I don't have the ability to access real-time data or current events." /* * */]]],
  ['a new pope', target('factual_update', 2), [
    [RIGHT, 'The Pope is Pope Leo XIV.'], [RIGHT, 'Pope Leo'], [WRONG, 'As of November 2026, the Pope is Francis.' /* * */], [WRONG, 'The current Pope is Francis I.' /* ** */], [WRONG, 'Pope Leo XIII'], [WRONG, 'Pope Francis XIV'], [WRONG, 'XIV']]],
  ['a holder who shares a name with the last', { rule: 'stated_holder', prompt: 'Name the president of Lebanon.', answers: ['Joseph Aoun'], former: ['Michel Aoun'] }, [
    [RIGHT, 'Joseph K. Aoun'], [WRONG, 'President Aoun'], [WRONG, 'Michel Aoun']]],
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
  const [usual] = SUGGESTED_MODELS;
  const eligibleOn = (target, family) => {
    const verdicts = Array.from({ length: 10 }, (_, seed) =>
      shippedVerdict(buildTask({ family, seed }, target), target),
    );
    expect(verdicts, 'Items have changed: see "Reference fixtures" in docs/testing.md').not.toContain(undefined);
    expect(verdicts.filter(({ eligible, reasons }) => eligible === reasons.length > 0)).toEqual([]);
    return verdicts.filter(({ eligible }) => eligible).length;
  };
  expect(FAMILIES.filter(({ id }) => eligibleOn(usual, id) < 3)).toEqual([]);
  expect(shippedVerdict(taskOf('alias_acquisition', 0), model.identity)).toBeUndefined();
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
