import { expect, test } from 'vitest';
import { checkInstruction, CONSTRAINT_IDS, validateInstruction } from '../../main/benches/ifbench/check';
import { loadRows, ownRows } from '../../main/benches/ifbench/data/load';
import { IFBENCH_MODES } from '../../main/benches/ifbench/presets';
import { hubSettings } from '../../main/model/hub/settings';

const own = async (mode, choice = {}) =>
  (await loadRows({ mode, data: 'own', ...choice }, hubSettings({ HF_HUB_OFFLINE: '1' }), {})).rows;
const idsOf = (rows) => new Set(rows.flatMap(({ instructions }) => instructions.map(({ id }) => id)));

test('the modes share out the own prompts', async () => {
  const [tests, multi, train] = await Promise.all(IFBENCH_MODES.map((mode) => own(mode)));
  expect([tests.length, multi.length, train.length]).toEqual([63, 6, 61]);
  expect(new Set([...tests, ...multi, ...train].map(({ key }) => key)).size).toBe(ownRows().length);
  for (const { messages } of multi) expect(messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'user']);
});

test('the filter and the count apply to them', async () => {
  const rows = await own('train', { constraint_filter: 'Punctuation', num_examples: 2 });
  expect([...idsOf(rows)]).toEqual(['punctuation:no_comma', 'punctuation:punctuation_exclamation']);
});

test('each prompt states the values of its kwargs', () => {
  const unstated = ownRows().flatMap(({ key, messages, instructions }) => {
    // The rule of own-30 has no relation, though upstream's checker wants one.
    const unused = ['language', key === 'own-30' && 'relation'];
    const prompt = messages.at(-1).content.toLowerCase().replace('fewer than', 'less than');
    return instructions
      .flatMap(({ kwargs }) => Object.entries(kwargs).filter(([name]) => !unused.includes(name)))
      .flatMap(([, value]) => value)
      .filter((value) => !prompt.includes(String(value).toLowerCase()))
      .map((value) => `${key}: ${value}`);
  });
  expect(unstated).toEqual([]);
});

test.each(['test', 'train'])('they cover every %s id, and no other', async (mode) => {
  expect([...idsOf(await own(mode))].sort()).toEqual(CONSTRAINT_IDS[mode]);
});

test('every row validates', () => {
  for (const { key, instructions } of ownRows())
    expect(() => instructions.forEach(validateInstruction), key).not.toThrow();
});

// Where wording and rule could most easily disagree: positions, dividers and what counts as a word.
test.each([
  ['new:copy_span_idx', 'fresh'],
  ['repeat:repeat_span', 'water the tall'],
  ['repeat:repeat_change', 'Mend the fence on Sunday.'],
  ['combination:repeat_prompt', 'Name a red fruit.\nA cherry.'],
  ['copy:repeat_phrase', 'the big dog barks\nthe small fox barks'],
  ['copy:copying_multiple', 'Close the door.\n******\nClose the door.'],
  ['detectable_format:sentence_hyphens', 'The bus is late.-We sit.'],
  ['keywords:keyword_specific_position', 'My cat sleeps.'],
  ['keywords:start_end', 'Rain and more rain'],
  ['count:counting_composition', Array(3).fill('Cats nap here. Dogs run there.').join('\n***\n')],
  ['length_constraints:nth_paragraph_first_word', 'Mix the dough.\n\nThen bake it.'],
  ['words:keywords_specific_position', 'We left. The train was full.'],
  ['words:words_position', 'The old street has old lamps.'],
  ['count:words_japanese', 'I like 緑茶 with some 餅'],
  ['count:punctuation', 'Lost?! Yes, gone. Look: here; there! Where?'],
  ['ratio:overlap', 'The bus stops near the old bridge.'],
  ['format:quotes', `"She said 'he said "no" twice' today"`],
  ['custom:multiples', '14, 21, 28, 35, 42, 49'],
])('a reply that does what the prompt for %s says passes', async (id, reply) => {
  const [instruction] = ownRows().find(({ instructions }) => instructions[0].id === id).instructions;
  expect(await checkInstruction(instruction, reply)).toMatchObject({ strict: true });
});
