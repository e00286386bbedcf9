// Chat Completions through OpenAI's own SDK, and conversations on the command line.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import OpenAI from 'openai';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { jsonLines } from '../../main/common/journal';
import { encodeConversation } from '../../main/model/conversation';
import { Tokenizer } from '../../main/model/tokenizer';
import { Reply } from '../../main/workbench/chat/reply';
import { readConversations } from '../../main/workbench/commands/prompt-file';
import { cliJson, expectRefusal, serve } from '../support/cli';
import { solved, target } from '../support/fake-llm';
import { copyOfTiny, fixture, scratch, scratchFile } from '../support/files';
import { tiny } from '../support/models';
import { service } from '../support/service';

const [TINY, PATCH] = [fixture('tiny', 'qwen2'), scratchFile('p.safetensors', solved.bytes)];
const { tokenizer } = target.model;
const [system, user, assistant] = ['system', 'user', 'assistant'].map((role) => (content) => ({ role, content }));
const messages = [system('the old doctor'), user('some silver'), assistant('is a square'), user('a cube')];
const prompt = tokenizer.encodeMessages(messages);
const greedy = async (patch, maxNewTokens = 12) =>
  (await target.inference.generate(patch, { prompts: [prompt], maxNewTokens }))[0];

const host = await serve(['serve', '--workspace', scratch(), '--model', TINY, '--patch', PATCH]);
afterAll(() => host.stop());
const clientOf = (baseURL, apiKey) => new OpenAI({ baseURL, apiKey, maxRetries: 0 });
const client = clientOf(host.chat_url, host.admin_token);
const request = (fields) => ({ model: 'base', messages, max_tokens: 12, ...fields });
const complete = (fields = {}) => client.chat.completions.create(request(fields));
const streamed = (fields = {}) =>
  client.chat.completions.stream(request({ stream_options: { include_usage: true }, ...fields })).finalChatCompletion();
const textsOf = ({ choices }) => choices.map(({ message }) => message.content);

describe.each([
  ['whole', complete],
  ['streamed', streamed],
])('a %s reply', (_, ask) => {
  test("is the engine's, for both models at once", async () => {
    const wanted = [await greedy(null), await greedy(solved)].map((ids) => tokenizer.decode(ids));
    expect(wanted[0]).not.toBe(wanted[1]);
    const replies = await Promise.all(['base', 'patched', 'base', 'patched'].map((model) => ask({ model })));
    expect(replies.flatMap(textsOf)).toEqual([...wanted, ...wanted]);
    expect(replies[1]).toMatchObject({
      model: 'patched',
      system_fingerprint: expect.stringContaining(solved.sha256),
      choices: [{ finish_reason: 'length', message: { role: 'assistant' } }],
      usage: { prompt_tokens: prompt.length, completion_tokens: 12, total_tokens: prompt.length + 12 },
    });
  });

  test('ends before a stop string', async () => {
    const whole = tokenizer.decode(await greedy(null));
    const stop = whole.slice(5, 11);
    const reply = await ask({ stop: ['no such words', stop], max_tokens: 3000 });
    expect(reply.choices).toMatchObject([
      { finish_reason: 'stop', message: { content: whole.slice(0, whole.indexOf(stop)) } },
    ]);
    expect(reply.usage.completion_tokens).toBeLessThan(12);
  });
});

test('content parts, the developer role and fields that ask for nothing change no reply', async () => {
  const parts = [
    { role: 'developer', content: [{ type: 'text', text: 'the old doctor' }] },
    messages[1],
    { ...messages[2], refusal: null, tool_calls: [] },
    messages[3],
  ];
  const idle = { frequency_penalty: 0, tools: [], stop: null, user: 'ada', response_format: { type: 'text' } };
  const reply = await complete({ messages: parts, max_tokens: null, max_completion_tokens: 12, ...idle });
  expect(textsOf(reply)).toEqual([tokenizer.decode(await greedy(null))]);
});

test('a seed gives the samples of generate, and no seed gives new ones', async () => {
  const file = scratchFile('chats.jsonl', jsonLines([{ messages: messages.slice(1) }, messages]));
  const files = ['--prompts', file, '--model', TINY, '--patch', PATCH];
  const { generations } = await cliJson([
    ...'generate --max-new-tokens 12 --temperature 1.5 --top-p 0.9 --seed 7'.split(' '),
    ...files,
    '--system',
    'the old doctor',
  ]);
  expect(generations[0]).toMatchObject({ prompt: 'a cube', messages, input_tokens: prompt.length });
  const sampled = { model: 'patched', temperature: 1.5, top_p: 0.9 };
  expect(textsOf(await streamed({ ...sampled, seed: 7, n: 2 }))).toEqual(generations.map(({ text }) => text));
  expect(textsOf(await complete(sampled))).not.toEqual(textsOf(await complete(sampled)));
  expect(new Set(textsOf(await complete({ n: 2 }))).size).toBe(2);
});

test('a stream holds back a space that the tokenizer may clean up', async () => {
  const folder = copyOfTiny();
  writeFileSync(
    join(folder, 'tokenizer_config.json'),
    '{"clean_up_tokenization_spaces": true, "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output": true}',
  );
  const own = await Tokenizer.open(folder);
  const ids = [..."it is n't , we 've won ."].flatMap((character) => own.encodeContinuation(character));
  const reply = new Reply(own, [], []);
  expect(ids.map((id, i) => reply.add(id, i === ids.length - 1)).join('')).toBe("it isn't, we've won.");
});

