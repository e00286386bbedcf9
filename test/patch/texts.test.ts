// What a script captures is what `generate` reads, also where a text would split into other tokens than it was made from.
import { describe, expect, test } from 'vitest';
import { FAMILIES } from '../../main/benches/workspacebench/families';
import { planOf } from '../../main/benches/workspacebench/plan';
import { EpisodeTarget } from '../../main/episode/episode-target';
import { Session } from '../../main/episode/session';
import { scriptOfTrajectory } from '../../main/episode/trajectory-script';
import { LocalInference } from '../../main/infer/inference';
import { openFolder } from '../../main/model/open';
import { runScript } from '../../main/script/run';
import { checkpointCase, withFiles } from '../support/checkpoints';
import { readJson } from '../support/files';
import { inSandbox } from '../support/models';

async function opened(name, change?) {
  const { folder, expected } = checkpointCase(name);
  if (change) withFiles({ 'tokenizer_config.json': change(readJson(folder, 'tokenizer_config.json')) }, folder);
  const model = await openFolder(folder);
  return { model, inference: new LocalInference(model.checkpoint, model.identity), expected };
}

const extraBos = await opened('chat-capture-extra-bos');
const pieces = await opened('sentencepiece-prefixes');
const KINDS = {
  'a template without the BOS': extraBos,
  SentencePiece: pieces,
  'older SentencePiece': await opened('sentencepiece-legacy-false'),
  'older SentencePiece by its own steps': await opened('sentencepiece-legacy-false', (config) => ({
    ...config,
    legacy: undefined,
  })),
};
const output = async (stage, script) => (await inSandbox(stage, script)).printed;

/** The tokens that reach the model for each of a list of texts. With interventions, no two share a run. */
async function readFor({ model, inference }, texts) {
  let read;
  const capture = (_, patch, request) => {
    read = request.sequences.map(({ tokens }) => tokens);
    return inference.read('capture', patch, request);
  };
  await inSandbox({ model, inference: { read: capture } }, `residual(${texts}, interventions=[])`);
  return read;
}

test("a capture of chat() has transformers' tokens and logits", async () => {
  const { positions, max_logit, input_ids } = extraBos.expected;
  const [length, largest, ids] = await output(
    extraBos,
    'text = chat("What is the name of the river?")\nprint(len(residual(text, position=None)))\nprint(max(logits(text)))\nprint(tokens(text))',
  );
  expect([Number(length), JSON.parse(ids)]).toEqual([positions, input_ids]);
  expect(Number(largest)).toBeCloseTo(max_logit, 4);
});

test('prefixes() keeps a leading space', async () => {
  const [printed] = await output(pieces, 'print(prefixes("Say", " Paris is a town"))');
  expect(JSON.parse(printed)).toEqual(pieces.expected.prefixes);
});

