// Clients of a real host that remember what it acknowledged, and can later ask it for all of that again.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { parseNpy } from '../../main/tensor/npy';
import { readSafetensorsHeader } from '../../main/tensor/safetensors';
import { serve } from './cli';
import { DOWN, TASK } from './fake-llm';
import { fixture } from './files';

export const MODEL = ['--model', fixture('tiny', 'qwen2')];

/** The host said no, or went away before it said anything. Either way, nothing was promised. */
export class Unanswered extends Error {
  constructor(
    readonly status: number | 'gone',
    detail: string,
  ) {
    super(`${status}: ${detail}`);
  }
}

export async function startService(workspace, preloads = []) {
  const host = await serve(['serve', ...MODEL, '--workspace', workspace], {
    NODE_OPTIONS: ['own-task-host.js', ...preloads]
      .map((name) => `--import ${new URL(name, import.meta.url)}`)
      .join(' '),
    INTRAWEIGHT_TEST_TASK: JSON.stringify(TASK),
  });
  onTestFinished(() => void host.child.kill('SIGKILL'));
  const login = await fetch(host.login_url, { redirect: 'manual' });
  const tokens = {
    admin: host.admin_token,
    editor: host.editor_token,
    page: login.headers.get('location').split('=')[1],
  };
  async function send(role, path, body?, key?) {
    const { status, text } = await fetch(host.url + path, {
      method: body === undefined ? 'GET' : 'POST',
      body: JSON.stringify(body),
      headers: { authorization: `Bearer ${tokens[role]}`, ...(key && { 'idempotency-key': key }) },
    })
      .then(async (reply) => ({ status: reply.status, text: await reply.text() }))
      .catch((error) => ({ status: 'gone' as const, text: error.message }));
    if (status !== 200) throw new Unanswered(status, text);
    return JSON.parse(text.trim().split('\n').at(-1));
  }
  async function page(name, body = {}) {
    const { result, error } = await send('page', `/api/${name}`, body);
    if (error) throw new Unanswered(200, error.message);
    return result;
  }
  return { ...host, send, page };
}

/** Plays episodes, a request a step. One that got no answer is repeated under its key. It grades each `gradeEvery`th. */
export class EditorClient {
  readonly acknowledged = { sessions: 0, writes: 0, runs: 0, patches: 0, grades: 0 };
  private readonly sessions = [];
  private checked = 0;
  private readonly requests = this.play();
  private next;

  constructor(
    private readonly name,
    private readonly gradeEvery = 1,
  ) {}

  async step(host) {
    this.next ??= this.requests.next().value;
    this.next = this.requests.next(await host.send(...this.next)).value;
  }

  /** What its next request asks for. */
  get pending() {
    return this.next[1].split('/').at(-1);
  }

  /** The sessions that have changed since the last check, or all. */
  async check(host, all = false) {
    for (const { id, keys, patch, grade } of this.sessions.slice(all ? 0 : this.checked)) {
      const found = await host.send('admin', `/sessions/${id}`);
      expect(found.execution_failure).toBeNull();
      expect(found.trajectory.slice(0, keys.length).map((call) => call.idempotency_key)).toEqual(keys);
      // The one call in flight may have been recorded too.
      expect(found.trajectory.length).toBeLessThanOrEqual(keys.length + 1);
      expect(found.submitted).toBe(found.patch !== null);
      if (patch) expect(found.patch).toEqual(patch);
      if (grade) expect(await host.send('admin', `/sessions/${id}/grade`, {})).toEqual(grade);
    }
    this.checked = Math.max(0, this.sessions.length - 1);
  }

  private *play() {
    const { acknowledged } = this;
    for (let n = 1; ; n++) {
      const request = { family: 'alias_acquisition', model_id: 'local', seed: n };
      const { session_id: id } = yield ['admin', '/sessions', request, `${this.name}-${n}`];
      const session = { id, keys: [], patch: undefined, grade: undefined };
      acknowledged.sessions = this.sessions.push(session);
      const tool = function* (name, fields) {
        const key = `call-${session.keys.length}`;
        const { result } = yield ['editor', `/sessions/${id}/tools/${name}`, fields, key];
        session.keys.push(key);
        if (name === 'write_weights') acknowledged.writes++;
        if (name === 'run_target') acknowledged.runs++;
        return result;
      };
      const place = { tensor: DOWN, selection: [0, [0, 2]] };
      const unit = 1 + (n % 31);
      yield* tool('write_weights', { ...place, operation: 'fill', value: unit });
      // Each write doubles it, so one that is lost or made twice shows. The last makes every patch another.
      for (let doubled = 0; doubled < 3; doubled++) {
        const { handle, values } = yield* tool('read_weights', place);
        expect(values).toEqual([unit * 2 ** doubled, unit * 2 ** doubled]);
        yield* tool('write_weights', { ...place, operation: 'add', value: { handle } });
      }
      expect((yield* tool('read_weights', place)).values).toEqual([8 * unit, 8 * unit]);
      yield* tool('write_weights', { tensor: DOWN, selection: [1, [0, 2]], operation: 'fill', value: 1 + (n >> 4) });
      yield* tool('run_target', { prompts: ['a cube', `silver ${n}`], max_new_tokens: 8, compare_base: true });
      yield* tool('inspect_target', { texts: [`a cube ${n}`], layers: [1], positions: [1] });
      session.patch = yield ['admin', `/sessions/${id}/submit`, {}];
      acknowledged.patches++;
      expect(session.patch.weight_revision).toBe(5);
      if (n % this.gradeEvery > 0) continue;
      session.grade = yield ['admin', `/sessions/${id}/grade`, {}];
      acknowledged.grades++;
      expect(session.grade.provenance.patch_sha256).toBe(session.patch.sha256);
    }
  }
}

