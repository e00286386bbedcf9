// What the flags that several lens commands share come to: banks, a judge, and a model to ask.
import { join } from 'node:path';
import { UserError } from '../../../common/errors';
import { jsonDigest } from '../../../common/hash';
import { plural } from '../../../common/text';
import { withModel } from '../../../harness/commands/context';
import type { CommonOptions } from '../../../harness/commands/options';
import { terminal } from '../../../harness/commands/terminal';
import type { RemoteChoice } from '../../../harness/llm/choose';
import { chooseRemoteJudge, type JudgeChoice } from '../../../harness/llm/choose-judge';
import { JudgeCaller, type Judge } from '../../../harness/llm/judge';
import { CELLS } from '../../../harness/resumable/cells';
import { RunStores } from '../../../harness/resumable/store';
import { chooseRemoteResponder } from '../../../harness/single-turn/choose';
import type { Workspace } from '../../../harness/workspace/workspace';
import { type Bank, readBank, type Selection } from '../banks/bank';
import { familyOfBank, BankFolder } from '../banks/bank-folder';
import { FAMILIES, familyNamed } from '../families';
import type { Family } from '../family';
import { localSubject, remoteSubject, type Subject } from '../gate/subject';

/** A reasoning model spends tokens before it answers. */
const REMOTE_TOKENS = 4096;

/** The flags that choose what a command asks. With the same ones, it goes on from where it stopped. */
const OF_A_RUN = [
  'family',
  'bank',
  'banks',
  'items',
  'limit',
  'readouts',
  'variant',
  'draws',
  'lens',
  'patch',
  'script',
];

export interface BankFlags extends Selection {
  family?: string[];
  bank?: string;
  banks?: string;
}

export interface JudgeFlags extends JudgeChoice {
  concurrency: number;
  judgeInputPrice?: number;
  judgeOutputPrice?: number;
  dryRun?: boolean;
  fresh?: boolean;
}

export interface SubjectFlags extends CommonOptions, RemoteChoice<'remote'>, JudgeFlags {}

/** Nothing, where none was named. */
export function namedFamilies({ family, bank, items }: BankFlags): Family[] | undefined {
  const named = family && [...new Set(family.map(familyNamed))];
  if (named && named.length > 1 && (bank ?? items))
    throw new UserError(
      `Found ${named.length} families; ${bank ? '--bank' : '--items'} is for one. Name one with --family.`,
    );
  const implied = bank === undefined ? undefined : familyOfBank(bank);
  return named ?? (implied && [implied]);
}

/** Those that were named, or else all in the folder that are `wanted`. */
export async function banksOf(flags: BankFlags, wanted: (family: Family) => boolean = () => true): Promise<Bank[]> {
  const named = namedFamilies(flags);
  if (!named && (flags.bank ?? flags.items))
    throw new UserError(`Found ${flags.bank ? '--bank' : '--items'}, but no family. Name it with --family.`);
  if (flags.bank !== undefined) return [await readBank(flags.bank, named![0]!)];
  const bankFolder = await BankFolder.open(flags.banks);
  const families = named ?? FAMILIES.filter((family) => bankFolder.pathOf(family) && wanted(family));
  if (families.length > 0) return Promise.all(families.map(async (family) => bankFolder.bankOf(family)));
  throw new UserError(
    `${bankFolder.folder} has no bank to use; expected files such as multihop.json. See \`lens list --banks\`.`,
  );
}

export async function judgeOf(workspace: Workspace, flags: JudgeFlags): Promise<Judge> {
  const { concurrency, dryRun, judgeInputPrice: input, judgeOutputPrice: output } = flags;
  if ((input === undefined) !== (output === undefined))
    throw new UserError("Found one of the judge's prices; a spend needs both. Give both, or neither.");
  const prices = input === undefined ? null : { input, cached_input: input, output: output! };
  const given: Record<string, unknown> = { ...flags };
  const run = jsonDigest(OF_A_RUN.map((name) => given[name] ?? null)).slice(0, 16);
  const stores = new RunStores(CELLS, run, flags.fresh && !dryRun);
  return { remote: await chooseRemoteJudge(workspace, flags, prices), concurrency, dryRun, stores };
}

/** For a command that has got to its end. Unless a request failed, the next one asks the remote models again. */
export async function finishRun({ stores, dryRun }: Judge): Promise<void> {
  const reused = dryRun ? 0 : await stores.finish();
  if (reused > 0)
    terminal.note(
      `${plural(reused, 'remote reply', 'remote replies')} came from an unfinished run; --fresh asks again.`,
    );
}

/** A folder's store, and a caller if there is a judge or the run is dry. */
export async function callerIn(folder: string, judge: Judge, signal?: AbortSignal) {
  const store = await judge.stores.at(join(folder, 'cells.jsonl'));
  return { store, caller: judge.remote || judge.dryRun ? new JudgeCaller(judge, store, signal) : undefined };
}

export async function withSubject(
  workspace: Workspace,
  flags: SubjectFlags & { hubModel?: string },
  job: (subject: Subject) => Promise<void>,
): Promise<void> {
  const remote = await chooseRemoteResponder(workspace, flags);
  if (remote) return job(remoteSubject(remote, flags.maxOutputTokens ?? REMOTE_TOKENS));
  await withModel(flags, (model, target) => job(localSubject(model, target, null)));
}

/** Where families were not named, those that need a judge wait for one. */
export function usable(family: Family, needsJudge: boolean, judge: Judge): boolean {
  if (!needsJudge || judge.remote || judge.dryRun) return true;
  terminal.note(`Leaving out ${family.name}, which needs a judge.`);
  return false;
}
