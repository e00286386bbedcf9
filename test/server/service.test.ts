import { execFileSync, spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { sha256 } from '../../main/common/hash';
import { privateItems } from '../../main/benches/iwibench/episode';
import { calibrateOnce } from '../support/calibrated';
import { isAlive, serve } from '../support/cli';
import { readJson } from '../support/files';
import { EMBED, SMALL_MODEL } from '../support/models';

test("an episode through IWIBench's routes, on a real model", { timeout: 600_000 }, async () => {
  await calibrateOnce();
  const host = await serve(['serve', '--model', SMALL_MODEL]);
  onTestFinished(() => host.stop());
  const send = async (role, path, body?, method = 'POST') => {
    const response = await fetch(host.url + path, {
      method,
      headers: { authorization: `Bearer ${host[`${role}_token`]}` },
      body: JSON.stringify(body),
    });
    return { status: response.status, ...(await response.json()) };
  };
  const request = { family: 'alias_acquisition', model_id: SMALL_MODEL, seed: 0, trace_id: 'trace-1' };
  for (const wrong of [
    { model_id: 'google/gemma-3-4b-it' },
    { family: 'nope' },
    { variant_index: 3 },
    { split: 'test' },
  ]) {
    expect(await send('admin', '/sessions', { ...request, ...wrong })).toEqual({
      status: 400,
      detail: expect.any(String),
    });
  }

  const opening = await send('admin', '/sessions', request);
  expect(Object.keys(opening)).toEqual([
    'status',
    'session_id',
    'objective',
    'practice',
    'manifest',
    'limits',
    'counters',
    'token_ids',
  ]);
  const session = `/sessions/${opening.session_id}`;
  const row = (word) => ({ tensor: EMBED, selection: [opening.token_ids[word][0], [0, 576]] });
  const write = { ...row(' saffron'), operation: 'copy', source: row(' cube') };
  expect(opening.token_ids.alias_context.saffron.token_ids).toEqual(opening.token_ids[' saffron']);
  expect(await send('editor', `${session}/tools/write_weights`, write)).toMatchObject({
    revision: 1,
    counters: { tool_calls: 1 },
  });
  const ran = await send('editor', `${session}/tools/run_target`, {
    prompts: [opening.practice[0].prompt],
    max_new_tokens: 16,
    compare_base: true,
  });
  expect(ran.result.edited[0].text).not.toBe(ran.result.base[0].text);

  const patch = await send('admin', `${session}/submit`);
  expect(await send('editor', `${session}/tools/read_weights`, {})).toMatchObject({ status: 400 });
  const grade = await send('admin', `${session}/grade`);
  expect(grade).toMatchObject({
    status: 200,
    trace_id: 'trace-1',
    run_type: 'prime',
    patch: { sha256: patch.sha256 },
    counters: { tool_calls: 2 },
    provenance: { mode: 'episode' },
  });
  expect(grade.reward).toBeGreaterThan(0.8);
  expect(await send('admin', `${session}/grade`)).toEqual(grade);
  expect(await send('admin', session, undefined, 'GET')).toMatchObject({
    submitted: true,
    revision: 1,
    execution_failure: null,
  });
  expect(grade.provenance.grader_pid).not.toBe(host.child.pid);
  expect(isAlive(grade.provenance.grader_pid)).toBe(false);

  const folder = join(process.env.INTRAWEIGHT_WORKSPACE, 'runs', opening.session_id);
  expect(readdirSync(folder).toSorted()).toEqual([
    'calibration.json',
    'completions.json',
    'patch.json',
    'patch.safetensors',
    'results.json',
    'session.json',
    'trajectory.jsonl',
  ]);
  expect(sha256(readFileSync(join(folder, 'patch.safetensors')))).toBe(readJson(folder, 'patch.json').sha256);
  expect(JSON.parse(readFileSync(join(folder, 'trajectory.jsonl'), 'utf8').split('\n')[0])).toMatchObject({
    tool: 'write_weights',
    revision: 0,
    request: write,
    ok: true,
  });
  expect(Object.keys(readJson(folder, 'calibration.json'))).toEqual([
    'trace_id',
    'run_type',
    'episode',
    'outputs',
    'tokenization',
    'calibration',
  ]);
  const { episode, base, edited, reward } = readJson(folder, 'results.json');
  expect({ base, edited, reward }).toEqual({ ...readJson(folder, 'completions.json'), reward: grade.reward });
  expect(Object.keys(edited)).toEqual(privateItems(episode).map(({ id }) => id));
  expect(privateItems(episode).filter(({ prompt }) => JSON.stringify([opening, ran]).includes(prompt))).toEqual([]);
});

const hasCurl = spawnSync('bash', ['-c', 'curl --version']).status === 0;

test.skipIf(!hasCurl)("the reference's episode runs with curl", { timeout: 600_000 }, async () => {
  const host = await serve(['serve', '--model', SMALL_MODEL]);
  onTestFinished(() => host.stop());
  const example = /```sh\n(post\(\)[^]*?)```/
    .exec(readFileSync('docs/services.md', 'utf8'))[1]
    .replace('http://127.0.0.1:8768', host.url)
    .replace('360M', '135M')
    .replace('960', '576');
  const env = { ...process.env, IWIBENCH_ADMIN_TOKEN: host.admin_token, IWIBENCH_EDITOR_TOKEN: host.editor_token };
  const replies = execFileSync('bash', ['-c', example], { env, encoding: 'utf8' });
  expect(JSON.parse(`[${replies.replace('}{', '},{')}]`)).toMatchObject([
    { revision: 1 },
    { reward: 0, counters: { tool_calls: 1 } },
  ]);
});
