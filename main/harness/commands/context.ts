import { dirname, resolve } from 'node:path';
import { UserError } from '../../common/errors';
import { readBytes, readText } from '../../common/files';
import type { Work } from '../../common/work';
import { ON_CPU } from '../../compute/execution';
import { place } from '../../infer/processes/placement';
import { Target } from '../../infer/processes/target';
import { DEFAULT_MODEL } from '../../model/models';
import { locationOf, type OpenModel, openFromHub, openModel } from '../../model/open';
import { modelOfPatch, parseAnyPatch } from '../../patch/compact/read';
import { MAX_PATCH_BYTES, type Patch } from '../../patch/patch-file';
import { type Location, ScriptError } from '../../script/diagnostic';
import { Effects } from '../../script/effects';
import { LIMITS } from '../../script/meter';
import { Outputs } from '../../script/outputs';
import { type RunOptions, runScript } from '../../script/run';
import { Sandbox } from '../../script/sandbox';
import type { ScriptTarget } from '../../script/target';
import { Workload } from '../../script/workload';
import { withSolvedIn } from '../workspace/pristine-answers';
import { hubSettingsWith, placementOf, readSettings, setThreads } from '../workspace/settings';
import { Workspace } from '../workspace/workspace';
import type { CommonOptions } from './options';
import { terminal } from './terminal';

export const work: Work = { onProgress: terminal.onProgress };

/** For work that must clear up after itself: Ctrl-C cancels it, and ends the command once it has stopped. */
export async function interruptible<T>(job: (work: Work) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  let first: number | undefined;
  // npx passes the signal on, so one press may arrive twice. A later press ends the command at once.
  const stop = (): void => (Date.now() - (first ??= Date.now()) > 1000 ? process.exit(130) : controller.abort());
  // It stays a listener, since a file lock's own would otherwise end the process.
  process.on('SIGINT', stop);
  try {
    return await job({ ...work, signal: controller.signal });
  } finally {
    process.off('SIGINT', stop);
    if (controller.signal.aborted) process.exit(130);
  }
}

/** Opens a model under the workspace's settings. A name that came from a file is `hubOnly`, and never a folder. */
export async function openNamedModel(
  reference: string,
  options: CommonOptions,
  { hubOnly = false, browse = false, runs = true } = {},
): Promise<OpenModel> {
  const workspace = await Workspace.open(options.workspace);
  const settings = await readSettings(workspace);
  setThreads(settings.threads);
  const opened = await (hubOnly ? openFromHub : openModel)(reference, { ...work, browse }, hubSettingsWith(settings));
  if (!runs) return withSolvedIn(workspace, opened);
  const model = await place(opened, placementOf(settings, options), work);
  const { provider, lowMemory } = model.execution ?? ON_CPU;
  if (provider !== 'cpu' || lowMemory)
    terminal.note(`Running on ${provider}${lowMemory ? ', in the low-memory mode' : ''}.`);
  return withSolvedIn(workspace, model);
}

/** Gives `job` a model and a target process, which starts only if it is used. */
export async function withModel(
  options: CommonOptions & { hubModel?: string },
  job: (model: OpenModel, target: Target) => Promise<void>,
  { runs = true } = {},
): Promise<void> {
  const model = await openNamedModel(options.model ?? options.hubModel ?? DEFAULT_MODEL, options, {
    hubOnly: options.model === undefined && options.hubModel !== undefined,
    runs,
  });
  const target = new Target(locationOf(model), (progress) => progress && terminal.onProgress(progress));
  try {
    await job(model, target);
  } finally {
    await target.stop();
  }
}

/** A patch file that has been read, before any model is fetched for it. */
export class PatchFile {
  private constructor(
    readonly path: string,
    private readonly bytes: Uint8Array,
    /** The model that it names, as `--model` would. Nothing for a local folder. */
    readonly hubModel: string | undefined,
  ) {}

  static async read(path: string): Promise<PatchFile> {
    const bytes = await readBytes(path, 'patch', MAX_PATCH_BYTES);
    const { model_id, revision } = modelOfPatch(bytes, path);
    return new PatchFile(path, bytes, model_id === 'local' ? undefined : `${model_id}@${revision}`);
  }

  /** `--model`, or else the one that the patch names. It is not to be run. */
  openModel(options: CommonOptions, browse = false): Promise<OpenModel> {
    const reference = options.model ?? this.hubModel;
    if (reference === undefined)
      throw new UserError(`${this.path} is a patch for a local checkpoint. Name that folder with --model.`);
    return openNamedModel(reference, options, { hubOnly: options.model === undefined, browse, runs: false });
  }

  on({ checkpoint, identity }: OpenModel): Patch {
    return parseAnyPatch(this.bytes, this.path, { source: checkpoint, identity });
  }
}

export class ScriptFile {
  private constructor(
    readonly path: string,
    readonly text: string,
  ) {}

  static async read(path: string): Promise<ScriptFile> {
    // UTF-16 takes two bytes a character.
    return new ScriptFile(path, await readText(path, 'script', 2 * LIMITS.scriptBytes));
  }

  /** Mistakes read `file:line:column: message`, which editors and terminals turn into a link. */
  async run(target: ScriptTarget, effects: Effects, options: RunOptions = {}): Promise<void> {
    const unused = new Outputs();
    const warn = ({ line, column }: Location, message: string): void =>
      terminal.note(`${this.path}:${line}:${column}: warning: ${message}`);
    try {
      await runScript(this.text, target, {
        onPrint: (text) => text.split('\n').forEach((line) => terminal.note(line)),
        onWarning: (warning) => warn(warning, warning.message),
        outputs: unused,
        ...options,
      });
    } catch (error) {
      if (!(error instanceof ScriptError)) throw error;
      const { line, column, message } = error.diagnostic;
      throw new UserError(`${this.path}:${line}:${column}: ${message}`);
    }
    if (unused.figures.length + unused.files.size > 0)
      terminal.note(
        `${this.path} draws figures or saves files, which this command leaves out. Use script run for them.`,
      );
    for (const shortfall of effects.shortfalls()) warn(shortfall, shortfall.message);
  }

  async runInSandbox(model: OpenModel, target: Target): Promise<Sandbox> {
    const effects = new Effects(model);
    const sandbox = new Sandbox(model, target, {
      folder: dirname(resolve(this.path)),
      effects,
      workload: new Workload(work),
    });
    await this.run(sandbox, effects);
    return sandbox;
  }
}
