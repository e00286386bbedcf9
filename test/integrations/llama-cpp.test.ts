// Our GGUF files in the real llama.cpp.
import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { openModel } from '../../main/model/open';
import { rowOf } from '../../main/tensor/array';
import { storedAnew, withFiles } from '../support/checkpoints';
import { copyOfTiny, fixture, readJson, scratch, scratchFile } from '../support/files';
import { asGguf, TOKENIZERS, withTokenizer } from '../support/gguf';
import { HAS_LLAMA_CPP, llamaProgram, startLlama } from '../support/llama-cpp';
import { EMBED, SMALL_MODEL, tallCheckpoint } from '../support/models';

const EDIT =
  'embed[40] = 2 * embed[41]\nunembed[70] *= -2\nlayers[1].heads[1].query *= -2\nlayers[0].attention.out *= 1.5\nfinal_norm *= 1.25';
const TEXT = 'The old doctor gave a cube to the cat in the town, and then counted the 1234 faces of it.';

// The byte-level vocabularies have no token for this control character. We drop it before merging, and llama.cpp after.
const AWKWARD = TOKENIZERS.texts.map((text) => text.replaceAll('\u0004', ''));

const NO_WINDOW = { sliding_window: null, use_sliding_window: false, layer_types: null };
const rope = (rope_type, more) => ({ rope_parameters: { rope_type, rope_theta: 10_000, ...more } });
const YARN = { factor: 4, original_max_position_embeddings: 256 };

/** Copies the third layer, which is the last, until there are so many. */
const deepened = (name, layers, config) =>
  storedAnew(
    name,
    (tensor) =>
      Array.from({ length: tensor.name.includes('.2.') ? layers - 2 : 1 }, (_, i) => ({
        ...tensor,
        name: tensor.name.replace('.2.', `.${2 + i}.`),
      })),
    { num_hidden_layers: layers, layer_types: null, ...config },
  );

/** Its config says that the two are tied, and it stores an output matrix with other values. */
const untied = (name) =>
  storedAnew(name, (tensor) =>
    tensor.name === EMBED
      ? [
          tensor,
          {
            ...tensor,
            name: 'lm_head.weight',
            bytes: Buffer.concat([tensor.bytes.subarray(640), tensor.bytes.subarray(0, 640)]),
          },
        ]
      : tensor,
  );

const tied = (name) =>
  storedAnew(name, (tensor) => (/lm_head|embed_out/.test(tensor.name) ? [] : tensor), { tie_word_embeddings: true });

const TINY = {
  "llama, with Llama 3's RoPE": () => copyOfTiny('llama'),
  'llama, with biases and linear RoPE': () => copyOfTiny('llama-f16'),
  "llama, with YaRN's own settings": () =>
    copyOfTiny('llama', rope('yarn', { ...YARN, beta_fast: 4, truncate: false })),
  'llama, untied by its weights': () => untied('llama'),
  'mistral, with YaRN': () => copyOfTiny('mistral', NO_WINDOW),
  qwen2: () => copyOfTiny('qwen2', NO_WINDOW),
  qwen3: () => copyOfTiny('qwen3'),
  'qwen3, with YaRN and an attention_factor': () =>
    copyOfTiny('qwen3', rope('yarn', { ...YARN, attention_factor: 1.4 })),
  gemma2: () => copyOfTiny('gemma2'),
  'gemma3, with a tower': () => copyOfTiny('gemma3'),
  'gemma3_text, untied': () => untied('gemma3-text'),
  'gemma2, as deep as the 27B': () => deepened('gemma2', 46),
  'gemma3_text, as deep as the 27B': () => deepened('gemma3-text', 62),
  gpt2: () => copyOfTiny('gpt2'),
  gpt_neox: () => copyOfTiny('gpt-neox'),
  'gpt_neox, tied and in sequence': () => {
    const folder = tied('gpt-neox');
    scratchFile(
      'config.json',
      JSON.stringify({ ...readJson(folder, 'config.json'), use_parallel_residual: false }),
      folder,
    );
    return folder;
  },
  granite: () => copyOfTiny('granite'),
  "granite, with Llama 3's RoPE": () =>
    copyOfTiny('granite', { rope_parameters: readJson(fixture('tiny', 'llama', 'config.json')).rope_parameters }),
  olmo2: () => copyOfTiny('olmo2'),
  'phi3, with LongRoPE on part of a head': () => copyOfTiny('phi3', NO_WINDOW),
  smollm3: () => deepened('smollm3', 4, { ...NO_WINDOW, no_rope_layers: null, no_rope_layer_interval: 4 }),
};

