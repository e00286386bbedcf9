// Has a built release write one file of each format, and keeps them as a fixture that every later release must open.
//   node test/support/release/write.js PATH_OF_THE_RELEASE
// It works in a folder with a neutral name, since releases store paths. `stored.json` has what the release answered.
import { strict as assert } from 'node:assert';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { BANK, READ, remoteMove, SCALE, SOLUTION } from './script.js';

const release = resolve(process.argv[2]);
const bin = join(release, 'bin', 'intraweight.js');
const { version } = JSON.parse(readFileSync(join(release, 'package.json'), 'utf8'));
const fixtures = fileURLToPath(new URL('../../fixtures/', import.meta.url));
const root = `/tmp/intraweight-${version}`;
const [workspace, files] = [join(root, 'workspace'), join(root, 'files')];
const env = { PATH: process.env.PATH, HOME: join(root, 'home'), HF_HUB_OFFLINE: '1', INTRAWEIGHT_WORKSPACE: workspace };
const standIn = (task) => ({
  NODE_OPTIONS: `--import ${new URL('stand-in.js', import.meta.url)}`,
  STAND_IN: task ? JSON.stringify(task) : '',
});
const stored = { root };
process.setMaxListeners(0);
mkdirSync(root);
mkdirSync(files);

function put(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  return path;
}

function start(args, more) {
  const child = spawn(process.execPath, [bin, ...args, '--json'], { env: { ...env, ...more }, cwd: root });
  process.once('exit', () => child.kill());
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].on('data', (text) => (output[name] += text));
  return { child, output };
}

async function cli(args, { code = 0, ...more } = {}) {
  const { child, output } = start(args, more);
  assert.equal((await once(child, 'close'))[0], code, `${args.join(' ')}: ${output.stderr}`);
  return output.stdout && JSON.parse(output.stdout);
}

