// What every user of a remote model gets from it. The errors have the shapes that providers' docs and users report.
import { describe, expect, test } from 'vitest';
import { chatCompletions } from '../../main/harness/llm/chat-completions';
import { isCutWithoutAsking } from '../../main/harness/llm/cut-prompt';
import { endpointOf } from '../../main/harness/llm/endpoint';
import { refusalOf } from '../../main/harness/llm/refusal';
import { Remote } from '../../main/harness/llm/remote';
import { asServed } from '../../main/harness/llm/served';
import { SpendLimit } from '../../main/harness/llm/spend';
import { fakeLlm, NEEDS_RESPONSES, refusing, USAGE } from '../support/fake-llm';

const SAMPLING = { model: 'm', effort: 'low', temperature: 0.7, max_output_tokens: 4096 };
const TOOLS = [{ name: 'f', description: '', parameters: {} }];
const saying = (content) => ({ messages: [{ role: 'user', content }] });
const HELLO = { ...saying('Hello'), tools: TOOLS, sampling: { seed: 7, top_p: 0.9 } };

const remoteAt = (url, { api = undefined, ...sampling } = {}) =>
  new Remote(endpointOf({ model: 'm', url, api }, {}), { ...SAMPLING, ...sampling }, null, { backoffMs: 1 });

/** `play` gets each request's body. */
async function serving(play, choice?) {
  const { url, requests } = await fakeLlm((_turn, _results, all) => play(all.at(-1).body, all.length));
  return { remote: remoteAt(url, choice), requests };
}

const raw = (choice, usage = { prompt_tokens: 9, completion_tokens: 3 }) => ({ body: { choices: [choice], usage } });
const gemini = (status, error) => ({ status, body: [{ error: { code: status, ...error } }] });

describe('a reply that is not the model’s own answer', () => {
  test.each([
    ['content_filter', { reason: 'content_filter' }],
    ['content_filter', { reason: 'content_filter', text: 'Half an ans' }],
    ['content_filter', { reason: 'content_filter' }, 'responses'],
    ['content_filter', raw({ finish_reason: 'content_filter: PROHIBITED_CONTENT' }, { prompt_tokens: 9 })],
    ['content_filter', { reason: 'RECITATION' }],
    ['content_filter', { reason: 'refusal' }],
    ['malformed_call', { reason: 'function_call_filter: MALFORMED_FUNCTION_CALL' }],
    ['malformed_call', { reason: 'UNEXPECTED_TOOL_CALL', text: 'I will call it.' }],
    ['malformed_call', { reason: 'tool_calls' }],
    ['malformed_call', raw({ finish_reason: 'stop', native_finish_reason: 'MALFORMED_FUNCTION_CALL', message: {} })],
    ['reasoning_limit', { cut: true }],
    ['reasoning_limit', { cut: true }, 'responses'],
    ['reasoning_limit', { reason: 'MAX_TOKENS' }],
    ['reasoning_limit', { cut: true, text: '<think>Let me see' }],
    ['reasoning_limit', { cut: true, text: 'I', usage: { input: 9, output: 4096, reasoning: 4095 } }],
    ['empty_reply', { usage: { input: 9, output: 0 } }],
    ['empty_reply', raw({ message: { content: '' } })],
  ])('is %s, paid for three times: %j %s', async (kind, move, api?) => {
    const { remote, requests } = await serving(() => move, { api });
    const paid = [];
    const onDiscard = (usage, reason) => void paid.push([usage.input_tokens > 0, reason]);
    await expect(remote.ask(HELLO, { onDiscard })).rejects.toMatchObject({ name: 'ProviderError', kind });
    expect([requests.length, paid]).toEqual([3, Array(3).fill([true, kind])]);
  });

  test.each([
    ['unavailable', 6, { reason: 'insufficient_system_resource', text: 'Half' }],
    ['unavailable', 6, raw({ finish_reason: 'stop', message: { content: 'Half' }, error: { message: 'Lost.' } })],
    ['access', 1, { body: { error: { code: 401, message: 'No key.' } } }],
    ['context_full', 1, { cut: true, text: 'Half', usage: { input: 1000, output: 1048 } }],
    ['malformed_call', 3, { status: 400, body: { error: { code: 'tool_use_failed', message: 'Failed.' } } }],
    ['content_filter', 1, { status: 400, body: { error: { code: 'content_filter', message: 'Filtered.' } } }],
    ['quota', 1, { status: 429, body: { error: { type: 'insufficient_quota', message: 'Pay.' } } }],
    ['quota', 1, { body: { error: { code: 'insufficient_quota', message: 'Pay.' } } }],
    ['quota', 1, refusing('Your credit balance is too low to access the API.')],
    ['quota', 1, gemini(429, { details: [{ violations: [{ quotaId: 'GenerateRequestsPerDayPerProject' }] }] })],
    ['quota', 1, { status: 429, body: { error: { message: 'Please try again in 1h7m12.5s.' } } }],
    ['unavailable', 6, gemini(429, { message: 'You exceeded your current quota, please check your plan.' })],
  ])('is %s after %i requests: %j', async (kind, count, move) => {
    const { remote, requests } = await serving(() => move);
    await expect(remote.ask(HELLO)).rejects.toMatchObject({ kind });
    expect(requests).toHaveLength(count);
  });

  test('is asked for again with another seed, and counts against the spending limit', async () => {
    const { remote, requests } = await serving((_, n) => (n === 1 ? { reason: 'SAFETY' } : { text: 'Hi.' }));
    expect(await remote.ask(HELLO)).toMatchObject({ text: 'Hi.' });
    expect(requests.map(({ body }) => body.seed)).toEqual([7, 8]);

    const filtered = await serving(() => ({ reason: 'SAFETY' }), { max_output_tokens: USAGE.output });
    const limit = new SpendLimit(0.12, { input: 0, cached_input: 0, output: 1000 });
    await expect(filtered.remote.ask(HELLO, { spend: { limit } })).rejects.toThrow(/\$0\.10 of the \$0\.12/);
  });

  test.each([
    [{ text: '' }, {}],
    [{ text: 'An answer that goes on and', cut: true }, {}],
    [raw({ finish_reason: 'stop', message: { refusal: 'I will not.' } }), {}],
    [raw({ finish_reason: 'eos', message: { content: 'Hi.' } }), {}],
    [{ cut: true, usage: { input: 9, output: 4096, reasoning: 4096 } }, { capIsBudget: true }],
  ])('is not %j', async (move, options) => {
    const { remote, requests } = await serving(() => move);
    await remote.ask(HELLO, options);
    expect(requests).toHaveLength(1);
  });
});

