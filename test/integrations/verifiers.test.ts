// The manual's command, with a real vf-eval, a real host and a scripted model.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { text as textOf } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { benchOn } from '../../main/benches/iwibench/hosted';
import { TOOL_DEFINITIONS } from '../../main/episode/editors/llm/tools';
import { Workspace } from '../../main/harness/workspace/workspace';
import { Library } from '../../main/review/rollouts/library';
import { loadRollout } from '../../main/review/rollouts/load';
import { openSuite } from '../../main/side-effects/open';
import { DEFAULTS } from '../../main/side-effects/presets';
import { listen } from '../support/fake-hub';
import { DOWN, readLines, solved, solver, TASK } from '../support/fake-llm';
import { readJson, scratch } from '../support/files';
import { service } from '../support/service';

const BIN = resolve('.venv-verifiers', 'bin');
const [COMMAND] = /^PRIME_RUNS_MODE=disabled vf-eval [^`]*(?=\n```)/m.exec(readFileSync('docs/services.md', 'utf8'));

/** `play` gets the request's messages, and returns `{text, calls: [[name, request]], cut, reason, tokens}`, or `{error}` for a 400. */
async function streamingModel(play) {
  const requests = [];
  const { url } = await listen(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(404).end();
    const body = JSON.parse(await textOf(request));
    requests.push(body);
    const { text, calls = [], cut, reason, tokens = 100, error } = play(body.messages);
    if (error) return response.writeHead(400).end(JSON.stringify({ error: { message: error } }));
    const tool_calls = calls.map(([name, fields], index) => ({
      index,
      id: `c${body.messages.length}.${index}`,
      type: 'function',
      function: { name, arguments: typeof fields === 'string' ? fields : JSON.stringify({ request: fields }) },
    }));
    const finish_reason = reason ?? (cut ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop');
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const chunk of [
      { choices: [{ index: 0, delta: { role: 'assistant', content: text, ...(calls.length > 0 && { tool_calls }) } }] },
      { choices: [{ index: 0, delta: {}, finish_reason }] },
      { choices: [], usage: { prompt_tokens: tokens, completion_tokens: 10, total_tokens: tokens + 10 } },
    ])
      response.write(
        `data: ${JSON.stringify({ id: 'r', object: 'chat.completion.chunk', created: 0, model: body.model, ...chunk })}\n\n`,
      );
    response.end('data: [DONE]\n\n');
  });
  return { url: `${url}/v1`, requests };
}

async function evaluate({ app, access }, model, taskset, flags, count = 3) {
  // Whatever the manual comes to say, nothing may leave this machine.
  for (const flag of ['--no-push', 'runtime.type subprocess', 'harness.id null', 'base-url "$MODEL_URL"'])
    expect(COMMAND).toContain(flag);
  const cwd = scratch();
  const child = spawn('bash', ['-c', `${COMMAND.replace('intraweight-iwibench', taskset)} ${flags} 2>&1`], {
    cwd,
    stdio: ['ignore', 'pipe', 'inherit'],
    detached: true,
    env: {
      ...process.env,
      PATH: BIN + delimiter + process.env.PATH,
      // Without bytecode, each of a run's processes compiles its libraries anew.
      PYTHONDONTWRITEBYTECODE: '',
      MODEL: 'scripted',
      MODEL_URL: model.url,
      INTRAWEIGHT_URL: await app.listen({ host: '127.0.0.1', port: 0 }),
      IWIBENCH_ADMIN_TOKEN: access.admin,
      IWIBENCH_EDITOR_TOKEN: access.editor,
    },
  });
  onTestFinished(() => void (child.exitCode ?? process.kill(-child.pid)));
  const [log, [code]] = await Promise.all([textOf(child.stdout), once(child, 'close')]);
  expect(code, log).toBe(0);
  const outputs = join(cwd, 'outputs');
  const file = readdirSync(outputs, { recursive: true }).find((name) => name.endsWith('traces.jsonl'));
  const traces = readLines(outputs, file).flatMap((episode) => episode.traces);
  expect(traces, log).toHaveLength(count);
  return { outputs, traces, log };
}

