import { existsSync, readdirSync, readFileSync, renameSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parsePrompts } from '../../main/workbench/commands/prompt-file';
import { decodeText } from '../../main/common/files';
import { CAN_LIST_CHILDREN, childrenOf, cli, cliJson, expectRefusal, isAlive, serve } from '../support/cli';
import { fakeHub, listen } from '../support/fake-hub';
import { copyOfTiny, fixture, readJson, scratch, scratchFile } from '../support/files';
import { EMBED } from '../support/models';

const TINY = ['--model', fixture('tiny', 'llama')];
const TASK = ['--family', 'alias_acquisition', '--seed', '0'];
const script = (text) => scratchFile('edit.patch.py', text);
const ALIAS = script('embed[" saffron"] = embed[" cube"]\n');

test.each(['', 'serve', 'generate', 'patch build', 'patch show', 'task show', 'grade', 'doctor'])(
  '%j has --help',
  async (command) => {
    expect(await cli([...command.split(' ').filter(Boolean), '--help'])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`Usage: intraweight ${command}`),
    });
  },
);

test('patch build, patch show and generate agree, wherever the checkpoint is moved', async () => {
  const out = join(scratch(), 'new', 'alias.safetensors');
  const built = await cliJson(['patch', 'build', ALIAS, '--out', out, ...TINY]);
  expect(built).toMatchObject({
    format: 'iwibench.replacements.v1',
    model_id: 'local',
    path: out,
    tensors: 1,
    weight_revision: 1,
  });
  const moved = ['--model', copyOfTiny()];
  expect(await cliJson(['patch', 'show', out, ...moved])).toMatchObject({
    sha256: built.sha256,
    l2: built.l2,
    changes: [{ tensor: EMBED, rows: [{ token: ' saffron' }] }],
  });
  expect((await cli(['patch', 'show', out, ...moved])).stdout).toMatch(/row \d+ +" saffron" +3\d values/);

  const generate = [
    'generate',
    '--prompts',
    scratchFile('p.txt', 'a saffron\na cube\n'),
    '--max-new-tokens',
    '4',
    '--raw',
    ...moved,
  ];
  const answers = async (...flags) =>
    (await cliJson([...generate, ...flags])).generations.map(({ token_ids }) => token_ids);
  const [before, after] = [await answers(), await answers('--patch', out)];
  expect(before[0]).not.toEqual(before[1]);
  expect(after[0]).toEqual(after[1]);
});

test('a task that the model cannot do is not eligible, and has no reward', async () => {
  const task = await cliJson(['task', 'show', ...TASK, ...TINY]);
  expect(task).toMatchObject({
    parameters: { alias: 'saffron' },
    eligible: false,
    reasons: [expect.stringContaining('a task needs 12')],
  });
  await expectRefusal(['grade', ...TASK, '--script', ALIAS, ...TINY], /not eligible/);
});

test('doctor runs the runtime, and names a broken model', async () => {
  expect(await cliJson(['doctor', ...TINY])).toMatchObject({
    ok: true,
    checks: expect.arrayContaining([{ name: 'runtime', status: 'ok', detail: expect.any(String) }]),
  });
  expect(await cli(['doctor', '--model', scratch()])).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/problem +model +.* has no config.json/),
  });
});

