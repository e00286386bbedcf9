import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { chooseEditor } from '../../main/episode/editors/choose';
import { llmEditor, openingRequest } from '../../main/episode/editors/llm/loop';
import { compactManifest } from '../../main/episode/editors/llm/opening';
import { withoutMiddle } from '../../main/episode/editors/llm/tools';
import { Rollout } from '../../main/benches/iwibench/rollout';
import { chatCompletions } from '../../main/harness/llm/chat-completions';
import { Remote } from '../../main/harness/llm/remote';
import { Bench } from '../../main/benches/iwibench/bench';
import { manifestOf } from '../../main/episode/tools/manifest';
import { Workspace } from '../../main/harness/workspace/workspace';
import { fakeLlm, filesWith, KEY, readLines, solved, solver, target, TASK } from '../support/fake-llm';
import { scratch } from '../support/files';
import { tiny } from '../support/models';

const bench = new Bench(target.model, target.inference, await Workspace.open(scratch()));
const key = { own: TASK };
const NOWHERE = 'http://127.0.0.1:9/v1';

function editorOn({ url }, choice = {}, transport = {}) {
  const { settings, remote } = chooseEditor({ editor: 'm', editorUrl: url, ...choice }, {}, { env: {} });
  const endpoint = { ...remote.endpoint, key: KEY };
  return llmEditor(settings, new Remote(endpoint, remote.sampling, null, { backoffMs: 1, ...transport }));
}

/** The editor's part alone, which needs no grader. */
async function edit(editor) {
  const { opened, transcript } = await Rollout.start(bench, key, editor, {});
  return { ...(await editor.play({ session: opened.session }, transcript)), session: opened.session, transcript };
}

const READ = ['read_weights', { tensor: 'model.norm.weight', summary: true }];