test.each([
  [{}, gemini(429, { details: [{ '@type': 'google.rpc.RetryInfo', retryDelay: '34s' }] }).body, 34_000],
  [{}, { error: { message: 'Rate limit reached. Please try again in 1.2s. Visit us.' } }, 1200],
  [{}, { error: { message: 'Please try again in 20ms.' } }, 20],
  [{}, { error: { message: 'Please try again in 2m3.5s.' } }, 123_500],
  [{}, { error: { message: 'Please retry after 20 seconds.' } }, 20_000],
  [{ 'retry-after-ms': '450', 'retry-after': '1' }, {}, 450],
  [{ 'retry-after': '90' }, {}, 90_000],
  [{ 'retry-after': 'Wed, 21 Oct 2015 07:28:00 GMT' }, {}, 0],
  [{}, { error: { message: 'Try again in a while.' } }, 0],
])('the headers %j and the body %j ask for %i ms', (headers, json, waitMs) => {
  const refusal = refusalOf({ status: 429, headers: new Headers(headers), text: '', json });
  expect(refusal).toMatchObject({ kind: 'unavailable', waitMs });
});

test('a delay in the body is waited for', async () => {
  const busy = { status: 429, body: { error: { message: 'Try again in 0.05s.' } } };
  const { remote } = await serving((_, n) => (n === 1 ? busy : { text: 'Hi.' }));
  const waits = [];
  await remote.ask(HELLO, { onRetry: ({ wait_seconds }) => void waits.push(wait_seconds) });
  expect(waits).toEqual([0.05]);
});