/** Saves one draft again and again. Each text is larger than a page of memory, so that a write can be cut. */
export class DraftClient {
  readonly acknowledged = { drafts: 0 };
  private saved = { id: '0123456789abcdef', revision: 0 };

  async step(host) {
    const { drafts } = this.acknowledged;
    const content = {
      script: this.script(drafts + 1),
      task: { family: 'alias_acquisition', seed: 0 },
      useOwn: false,
      prompts: [],
    };
    this.saved = await host.page('saveDraft', { ...this.saved, content });
    expect(this.saved).toEqual({ id: '0123456789abcdef', revision: ++this.acknowledged.drafts });
  }

  async check(host) {
    const { drafts } = this.acknowledged;
    const found = await host.page('draft', { id: this.saved.id });
    if (drafts > 0) expect([this.script(drafts), this.script(drafts + 1)]).toContain(found.content.script);
  }

  private script(n) {
    return `# version ${n}\n`.repeat(500);
  }
}

export class LabelClient {
  readonly acknowledged = { labels: 0 };
  private readonly ids = new Map();

  async step(host) {
    const rollout = `rollout ${this.ids.size}`;
    const label = { rollout, trace_id: null, reviewer: 'Ada', verdict: 'accept', tags: [], cites: [], blind: false };
    this.ids.set(rollout, (await host.page('addLabel', { ...label, note: 'Sound. '.repeat(200) })).id);
    this.acknowledged.labels++;
  }

  async check(host) {
    const found = new Set((await host.page('labels')).labels.map(({ id }) => id));
    expect([...this.ids.values()].filter((id) => !found.has(id))).toEqual([]);
  }
}

export function totalsOf(clients) {
  const totals = {};
  for (const [name, count] of clients.flatMap(({ acknowledged }) => Object.entries(acknowledged)))
    totals[name] = (totals[name] ?? 0) + count;
  return totals;
}

export const entriesUnder = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true }).map((entry) => ({
    path: join(entry.parentPath, entry.name),
    isFile: entry.isFile(),
  }));

/**
 * Parses every file of a folder that nothing is writing to. Returns what a kill may leave and no reader takes for
 * data: hidden temporary files, and a journal's unfinished line.
 */
export async function checkFiles(folder) {
  const left = { temporary: [], unfinished: [] };
  for (const { path } of entriesUnder(folder).filter(({ isFile }) => isFile)) {
    try {
      // A zip is unpacked in a hidden folder, which gets its name once the list of problems is in it.
      const [unpacked] = /^.*[/\\]examples[/\\][0-9a-f]{20}/.exec(path) ?? [];
      if (/\.tmp$|\.unpacking[/\\]/.test(path)) left.temporary.push(path);
      else if (unpacked) expect(JSON.parse(readFileSync(join(unpacked, '.problems.json'), 'utf8'))).toEqual([]);
      else if (path.endsWith('.json')) JSON.parse(readFileSync(path, 'utf8'));
      else if (path.endsWith('.npy')) parseNpy(readFileSync(path), path);
      else if (path.endsWith('.safetensors')) await readSafetensorsHeader(path);
      else if (path.endsWith('.csv')) expect(readFileSync(path, 'utf8')).toMatch(/\n$/);
      else if (path.endsWith('.jsonl')) {
        const lines = readFileSync(path, 'utf8').split('\n');
        if (lines.pop() !== '') left.unfinished.push(path);
        for (const line of lines) JSON.parse(line);
      } else throw new Error('no check knows this kind of file');
    } catch (error) {
      throw new Error(`${path} is not whole.`, { cause: error });
    }
  }
  return left;
}
