import { expect, test } from 'vitest';
import { checkInstruction } from '../../main/benches/ifbench/check';
import { scoreRow } from '../../main/benches/ifbench/suite';
import { CORRECTIONS } from '../support/ifbench-corrections';

test.each(CORRECTIONS)("%s is judged as its prompt asks, beside upstream's mistake", async (id, kwargs, good, bad) => {
  const replies = [...good, ...bad];
  const results = await Promise.all(replies.map((reply) => checkInstruction({ id, kwargs }, reply)));
  expect(replies.filter((_, i) => results[i].strict)).toEqual(good);
  expect(replies.filter((_, i) => results[i].as_published.strict)).toEqual(bad);
});

test("a row's measures are there twice, corrected and as published", async () => {
  const instructions = [{ id: 'format:sub-bullets', kwargs: {} }];
  expect((await scoreRow({ instructions }, { text: 'No bullets here.', cut: false })).values).toMatchObject({
    prompt_loose: 0,
    instruction_strict: [0],
    constraint_adherence_reward: 0,
    as_published_prompt_loose: 1,
    as_published_instruction_strict: [1],
  });
});

test('loose scoring is corrected too', async () => {
  expect(await checkInstruction({ id: 'format:sub-bullets', kwargs: {} }, '* a\n* b\n* c')).toMatchObject({
    loose: false,
    as_published: { strict: false, loose: true },
  });
});

test.each([
  ['detectable_format:constrained_response', {}, "Choose from: ('I think yes.', 'I think no.')", 'I think no.'],
  ['keywords:word_once', { keyword: 'cat' }, 'Include keyword cat in your response.', 'Cat eats cat'],
])("%s follows the row's own wording", async (id, kwargs, content, text) => {
  const verdictWith = async (messages) =>
    (await scoreRow({ instructions: [{ id, kwargs }], messages }, { text, cut: false })).checks[0];
  expect(await verdictWith([{ role: 'user', content }])).toMatchObject({
    strict: true,
    as_published: { strict: false },
  });
  expect(await verdictWith([{ role: 'user', content: 'Say it once.' }])).toMatchObject({ strict: false });
});
