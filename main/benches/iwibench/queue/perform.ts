// Does one job on this machine, as the local process would.
import { readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { ExecutionError, isAbort, UserError } from '../../../common/errors';
import { ifMissing, writeAtomic } from '../../../common/files';
import { randomHex, sha256 } from '../../../common/hash';
import { builtinEditor } from '../../../episode/editors/builtin-editor';
import { chooseEditor, type EditorChoice } from '../../../episode/editors/choose';
import type { Editor } from '../../../episode/editors/editor';
import { Rollout } from '../rollout';
import type { OpenModel } from '../../../model/open';
import { runtimeInfo } from '../../../compute/runtime';
import { endpointOf } from '../../../harness/llm/endpoint';
import type { Inference } from '../../../infer/inference';
import { Bench } from '../bench';
import type { SemanticJudge } from '../judge/semantic-judge';
import type { Answers, Calibrated } from '../workers';
import { readSettings } from '../../../harness/workspace/settings';
import type { Workspace } from '../../../harness/workspace/workspace';
import { failureOf, type Result } from '../../../harness/queue/result';
import type { Job, JudgeIdentity } from './jobs';
import { pack, unpack } from './parcel';

const STALE_MS = 86_400_000;

export interface Machine {
  name: string;
  model: OpenModel;
  inference: Inference;
  /** The user's, for its settings. */
  workspace: Workspace;
  /** The worker's own, for caches and the folders of jobs in progress. */
  scratch: Workspace;
  /** A job can't send a key to another server than these. */
  editor: Pick<EditorChoice, 'editorUrl' | 'keyEnv'>;
  judge: SemanticJudge | undefined;
}

type EpisodeJob = Extract<Job, { kind: 'episode' }>;

/** Removes what killed workers left. Others may be at work in the same place. */
export async function sweepScratch({ scratch }: Machine): Promise<void> {
  for (const name of await readdir(scratch.path('runs')).catch(ifMissing([]))) {
    const path = scratch.path('runs', name);
    const found = await stat(path).catch(ifMissing(undefined));
    if (found && Date.now() - found.mtimeMs > STALE_MS) await rm(path, { recursive: true, force: true });
  }
}

async function editorFor(job: EpisodeJob, machine: Machine): Promise<Editor> {
  const { editor: wanted, apiIsFixed, retries, timeout } = job;
  if (wanted.kind !== 'llm') return builtinEditor;
  const settings = await readSettings(machine.workspace);
  const choice = {
    editor: wanted.model,
    editorUrl: wanted.url,
    keyEnv: machine.editor.keyEnv,
    editorApi: apiIsFixed ? wanted.api : undefined,
    effort: wanted.effort ?? '',
    temperature: wanted.temperature ?? ('none' as const),
    maxOutputTokens: wanted.max_output_tokens,
    maxTurns: wanted.max_turns,
    maxCalls: wanted.max_calls,
    manifest: wanted.manifest,
    retries,
    timeout,
  };
  const editor = chooseEditor(choice, { ...settings, editor_api: '' });
  const { url } = endpointOf({ model: wanted.model, url: machine.editor.editorUrl ?? settings.editor_url });
  if (url === wanted.url || (!editor.hasKey && machine.editor.editorUrl === undefined)) return editor;
  throw new UserError(`It talks to editors only at ${url}. Start it with --editor-url ${wanted.url}.`);
}

function benchFor(wanted: JudgeIdentity | undefined, machine: Machine): Bench {
  const judge = wanted && machine.judge;
  if (isDeepStrictEqual(judge?.chosen, wanted))
    return new Bench(machine.model, machine.inference, machine.scratch, {
      worker: { name: machine.name, judge },
      gradesAhead: true,
    });
  throw new UserError(
    `It has ${judge ? 'another' : 'no'} judge. Start it with --judge ${wanted!.model} --judge-url ${wanted!.url} --judge-api ${wanted!.api}.`,
  );
}

async function play(
  job: EpisodeJob,
  input: Buffer | null,
  machine: Machine,
  folders: string[],
  signal: AbortSignal,
): Promise<Partial<Result>> {
  const [editor, bench] = [await editorFor(job, machine), benchFor(job.judge, machine)];
  const id = randomHex(48);
  folders.push(machine.scratch.path('runs', id));
  if (input) await unpack(input, machine.scratch.path('runs', id));
  const rollout = await (input
    ? Rollout.reopen(bench, job.key, editor, id, { signal })
    : Rollout.start(bench, job.key, editor, { signal }));
  const { path } = rollout.opened.folder;
  folders.push(path);
  const failure = await rollout.play({ signal }).then(
    () => undefined,
    (error: unknown) => (isAbort(error) ? Promise.reject(error) : failureOf(error)),
  );
  return { failure, bytes: await pack(path) };
}

async function attempt(
  job: Job,
  input: Buffer | null,
  machine: Machine,
  folders: string[],
  signal: AbortSignal,
): Promise<Partial<Result>> {
  if (job.kind === 'episode') return play(job, input, machine, folders, signal);
  const [bench, by] = [benchFor(undefined, machine), { ...runtimeInfo(machine.model.execution), worker: machine.name }];
  if (job.kind === 'calibrate')
    return { value: { outputs: (await bench.calibrate(job.key, { signal })).outputs, by } satisfies Calibrated };
  if (sha256(input!) !== job.sha256) throw new ExecutionError('The patch was damaged on its way.');
  const folder = await machine.scratch.writable('runs', randomHex(48));
  folders.push(folder);
  const patch = { path: join(folder, 'patch.safetensors'), sha256: job.sha256 };
  await writeAtomic(patch.path, input!);
  const { base, edited, damage, pid } = await bench.answer(job.episode, patch, { signal });
  return { value: { base, edited, damage, pid, by } satisfies Answers };
}

export async function perform(
  job: Job,
  input: Buffer | null,
  machine: Machine,
  signal: AbortSignal,
): Promise<Partial<Result>> {
  const folders: string[] = [];
  try {
    return await attempt(job, input, machine, folders, signal);
  } finally {
    for (const folder of folders) await rm(folder, { recursive: true, force: true });
  }
}