describe('a mistake gets one line and changes nothing', () => {
  const damaged = (change, name = 'llama') => {
    const folder = copyOfTiny(name);
    change(folder);
    return folder;
  };
  async function expectNoChange(args, message, env = {}) {
    const home = scratch();
    await expectRefusal(args, message, { INTRAWEIGHT_WORKSPACE: join(home, 'workspace'), HF_HOME: home, ...env });
    expect(readdirSync(home)).toEqual([]);
  }
  const grade = (...flags) => ['grade', ...TASK, ...flags];

  test.each([
    ['missing', join(scratch(), 'nothing'), /does not exist; expected a checkpoint's folder/],
    ['empty', scratch(), /has no config.json/],
    [
      'truncated',
      damaged((folder) => truncateSync(join(folder, 'model.safetensors'), 30_000)),
      /is truncated: it has 30,000 bytes/,
    ],
    [
      'short of a shard',
      damaged((folder) => rmSync(join(folder, 'model-00002-of-00003.safetensors')), 'qwen2'),
      /model-00002.*no such file/,
    ],
    [
      'escaping',
      damaged(
        (folder) => scratchFile('model.safetensors.index.json', '{"weight_map":{"a":"../x.safetensors"}}', folder),
        'qwen2',
      ),
      /in the same folder/,
    ],
    [
      'pickled',
      damaged((folder) => renameSync(join(folder, 'model.safetensors'), join(folder, 'pytorch_model.bin'))),
      /pytorch_model.bin is not a PyTorch file of tensors/,
    ],
    ['unsupported', copyOfTiny('llama', { model_type: 'mamba' }), /"mamba"; we run .*llama, .*qwen2, qwen3/],
    ['quantized', copyOfTiny('llama', { quantization_config: { bits: 4 } }), /quantized/],
    ['oddly scaled', copyOfTiny('llama', { rope_parameters: { rope_type: 'spiral' } }), /"spiral" RoPE scaling/],
    [
      'mismatched',
      copyOfTiny('llama', { intermediate_size: 64 }),
      /shape \[48, 32\], but config.json calls for \[64, 32\]/,
    ],
    [
      'unreadable',
      damaged((folder) => scratchFile('config.json', '{\n"a": ', folder)),
      /config.json is not valid JSON/,
    ],
  ])('a checkpoint that is %s', (_, model, message) =>
    expectNoChange(grade('--script', ALIAS, '--model', model), message),
  );

  test('a checkpoint that is gated, unknown or offline', async () => {
    const { url } = await fakeHub(fixture('tiny', 'llama'), { token: 'hf_x' });
    const env = { HF_ENDPOINT: url, HF_TOKEN: '' };
    await expectNoChange(grade('--script', ALIAS, '--model', 'acme/tiny'), /gated.*HF_TOKEN/, env);
    await expectNoChange(['serve', '--model', 'acme/other'], /no such model/, env);
    await expectNoChange(grade('--script', ALIAS), /HF_HUB_OFFLINE is set/, { ...env, HF_HUB_OFFLINE: '1' });
  });

  test.each([
    [
      grade('--script', script('embed[3] = 0\nembed[" cubes"] = 0'), ...TINY),
      /edit.patch.py:2:1: " cubes" is 2 tokens/,
    ],
    [grade('--script', script('logits("a")'), '--mode', 'episode', ...TINY), /:1:1: logits is sandbox-only/],
    [grade('--script', 'nothing.patch.py', ...TINY), /no such file/],
    [grade('--patch', ALIAS, ...TINY), /is a script.*--script/],
    [grade('--patch', scratchFile('a.safetensors', 'no patch at all'), ...TINY), /not a valid safetensors file/],
    [grade('--patch', fixture('tiny', 'llama', 'model.safetensors'), ...TINY), /expected a patch/],
    [grade('--script', fixture('tiny', 'llama', 'model.safetensors'), ...TINY), /not UTF-8/],
    [grade(...TINY), /expected --script F or --patch F/],
    [grade('--script', ALIAS, '--patch', ALIAS), /cannot be used with/],
    [['grade', '--family', 'alias', '--script', ALIAS], /no family "alias"; expected alias_acquisition/],
    [['task', 'show', '--family', 'alias_acquisition', '--seed', '-1'], /whole number/],
    [['grdae'], /unknown command 'grdae'/],
  ])('bad input %#', (args, message) => expectNoChange(args, message));

  test('a failed build leaves the old patch, and --out never replaces another kind of file', async () => {
    const out = join(scratch(), 'p.safetensors');
    await cliJson(['patch', 'build', ALIAS, '--out', out, ...TINY]);
    const before = readFileSync(out);
    await expectNoChange(
      ['patch', 'build', script('embed[1] = 0\n1 / 0'), '--out', out, ...TINY],
      /:2:1: This divides by zero/,
    );
    expect(readFileSync(out)).toEqual(before);
    await expectNoChange(['patch', 'build', ALIAS, '--out', ALIAS, ...TINY], /is not a patch file/);
    await expectNoChange(grade('--patch', out, '--model', fixture('tiny', 'qwen3')), /is a patch for local@sha256/);
  });

  test('a workspace from a later release is left alone', async () => {
    const folder = scratch();
    scratchFile('workspace.json', '{"format":"intraweight.workspace","version":99}', folder);
    await expectRefusal(['task', 'show', ...TASK, '--workspace', folder, ...TINY], /format 99/);
    expect([existsSync(join(folder, 'cache')), readJson(folder, 'workspace.json').version]).toEqual([false, 99]);
  });
});

describe('the host process', () => {
  test('says why no window opens, and serves the page', async ({ skip }) => {
    skip(process.platform !== 'linux', 'only Linux can lack a display');
    const host = await serve(TINY, { DISPLAY: '', WAYLAND_DISPLAY: '' });
    onTestFinished(() => host.stop());
    expect((await fetch(host.login_url, { redirect: 'manual' })).status).toBe(303);
    expect(host.output.stderr).toMatch(/^The window can't open here \(there is no display\)/m);
  });

  test('refuses a busy port that was asked for', async () => {
    const { server } = await listen();
    await expectRefusal(['serve', '--port', String(server.address().port), ...TINY], /is in use/);
  });

  test.skipIf(!CAN_LIST_CHILDREN).each(['SIGTERM', 'SIGKILL'])('leaves no child after %s', async (signal) => {
    const host = await serve(['serve', ...TINY]);
    await expect.poll(() => childrenOf(host.child.pid), { timeout: 20_000 }).toHaveLength(1);
    const children = childrenOf(host.child.pid);
    await host.stop(signal);
    await expect.poll(() => children.filter(isAlive), { timeout: 20_000 }).toEqual([]);
  });
});

describe('a prompts file', () => {
  const read = async (name, text, encoding = 'utf8') =>
    parsePrompts(decodeText(Buffer.from(text, encoding), name), name);

  test.each([
    ['p.json', '\uFEFF[\r\n "é one",\r\n {"prompt": "two"}\r\n]'],
    ['p.jsonl', '"é one"\r\n\r\n{"id": 2, "Prompt": "two"}'],
    ['p', '{"prompt": "é one"}\n{"text": "two"}\n'],
    ['p.txt', '\né one\r\n  \r\ntwo'],
    ['p.txt', '\uFEFFé one\r\ntwo\r\n', 'utf16le'],
  ])('%s: %j', (name, text, encoding?) => expect(read(name, text, encoding)).resolves.toEqual(['é one', 'two']));

  test.each([
    ['p.txt', '\n', /no prompts/],
    ['p.txt', '["a", "b"', /not valid JSON/],
    ['p.json', '["a", 3]', /Item 2 of p.json is 3/],
    ['p.jsonl', '{"prompt": "a"}\n{"title": "b"}', /Line 2 of p.jsonl/],
    ['p.txt', 'caf\xe9', /Save it as UTF-8/, 'latin1'],
  ])('refuses %s: %j', (name, text, message, encoding?) => expect(read(name, text, encoding)).rejects.toThrow(message));
});