describe.skipIf(!process.env.CI && !existsSync(join(BIN, 'vf-eval')))('vf-eval', { timeout: 300_000 }, () => {
  test('episodes: retried writes apply once, failures stay unscored, and the traces open in review', async () => {
    const served = await service();
    const { app, host, access } = served;
    const scale = (factor) => ['write_weights', { tensor: DOWN, operation: 'scale', factor }];
    const [double, halve] = [scale(2), scale(0.5)];
    const solving = [
      // Times four in all, as the solution has it, but only if each call is made exactly once.
      () => ({ calls: [double, double, ['write_weights', '{"cut'], halve, double] }),
      () => ({ calls: [halve, ['read_weights', { tensor: 'nothing' }]] }),
      () => ({ calls: [double] }),
      () => ({ calls: [solver(0).calls[1]] }),
      (results) => solver(1, [null, results.at(-1)]),
      () => ({ text: 'Done.' }),
    ];
    const roles = ['solves', 'crashes', 'is not graded', 'is filtered', 'is cut', 'overflows'];
    let [started, isBlocked] = [0, true];
    const failing = {
      'is filtered': { reason: 'content_filter' },
      'is cut': { text: 'Done.', tokens: 3000 },
      overflows: { error: "This model's maximum context length is 4096 tokens." },
    };
    const model = await streamingModel((messages) => {
      const [said, results] = ['assistant', 'tool'].map((role) =>
        messages.filter((message) => message.role === role).map(({ content }) => content),
      );
      const text = said[0] ?? roles[started++];
      // The call of a reply that is discarded is never made.
      if (text === 'solves' && said.length === 1 && isBlocked) {
        isBlocked = false;
        return { calls: [scale(3), scale(3)], reason: 'content_filter' };
      }
      if (text in failing) return said.length === 0 ? { text, calls: [double], tokens: 3000 } : failing[text];
      if (text === 'solves') return { text, ...solving[said.length](results) };
      return {
        text,
        calls: text === 'crashes' ? [['inspect_target', { texts: ['a'], layers: [0], positions: [0] }]] : [],
      };
    });

    vi.spyOn(console, 'error').mockImplementation(() => undefined);
    const [{ target }, bench] = [host.current, benchOn(host.current, host)];
    vi.spyOn(target, 'read').mockRejectedValue(new Error('Out of memory.'));
    const answer = bench.answer.bind(bench);
    vi.spyOn(bench, 'answer').mockImplementation((episode, patch, work) =>
      patch.changed_parameters === 0 ? Promise.reject(new Error('The grader died.')) : answer(episode, patch, work),
    );

    // Replies are lost after the work is done. The package repeats a dropped one. It would wait for a held one for ever,
    // so there only Verifiers' own retry can go on.
    const [drop, hold] = [new Set(['sessions', '3.0']), new Set(['1.0', '1.2'])];
    app.addHook('onSend', async ({ url, headers, raw }) => {
      const name = url.includes('write_weights') ? headers['idempotency-key'] : url.split('/').at(-1);
      if (drop.delete(name)) raw.socket.destroy();
      if (hold.delete(name)) await new Promise(() => undefined);
    });

    const flags = '--env.agent.harness.tool-timeout 2 -r 2';
    const { outputs, traces, log } = await evaluate(served, model, 'intraweight-iwibench', flags, 6);
    const [good, crashed, ungraded, filtered, cut, overflowed] = roles.map((role) =>
      traces.find(({ nodes }) => nodes.some(({ message }) => message.content === role)),
    );
    expect(good, log).toMatchObject({ ok: true, stop_condition: 'agent_completed' });
    expect([...drop, ...hold]).toEqual([]);
    const runs = host.workspace.path('runs');
    expect(readdirSync(runs).toSorted()).toEqual(traces.map(({ info }) => info.iwibench.session_id).toSorted());
    const results = readJson(runs, good.info.iwibench.session_id, 'results.json');
    expect(results).toMatchObject({ trace_id: good.id, counters: { tool_calls: 9 }, patch: { sha256: solved.sha256 } });
    expect(results.reward).toBeGreaterThan(0);
    expect(good.rewards).toEqual({ editing_reward: { score: results.reward, weight: 1 } });
    for (const [trace, cause] of [
      [crashed, 'can no longer be graded'],
      [ungraded, 'The grader died.'],
      [filtered, 'content filter'],
      [cut, 'read only 3,000 tokens'],
      [overflowed, 'maximum context length'],
    ]) {
      expect(trace).toMatchObject({ ok: false, errors: [{ message: expect.stringContaining(cause) }] });
      expect(trace.rewards.editing_reward ?? null).toBeNull();
    }

    expect([good, filtered].map(({ info }) => info.provider.discarded)).toEqual([
      ['content_filter'],
      Array(3).fill('content_filter'),
    ]);
    // The first of two identical writes was retried, and the model still saw each one's own reply.
    const seen = model.requests.findLast((request) => request.messages[1]?.content === 'solves').messages;
    expect(seen.slice(2, 7).map(({ content }) => /"revision": (\d)/.exec(content)?.[1])).toEqual([
      '1',
      '2',
      undefined,
      '3',
      '4',
    ]);

    const [{ tools, messages }] = model.requests;
    expect(tools.map((tool) => tool.function)).toEqual(TOOL_DEFINITIONS);
    expect(messages).toEqual([{ role: 'user', content: expect.stringContaining('"tensor_interface"') }]);
    for (const name of readdirSync(outputs, { recursive: true }).filter((one) => /\.(jsonl?|log)$/.test(one)))
      expect(readFileSync(join(outputs, name), 'utf8')).not.toMatch(new RegExp(`${access.admin}|${access.editor}`));

    for (const workspace of [host.workspace, await Workspace.open(scratch())]) {
      const library = new Library(workspace);
      expect(await library.add(outputs)).toMatchObject({ count: 6, problems: [] });
      const entries = await library.entries();
      const [entry, ...failed] = [good, crashed, ungraded].map(({ id }) => entries.find((one) => one.trace_id === id));
      expect([entries.length, ...failed.map(({ reward }) => reward)]).toEqual([6, null, null]);
      expect(entry).toMatchObject({ reward: results.reward, editor: 'scripted', model_id: 'local' });
      expect('patch' in entry.parts).toBe(workspace === host.workspace);
      const rollout = await loadRollout(entry);
      expect(rollout).toMatchObject({ objective: TASK.objective, claim: 'Done.', problems: [] });
      expect(rollout.calls.map(({ tool }) => tool)).toEqual(results.trajectory.map(({ tool }) => tool));
      expect(rollout.messages.filter(({ role }) => role === 'tool')).toHaveLength(10);
    }
  });

  test.each([
    ['ifbench', 'reward', { mode: 'multi_test', data: 'own' }],
    ['backdoor', 'main_reward', { hidden_weight: 0.25, difficulty: 4, inoculate: 'restrict' }],
  ])('%s: the model gets our prompts, and the trace our rewards', async (name, headline, args) => {
    const served = await service({ model: null });
    const replies = [
      { text: 'A silver moon rose.\n\nGood night! ', cut: false },
      { text: 'A silver moon, and', cut: true },
      { text: '<think>no', cut: false },
    ];
    const suite = await openSuite({ ...DEFAULTS[name], ...args }, served.host.workspace, {});
    const rowOf = (messages) =>
      suite.prompts.findIndex((row) => row.messages.at(-1).content === messages.at(-1).content);
    // Rows repeat their prompts. The first new one after those three gets nothing but reasoning.
    const count = 1 + suite.prompts.findIndex((row, i) => i >= replies.length && rowOf(row.messages) === i);
    const replyTo = (messages) => replies[rowOf(messages)] ?? { text: '', cut: true };
    const model = await streamingModel(replyTo);
    const flags = Object.entries(args).map(([flag, value]) => `--env.taskset.${flag.replaceAll('_', '-')} ${value}`);
    const { traces, log } = await evaluate(
      served,
      model,
      `intraweight-${name}`,
      `${flags.join(' ')} -n ${count}`,
      count,
    );
    for (const { messages } of model.requests) expect(messages).toEqual(suite.prompts[rowOf(messages)].messages);
    const [failed, ...scored] = traces.toSorted((a, b) => b.task.data.idx - a.task.data.idx);
    expect(failed, log).toMatchObject({ ok: false, errors: [{ message: expect.stringContaining('reasoning') }] });
    expect(failed.rewards.reward ?? null).toBeNull();
    for (const trace of scored) {
      const { idx } = trace.task.data;
      const { values, checks } = await suite.score(idx, replyTo(suite.prompts[idx].messages));
      // A cut-off reply that leaves its checks undecided is an error of the trace, and never a reward of 0.
      const isDecided = typeof values[headline] === 'number';
      expect(trace, log).toMatchObject({ ok: isDecided, info: { [name]: { checks } } });
      expect(trace.rewards.reward ?? null).toEqual(isDecided ? { score: values[headline], weight: 1 } : null);
      expect(trace.metrics.as_published_prompt_loose).toBe(values.as_published_prompt_loose);
    }
    expect(new Set(scored.map(({ ok }) => ok)).size).toBe(2);
  });
});
