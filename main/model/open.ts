import { existsSync } from 'node:fs';
import { realpath, stat } from 'node:fs/promises';
import { UserError } from '../common/errors';
import { quote } from '../common/text';
import type { Work } from '../common/work';
import { Checkpoint, type ModelIdentity, type ModelLocation } from './checkpoint';
import type { Execution } from '../compute/execution';
import { isAddress, withoutAddress } from './hub/address';
import { type HubSettings, hubSettings } from './hub/settings';
import { identify } from './identity';
import { KnownHashes } from './known-hashes';
import { PINNED_MODELS } from './models';
import { Tokenizer } from './tokenizer';

/** A model as its files describe it. Nothing here runs it. */
export interface OpenModel {
  identity: ModelIdentity;
  /** A hash of the files that it was read from, for the keys of caches. */
  content?: string;
  checkpoint: Checkpoint;
  tokenizer: Tokenizer;
  /** Where it is to run. Without it, on the CPU. */
  execution?: Execution;
  /** Why a GPU was not chosen, for each that was tried. */
  passedOver?: string[];
  /** Why it can't be run here. It can still be browsed. */
  obstacle?: string;
  /** Where edits that were solved for it are kept, with what they rest on. Without it, they last as long as the process. */
  solvedFolder?(): Promise<string>;
}

export interface Opening extends Work {
  /** Open a checkpoint that we can't run, in place of refusing it. */
  browse?: boolean;
}

/** What another process needs to open the same model. */
export const locationOf = ({ identity, checkpoint, execution, obstacle }: OpenModel): ModelLocation => ({
  ...identity,
  folder: checkpoint.folder,
  stamps: checkpoint.stamps.byPath,
  execution,
  obstacle,
});

const NAME = String.raw`\w(?:[\w.-]*\w)?`;
const HUB_REFERENCE = new RegExp(`^((?:${NAME}/)?${NAME})(?:@(${NAME}(?:/${NAME})*))?$`);

/** Splits `id` or `id@revision`. Nothing, for text that can only be a path. */
export function parseHubReference(reference: string): { id: string; revision: string } | undefined {
  const match = reference.length <= 300 ? HUB_REFERENCE.exec(reference) : null;
  if (!match) return undefined;
  const pinned = PINNED_MODELS.find(({ model_id }) => model_id.toLowerCase() === match[1]!.toLowerCase());
  return { id: pinned?.model_id ?? match[1]!, revision: match[2] ?? pinned?.revision ?? 'main' };
}

async function openRunnable(folder: string): Promise<Omit<OpenModel, 'identity'>> {
  return { checkpoint: await Checkpoint.open(folder), tokenizer: await Tokenizer.open(folder) };
}

async function openToBrowse(path: string, reason: UserError): Promise<Omit<OpenModel, 'identity'>> {
  const checkpoint = await Checkpoint.browse(path, reason.message);
  return {
    checkpoint,
    tokenizer: await Tokenizer.open(path).catch(() => Tokenizer.none()),
    obstacle: checkpoint.obstacle,
  };
}

export async function openFolder(path: string, work: Opening = {}, settings = hubSettings()): Promise<OpenModel> {
  const found = await stat(path).catch(() => undefined);
  const problem = found?.isDirectory()
    ? undefined
    : new UserError(
        `${quote(path, 200)} ${found ? 'is a file' : 'does not exist'}; expected a checkpoint's folder, or a Hub id such as owner/name.`,
      );
  if (problem && !(found && work.browse)) throw problem;
  const folder = await realpath(path);
  const model = problem
    ? await openToBrowse(
        folder,
        new UserError("It is one file, and a model needs its folder's config.json and tokenizer.json."),
      )
    : await openRunnable(folder).catch((error: unknown) =>
        work.browse && error instanceof UserError
          ? openToBrowse(folder, error).catch(() => Promise.reject(error))
          : Promise.reject(error),
      );
  const identified = await identify(
    model.checkpoint,
    model.tokenizer.sideEffect,
    new KnownHashes(settings.hashes),
    work,
  );
  model.checkpoint.checkUnchanged();
  return { ...model, ...identified };
}

export async function openFromHub(
  reference: string,
  work: Opening = {},
  settings: HubSettings = hubSettings(),
): Promise<OpenModel> {
  const named = withoutAddress(reference, settings.endpoint);
  const hub = parseHubReference(named);
  if (!hub)
    throw new UserError(
      `${quote(named, 200)} is not a Hub id; expected owner/name, owner/name@revision or the address of a model's page.`,
    );
  // The HTTP client is slow to load, and commands on a folder don't need it.
  const { fetchSnapshot } = await import('./hub/snapshot');
  return openFolder(await fetchSnapshot(hub.id, hub.revision, settings, work), work, settings);
}

/** Whether a reference means a folder. As in transformers, a folder that exists wins over a Hub id. */
export const isFolderReference = (reference: string): boolean =>
  existsSync(reference) || !(isAddress(reference) || parseHubReference(reference));

/** Opens a Hub id, `id@revision`, an address on the Hub or a folder. */
export const openModel = (reference: string, work: Opening = {}, settings?: HubSettings): Promise<OpenModel> =>
  isFolderReference(reference) ? openFolder(reference, work, settings) : openFromHub(reference, work, settings);

/** The token that the chat template ends an answer with. */
export function endOfTurnId({ checkpoint, tokenizer }: OpenModel): number {
  const id = tokenizer.endOfTurn(checkpoint.generation.stopIds);
  if (id === undefined) throw new UserError('This checkpoint names no token that ends an answer.');
  return id;
}

/** Its text. */
export const endOfTurn = (model: OpenModel): string => model.tokenizer.piece(endOfTurnId(model));