describe('a refused parameter', () => {
  const fastApi = { detail: [{ loc: ['body', 'seed'], msg: 'Extra inputs are not permitted', input: { top_p: 1 } }] };
  const routed = { error: { message: 'Provider returned error', metadata: { raw: '`top_p` is deprecated.' } } };

  test.each([
    ['temperature', refusing('`temperature` is deprecated for this model.')],
    ['temperature', refusing('Unsupported value: 0.7. Only the default is supported.', 'temperature')],
    ['seed', gemini(400, { message: 'Invalid JSON payload received. Unknown name "seed": Cannot find field.' })],
    ['seed', { status: 422, body: fastApi }],
    ['top_p', { status: 400, body: routed }],
    ['reasoning_effort', refusing('"m" does not support thinking')],
    ['reasoning_effort', refusing('Unsupported parameter.', 'reasoning.effort'), 'responses', 'reasoning'],
    ['include', refusing('Encrypted content is not supported with this model.'), 'responses'],
  ])('%s is dropped alone, and for good: %j', async (name, refusal, api?, field = name) => {
    const { remote, requests } = await serving((body) => (field in body ? refusal : { text: 'Hi.' }), { api });
    const served = [(await remote.ask(HELLO)).served, (await remote.ask(HELLO)).served];
    const { [field]: _, ...rest } = requests[0].body;
    expect(requests.slice(1).map(({ body }) => body)).toEqual([rest, rest]);
    expect(served).toMatchObject(Array(2).fill({ dropped: [name] }));
  });

  test('is renamed if it is the token cap', async () => {
    const refusal = refusing("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", 'max_tokens');
    const { remote, requests } = await serving((body) => ('max_tokens' in body ? refusal : { text: 'Hi.' }));
    await remote.ask(HELLO);
    await remote.ask(HELLO);
    expect(requests.map(({ body }) => body.max_completion_tokens)).toEqual([undefined, 4096, 4096]);
  });

  test.each([
    [refusing('m does not support tools'), 1, /does not support tools/],
    [refusing('A temperature in a message is wrong.', 'messages[0].content'), 1, /is wrong/],
    [refusing('max_tokens is too large: 4096.', 'max_tokens'), 1, /another --max-output-tokens/],
    [refusing('`max_tokens` must be greater than `thinking.budget_tokens`.'), 1, /another --max-output-tokens/],
    [refusing('Unsupported: max_tokens and max_completion_tokens.'), 2, /Unsupported/],
  ])('ends the request if the meaning would change: %j', async (refusal, count, message) => {
    const { remote, requests } = await serving(() => refusal);
    await expect(remote.ask(HELLO)).rejects.toThrow(message);
    expect(requests).toHaveLength(count);
  });

  test('is sent again later if leaving it out did not help', async () => {
    const { remote, requests } = await serving((_, n) =>
      n <= 2 ? refusing('The word seed is banned.') : { text: 'Hi.' },
    );
    await expect(remote.ask(HELLO)).rejects.toThrow(/banned/);
    await remote.ask(HELLO);
    expect(requests.map(({ body }) => body.seed)).toEqual([7, undefined, 7]);
  });

  test('moves to Responses with its effort, unless the API was named or the conversation has begun', async () => {
    const play = (body) => (body.messages ? NEEDS_RESPONSES : { text: 'Hi.' });
    const { remote, requests } = await serving(play);
    expect((await remote.ask(HELLO)).served).toMatchObject({ api: 'responses', dropped: [] });
    await remote.ask(HELLO);
    expect(requests.map(({ body }) => body.reasoning?.effort)).toEqual([undefined, 'low', 'low']);

    const turns = [{ text: '', calls: [], results: [], served: { api: 'chat' } }];
    await expect(remote.ask({ ...HELLO, turns })).rejects.toThrow(/Start again with the Responses API/);
    await expect((await serving(play, { api: 'chat' })).remote.ask(HELLO)).rejects.toThrow(/with no API named/);
  });

  // These requests are only built.
  test.each([
    ['https://api.openai.com/v1', { model: 'gpt-6.1-sol', effort: null }, '/responses', ['temperature']],
    ['https://api.openai.com/v1', { model: 'gpt-5.4' }, '/responses', ['temperature']],
    ['https://api.openai.com/v1', { model: 'gpt-5.4', effort: null }, '/chat/completions', []],
    ['https://api.openai.com/v1', { model: 'gpt-6', api: 'chat' }, '/chat/completions', []],
    ['https://api.anthropic.com/v1', {}, '/chat/completions', ['reasoning_effort']],
  ])('is known beforehand at %s for %j', (url, choice, route, dropped) => {
    expect(remoteAt(url, choice).preview(HELLO)).toMatchObject({ route, served: { dropped } });
  });

  test.each([
    [{ content: 'Hi.' }, 'low', null],
    [{ content: 'Hi.' }, 'none', 'none'],
    [{ content: 'Hi.', reasoning: 'Hm.' }, 'low', 'low'],
    [{ content: 'Hi.', extra_content: { google: { thought_signature: 's' } } }, 'low', 'low'],
  ])('after the message %j, the effort %s is labelled %s', async (message, effort, labelled) => {
    const { remote } = await serving(() => raw({ finish_reason: 'stop', message }), { effort });
    expect(asServed({ api: 'chat', effort }, [(await remote.ask(HELLO)).served]).effort).toBe(labelled);
  });
});