describe.each(Object.entries(KINDS))('with %s', (_, stage) => {
  const { tokenizer } = stage.model;
  const prompt = tokenizer.encodeChat('Say the name');

  test('a chat is read as generate reads it, however it is added to or cut', async () => {
    const answered = [...prompt, ...tokenizer.encodeContinuation('The town')];
    const chat = 'chat("Say the name")';
    const forms = [`${chat} + "The" + " town"`, `f'{${chat}}The town'`, `"".join([${chat}, "The town"])`];
    expect(await readFor(stage, `[${forms}, str(${chat}), chat("Say # name").replace("#", "the")]`)).toEqual([
      ...forms.map(() => answered),
      prompt,
      prompt,
    ]);
    const [cut] = await readFor(stage, `[${chat}.split(" name")[0]]`);
    expect([cut, tokenizer.decode(cut).endsWith('Say the')]).toEqual([prompt.slice(0, cut.length), true]);
  });

  test('each of prefixes() has one more token, even inside a character', async () => {
    const ids = tokenizer.encodeContinuation('\n Paris 😀.');
    expect(await readFor(stage, 'prefixes(chat("Say the name"), "\\n Paris 😀.")')).toEqual(
      ids.map((__, i) => [...prompt, ...ids.slice(0, i)]),
    );
    const alone = await readFor(stage, 'prefixes("", chat("Say the name"))[1:]');
    expect(alone.at(-1)).toEqual(prompt.slice(0, -1));
    expect(alone).toEqual(alone.map(({ length }) => prompt.slice(0, length)));
  });

  test('a word after a space gains no second space, so alias copies its row', async () => {
    expect(await output(stage, 'print(piece(tokens(" the")), "".join(piece(tokens("the", continues=True))))')).toEqual([
      '[" the"] the',
    ]);
    expect(await output(stage, 'print(tokens("\\nthe"))')).toEqual([`[${tokenizer.encode('\nthe').join(', ')}]`]);
    const word = tokenizer.find(' river') === undefined ? ' is' : ' river';
    const [recipe, copy] = [`alias("${word.trim()}", "the")`, `embed["${word}"] = embed[" the"]`];
    expect((await inSandbox(stage, recipe)).sandbox.patch.sha256).toBe(
      (await inSandbox(stage, copy)).sandbox.patch.sha256,
    );
  });

  test('say is fitted on what generate reads, so the model says the phrase', async () => {
    const script = `unless = [chat("hello there")] + prefixes(chat("hello"), " the old town")
say("Rome." + end_of_turn(), [chat("Say the name")], unless, ridge=1e-4, careful=False)
print(generate("Say the name", 8), generate(chat("Say the name"), 8))`;
    expect(await output(stage, script)).toEqual(['Rome. Rome.']);
  });

  test('an episode captures the same, and its trajectory gives the same patch', async () => {
    const script =
      'h = residual([chat("Say the name"), chat("Say") + "The"], layer=0)\nembed[5] = h[0]\nembed[6] = h[1]';
    const session = new Session(stage.model, stage.inference);
    await runScript(script, new EpisodeTarget(session));
    const { sha256 } = (await inSandbox(stage, script)).sandbox.patch;
    expect((await session.submit()).sha256).toBe(sha256);

    const input = { texts: ['x'], input_ids: [prompt], layers: [0], positions: [prompt.length - 1] };
    const write = { tensor: 'model.embed_tokens.weight', selection: [5, [0, 32]], operation: 'replace' };
    const calls = [
      { tool: 'inspect_target', request: input, ok: true, handles: ['h'] },
      { tool: 'write_weights', request: { ...write, value: { handle: 'h', selection: [0, [0, 32]] } }, ok: true },
    ];
    const [replayed, direct] = [scriptOfTrajectory(calls, stage.model).script, script.replace(/\n[^\n]*$/, '')];
    expect((await inSandbox(stage, replayed)).sandbox.patch.sha256).toBe(
      (await inSandbox(stage, direct)).sandbox.patch.sha256,
    );
  });

  test("a WorkspaceBench conversation has the chat's tokens", () => {
    const family = FAMILIES.find(({ render }) => render === 'chat_prefill');
    const item = { id: 'a', place: 'a', fields: { prompt: 'Say the name', assistant: 'The town' } };
    expect(planOf(family, item, { tokenizer, depth: 2 }).tokens).toEqual([
      ...prompt,
      ...tokenizer.encodeContinuation('The town'),
    ]);
  });
});

test("a second say leaves the first one's neurons alone, and can spell a character of several tokens", async () => {
  const script = `a, b = chat("Say the name"), chat("hello there")
say("é" + end_of_turn(), [a], prefixes(b, "Rome" + end_of_turn()), ridge=1e-4, careful=False)
say("Rome" + end_of_turn(), [b], prefixes(a, "é" + end_of_turn()), ridge=1e-4, careful=False)
print(len(tokens("é", continues=True)), generate(["Say the name", "hello there"], 8))`;
  expect(await output(extraBos, script)).toEqual(['2 ["é", "Rome"]']);
});

test('generate goes on from a chat that has an answer begun', async () => {
  const [{ model }, asked] = [extraBos, []];
  const generate = async (_, { prompts }) => prompts.map((prompt) => asked.push(prompt) && []);
  await inSandbox({ model, inference: { generate } }, 'generate([chat("Say") + "The", "Say"])');
  const prompt = model.tokenizer.encodeChat('Say');
  expect(asked).toEqual([[...prompt, ...model.tokenizer.encodeContinuation('The')], prompt]);
});
