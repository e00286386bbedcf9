// Fine-tunes that are not stored quite as their base is. The tiny Llama has 384 rows for 321 tokens.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Checkpoint } from '../../main/model/checkpoint';
import { importCheckpoint } from '../../main/patch/exchange/import-checkpoint';
import { storedAnew, withFiles } from '../support/checkpoints';
import { fixture, readJson } from '../support/files';
import { EMBED, tiny } from '../support/models';

const base = (await tiny()).model.checkpoint;
const ROW_BYTES = 64;
const TOKENIZER = readJson(fixture('tiny', 'llama', 'tokenizer.json'));
const withToken = (content, id) => ({
  'tokenizer.json': {
    ...TOKENIZER,
    model: { ...TOKENIZER.model, vocab: { ...TOKENIZER.model.vocab, [content]: id } },
  },
});
const naming = (key, content) => ({
  'tokenizer_config.json': { ...readJson(fixture('tiny', 'llama', 'tokenizer_config.json')), [key]: content },
});

async function imported(from, folder) {
  const { weights, warnings } = await importCheckpoint(from, await Checkpoint.open(folder, ['config.json']));
  return { rows: weights.touched.map((tensor) => [tensor.name, ...weights.touchedRows(tensor)]), warnings };
}

/** With row 5 of its embedding zeroed. */
function resized(vocab_size, files = {}, hasTokenizer = true) {
  const resize = (tensor) => {
    const bytes = Buffer.alloc(vocab_size * ROW_BYTES, tensor.bytes).fill(0, 5 * ROW_BYTES, 6 * ROW_BYTES);
    return { ...tensor, shape: [vocab_size, 32], bytes };
  };
  const folder = storedAnew('llama', (tensor) => (tensor.name === EMBED ? resize(tensor) : tensor), { vocab_size });
  if (!hasTokenizer) rmSync(join(folder, 'tokenizer.json'));
  return withFiles(files, folder);
}

test.each([
  [
    'trimmed padding',
    () => resized(321, {}, false),
    /lacks the last 63 of this model's 384 token rows. They are padding/,
  ],
  ['trimmed tokens', () => resized(319), /last 65 .* hold 2 tokens, such as/],
  [
    'added padding',
    () => resized(400),
    /16 token rows beyond this model's 384, which the patch leaves out. They are padding/,
  ],
  ['added rows and no tokenizer', () => resized(385, {}, false), /check that they are padding/],
  [
    'an added pad_token',
    () => resized(385, { ...withToken('[PAD]', 384), ...naming('pad_token', '[PAD]') }),
    /1 token row beyond/,
  ],
  ['a new token in a row of padding', () => resized(384, withToken('<tool>', 321)), /in 1 token, such as "<tool>"/],
])('a fine-tune with %s gives the rows that it shares, and says so', async (_, make, warning) => {
  expect(await imported(base, make())).toEqual({ rows: [[EMBED, 5]], warnings: [expect.stringMatching(warning)] });
});

test.each([
  [
    'a new token',
    () => resized(400, withToken('<tool>', 384)),
    /adds 1 token, such as "<tool>", that this model has no rows for/,
  ],
  [
    'a pad_token that its template writes',
    () => resized(385, { ...withToken('[PAD]', 384), ...naming('pad_token', '[PAD]'), 'chat_template.jinja': '[PAD]' }),
    /adds 1 token/,
  ],
  [
    'a new stop token',
    () => resized(385, { 'generation_config.json': { eos_token_id: 384 } }, false),
    /ends its answers with token 384/,
  ],
  ['a pruned vocabulary', () => resized(300, {}, false), /no rows for 21 tokens/],
])('a fine-tune with %s is refused', (_, make, message) => expect(imported(base, make())).rejects.toThrow(message));

test('a fine-tune may untie the head, as long as both copies are equal', async () => {
  const untied = (bytesOf) =>
    storedAnew(
      'llama',
      (tensor) =>
        tensor.name === EMBED ? [tensor, { ...tensor, name: 'lm_head.weight', bytes: bytesOf(tensor) }] : tensor,
      { tie_word_embeddings: false },
    );
  expect(
    await imported(
      base,
      untied(({ bytes }) => bytes),
    ),
  ).toEqual({ rows: [], warnings: [] });
  await expect(
    imported(
      base,
      untied(({ bytes }) => Buffer.alloc(bytes.length)),
    ),
  ).rejects.toThrow(/has unequal/);
});

test('the text model of a multimodal one may be saved alone', async () => {
  const { text_config } = readJson(fixture('tiny', 'gemma3', 'config.json'));
  const folder = storedAnew('gemma3', ({ name, bytes, ...rest }) => {
    const changed = name.endsWith('model.norm.weight') ? Buffer.alloc(bytes.length) : bytes;
    return name.startsWith('language_model.')
      ? { ...rest, name: name.replace('language_model.', ''), bytes: changed }
      : [];
  });
  withFiles({ 'config.json': { ...text_config, model_type: 'gemma3_text' } }, folder);
  expect((await imported((await tiny('gemma3')).model.checkpoint, folder)).rows).toEqual([
    ['model.language_model.norm.weight', 0],
  ]);
});