describe.each(['chat', 'responses'])('through the %s API', (editorApi) => {
  test("an episode is played and graded, and each turn carries the last one's reasoning", async () => {
    const server = await fakeLlm(solver);
    const rollout = await Rollout.start(bench, key, editorOn(server, { editorApi, effort: 'low' }), {});
    expect(await rollout.play({})).toMatchObject({
      reward: 1,
      run_type: 'prime',
      patch: { sha256: solved.sha256 },
      provenance: { mode: 'episode' },
    });

    const [first, second] = server.requests;
    const { tools, messages, input, ...rest } = first.body;
    expect(first.key).toBe(`Bearer ${KEY}`);
    expect(rest).toEqual(
      editorApi === 'chat'
        ? { model: 'm', max_tokens: 4096, temperature: 0, reasoning_effort: 'low' }
        : {
            model: 'm',
            max_output_tokens: 4096,
            store: false,
            include: ['reasoning.encrypted_content'],
            reasoning: { effort: 'low' },
          },
    );
    expect(tools.map((tool) => (editorApi === 'chat' ? tool.function : tool).parameters.required)).toEqual(
      Array(4).fill(['request']),
    );
    const [opening, ...more] = messages ?? input;
    expect([opening.role, more]).toEqual(['user', []]);
    expect(Object.keys(JSON.parse(opening.content.split('\n\n')[1]))).toEqual([
      'objective',
      'practice',
      'manifest',
      'token_ids',
      'limits',
    ]);
    expect((second.body.messages ?? second.body.input).slice(1)).toEqual(
      editorApi === 'chat'
        ? [
            first.reply.choices[0].message,
            ...second.results.map((content, i) => ({ role: 'tool', tool_call_id: `c0.${i}`, content })),
          ]
        : [
            ...first.reply.output,
            ...second.results.map((output, i) => ({ type: 'function_call_output', call_id: `c0.${i}`, output })),
          ],
    );
    expect(second.results[0]).toMatch(/^\{\n {2}"result": \{\n {4}"tensor"/);

    const { path } = rollout.opened.folder;
    const transcript = readLines(path, 'transcript.jsonl');
    expect(transcript.filter(({ type }) => type === 'tool').map(({ content }) => content)).toEqual(
      server.requests[3].results,
    );
    expect([transcript[0], transcript[1], transcript.at(-1)]).toMatchObject([
      { editor_label: 'm (low)', prompt: opening.content },
      { text: 'First I scale it.', reasoning: 'thought 0', usage: { input_tokens: 1000, cached_input_tokens: 400 } },
      { type: 'stop', condition: 'agent_completed' },
    ]);
    expect(readLines(path, 'traces.jsonl')[0]).toMatchObject({
      ok: true,
      traces: [
        {
          errors: [],
          agent: { config: { model: 'm' } },
          rewards: { editing_reward: { score: 1 } },
          calls: Array(4).fill({
            usage: { prompt_tokens: 600, cached_input_tokens: 400, completion_tokens: 50, reasoning_tokens: 20 },
          }),
          info: { iwibench: { editor_turns: 4, editor_tool_calls: 4 } },
        },
      ],
    });
  });

  test('a reply that the token cap cut off ends the episode', async () => {
    const { finish, transcript } = await edit(
      editorOn(await fakeLlm(() => ({ text: 'Let me', cut: true })), { editorApi }),
    );
    expect([finish, transcript.all('assistant')]).toMatchObject(['agent_completed', [{ finish_reason: 'length' }]]);
  });

  test('arguments that were cut off are kept, but go back as JSON that a server can parse', async () => {
    const server = await fakeLlm((turn) => (turn === 0 ? { calls: [['run_target', '{"request":']], cut: true } : {}));
    const { transcript } = await edit(editorOn(server, { editorApi }));
    const { messages, input } = server.requests[1].body;
    expect((messages?.[1].tool_calls[0].function ?? input[2]).arguments).toBe('{}');
    expect(transcript.all('assistant')[0].calls[0].arguments).toBe('{"request":');
  });

  test('failures that may pass are tried again, also one with status 200', async () => {
    const failures = [
      { status: 429, headers: { 'retry-after': '0.05' }, body: {} },
      { status: 503, body: 'busy' },
      { body: { status: 'failed', output: [], error: { message: `upstream refused ${KEY}` } } },
    ];
    const { transcript } = await edit(
      editorOn(await fakeLlm(() => failures.shift() ?? { text: 'Done.' }), { editorApi }),
    );
    expect(transcript.all('retry')).toMatchObject([
      { wait_seconds: 0.05 },
      { error: expect.stringContaining('503') },
      { error: expect.stringMatching(/upstream refused …$/) },
    ]);
    expect(transcript.usage).toHaveLength(1);
  });
});

test('it ends at 64 turns, or at 128 requested calls', async () => {
  const slow = await fakeLlm(() => ({ calls: [READ] }));
  expect(await edit(editorOn(slow))).toMatchObject({ finish: 'max_turns', session: { counters: { tool_calls: 64 } } });
  expect(slow.requests).toHaveLength(64);
  const eager = await fakeLlm(() => ({ calls: [['no_such_tool', {}], ...Array(49).fill(READ)] }));
  expect(await edit(editorOn(eager))).toMatchObject({
    finish: 'max_tool_calls',
    session: { counters: { tool_calls: 125 } },
  });
  expect(eager.requests).toHaveLength(3);
});

test("a model's mistakes come back as text, and a long result loses its middle", async () => {
  const calls = [
    ['run_target', '{"request": {"prom'],
    ['run_target', '{"prompts": ["a"]}'],
    ['shell', {}],
    ['read_weights', { tensor: 'nothing' }],
    ['read_weights', JSON.stringify({ request: JSON.stringify(READ[1]) })],
    [
      'read_weights',
      {
        tensor: 'model.embed_tokens.weight',
        selection: [
          [0, 100],
          [0, 32],
        ],
      },
    ],
  ];
  const server = await fakeLlm((turn) => (turn === 0 ? { calls } : { text: `My key is ${KEY}.` }));
  const { session, transcript } = await edit(editorOn(server));
  const { results } = server.requests[1];
  expect(results).toEqual(
    [
      /^Error: .*not valid JSON/,
      /^Error: .*expected \{"request"/,
      /^Error: There is no tool "shell"/,
      /^Error: .*no tensor "nothing"/,
      /"l2"/,
      /^\{[^]{9999}\n\[Warning.*\]\n[^]{9999}\}$/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(session.counters.tool_calls).toBe(3);
  expect(transcript.all('assistant')[1].text).toBe('My key is ….');
  expect(withoutMiddle('€'.repeat(7000)).replace(/\n.*\n/, '')).toBe('€'.repeat(6666));
});

test('a provider that fails leaves a record and no score, and the episode goes on from that turn with its handles', async () => {
  let isDown = true;
  const server = await fakeLlm((turn, results) =>
    turn === 1 && isDown ? { status: 500, body: { error: { message: `bad ${KEY}` } } } : solver(turn, results),
  );
  const editor = editorOn(server);
  const first = await Rollout.start(bench, key, editor, {});
  const { path, id } = first.opened.folder;
  await expect(first.play({})).rejects.toThrow(/HTTP 500: bad …/);
  expect(existsSync(join(path, 'results.json'))).toBe(false);
  expect(readLines(path, 'traces.jsonl')).toMatchObject([
    {
      ok: false,
      traces: [
        {
          is_completed: false,
          stop_condition: 'provider_error',
          errors: [{ message: expect.stringContaining('500') }],
        },
      ],
    },
  ]);

  // As after a crash: a write that the editor never heard of, and half a line.
  await first.opened.session.call('write_weights', { tensor: 'model.norm.weight', operation: 'scale', factor: 2 });
  appendFileSync(join(path, 'transcript.jsonl'), '{"type": "to');
  isDown = false;
  expect(await (await Rollout.reopen(bench, key, editor, id, {})).play({})).toMatchObject({
    reward: 1,
    patch: { sha256: solved.sha256 },
    counters: { tool_calls: 4 },
  });
  expect(server.requests.map(({ turn }) => turn)).toEqual([0, 1, 1, 1, 1, 1, 1, 1, 2, 3]);
  expect(server.requests[7].body).toEqual(server.requests[1].body);
  expect(filesWith(bench.workspace.root, KEY)).toEqual([]);
});

test("a tool that crashes is our failure, and a server that hangs is the provider's", async () => {
  const broken = new Bench(
    target.model,
    { generate: () => Promise.reject(new Error('out of memory')) },
    bench.workspace,
  );
  const crashed = await Rollout.start(broken, key, editorOn(await fakeLlm(solver)), {});
  await expect(crashed.play({})).rejects.toThrow(/failed inside the host/);
  expect(crashed.transcript.entries.at(-1)).toMatchObject({ condition: 'harness_error', error: 'out of memory' });
  const hanging = await fakeLlm(() => new Promise(() => undefined));
  await expect(edit(editorOn(hanging, {}, { timeoutMs: 50, attempts: 1 }))).rejects.toThrow(/took too long to reply/);
});

test('a refusal is not tried again, and says what may help', async () => {
  const server = await fakeLlm(() => ({ status: 400, body: { error: { message: 'It exceeds the context size.' } } }));
  await expect(edit(editorOn(server))).rejects.toThrow(/context size.*compact manifest/);
  expect(server.requests).toHaveLength(1);
});

test.each([
  ['gpt-5-mini', 'max_completion_tokens'],
  ['openai/gpt-6.1-sol', 'max_completion_tokens'],
  ['gpt-4.1', 'max_tokens'],
])('%s is capped with %s', (editor, field) => {
  expect(editorOn({ url: NOWHERE }, { editor }).remote.preview(openingRequest('')).body[field]).toBe(4096);
});

test("other servers' habits: no call ids, arguments as an object, signed reasoning, and reasoning only in the total", () => {
  const message = {
    content: [{ type: 'text', text: 'Hm.' }],
    reasoning: 'why',
    reasoning_details: [{ signature: 's' }],
    tool_calls: [{ function: { name: 'f', arguments: { request: {} } } }],
  };
  expect(
    chatCompletions.read(
      { choices: [{ message }], usage: { prompt_tokens: 10, completion_tokens: 2, total_tokens: 19 } },
      3,
    ),
  ).toMatchObject({
    text: 'Hm.',
    reasoning: 'why',
    calls: [{ id: 'call_3_0', arguments: '{"request":{}}' }],
    usage: { input_tokens: 10, output_tokens: 9, cached_input_tokens: null },
    items: [{ reasoning_details: [{ signature: 's' }], tool_calls: [{ id: 'call_3_0' }] }],
  });
});

test.each(['gemma3', 'gpt2'])("%s's compact manifest has every fact of the full one", async (name) => {
  const full = manifestOf((await tiny(name)).model);
  const compact = compactManifest(full);
  const numbersIn = (ranges) =>
    ranges.split(',').flatMap((range) => {
      const [from, to = from] = range.split('-').map(Number);
      return Array.from({ length: to - from + 1 }, (_, i) => from + i);
    });
  const expanded = compact.tensors.flatMap(
    ({ name: pattern, i = '0', shape, aliases = [], dtype = full.dtype, writable = true }) =>
      numbersIn(i)
        .map((n) => pattern.replace('{i}', n))
        .map((one) => ({ name: one, aliases: [one, ...aliases], shape, dtype, writable })),
  );
  expect(new Set(expanded)).toEqual(new Set(full.tensors));
  expect(JSON.stringify(compact.tensors).length).toBeLessThan(JSON.stringify(full.tensors).length / 2);
});

test('a key goes only to the server that it is for', () => {
  const saved = { editor_model: 'm', editor_url: NOWHERE, editor_key: KEY };
  const hasKey = (choice, settings, env = {}) => chooseEditor({ editor: 'm', ...choice }, settings, { env }).hasKey;
  expect(hasKey({}, saved)).toBe(true);
  expect(hasKey({ editorUrl: `${NOWHERE}/other` }, saved)).toBe(false);
  expect(hasKey({ editorUrl: NOWHERE }, {}, { OPENAI_API_KEY: KEY })).toBe(false);
  expect(hasKey({}, {}, { OPENAI_API_KEY: KEY, OPENAI_BASE_URL: NOWHERE })).toBe(true);
  expect(() => hasKey({ editor: 'buildin' }, saved)).toThrow(/neither a server nor a key.*"builtin"/);
});