describe('a prompt that the server cuts', () => {
  const tokensOf = (messages) => Math.ceil(messages.map(({ content }) => content ?? '').join('').length / 3);
  const uncached = () => {
    let last = '';
    return (messages) => {
      const [before, text] = [last, (last = messages.map(({ content }) => content ?? '').join(''))];
      return 1 + Math.ceil((text.startsWith(before) ? text.length - before.length : text.length) / 3);
    };
  };
  const dropping = (context) => (messages) =>
    tokensOf(messages) > context ? dropping(context)(messages.slice(1)) : tokensOf(messages);

  /** Plays an opening and results of these sizes. Gives how many turns were answered, the requests, and any failure. */
  async function converse(count, [opening, ...sizes]) {
    const move = ({ messages }) => ({ calls: [['f', {}]], usage: { input: count(messages), output: 5 } });
    const { remote, requests } = await serving(move);
    const turns = [];
    try {
      for (const size of [...sizes, 0]) {
        const reply = await remote.ask({ ...saying('word,'.repeat(opening / 5)), turns });
        turns.push({ ...reply, results: [{ id: 'c', content: '1234,'.repeat(size / 5) }] });
      }
      return [turns.length, requests.length];
    } catch (error) {
      return [turns.length, requests.length, error.kind];
    }
  }

  test.each([
    ['to 4,096 tokens', (all) => Math.min(4096, tokensOf(all)), [54_000], [0, 1, 'prompt_cut']],
    ['to half of its context', () => 2050, [54_000], [0, 1, 'prompt_cut']],
    ['by only a tenth', (all) => Math.min(16_384, tokensOf(all)), [54_000], [0, 2, 'prompt_cut']],
    ['once the count stops growing', (all) => Math.min(5000, tokensOf(all)), [15_000, 3000], [1, 3, 'prompt_cut']],
    ['by dropping the opening', dropping(4096), [6000, 3000, 6000], [2, 4, 'prompt_cut']],
    ['by dropping most of it', dropping(4096), [11_400, 600, 600], [2, 4, 'prompt_cut']],
    ['not at all', tokensOf, [54_000, 20_000, 100, 20_000], [4, 4]],
    ['not at all, at a count like a context', tokensOf, [12_285], [1, 2]],
    ['not at all, counting only what is new', uncached(), [54_000, 300, 600], [3, 3]],
    ['not at all, counting only long new results', uncached(), [54_000, 9000], [2, 3]],
  ])('%s', async (_, count, sizes, expected) => expect(await converse(count, sizes)).toEqual(expected));

  test.each([
    [[[54_000, 4096]], false, true],
    [
      [
        [15_000, 5000],
        [18_000, 5000],
      ],
      false,
      true,
    ],
    [
      [
        [6000, 2000],
        [9000, 3000],
        [15_000, 3010],
      ],
      false,
      true,
    ],
    [
      [
        [6000, 2000],
        [15_000, 3000],
      ],
      true,
      true,
    ],
    [
      [
        [6000, 2000],
        [15_000, 3000],
      ],
      false,
      false,
    ],
    [
      [
        [54_000, 18_000],
        [54_300, 100],
        [63_300, 3000],
      ],
      false,
      false,
    ],
    [[[12_288, 4096]], true, false],
  ])('in a conversation of another program, %j with a cache count %s is %s', (sizes, reportsCache, isCut) => {
    const requests = sizes.map(([characters, tokens]) => ({ characters, tokens }));
    expect(isCutWithoutAsking(requests.toReversed(), reportsCache)).toBe(isCut);
  });
});

test.each([
  [{ prompt_tokens: 100, prompt_tokens_details: { cached_tokens: 30, cache_write_tokens: 60 } }, 100],
  [{ prompt_tokens: 100, cache_read_input_tokens: 30, cache_creation_input_tokens: 60, total_tokens: 105 }, 100],
  [{ prompt_tokens: 10, cache_read_input_tokens: 30, cache_creation_input_tokens: 60 }, 100],
  [{ prompt_tokens: 100, cache_read_input_tokens: 30, cache_creation_input_tokens: 60, total_tokens: 195 }, 190],
])('the usage %j has %i input tokens', (usage, input_tokens) => {
  expect(chatCompletions.read({ usage: { ...usage, completion_tokens: 5 } }, 1).usage).toMatchObject({
    input_tokens,
    cached_input_tokens: 30,
    cache_write_tokens: 60,
    output_tokens: 5,
  });
});
