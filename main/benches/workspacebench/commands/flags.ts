// What the flags that several lens commands share come to: banks, a judge, and a model to ask.
import { UserError } from '../../../common/errors';
import { jsonDigest } from '../../../common/hash';
import { plural } from '../../../common/text';
import type { CellCache } from '../../../harness/cell-cache';
import { withModel } from '../../../harness/commands/context';
import type { CommonOptions } from '../../../harness/commands/options';
import type { RemoteFlags } from '../../../harness/commands/remote-options';
import { terminal } from '../../../harness/commands/terminal';
import { chooseRemote } from '../../../harness/llm/choose';
import { chooseJudgeClient, type JudgeChoice } from '../../../harness/llm/choose-judge';
import type { Endpoint } from '../../../harness/llm/endpoint';
import { totalsOf, type Totals, type Usage } from '../../../harness/llm/usage';
import { remoteResponder } from '../../../harness/single-turn/responders';
import { readSettings } from '../../../harness/workspace/settings';
import type { Workspace } from '../../../harness/workspace/workspace';
import { type Bank, readBank, type Selection } from '../banks/bank';
import { familyOfBank, BankFolder } from '../banks/bank-folder';
import { FAMILIES, familyNamed } from '../families';
import type { Family } from '../family';
import { localSubject, remoteSubject, type Subject } from '../gate/subject';
import { JudgeCaller, type Judge } from '../judge/caller';
import { JudgeRun } from '../judge/judge-run';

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

export interface SubjectFlags extends CommonOptions, RemoteFlags, JudgeFlags {
  remote?: string;
  remoteUrl?: string;
  remoteApi?: Endpoint['api'];
}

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
  const judgeRun = new JudgeRun(run, flags.fresh && !dryRun);
  return { client: await chooseJudgeClient(workspace, flags), concurrency, prices, dryRun, judgeRun };
}

/** For a command that has got to its end. Unless a request failed, the next one asks the remote models again. */
export async function finishRun({ judgeRun, dryRun }: Judge): Promise<void> {
  const reused = dryRun ? 0 : await judgeRun.finish();
  if (reused > 0)
    terminal.note(
      `${plural(reused, 'remote reply', 'remote replies')} came from an unfinished run; --fresh asks again.`,
    );
}

/** A folder's cache, and a caller if there is a judge or the run is dry. */
export async function callerIn(
  folder: string,
  judge: Judge,
  signal?: AbortSignal,
): Promise<{ cache: CellCache; caller: JudgeCaller | undefined }> {
  const cache = await judge.judgeRun.cacheIn(folder);
  return { cache, caller: judge.client || judge.dryRun ? new JudgeCaller(judge, cache, signal) : undefined };
}

/** `used` gives an endpoint's usage since it was last called. */
export async function withSubject(
  workspace: Workspace,
  flags: SubjectFlags & { hubModel?: string },
  job: (subject: Subject, used: () => Totals) => Promise<void>,
): Promise<void> {
  const { remote: editor, remoteUrl: editorUrl, remoteApi: editorApi, concurrency } = flags;
  if (editor === undefined) {
    if (editorUrl !== undefined)
      throw new UserError('Found --remote-url, but no model to ask there. Name it with --remote.');
    if (flags.temperature === 'none')
      throw new UserError('Found --temperature none, which is for an endpoint. Give a local model 0 to 2.');
    return withModel(flags, (model, target) => job(localSubject(model, target, null), () => totalsOf([], null)));
  }
  const remote = chooseRemote({ ...flags, editor, editorUrl, editorApi }, await readSettings(workspace), {
    role: 'remote',
    sends: !flags.dryRun,
  });
  const usage: (Usage | null)[] = [];
  await job(
    remoteSubject(remoteResponder(remote, { concurrency, usage }), flags.maxOutputTokens ?? REMOTE_TOKENS),
    () => totalsOf(usage.splice(0), remote.prices),
  );
}

/** Where families were not named, those that need a judge wait for one. */
export function usable(family: Family, needsJudge: boolean, judge: Judge): boolean {
  if (!needsJudge || judge.client || judge.dryRun) return true;
  terminal.note(`Leaving out ${family.name}, which needs a judge.`);
  return false;
}
