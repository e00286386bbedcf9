// The package's API and its HTTP routes, on a tiny checkpoint. The commands are their reference.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { openModel, UserError } from '../../main/library';
import { cliJson } from '../support/cli';
import { SOLUTION, TASK } from '../support/fake-llm';
import { fixture, scratch, scratchFile } from '../support/files';
import { EMBED, inSandbox, tiny, valuesOf } from '../support/models';
import { service } from '../support/service';

const FOLDER = fixture('tiny', 'qwen2');
const PAIR = { clean: 'the old doctor is a', corrupt: 'the old cube is a', answer: ' cube' };

const model = await openModel(FOLDER, { workspace: scratch() });
afterAll(() => model.close());
const { patch } = await model.run(SOLUTION);

test('a script takes arrays and text, and gives its output, arrays, figures and patch', async () => {
  const [heard, data] = [[], Float32Array.from({ length: model.info.hidden }, (_, i) => i / 8)];
  const run = await model.run(
    'embed[3] = load("row.npy")\nprint(load("note.txt"))\nsave("rows.npy", embed[2:4])\nheatmap(embed[2:4], title="<b>")',
    {
      inputs: { 'row.npy': { shape: [data.length], data }, 'note.txt': 'one\ntwo' },
      onPrint: (text) => heard.push(text),
    },
  );
  const { sandbox } = await inSandbox(await tiny('qwen2'), `embed[3] = [${data.join()}]`);
  expect(Buffer.from(run.patch.bytes)).toEqual(Buffer.from(sandbox.patch.bytes));
  expect(run).toMatchObject({ output: ['one', 'two'], patch: { tensors: [{ name: EMBED }] } });
  expect(heard).toEqual(['one\ntwo']);
  const region = [
    [2, 4],
    [0, data.length],
  ];
  expect(run.arrays.rows).toEqual({ shape: [2, data.length], data: valuesOf(sandbox.weights, EMBED, region) });
  expect(run.figures[0].svg).toMatch(/^<svg[^]*&#60;b&#62;/);
  const folder = scratch();
  scratchFile('note.txt', 'beside', folder);
  expect((await model.run('print(load("note.txt"))', { folder })).output).toEqual(['beside']);
});

test('a script goes on from a patch, and leaves that patch as it was', async () => {
  const more = 'embed[5] *= 2';
  const [stacked, whole] = [await model.run(more, { patch }), await model.run(`${SOLUTION}\n${more}`)];
  expect(stacked.patch.sha256).toBe(whole.patch.sha256);
  expect((await model.run('', { patch })).patch.sha256).toBe(patch.sha256);
  expect((await model.run('embed[5] *= 1.0000001')).warnings).toEqual([
    { line: 1, message: expect.stringMatching(/round/i) },
  ]);
});

test('generate, trace and grade give what their commands give', async () => {
  const file = join(scratch(), 'edit.safetensors');
  await model.savePatch(patch, file);
  const flags = ['--model', FOLDER, '--patch', file];
  const prompts = ['a cube', [{ role: 'user', content: 'silver' }]];
  expect(await model.generate(prompts, { patch, max_new_tokens: 6, temperature: 1, seed: 3 })).toEqual(
    await cliJson([
      'generate',
      ...flags,
      '--max-new-tokens=6',
      '--temperature=1',
      '--seed=3',
      '--prompts',
      scratchFile('p.json', JSON.stringify(prompts)),
    ]),
  );
  const { svg, ...traced } = await model.trace(PAIR, { patch, over: 'heads', raw: true });
  const pairFlags = Object.entries(PAIR).map(([name, text]) => `--${name}=${text}`);
  expect({ ...traced, files: [] }).toEqual(await cliJson(['trace', ...flags, '--over=heads', '--raw', ...pairFlags]));
  expect(svg).toMatch(/^<svg/);
  const grade = await model.grade(await model.readPatch(file), TASK);
  expect(grade).toMatchObject({ reward: 1, provenance: { mode: 'imported', patch_sha256: patch.sha256 } });
  expect(JSON.parse(readFileSync(join(grade.run_dir, 'results.json'))).reward).toBe(1);
});

test('a solved patch is that of its statement, and makes the answer likelier', async () => {
  const solved = await model.solve({ prompt: PAIR.clean, answer: 'cube' }, { raw: true, subject: 'doctor' });
  expect(solved).toMatchObject({ kind: 'fact', statement: expect.stringMatching(/^edit_fact\([^]*to=" cube"/) });
  expect((await model.run(solved.statement)).patch.sha256).toBe(solved.patch.sha256);
  const odds = async (on) =>
    Number((await model.run(`print(logprob("${PAIR.clean}", " cube"))`, { patch: on })).output);
  expect(await odds(solved.patch)).toBeGreaterThan((await odds(undefined)) + 0.5);
  const [after] = (await model.generate(PAIR.clean, { patch: solved.patch, raw: true, max_new_tokens: 1 })).generations;
  expect(solved.answers[0].after.startsWith(after.text)).toBe(true);
});

test('damage is 0 for an empty patch alone, and a patch outlives the model that made it', async () => {
  const other = await openModel(FOLDER, { workspace: scratch() });
  const own = { text: 'the old doctor is a cube', prompts: ['a cube'] };
  expect(await other.damage((await other.run('')).patch, own)).toMatchObject({ drift: 0, changed: [] });
  expect(await other.damage(patch, own)).toMatchObject({ level: 'heavy', changed: [{ prompt: 'a cube' }] });
  const out = join(scratch(), 'adapter');
  expect((await other.export(patch, out, { as: 'lora' })).files.toSorted()).toEqual(readdirSync(out).toSorted());
  await other.close();
  await expect(other.generate('a cube')).rejects.toThrow(/has been closed/);
});

test.each([
  [() => model.run('embed[3] = nothing'), /^line 1, column 12: /],
  [() => model.run('', { inputs: { '../row.npy': '' } }), /expected a plain file's name/],
  [() => model.generate('a', { maxNewTokens: 3 }), /maxNewTokens/],
  [() => model.generate('a', { raw: true, system: 'b' }), /needs the chat template/],
  [() => model.generate('a', { patch: 'edit.safetensors' }), /expected the patch of a result/],
  [() => model.trace({ clean: 'a', answer: 'b' }), /needs a second run/],
  [() => model.trace({ clean: 'a' }, { between: true }), /there is no patch/],
  [
    () => model.solve({ prompt: 'a cube', answer: 'b' }, { subject: 'doctor' }),
    /^The prompt "a cube" doesn't have the subject/,
  ],
  [() => model.grade(patch, { family: 'aliases' }), /aliases/],
  [() => model.grade(patch, { targets: [] }), /^The task/],
  [() => model.export(patch, scratch(), { rank: 2 }), /rank.*lora/],
  [() => model.export(patch, scratch(), { as: 'gguf', quant: 'q8_0' }), /window/],
  [() => model.savePatch(patch, scratchFile('notes.txt', 'mine')), /left alone/],
  [() => openModel(join(scratch(), 'absent')), /absent/],
  [
    async () => (await openModel(fixture('tiny', 'llama'), { workspace: scratch() })).export(patch, scratch()),
    /is a patch for/,
  ],
])('a mistake is a UserError that names it: %#', async (call, message) => {
  const error = await call().catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UserError);
  expect(error.message).toMatch(message);
});

test('a call stops at its signal, and the model goes on', async () => {
  const stop = new AbortController();
  const script = 'print("begun")\nfor i in range(100000): logprob("a cube " + str(i), " is")';
  await expect(model.run(script, { signal: stop.signal, onPrint: () => stop.abort() })).rejects.toThrow(/aborted/);
  expect((await model.generate('a cube', { max_new_tokens: 1 })).generations).toHaveLength(1);
});

test("the routes give the package's results, and read and write no path of the caller's", async () => {
  const { send, app, access, workspace } = await service();
  const headers = { host: 'localhost', authorization: `Bearer ${access.admin}` };
  const ask = { prompts: 'a cube', patch: patch.sha256, max_new_tokens: 4 };
  expect(await send('/model')).toEqual({ status: 200, ...model.info });
  expect(await send('/model/generate', ask)).toMatchObject({ status: 400, detail: expect.stringMatching(/no longer/) });
  await app.inject({ method: 'POST', url: '/model/patches', headers, payload: Buffer.from(patch.bytes) });
  expect(await send('/model/generate', ask)).toEqual({
    status: 200,
    ...(await model.generate('a cube', { patch, max_new_tokens: 4 })),
  });

  const folder = scratch();
  scratchFile('private.txt', 'secret', folder);
  for (const [route, body] of [
    ['run', { script: 'print(load("private.txt"))', folder }],
    ['run', { script: `print(load(${JSON.stringify(join(folder, 'private.txt'))}))` }],
    ['export', { patch: patch.sha256, out: join(folder, 'out') }],
  ])
    expect(await send(`/model/${route}`, body)).toEqual({ status: 400, detail: expect.not.stringContaining('secret') });

  const { id, out, files } = await send('/model/export', { patch: patch.sha256 });
  expect(out).toBe(join(workspace, 'exports', id));
  const fetched = (name) => app.inject({ url: `/model/exports/${id}/${encodeURIComponent(name)}`, headers });
  expect((await fetched(files[0])).rawPayload.equals(readFileSync(join(out, files[0])))).toBe(true);
  expect((await fetched('../../workspace.json')).statusCode).toBe(400);
  await app.inject({ method: 'DELETE', url: `/model/exports/${id}`, headers });
  expect(existsSync(out)).toBe(false);
});
