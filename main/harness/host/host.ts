import { existsSync, realpathSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { dirname, isAbsolute } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isAbort, messageOf, UserError } from '../../common/errors';
import { isInside, realPlace } from '../../common/files';
import type { Progress, Work } from '../../common/work';
import { place, type Placement } from '../../infer/processes/placement';
import { withoutAddress } from '../../model/hub/address';
import { openFolder, openFromHub, type OpenModel } from '../../model/open';
import { recentFiles } from '../workspace/recent-files';
import { withSolvedIn } from '../workspace/pristine-answers';
import { hubSettingsWith, placementOf, readSettings, setThreads } from '../workspace/settings';
import type { Workspace } from '../workspace/workspace';
import { LoadedModel } from './loaded-model';
import { OpenedPaths } from './opened-paths';

/** An attempt to open a model, which the page shows until it succeeds. */
export interface Opening {
  reference: string;
  progress?: Progress;
  error?: string;
}

/** What `serve` was told. A feature adds the fields that it reads. */
export interface HostChoices extends Placement {}

/** All that the routes share: the workspace and the open model. A feature keeps its own state with `oncePer`. */
export class Host {
  readonly paths = new OpenedPaths();
  /** What must wind down before the host ends. */
  readonly closers: (() => Promise<void>)[] = [];
  current: LoadedModel | undefined;
  opening: Opening | undefined;
  /** The task that this host offers an MCP client, and its run once the client has begun. */
  guest: { title: string; objective: string; run?: string; progress?: Progress; error?: string } | undefined;
  private attempt: { controller: AbortController; settled: Promise<unknown> } | undefined;

  release: () => void = () => undefined;
  private held: Promise<void> | undefined;

  constructor(
    readonly workspace: Workspace,
    readonly choices: HostChoices = {},
  ) {}

  isInWorkspace(path: string): boolean {
    const { root } = this.workspace;
    return existsSync(root) && [root, realpathSync(root)].some((one) => isInside(one, path));
  }

  /** A draft's folder, if its script may load from there: one of ours, or one that the user opened, now or before. */
  async scriptFolder(folder: string | undefined): Promise<string | undefined> {
    if (folder === undefined || !isAbsolute(folder) || !existsSync(folder)) return undefined;
    return this.isInWorkspace(await realpath(folder)) ? folder : this.opened(folder).catch(() => undefined);
  }

  /** The real path, if the user has opened it, now or before. */
  async opened(path: string): Promise<string> {
    const known = (await recentFiles(this.workspace)).some(
      (entry) => path === (entry.kind === 'script' ? dirname(entry.path) : entry.path),
    );
    // The list has real paths, so one that is a link now has been replaced since.
    return known && (await realPlace(path)) === path ? this.paths.open(path) : this.paths.require(path);
  }

  /** The same for a folder whose files are all read. */
  async openedWhole(path: string): Promise<string> {
    return this.paths.checkLinks(await this.opened(path));
  }

  /** Restarts the target process, which takes the number when it starts. */
  setThreads(threads: number): void {
    setThreads(threads);
    this.current?.target.restart();
  }

  /** Moves the open model to another device, in place of any that the command line named. It throws if that one doesn't work. */
  async setPlacement(placement: Placement, work: Work): Promise<void> {
    const model = this.current?.model;
    if (model) await this.adopt(await place({ ...model, obstacle: model.checkpoint.obstacle }, placement, work));
    Object.assign(this.choices, placement);
  }

  get placement(): Placement {
    return this.choices;
  }

  /**
   * Holds back the opening of a model until `release`, or until something needs it. On a small machine, loading a
   * model at the same time would double the page's own start.
   */
  holdBack(milliseconds: number): void {
    this.held = new Promise((resolve) => (this.release = resolve));
    setTimeout(this.release, milliseconds).unref();
  }

  /** The open model, after waiting for one that is on its way. */
  async loaded(): Promise<LoadedModel> {
    this.release();
    while (!this.current && this.attempt) await this.attempt.settled;
    if (this.current) return this.current;
    throw new UserError(this.opening?.error ?? 'No model is open. Open one first.');
  }

  /** The model at a Hub id or address, or in a folder that the user has opened. */
  async checkpointAt(reference: string, work: Work): Promise<OpenModel> {
    return isAbsolute(reference)
      ? openFolder(await this.openedWhole(reference), work)
      : openFromHub(reference, work, hubSettingsWith(await readSettings(this.workspace)));
  }

  /** Makes that model the current one, which stays until the new one is ready. */
  open(reference: string, onProgress?: Work['onProgress']): Promise<void> {
    this.cancelOpening();
    const opening: Opening = (this.opening = { reference });
    const controller = new AbortController();
    const work: Work & { browse: true } = {
      browse: true,
      signal: controller.signal,
      onProgress(progress) {
        opening.progress = progress;
        onProgress?.(progress);
      },
    };
    const result = (async () => {
      await this.held;
      const settings = await readSettings(this.workspace);
      setThreads(settings.threads);
      opening.reference = withoutAddress(reference, hubSettingsWith(settings).endpoint);
      const model = await place(await this.checkpointAt(reference, work), placementOf(settings, this.choices), work);
      controller.signal.throwIfAborted();
      this.opening = undefined;
      await this.adopt(model);
    })();
    const settled = result
      .catch((error: unknown) => isAbort(error) || (opening.error = messageOf(error)))
      .finally(() => this.attempt?.controller === controller && (this.attempt = undefined));
    this.attempt = { controller, settled };
    return result;
  }

  cancelOpening(): void {
    this.attempt?.controller.abort();
    this.opening = undefined;
  }

  /** Makes a model the current one, and starts loading it in a target process. */
  async adopt(model: OpenModel): Promise<void> {
    const previous = this.current;
    if (
      previous?.model.checkpoint.folder === model.checkpoint.folder &&
      previous.model.identity.revision === model.identity.revision &&
      !previous.model.checkpoint.stamps.changed() &&
      isDeepStrictEqual(previous.model.execution, model.execution)
    )
      return;
    this.current = new LoadedModel(withSolvedIn(this.workspace, model));
    // A model that can't load fails each call that needs it, with the reason.
    const { target } = this.current;
    Promise.resolve(this.held)
      .then(() => (this.current?.target === target ? target.load() : undefined))
      .catch(() => undefined);
    await previous?.close();
  }

  async close(): Promise<void> {
    this.cancelOpening();
    const { current } = this;
    this.current = undefined;
    await Promise.all([...this.closers.map((close) => close()), current?.close()]);
  }
}
