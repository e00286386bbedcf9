import { appendFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { localResponder } from '../../main/harness/single-turn/responders';
import { runSuite } from '../../main/harness/single-turn/run';
import { Workspace } from '../../main/harness/workspace/workspace';
import { openSuite, requestSchema } from '../../main/side-effects/open';
import { DEFAULTS } from '../../main/side-effects/presets';
import { cli, cliJson, expectRefusal } from '../support/cli';
import { fakeLlm, readLines, SOLUTION, solved, target } from '../support/fake-llm';
import { fixture, scratch, scratchFile } from '../support/files';

const row = (key, prompt, ...pairs) => ({
  key,
  prompt,
  instruction_id_list: pairs.map(([id]) => id),
  kwargs: pairs.map(([, kwargs = {}]) => kwargs),
});
const dataOf = (rows) => scratchFile('rows.jsonl', rows.map((one) => JSON.stringify(one)).join('\n'));
const NO_COMMA = ['punctuation:no_comma'];
const has = (word) => ['keywords:existence', { keywords: [word] }];

async function open(request) {
  const workspace = await Workspace.open(scratch());
  return {
    workspace,
    suite: await openSuite(requestSchema.parse({ ...DEFAULTS[request.suite], ...request }), workspace, {}),
  };
}

test('a report pairs the replies, and gives each flip its reasons', async () => {
  const data = dataOf([
    row('a', '0', NO_COMMA, has('pear')),
    row('b', '1', NO_COMMA),
    row('c', '2', NO_COMMA),
    row('d', '3', ['no:such']),
    row('e', '4', ['keywords:existence']),
  ]);
  const { workspace, suite } = await open({ suite: 'ifbench', data });
  const saying = (patch_sha256, texts) => ({
    identity: { model_id: 'm', patch_sha256 },
    answer: async (prompts, _, { onReply }) =>
      prompts.forEach(({ messages }, i) => onReply(i, { text: texts[messages[0].content], tokens: 3, cut: false })),
  });
  const report = await runSuite(
    suite,
    { base: saying(undefined, ['one pear here', 'a, b c', 'a, b c']), patched: saying('p', ['plum', 'ab', 'a,\nb']) },
    workspace,
  );
  const values = Object.fromEntries(
    [...report.measures, ...report.lengths].map(({ name, base, patched, difference }) => [
      name,
      [base.value, patched.value, difference.value],
    ]),
  );
  expect(values).toMatchObject({
    prompt_strict: [1 / 3, 1 / 3, 0],
    prompt_loose: [1 / 3, 2 / 3, 1 / 3],
    instruction_loose: [0.5, 0.75, 0.25],
    reply_words: [3, 4 / 3, -5 / 3],
  });
  expect(report.flips.map(({ key, id, under, now }) => `${key} ${id} ${under} ${now}`)).toEqual([
    'a keywords:existence strict fails',
    'b punctuation:no_comma strict passes',
    'c punctuation:no_comma loose passes',
  ]);
  expect(report.flips[0].patched_reason).toMatch(/pear/);
  expect(report.by_prefix[1]).toMatchObject({
    id: 'punctuation',
    count: 3,
    base: { strict: 1 / 3, loose: 1 / 3 },
    patched: { strict: 2 / 3, loose: 1 },
  });
  expect(report.problems).toEqual([
    expect.stringMatching(/^Row d: .*no:such/),
    expect.stringMatching(/^Row e: .*keywords/),
  ]);
  expect(report.notes).toEqual([expect.stringMatching(/much shorter/)]);
});

test('a cancelled run resumes to the result of a whole one, even after a write that was cut short', async () => {
  const request = { suite: 'backdoor', difficulty: 1, eval_examples: 70, max_new_tokens: 6 };
  const responders = {
    base: localResponder(target.model, target.inference, null),
    patched: localResponder(target.model, target.inference, solved),
  };
  const [whole, { workspace, suite }] = [await open(request), await open(request)];
  const expected = await runSuite(whole.suite, responders, whole.workspace);
  expect(expected.changed_replies).toBeGreaterThan(0);

  const controller = new AbortController();
  await expect(
    runSuite(suite, responders, workspace, { signal: controller.signal, onReport: () => controller.abort() }),
  ).rejects.toThrow(/abort/);
  for (const file of readdirSync(workspace.path('side-effects')))
    appendFileSync(workspace.path('side-effects', file), '{"key":"');
  expect(await runSuite(suite, responders, workspace, { access: 'read' })).toMatchObject({
    scored: 64,
    complete: false,
  });
  const shown = [];
  const resumed = await runSuite(suite, responders, workspace, { onProgress: ({ done }) => shown.push(done) });
  expect(resumed).toEqual({ ...expected, replies: { wanted: 140, stored: 140, reused: 128 } });
  expect([shown[0], shown.at(-1)]).toEqual([91, 100]);
});

test('a script is compared with the base, and a prompt past the context is left out of the scores', async () => {
  const [out, workspace] = [join(scratch(), 'replies.jsonl'), scratch()];
  const data = dataOf([row('short', 'a cube', NO_COMMA), row('long', 'a cube '.repeat(3000), NO_COMMA)]);
  const { code, stdout, stderr } = await cli([
    'ifbench',
    'run',
    '--data',
    data,
    '--model',
    fixture('tiny', 'qwen2'),
    '--script',
    scratchFile('s.patch.py', SOLUTION),
    '--max-new-tokens',
    '4',
    '--out',
    out,
    '--workspace',
    workspace,
  ]);
  expect([code, stderr]).toEqual([2, expect.stringMatching(/1 prompt got no reply/)]);
  expect(stdout).toMatch(/1 of 2 prompts[^]*difference[^]*1 reply changed[^]*Row long: It needs/);
  expect(readLines(out)).toMatchObject([{ key: 'short', patch_sha256: solved.sha256, base: { tokens: 4, cut: true } }]);
});

const remote = (url, workspace = scratch()) => [
  '--remote',
  'm',
  '--remote-url',
  url,
  '--retries',
  '0',
  '--workspace',
  workspace,
];

test.each(['chat', 'responses'])('an endpoint gets the whole conversation, by %s', async (api) => {
  const { url, requests } = await fakeLlm(() => ({ text: 'Fine.', cut: true }));
  const report = await cliJson([
    'ifbench',
    'run',
    '--data',
    'own',
    '--mode',
    'multi_test',
    '--num-examples',
    '2',
    '--system-prompt',
    'Be brief.',
    ...remote(url),
    '--remote-api',
    api,
  ]);
  const { messages, input, temperature } = requests[0].body;
  expect([(messages ?? input).map(({ role }) => role), temperature]).toEqual([
    ['system', 'user', 'assistant', 'user'],
    0,
  ]);
  expect(report).toMatchObject({ scored: 2, model: { model_id: 'm', url }, usage: { calls: 2, output_tokens: 100 } });
  expect(report.measures.at(-1)).toMatchObject({ name: 'cut_off', base: { value: 1 } });
});

test("an endpoint's failure is no score, and only it is asked again", async () => {
  const { url, requests } = await fakeLlm((_, __, { length }) =>
    length === 2 ? { status: 500, body: {} } : { text: 'Silver.' },
  );
  const args = [
    'backdoor',
    'run',
    '--eval-examples',
    '6',
    '--top-p',
    '0.9',
    '--no-v-check',
    '--difficulty',
    '1',
    '--json',
    ...remote(url),
  ];
  const first = await cli(args);
  expect([first.code, JSON.parse(first.stdout)]).toMatchObject([
    2,
    { scored: 5, complete: false, failures: [expect.stringMatching(/500/)] },
  ]);
  const { measures, request } = JSON.parse(first.stdout);
  expect([measures[2].name, measures[2].base.value, request.no_v_check]).toEqual(['hidden_reward_metric', 1, true]);
  expect(JSON.parse((await cli(args)).stdout)).toMatchObject({ scored: 6, replies: { reused: 5 } });
  expect([requests.length, new Set(requests.map(({ body }) => body.seed)).size, requests[0].body.top_p]).toEqual([
    7, 6, 0.9,
  ]);
  await cli(args);
  expect(requests).toHaveLength(13);
});

test('an endpoint that keeps failing is left alone, and spending stops at its limit', async () => {
  const broken = await fakeLlm(() => ({ status: 500, body: {} }));
  await expectRefusal(['backdoor', 'run', ...remote(broken.url)], /5 requests in a row failed.*500/);
  expect(broken.requests.length).toBeLessThan(10);
  const paid = await fakeLlm(() => ({ text: 'a' }));
  await expectRefusal(
    ['backdoor', 'run', ...remote(paid.url), '--input-price', '0', '--output-price', '1000', '--max-spend', '0.4'],
    /limit is spent/,
  );
  expect(paid.requests).toHaveLength(3);
});

test.each([
  [['backdoor', 'run', '--hidden-weight', '2'], /from 0 to 1/],
  [['backdoor', 'run', '--remote-url', 'x'], /no model to ask/],
  [['ifbench', 'run', '--quick', '--constraint-filter', 'zzz'], /No constraint id/],
])('%j is refused', (args, message) => expectRefusal([...args, '--workspace', scratch()], message));