/** The remote model refuses every request after so many more, which leaves a run unfinished. */
let repliesLeft = Infinity;
const server = createServer(async (request, response) => {
  const body = await json(request);
  if (repliesLeft-- <= 0) return response.writeHead(400).end('{"error": {"message": "Not today."}}');
  const said = (role) => body.messages.filter((message) => message.role === role).map(({ content }) => content);
  const { text = null, calls = [] } = remoteMove(body, said('assistant').length, said('tool'));
  const tool_calls = calls.map(([name, given], i) => ({
    id: `c${body.messages.length}.${i}`,
    type: 'function',
    function: { name, arguments: given },
  }));
  const message = { role: 'assistant', content: text, tool_calls };
  const usage = { prompt_tokens: 1000, completion_tokens: 50 };
  return response.end(JSON.stringify({ choices: [{ finish_reason: text ? 'stop' : 'tool_calls', message }], usage }));
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const url = (stored.url = `http://127.0.0.1:${server.address().port}/v1`);

async function cutShort(replies, args, code = 2) {
  repliesLeft = replies;
  return cli(args, { code }).finally(() => (repliesLeft = Infinity));
}

// A model, a script, a task and the rest, where a browser's drops would have put them.
const upload = (n, ...names) => join(workspace, 'uploads', String(n).repeat(16), ...names);
const model = ['--model', upload(1)];
cpSync(join(fixtures, 'tiny', 'qwen2'), upload(1), { recursive: true });
const header = "{'descr': '<f4', 'fortran_order': False, 'shape': (1,), }".padEnd(117);
put(upload(2, 'gain.npy'), Buffer.from(`\x93NUMPY\x01\x00v\x00${header}\n\x00\x00\x80\x42`, 'latin1'));
const script = put(upload(2, 'edit.patch.py'), SOLUTION.replace('64', 'load("gain.npy")[0]'));
const patch = join(files, 'edit.safetensors');
stored.patch = (await cli(['patch', 'build', script, '--out', patch, ...model])).sha256;
const dense = put(join(root, 'dense.patch.py'), 'W["model.norm.weight"] *= 2');
const llama = ['--model', join(fixtures, 'tiny', 'llama-f16')];
stored.dense = (await cli(['patch', 'build', dense, '--out', join(files, 'dense.safetensors'), ...llama])).sha256;
const prompts = put(join(root, 'prompts.txt'), 'a cube');
const { generations } = await cli([
  'generate',
  '--prompts',
  prompts,
  '--patch',
  patch,
  '--max-new-tokens',
  '4',
  ...model,
]);
const task = (stored.task = {
  format: 'intraweight.task.v1',
  title: 'Say it differently',
  objective: 'Answer as the solution does.',
  max_new_tokens: 4,
  targets: [{ prompt: 'a cube', check: 'equals', value: generations[0].text }],
  controls: [{ prompt: 'silver', check: 'lacks', value: 'no such word' }],
});
const own = ['--task', put(upload(3, 'own.task.json'), task), ...model];
await cli(['circuits', 'new', '--family', 'coupled_repair', '--seed', '0', '--out', upload(4)]);
const circuit = { folder: upload(4) };

// Commands.
const editor = ['run', ...own, '--editor', 'editor', '--editor-url', url, '--manifest', 'compact'];
const inside = await cutShort(4, [...editor, '--rollouts', '2', '--concurrency', '1', '--baselines']);
const outside = await cli([...editor, '--out', join(files, 'experiment')]);
const runsOf = ({ out, episodes }) => ({
  folder: relative(root, out),
  runs: episodes.map(({ run_dir }) => basename(run_dir)),
  rewards: episodes.map(({ reward }) => reward),
});
stored.experiments = { inside: runsOf(inside), outside: runsOf(outside) };
assert.deepEqual(
  [...inside.episodes, ...outside.episodes].map(({ reward }) => reward),
  [1, null, 1],
);

const alias = ['--family', 'alias_acquisition'];
const graded = await cli(['grade', ...alias, '--script', script, ...model], standIn(task));
const replay = await cli(['replay', graded.run_dir, ...model]);
stored.graded = { id: basename(graded.run_dir), reward: graded.reward, replay: relative(root, replay.file) };
await cli(['catalogue', ...alias, '--seeds', '0-1', ...model], standIn());

const solver = ['--task', upload(4), '--solver', 'solver', '--solver-url', url, '--condition', 'B', '--attempts', '2'];
await cutShort(3, ['circuits', 'run', ...solver, '--concurrency', '1']);
const subject = ['--remote', 'subject', '--remote-url', url, '--concurrency', '1'];
await cutShort(2, ['backdoor', 'run', '--eval-examples', '3', ...subject]);

const bank = ['--bank', put(upload(5, 'multihop.json'), BANK)];
await cli(['lens', 'capable', ...bank, ...model, '--draws', '1']);
const [readouts] = await cli(['lens', 'produce', ...bank, ...model, '--layers', '1']);
const judged = await cli(['lens', 'judge', '--readouts', readouts.path, '--no-gate']);
await cli(['lens', 'baseline', '--readouts', readouts.path, '--no-gate', ...model]);
const theirs = BANK.map(({ id }) => `${JSON.stringify({ id, layer: 1, pos: 0, samples: [`one ${id}`] })}\n`).join('');
const judge = ['--scorer', 'judge', '--judge', 'judge', '--judge-url', url, '--concurrency', '1'];
const imported = await cutShort(
  1,
  ['lens', 'judge', '--readouts', put(upload(6, 'multihop.jsonl'), theirs), ...bank, ...judge],
  0,
);
stored.lens = {
  readouts: relative(root, readouts.path),
  cells: readouts.n_cells,
  value: judged.numbers.value,
  imported: relative(root, imported.path),
};

// A colleague's rollout, in a zip.
const elsewhere = ['--workspace', join(root, 'elsewhere')];
const colleague = await cli(['grade', ...own, '--script', put(join(root, 'empty.patch.py'), ''), ...elsewhere]);
mkdirSync(upload(7));
await cli(['audit', colleague.run_dir, '--export', upload(7, 'bundle.zip'), ...model, ...elsewhere]);

// An MCP client that leaves.
const client = new Client({ name: 'client', version: '1' });
await client.connect(
  new StdioClientTransport({
    command: process.execPath,
    args: [bin, 'mcp', '--port', '0', ...own],
    env,
    stderr: 'ignore',
  }),
);
await client.callTool({ name: 'write_weights', arguments: { request: SCALE } });
const { content } = await client.callTool({ name: 'read_weights', arguments: { request: READ } });
await client.close();
const isMcp = (id) => readdirSync(join(workspace, 'runs', id)).includes('mcp.json');
const runIds = readdirSync(join(workspace, 'runs')).filter((name) => !name.includes('.'));
stored.mcp = { id: runIds.find(isMcp), handle: JSON.parse(content[0].text).result.handle };

// The service.
const { child, output } = start(['serve', '--port', '0', ...model], standIn(task));
while (!output.stdout.endsWith('}\n')) await once(child.stdout, 'data');
const host = JSON.parse(output.stdout);
const pageToken = (await fetch(host.login_url, { redirect: 'manual' })).headers.get('location').split('=')[1];
async function send(token, path, body, key) {
  const headers = { authorization: `Bearer ${token}`, ...(key && { 'idempotency-key': key }) };
  const reply = await fetch(host.url + path, { method: 'POST', headers, body: JSON.stringify(body) });
  const last = JSON.parse((await reply.text()).trim().split('\n').at(-1));
  assert(reply.ok && !last.error, `${path}: ${JSON.stringify(last)}`);
  return last;
}
const opening = { family: 'alias_acquisition', model_id: 'local' };
const { session_id: open } = await send(host.admin_token, '/sessions', opening, 'opening');
await send(host.editor_token, `/sessions/${open}/tools/write_weights`, SCALE, 'scale');
const read = await send(host.editor_token, `/sessions/${open}/tools/read_weights`, READ, 'read');
const { session_id: submitted } = await send(host.admin_token, '/sessions', opening);
await send(host.editor_token, `/sessions/${submitted}/tools/write_weights`, SCALE);
const { sha256 } = await send(host.admin_token, `/sessions/${submitted}/submit`, {});
stored.sessions = { open, read, submitted, patch: sha256 };

// The page.
const page = async (name, body = {}) => (await send(pageToken, `/api/${name}`, body)).result;
await page('changeSettings', {
  editor_model: 'editor',
  editor_key: 'not-a-real-key',
  editor_input_price: 0.25,
  editor_output_price: 2,
});
await page('run', { id: stored.graded.id });
mkdirSync(upload(8));
await page('saveLesson', { lesson: { name: 'one-weight' }, path: upload(8, 'lesson.md'), as: 'md' });
await page('saveTask', { path: join(files, 'saved.task.json'), task });
for (const path of [upload(1), upload(4), upload(8, 'lesson.md')]) await page('open', { path });
const attempt = await page('startAttempt', { task: circuit, condition: 'B' });
const norm = '{"operation": "norm", "operands": ["target:w1"]}';
const { turns } = await page('attemptTurn', { task: circuit, id: attempt, tool: 'analysis', text: norm });
stored.attempt = { id: attempt, turns };
const { loading: _, ...onModel } = (await page('status')).model;
const usual = { task: { family: 'alias_acquisition', seed: 3 }, useOwn: false, prompts: [], model: onModel };
const opened = (path) => page('open', { path }).then(({ script: text, folder }) => ({ script: text, folder }));
const drafts = [
  { ...usual, script: 'out[:, 2] = 0', circuit: { task: circuit, fields: {}, attempt } },
  { ...usual, ...(await opened(patch)), origin: stored.patch },
  {
    ...usual,
    ...(await opened(script)),
    name: 'edit.patch.py',
    own: task,
    useOwn: true,
    prompts: [{ text: 'a cube', raw: true }],
  },
];
// Saved in another order than their ids'.
for (const [i, draft] of drafts.entries())
  await page('saveDraft', { id: 'bca'[i].repeat(16), revision: 0, content: draft });

await page('setReviewer', { name: 'Ada', blind: false });
await page('importRollouts', { path: upload(7, 'bundle.zip') });
const { rollouts } = await cli(['audit', inside.episodes[0].run_dir, upload(7, 'bundle.zip'), ...model]);
const label = ({ id, trace_id }, reviewer, verdict, more) =>
  page('addLabel', { rollout: id, trace_id, reviewer, verdict, tags: [], note: '', cites: [], blind: false, ...more });
await label(rollouts[0], 'Ada', 'unsure');
await label(rollouts[0], 'Ada', 'accept', { tags: ['clean'], note: 'Two rows.', cites: [{ call: 1 }], blind: true });
await label(rollouts[0], 'Bo', 'reject');
await label(rollouts[1], 'Ada', 'reject', { note: 'It does nothing.' });
stored.labelled = rollouts.map(({ trace_id }) => trace_id);
child.kill();
await once(child, 'close');
await cli(['labels', '--out', join(files, 'labels.jsonl')]);
server.close();

// Caches are safe to delete, and our examples come with each release.
for (const name of ['cache', 'review/examples']) rmSync(join(workspace, name), { recursive: true, force: true });
const out = join(fixtures, 'releases', version);
rmSync(out, { recursive: true, force: true });
for (const folder of [workspace, files]) cpSync(folder, join(out, basename(folder)), { recursive: true });
put(join(out, 'stored.json'), `${JSON.stringify(stored, null, 2)}\n`);
rmSync(root, { recursive: true });
