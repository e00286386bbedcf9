import { describe, expect, test } from 'vitest';
import { sha256 } from '../../main/common/hash';
import { Tokenizer } from '../../main/model/tokenizer';
import { withFiles } from '../support/checkpoints';
import { fixture, readJson } from '../support/files';

const { vocabs, texts, continuations, cases } = readJson(fixture('tokenizers.json'));

function open(name, json = {}, config = {}) {
  const { vocab, files } = cases[name];
  const { model, ...steps } = files['tokenizer.json'];
  const whole = { ...vocabs[vocab], ...model, ...json.model };
  return Tokenizer.open(
    withFiles({
      ...files,
      'tokenizer.json': { ...steps, ...json, model: { ...whole, type: whole.type ?? undefined } },
      'tokenizer_config.json': { ...files['tokenizer_config.json'], ...config },
    }),
  );
}

test.each(Object.keys(cases))("%s: the tokens and the decoded text are transformers'", async (name) => {
  const tokenizer = await open(name);
  const readings = texts.map((text) => {
    const ids = tokenizer.encodeLiteral(text);
    return [ids, tokenizer.decode(ids, true), tokenizer.decode(ids.toReversed())];
  });
  cases[name].readings.forEach((expected, i) => expect(readings[i], JSON.stringify(texts[i])).toEqual(expected));
  expect(sha256(JSON.stringify(readings))).toBe(cases[name].sha256);
});

describe('a continuation', () => {
  test.each(Object.keys(cases).filter((name) => cases[name].continuations))(
    '%s: is what transformers adds to an earlier text',
    async (name) => {
      const tokenizer = await open(name);
      const found = continuations.map((text) => tokenizer.encodeContinuation(text));
      expect(found.map((ids) => [ids, tokenizer.decodeContinuation(ids)])).toEqual(cases[name].continuations);
    },
  );

  test.each(['old SentencePiece', 'old SentencePiece, legacy true', 'new SentencePiece'])(
    '%s: has a space only where its text has one',
    async (name) => {
      const [tokenizer, { vocab }] = [await open(name), vocabs.pieces];
      expect([' Paris', 'ing'].map((text) => tokenizer.encodeContinuation(text))).toEqual([
        [vocab['▁Paris']],
        [vocab.ing],
      ]);
      expect([' Paris', 'ing', 'a', ''].map((text) => tokenizer.find(text))).toEqual([
        vocab['▁Paris'],
        vocab.ing,
        vocab.a,
        undefined,
      ]);
    },
  );
});

test("a class whose settings are left out keeps tokenizer.json's own steps", async () => {
  const pairs = [
    ['old SentencePiece', 'LlamaTokenizer', '<s>the'],
    ['SmolLM2', 'GPT2Tokenizer', '1 ½ 12'],
  ];
  for (const [name, tokenizer_class, text] of pairs)
    expect((await open(name, {}, { tokenizer_class })).encode(text)).toEqual((await open(name)).encode(text));
});

const splitAt = (Regex) => ({ pre_tokenizer: { type: 'Split', pattern: { Regex }, behavior: 'Isolated' } });

test.each([
  [{ pre_tokenizer: { type: 'UnicodeScripts' } }, {}, /the pre-tokenizer "UnicodeScripts", which is not supported/],
  [{ normalizer: { type: 'Sequence', normalizers: [{ type: 'constructor' }] } }, {}, /the normalizer "constructor"/],
  [{ decoder: { type: 'CTC' } }, {}, /the decoder "CTC"/],
  [{ post_processor: { type: 'Newer' } }, {}, /the post-processor "Newer"/],
  [{ model: { type: 'Newer' } }, {}, /the model "Newer"/],
  [{ model: { dropout: 0.1 } }, {}, /BPE dropout/],
  [{ model: { continuing_subword_prefix: '##' } }, {}, /continuing_subword_prefix/],
  [{ pre_tokenizer: { type: 'Digits' } }, {}, /Digits pre-tokenizer: individual_digits/],
  [splitAt('\\Ga'), {}, /the pattern .*Ga/],
  [splitAt('(?i:é)'), {}, /the pattern .*é/],
  [splitAt('(?i:ss)'), {}, /the pattern .*ss/],
  [splitAt('(?i)a'), {}, /the pattern/],
  [{}, { sanitize_control_tokens: true }, /tokenizer_config.json has sanitize_control_tokens/],
  [{}, { fast_tokenizer_files: ['tokenizer.4.0.json'] }, /tokenizer_config.json has fast_tokenizer_files/],
])('%j %j is refused by name', (json, config, message) =>
  expect(open('SmolLM2', json, config)).rejects.toThrow(message),
);

test('a token with part of a character is labelled by its bytes', async () => {
  const tokenizer = await Tokenizer.open(fixture('tiny', 'qwen2'));
  const labelsOf = (text) => tokenizer.encodeContinuation(text).map((id) => tokenizer.label(id));
  expect(labelsOf('a🦊').join('')).toBe('a<0xF0><0x9F><0xA6><0x8A>');
  expect(labelsOf(' cube').join('')).toBe(' cube');
});