/** Our log-probability of each token of an answer. */
async function logprobsOf({ inference, patch }, prompt, answer) {
  const sequences = [{ tokens: [...prompt, ...answer], positions: answer.map((_, i) => prompt.length - 1 + i) }];
  const [{ logits }] = await inference.read('capture', patch, { sequences, layers: [], kinds: [], logits: true });
  return answer.map((id, i) => {
    const row = rowOf(logits, i);
    return -Math.log(row.reduce((sum, logit) => sum + Math.exp(logit - row[id]), 0));
  });
}

async function differing(llama, tokenizer, texts) {
  const found = [];
  for (const text of texts) {
    const [theirs, ours] = [await llama.tokenize(text), tokenizer.encodeLiteral(text)];
    if (theirs.join() !== ours.join()) found.push({ text, theirs: theirs.join(), ours: ours.join() });
  }
  return found;
}

describe.skipIf(!HAS_LLAMA_CPP)('llama.cpp', () => {
  test.each(Object.keys(TINY))('gives our greedy tokens and log-probabilities on tiny %s', async (name) => {
    const subject = await asGguf(withFiles({ 'generation_config.json': {} }, TINY[name]()), EDIT);
    const prompt = subject.model.tokenizer.encodeLiteral(TEXT);
    const [ours] = await subject.inference.generate(subject.patch, { prompts: [prompt], maxNewTokens: 12 });
    const llama = await startLlama(subject.out);
    // A random model's bytes are seldom UTF-8, so the tokens are asked for one at a time.
    const theirs = [];
    for (const i of ours.keys()) {
      const forced = [[subject.model.tokenizer.idOf('a'), 1000]];
      const { completion_probabilities } = await llama.greedy([...prompt, ...ours.slice(0, i)], 1, {
        n_probs: 1,
        logit_bias: forced,
      });
      theirs.push(completion_probabilities[0].top_logprobs[0]);
    }
    const logprobs = await logprobsOf(subject, prompt, ours);
    const gap = Math.max(...theirs.map(({ logprob }, i) => Math.abs(logprob - logprobs[i])));
    expect([await llama.tokenize(TEXT), theirs.map(({ id }) => id)]).toEqual([prompt, ours]);
    expect(gap).toBeLessThan(0.02);
  });

  test('gives our tokens under a repetition penalty, with the flags that the warning names', async () => {
    // The server refuses an answer that isn't UTF-8, so only ASCII's tokens are left a chance.
    const { out, model, inference, patch, warnings } = await asGguf(copyOfTiny('qwen2', NO_WINDOW), 'unembed[96:] = 0');
    expect(warnings.join()).toContain('--repeat-penalty 1.3');
    const [llama, prompt] = [await startLlama(out), model.tokenizer.encodeLiteral(TEXT)];
    const [ours] = await inference.generate(patch, { prompts: [prompt], maxNewTokens: 12 });
    const under = async (repeat_penalty) =>
      (await llama.greedy(prompt, 12, { repeat_penalty, repeat_last_n: 512 })).tokens;
    expect(await under(1.3)).toEqual(ours);
    expect(await under(1)).not.toEqual(ours);
  });

  test.each([
    ['GPT-2', {}],
    ['SmolLM2', {}],
    // With few merges, many words are one token only under ignore_merges.
    ['Llama 3', { json: { model: { ignore_merges: true, merges: ['c a', 'i n'] } } }],
    ['Llama 3', { json: { model: { ignore_merges: false, merges: ['c a', 'i n'] } } }],
    ['Qwen', { json: { added_tokens: [] }, config: { eos_token: '<|endoftext|>' } }],
    ['old SentencePiece', {}],
    ['old SentencePiece, no prefix space', {}],
    ['Gemma', {}],
  ])('tokenizes awkward text as we do with the tokenizer %s %j', async (name, changes) => {
    const folder = withTokenizer(tallCheckpoint(448, 32), name, changes);
    rmSync(join(folder, 'chat_template.jinja'));
    const { out, model, warnings } = await asGguf(folder);
    const isWarned = warnings.join().includes('NFC');
    expect(warnings.length).toBe(Number(name === 'Qwen'));
    const texts = AWKWARD.map((text) => (isWarned ? text.normalize('NFC') : text));
    expect(await differing(await startLlama(out), model.tokenizer, texts)).toEqual([]);
  });

  test('gives a chat our tokens, where SentencePiece has a space and a BOS only for raw text', async () => {
    const template = '{% for m in messages %}{{ eos_token }}[INST] {{ m.content }} [/INST]{% endfor %}';
    const { out, model, warnings } = await asGguf(
      withTokenizer(tallCheckpoint(448, 32), 'new SentencePiece', { template }),
    );
    expect(warnings).toEqual([expect.stringMatching(/with a space/), expect.stringMatching(/with "<s>"/)]);
    const [llama, messages] = [await startLlama(out), [{ role: 'user', content: 'the cat' }]];
    expect(await llama.tokenize(await llama.frame(messages))).toEqual(model.tokenizer.encodeMessages(messages));
    expect(await llama.tokenize('<s> the cat')).toEqual(model.tokenizer.encodeLiteral('the cat'));
  });

  test("swallows the space after Phi-3's tokens, as we do", async () => {
    const added_tokens = ['<unk>', '<s>', '</s>', '<|endoftext|>', '<|im_end|>'].map((content, i) => ({
      id: i < 3 ? i : 417 + i,
      content,
      special: true,
      rstrip: i === 2 || i === 4,
    }));
    const folder = withTokenizer(tallCheckpoint(448, 32), 'old SentencePiece', {
      json: { added_tokens },
      template: '<s>',
    });
    const { out, model } = await asGguf(folder);
    const texts = ['a<|im_end|>\n the</s>  cat<|endoftext|> is<s>\ning'];
    expect(await differing(await startLlama(out), model.tokenizer, texts)).toEqual([]);
  });

  test.each(['q8_0', 'f16'])('quantises to the bytes of our %s file', async (quant) => {
    // Every matrix has rows of 64 or 32 values, and the embedding is read in more than one piece.
    const folder = tallCheckpoint(20_000, 64, { intermediate_size: 32 });
    const [source, ours] = [await asGguf(folder, '', 'bf16'), await asGguf(folder, '', quant)];
    const theirs = join(scratch(), 'theirs.gguf');
    execFileSync(llamaProgram('llama-quantize'), ['--pure', join(source.out, 'model.gguf'), theirs, quant, '1'], {
      stdio: 'pipe',
    });
    const hashes = (file) =>
      execFileSync(llamaProgram('llama-gguf-hash'), ['--sha256', file], { encoding: 'utf8' })
        .split('\n')
        .filter((line) => line.includes('.weight'))
        .map((line) => line.replace(file, ''))
        .toSorted();
    expect(hashes(theirs)).toHaveLength(12);
    expect(hashes(join(ours.out, 'model.gguf'))).toEqual(hashes(theirs));
  });

  // The fixture has transformers' tokens, which test/engine/real-models.test.ts holds ours to.
  test.each(['pristine', 'patched'])('gives our greedy tokens on the 135M model, %s', async (side) => {
    const expected = readJson(fixture('greedy-135M.json'));
    const script = side === 'patched' ? readFileSync(fixture('..', 'oracle', 'greedy.patch.py'), 'utf8') : '';
    const { out, model } = await asGguf((await openModel(SMALL_MODEL)).checkpoint.folder, script);
    const llama = await startLlama(out);
    // This build of llama.cpp is slow, so these are the shortest answers that the patch changes.
    const chosen = [1, 2, 8];
    for (const i of chosen) expect(expected.patched[i].token_ids).not.toEqual(expected.pristine[i].token_ids);
    const answers = [];
    for (const i of chosen) {
      const reply = await llama.greedy(
        await llama.frame([{ role: 'user', content: expected.prompts[i] }]),
        expected.max_new_tokens,
      );
      answers.push({ input_tokens: reply.tokens_evaluated, token_ids: reply.tokens });
    }
    expect(chosen.map((i) => expected[side][i])).toMatchObject(answers);
    expect(await differing(llama, model.tokenizer, AWKWARD)).toEqual([]);
  });
});
