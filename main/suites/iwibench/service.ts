import { z } from 'zod';
import { UserError } from '../../common/errors';
import { parseWith } from '../../common/parse';
import { quote } from '../../common/text';
import type { Work } from '../../common/work';
import type { InferenceWork } from '../../patch/inference';
import { withoutNulls } from '../../patch/expression';
import type { PatchRecord } from '../../patch/patch-file';
import { type Bench, requireEligible } from './bench';
import type { CalibratedTask } from './calibration';
import { type Results, RunFolder, type RunOrigin } from './run-folder';
import type { TaskKey } from './task';
import { Session } from './session';
import { fromSession } from './submission';
import { LIMITS } from './tools/budget';
import { manifestOf, TENSOR_INTERFACE } from './tools/manifest';

const openSchema = z.object({
  family: z.string(),
  model_id: z.string(),
  seed: z.int().nonnegative().default(0),
  split: z.literal('development').default('development'),
  trace_id: z.string().max(1000).default(''),
  run_type: z.string().max(100).default('prime'),
  variant_index: z.int().optional(),
  catalog_version: z.string().optional(),
});

/** Remembers a promise until it fails, so that a request is repeatable and a failed one can be tried again. */
function once<T, Args extends unknown[]>(job: (...args: Args) => Promise<T>): (...args: Args) => Promise<T> {
  let result: Promise<T> | undefined;
  return (...args) =>
    (result ??= job(...args).catch((error: unknown) => {
      result = undefined;
      throw error;
    }));
}

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

/** An episode in progress: a session, its task and its run folder. */
export class OpenEpisode {
  readonly session: Session;
  private record: PatchRecord | null = null;

  constructor(
    readonly bench: Bench,
    readonly task: CalibratedTask,
    readonly folder: RunFolder,
  ) {
    this.session = new Session(bench.model, bench.inference, (entry) => folder.record(entry));
  }

  /** All that the editor is told. */
  briefing() {
    const { episode, tokenContext } = this.task;
    const { model } = this.bench;
    const words = [...new Set(stringsIn(episode.parameters))].flatMap((word) => [word, ` ${word}`]);
    return {
      session_id: this.folder.id,
      objective: episode.objective,
      practice: episode.public_practice,
      manifest: { ...manifestOf(model), tensor_interface: TENSOR_INTERFACE },
      limits: LIMITS,
      counters: this.session.counters,
      token_ids: { ...Object.fromEntries(words.map((word) => [word, model.tokenizer.encode(word)])), ...tokenContext },
    };
  }

  status() {
    const { counters, revision, submitted, trajectory, executionFailure } = this.session;
    return {
      session_id: this.folder.id,
      trace_id: this.folder.origin.trace_id,
      counters,
      patch: this.record,
      revision,
      submitted,
      trajectory,
      execution_failure: executionFailure,
    };
  }

  readonly submit = once(
    async (): Promise<PatchRecord> =>
      (this.record = await this.folder.savePatch(await this.session.submit(), this.session.revision)),
  );

  readonly grade = once(async (work?: Work): Promise<Results> => {
    const record = await this.submit();
    return this.bench.grade(this.task, await fromSession(this.session), this.folder, record, work);
  });
}

/** The episodes behind IWIBench's routes. */
export class Service {
  private readonly episodes = new Map<string, OpenEpisode>();

  async open(bench: Bench, body: unknown): Promise<OpenEpisode> {
    const request = parseWith(openSchema, withoutNulls(body), 'The session request');
    const { model_id: ours } = bench.model.identity;
    if (request.model_id !== ours) {
      throw new UserError(
        `The request is for ${quote(request.model_id)}; this host has ${ours}. Start one with --model ${quote(request.model_id)}.`,
      );
    }
    if (request.variant_index !== undefined || request.catalog_version !== undefined) {
      throw new UserError(
        'This host has no catalogue, so variant_index and catalog_version name no task. Choose one by family and seed.',
      );
    }
    const { family, seed, trace_id, run_type } = request;
    return this.start(bench, { family, seed }, { trace_id, run_type }, { background: true });
  }

  async start(bench: Bench, key: TaskKey, origin: RunOrigin, work: InferenceWork): Promise<OpenEpisode> {
    const task = await bench.calibrate(key, work);
    const folder = await RunFolder.create(bench.workspace, task, origin);
    requireEligible(task);
    const episode = new OpenEpisode(bench, task, folder);
    this.episodes.set(folder.id, episode);
    return episode;
  }

  has(id: string): boolean {
    return this.episodes.has(id);
  }

  get(id: string): OpenEpisode {
    const episode = this.episodes.get(id);
    if (episode) return episode;
    throw new UserError(
      `There is no session ${quote(id)}; expected an id from POST /sessions on this host since it started.`,
    );
  }
}
