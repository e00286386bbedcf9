import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import pLimit from 'p-limit';
import { z } from 'zod';
import { UserError } from '../../common/errors';
import { explainFileError, ifMissing, writeJson } from '../../common/files';
import { withLock } from '../../common/lock';
import { parseJson, parseWith } from '../../common/parse';

/** Raise it only together with a migration from every released version. */
const FORMAT_VERSION = 1;
const MARKER = 'workspace.json';
const markerSchema = z.object({ format: z.literal('intraweight.workspace'), version: z.int().positive() });

export const defaultWorkspace = (): string => process.env.INTRAWEIGHT_WORKSPACE || join(homedir(), '.intraweight');

export const isWorkspace = (folder: string): boolean => existsSync(join(folder, MARKER));

/**
 * The folder where runs and caches live. Several processes may share it, because every file is written atomically and
 * the few that two writers may need are locked. Nothing is created until something is stored.
 */
export class Workspace {
  private readonly turns = pLimit(1);

  private constructor(readonly root: string) {}

  static async open(folder = defaultWorkspace()): Promise<Workspace> {
    const workspace = new Workspace(resolve(folder));
    const version = (await workspace.read(markerSchema, MARKER))?.version ?? FORMAT_VERSION;
    if (version <= FORMAT_VERSION) return workspace;
    throw new UserError(
      `The workspace ${workspace.root} has format ${version}; this release reads up to ${FORMAT_VERSION}. Update Intraweight, or choose another with --workspace.`,
    );
  }

  path(...parts: string[]): string {
    return join(this.root, ...parts);
  }

  /** A path that is about to be written to. */
  async writable(...parts: string[]): Promise<string> {
    if (!isWorkspace(this.root))
      await writeJson(this.path(MARKER), { format: 'intraweight.workspace', version: FORMAT_VERSION });
    return this.path(...parts);
  }

  async write(value: unknown, ...parts: string[]): Promise<void> {
    await writeJson(await this.writable(...parts), value);
  }

  /** Runs `job` while no other, in any process, runs under this name. A crashed holder's lock expires. */
  exclusively<T>(name: string, job: () => Promise<T>): Promise<T> {
    const giveUp = {
      afterMs: 60_000,
      message: `Another process has kept ${this.path(name)} locked for a minute. Wait for it or end it, and try again.`,
    };
    return this.turns(async () => withLock(await this.writable(`${name}.lock`), { giveUp }, job));
  }

  /** A stored JSON file, or nothing if it is absent. */
  async read<Schema extends z.ZodType>(schema: Schema, ...parts: string[]): Promise<z.output<Schema> | undefined> {
    const path = this.path(...parts);
    const text = await readFile(path, 'utf8')
      .catch(ifMissing(undefined))
      .catch((error: unknown) => Promise.reject(explainFileError(error, `read ${path}`)));
    return text === undefined ? undefined : parseWith(schema, parseJson(text, path), path);
  }
}
