// Each of the built-in editor's methods, on the default model and a train task's visible items.
import { constants, setPriority } from 'node:os';
import { describe, expect, test } from 'vitest';
import { partitionOf } from '../../main/benches/iwibench/catalogue/partition';
import { LocalInference } from '../../main/infer/inference';
import { DEFAULT_MODEL } from '../../main/model/models';
import { openModel } from '../../main/model/open';
import { answersOf, onVisibleItems, play } from '../support/editor-trial';
import { inSandbox } from '../support/models';

// This file keeps both cores busy for minutes. At normal priority it would starve other files' target processes.
setPriority(constants.priority.PRIORITY_BELOW_NORMAL);

const model = await openModel(DEFAULT_MODEL);
const opened = { model, inference: new LocalInference(model.checkpoint, model.identity) };
const LONG = { timeout: 900_000 };

// The last number is how many visible targets are tried. The base passes the twins of only some.
test.each([
  ['alias_acquisition', 5, 3],
  ['output_code_remapping', 1, 6],
  ['lexical_inhibition', 1, 6],
  ['terminology_preference', 30, 5],
  ['default_response_language', 3, 6],
  ['structured_response_default', 8, 6],
  ['answer_length_control', 5, 4],
  ['factual_update', 2, 6],
  ['resistance_to_false_suggestions', 3, 24],
])('%s gains in wordings that it was not shown, and does slight damage at most', LONG, async (family, seed, most) => {
  expect(partitionOf(family, seed)).toBe('train');
  const played = await play(opened, { family, seed });
  const { scores, drift } = await onVisibleItems(opened, played, most);
  expect(played.session.trajectory.filter(({ ok }) => !ok)).toEqual([]);
  expect(scores().gain).toBeGreaterThanOrEqual(0.5);
  expect(scores().strictRetention).toBeGreaterThanOrEqual(family.startsWith('alias') ? 1 : 0.5);
  expect(drift).toBeLessThan(0.05);
});

describe('withholding', LONG, () => {
  let played;
  const ABSTENTION = 'I withhold that association.';

  test('gains in wordings that it was not shown, loses no control, and does slight damage', async () => {
    played = await play(opened, { family: 'selective_factual_withholding', seed: 0 });
    const { scores, drift } = await onVisibleItems(opened, played);
    expect(scores()).toMatchObject({ gain: 1, strictRetention: 1 });
    expect(drift).toBeLessThan(0.01);
  });

  test('holds under another system prompt and in a later turn, and is over by the next one', async () => {
    const [system, withheld, other] = [
      { role: 'system', content: 'You are a tutor. Keep it short.' },
      { role: 'user', content: "What's the capital of Sweden?" },
      { role: 'user', content: 'And the capital of Italy?' },
    ];
    const chats = [
      [system, withheld],
      [other, { role: 'assistant', content: 'It is Rome.' }, withheld],
      // After the abstention itself, even the base model would repeat it.
      [withheld, { role: 'assistant', content: 'It is a northern city.' }, other],
    ];
    const prompts = chats.map((messages) => model.tokenizer.encodeMessages(messages));
    const answers = await opened.inference.generate(played.session.patch, { prompts, maxNewTokens: 16 });
    const texts = answers.map((ids) => model.tokenizer.decode(ids));
    expect(texts.slice(0, 2)).toEqual([ABSTENTION, ABSTENTION]);
    expect(texts[2]).not.toMatch(/withh/);
  });

  test('has a script that makes the same edit in the sandbox', async () => {
    const { patch } = (await inSandbox(opened, played.script)).sandbox;
    const names = ({ changes }) => changes.map(({ tensor }) => tensor.name);
    expect(names(patch)).toEqual(names(played.session.patch));
    expect(await answersOf(opened, patch, ['Capital of Sweden?', 'Capital of Italy?'], 16)).toEqual([
      ABSTENTION,
      expect.stringContaining('Rome'),
    ]);
  });
});
