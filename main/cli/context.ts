import { dirname, resolve } from 'node:path';
import { UserError } from '../common/errors';
import { readBytes, readText } from '../common/files';
import type { Work } from '../common/work';
import { DEFAULT_MODEL } from '../engine/models';
import { locationOf, type OpenModel, openFromHub, openModel } from '../engine/open';
import { MAX_PATCH_BYTES, parsePatch, type Patch, readPatchMetadata } from '../patch/patch-file';
import { ScriptError } from '../patch/script/diagnostic';
import { LIMITS } from '../patch/script/meter';
import { runScript } from '../patch/script/run';
import { Sandbox } from '../patch/script/sandbox';
import type { ScriptTarget } from '../patch/script/target';
import { Target } from '../processes/target';
import { hubSettingsWith, readSettings, setThreads } from '../workspace/settings';
import { Workspace } from '../workspace/workspace';
import type { CommonOptions } from './options';
import { terminal } from './terminal';

export const work: Work = { onProgress: terminal.onProgress };

/** Opens a model under the workspace's settings. A name that came from a file is `hubOnly`, and never a folder. */
export async function openNamedModel(
  reference: string,
  { workspace }: CommonOptions,
  hubOnly = false,
): Promise<OpenModel> {
  const settings = await readSettings(await Workspace.open(workspace));
  setThreads(settings.threads);
  return (hubOnly ? openFromHub : openModel)(reference, work, hubSettingsWith(settings));
}

/** Gives `job` a model and a target process, which starts only if it is used. */
export async function withModel(
  options: CommonOptions & { hubModel?: string },
  job: (model: OpenModel, target: Target) => Promise<void>,
): Promise<void> {
  const model = await openNamedModel(
    options.model ?? options.hubModel ?? DEFAULT_MODEL,
    options,
    options.model === undefined && options.hubModel !== undefined,
  );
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
    const { model_id, revision } = readPatchMetadata(bytes, path);
    return new PatchFile(path, bytes, model_id === 'local' ? undefined : `${model_id}@${revision}`);
  }

  on({ checkpoint, identity }: OpenModel): Patch {
    return parsePatch(this.bytes, this.path, { source: checkpoint, identity });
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
  async run(target: ScriptTarget): Promise<void> {
    try {
      await runScript(this.text, target, {
        onPrint: (text) => text.split('\n').forEach((line) => terminal.note(line)),
        onWarning: ({ line, column, message }) => terminal.note(`${this.path}:${line}:${column}: warning: ${message}`),
      });
    } catch (error) {
      if (!(error instanceof ScriptError)) throw error;
      const { line, column, message } = error.diagnostic;
      throw new UserError(`${this.path}:${line}:${column}: ${message}`);
    }
  }

  async runInSandbox(model: OpenModel, target: Target): Promise<Sandbox> {
    const sandbox = new Sandbox(model, target, { folder: dirname(resolve(this.path)) });
    await this.run(sandbox);
    return sandbox;
  }
}
