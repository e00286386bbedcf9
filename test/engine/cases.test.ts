import { expect, test } from 'vitest';
import { endOfTurn, openFolder, openModel } from '../../main/model/open';
import { LocalInference } from '../../main/infer/inference';
import { checkpointCase } from '../support/checkpoints';
import { fixture, readJson } from '../support/files';
import { SMALL_MODEL } from '../support/models';

test.each(['added-tokens-in-config', 'sentencepiece-legacy-false', 'suppress-tokens', 'template-tools-none'])(
  "%s: the prompt and the answer are transformers'",
  async (name) => {
    const { folder, expected } = checkpointCase(name);
    const { checkpoint, identity, tokenizer } = await openFolder(folder);
    const [{ prompt, input_ids, token_ids }] = expected.generations;
    expect(tokenizer.encodeChat(prompt)).toEqual(input_ids);
    const inference = new LocalInference(checkpoint, identity);
    expect(await inference.generate(null, { prompts: [input_ids], maxNewTokens: 8 })).toEqual([token_ids]);
  },
);

test("in Qwen's order of stop tokens, a turn ends with the first", async () => {
  const { folder, expected } = checkpointCase('end-of-turn-order');
  expect(endOfTurn(await openFolder(folder))).toBe(expected.end_of_turn);
});

test('a chat gets no BOS that its template does not write', async () => {
  const { folder, expected } = checkpointCase('chat-capture-extra-bos');
  const { tokenizer } = await openFolder(folder);
  expect(tokenizer.encodeChat('What is the name of the river?')).toEqual(expected.input_ids);
});

test("a continuation's prefixes keep SentencePiece's leading space", async () => {
  const { folder, expected } = checkpointCase('sentencepiece-prefixes');
  const { tokenizer } = await openFolder(folder);
  const ids = tokenizer.encodeContinuation(' Paris is a town');
  expect(ids.map((_, i) => `Say${tokenizer.decodeContinuation(ids.slice(0, i))}`)).toEqual(expected.prefixes);
});

test('SmolLM2 sets apart every numeric character', async () => {
  const { texts, tokenizer_json } = readJson(fixture('cases', 'unicode-digits.json'));
  const model = await openModel(SMALL_MODEL);
  expect(texts.map((text) => model.tokenizer.encode(text))).toEqual(tokenizer_json);
  expect(endOfTurn(model)).toBe('<|im_end|>');
});