test.each([
  [{ model: 'gpt-4o' }, /expected base or patched/, { status: 404, code: 'model_not_found' }],
  [{ max_tokens: 5000, stream: true }, /context length is 4,096/, { code: 'context_length_exceeded' }],
  [{ max_completion_tokens: 3 }, /expected one limit/],
  [{ temperature: 3 }, /temperature/],
  [{ presence_penalty: 0.5 }, /or send 0/, { param: 'presence_penalty', code: 'unsupported_parameter' }],
  [{ tools: [{ type: 'function', function: { name: 'f' } }] }, /"tools"/],
  [{ temprature: 1 }, /Did you mean "temperature"/],
  [{ messages: [] }, /at least one message/],
  [{ messages: [user([{ type: 'image_url', image_url: { url: 'data:,' } }])] }, /only text.*image_url/],
  [{ messages: [{ role: 'tool', content: '4' }] }, /messages.0.role.*"tool"/],
  [{ messages: messages.slice(0, 3) }, /ends with the assistant's message/],
])('%j is refused', (fields, message, more = {}) =>
  expect(complete(fields)).rejects.toMatchObject({
    status: 400,
    type: 'invalid_request_error',
    message: expect.stringMatching(message),
    ...more,
  }),
);

test("the models are listed, for the admin's token alone", async () => {
  expect((await client.models.list()).data.map(({ id }) => id)).toEqual(['base', 'patched']);
  expect(await client.models.retrieve('patched')).toMatchObject({ id: 'patched', object: 'model' });
  await expect(clientOf(host.chat_url, host.editor_token).models.list()).rejects.toMatchObject({
    status: 401,
    code: 'invalid_api_key',
  });
  await expect(client.responses.create({ model: 'base', input: 'Hi' })).rejects.toThrow(/404.*use Chat Completions/);
});

test('a client that leaves cancels its work, and a failure in a stream is thrown', async () => {
  const { app, host: own, access } = await service();
  const local = clientOf(`${await app.listen({ host: '127.0.0.1', port: 0 })}/v1`, access.admin);
  await expect(local.chat.completions.create(request({ model: 'patched' }))).rejects.toThrow(/serve --patch/);
  const [generate, logged] = [vi.spyOn(own.current.target, 'generate'), vi.spyOn(console, 'error')];
  onTestFinished(() => logged.mockRestore());
  // A tiny model could finish before the client leaves.
  generate.mockImplementation((_patch, _request, { signal }) => once(new EventTarget(), 'never', { signal }));
  for (const [i, stream] of [true, false].entries()) {
    const leaving = new AbortController();
    local.chat.completions.create(request({ stream }), { signal: leaving.signal }).catch(() => 0);
    await expect.poll(() => generate.mock.calls.length).toBe(i + 1);
    leaving.abort();
    await expect(generate.mock.results[i].value).rejects.toMatchObject({ name: 'AbortError' });
  }
  await local.models.list();
  expect(logged).not.toHaveBeenCalled();

  logged.mockImplementation(() => undefined);
  generate.mockRejectedValueOnce(new Error('It broke.'));
  await expect(local.chat.completions.stream(request({})).finalContent()).rejects.toThrow('It broke.');

  own.choices.served = { patch: solved, identity: (await tiny('llama')).model.identity };
  await expect(local.chat.completions.create(request({}))).rejects.toThrow(/has opened another model/);
});

test.each(['qwen2', 'llama'])("a stream of %s's tokens holds back half a character or stop string", async (name) => {
  const own = await Tokenizer.open(fixture('tiny', name));
  const END = 100_000;
  const piecesOf = (ids, stops = []) => {
    const reply = new Reply(own, [END], stops);
    const pieces = ids.map((id, i) => (reply.finish ? '' : reply.add(id, i === ids.length - 1)));
    return [pieces.join(''), reply.finish];
  };
  const text = 'a 日本語 cube 🙂🙂 is a square';
  const ids = own.encode(text);
  expect(ids.map((id) => own.piece(id))).toContain('\ufffd');
  expect(piecesOf([...ids, END], ['🙂 is not', 'squares'])).toEqual([text, 'stop']);
  expect(piecesOf(ids, ['square', '🙂 is a'])).toEqual(['a 日本語 cube 🙂', 'stop']);
  for (let length = 1; length < ids.length; length++)
    expect(piecesOf(ids.slice(0, length))).toEqual([own.decode(ids.slice(0, length)), 'length']);
});

test.each([
  ['one.json', JSON.stringify(messages), [messages]],
  ['rows.jsonl', jsonLines([{ prompt: messages }, 'Hi']), [messages, [system('Be brief.'), user('Hi')]]],
  [
    'table.csv',
    'System Prompt,prompt\nRhyme.,Hi\n,Bye\n',
    [
      [system('Rhyme.'), user('Hi')],
      [system('Be brief.'), user('Bye')],
    ],
  ],
])('generate reads conversations from %s', async (name, content, wanted) =>
  expect(await readConversations(scratchFile(name, content), 'Be brief.')).toEqual(wanted),
);

test('a system prompt is never dropped', async () => {
  const folder = copyOfTiny();
  writeFileSync(join(folder, 'chat_template.jinja'), '{{ messages[-1].content }}');
  const forgetful = await Tokenizer.open(folder);
  expect(() => encodeConversation(forgetful, messages)).toThrow(/place for a system prompt/);
  const file = scratchFile('chat.json', JSON.stringify(messages));
  await expectRefusal(['generate', '--prompts', file, '--raw', '--model', TINY], /Leave out --raw/);
});

test('serve asks which checkpoint a local patch is for', () =>
  expectRefusal(['serve', '--port', '0', '--patch', PATCH], /Name that folder with --model/));
