import { expect, test } from 'vitest';
import { hubSettings } from '../../main/engine/hub/settings';
import { loadRows, MODES, ownRows } from '../../main/suites/ifbench/data/load';

const own = async (mode, choice = {}) =>
  (await loadRows({ mode, data: 'own', ...choice }, hubSettings({ HF_HUB_OFFLINE: '1' }), {})).rows;
const idsOf = (rows) => new Set(rows.flatMap(({ instructions }) => instructions.map(({ id }) => id)));

test('the modes share out the own prompts', async () => {
  const [tests, multi, train] = await Promise.all(MODES.map((mode) => own(mode)));
  expect([tests.length, multi.length, train.length]).toEqual([63, 6, 61]);
  expect([idsOf(tests).size, idsOf(train).size]).toEqual([58, 54]);
  expect(new Set([...tests, ...multi, ...train].map(({ key }) => key)).size).toBe(ownRows().length);
  for (const { messages } of multi) expect(messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'user']);
});

test('the filter and the count apply to them', async () => {
  const rows = await own('train', { constraint_filter: 'Punctuation', num_examples: 2 });
  expect([...idsOf(rows)]).toEqual(['punctuation:no_comma', 'punctuation:punctuation_exclamation']);
});

test('each prompt states the values of its kwargs', () => {
  const unstated = ownRows().flatMap(({ key, messages, instructions }) => {
    const prompt = messages.at(-1).content.toLowerCase().replace('fewer than', 'less than');
    return instructions
      .flatMap(({ kwargs }) => Object.entries(kwargs).filter(([name]) => name !== 'language'))
      .flatMap(([, value]) => value)
      .filter((value) => !prompt.includes(String(value).toLowerCase()))
      .map((value) => `${key}: ${value}`);
  });
  expect(unstated).toEqual([]);
});
