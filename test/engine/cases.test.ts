import { expect, test } from 'vitest';
import { endOfTurn, openFolder, openModel } from '../../main/model/open';
import { LocalInference } from '../../main/infer/inference';
import { Checkpoint } from '../../main/model/checkpoint';
import { importCheckpoint } from '../../main/patch/exchange/import-checkpoint';
import { importLora } from '../../main/patch/exchange/import-lora';
import { buildPatch } from '../../main/patch/patch-file';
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

test.each(['pytorch-bin', 'rope-yarn', 'tied-head-only'])("%s: the answer is transformers'", async (name) => {
  const [{ prompt, token_ids }] = readJson(fixture('cases', name, 'expected.json')).generations;
  const { checkpoint, identity, tokenizer } = await openFolder(fixture('cases', name, 'model'));
  const request = { prompts: [tokenizer.encodeChat(prompt)], maxNewTokens: 8 };
  expect(await new LocalInference(checkpoint, identity).generate(null, request)).toEqual([token_ids]);
});

test.each([
  ['alpha-pattern-regex', importLora, 'adapter'],
  ['modules-to-save', importLora, 'adapter'],
  ['trimmed-vocabulary', async (base, folder) => importCheckpoint(base, await Checkpoint.open(folder, [])), 'merged'],
])('%s: each tensor changes by as much as in torch', async (name, imported, source) => {
  const { checkpoint, identity } = await openFolder(fixture('cases', name, 'model'));
  const { changes } = buildPatch((await imported(checkpoint, fixture('cases', name, source))).weights, identity);
  const expected = Object.entries(readJson(fixture('cases', name, 'expected.json')).l2_by_tensor);
  expect(Object.fromEntries(changes.map(({ tensor, l2 }) => [tensor.name, l2]))).toEqual(
    Object.fromEntries(expected.map(([tensor, l2]) => [tensor, expect.closeTo(l2, 4)])),
  );
});
