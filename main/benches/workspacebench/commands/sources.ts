// Finds readouts files, and for each its bank, its gate, and where its results go.
import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { UserError } from '../../../common/errors';
import { isFolder } from '../../../common/files';
import { plural } from '../../../common/text';
import type { CommonOptions } from '../../../harness/commands/options';
import { terminal } from '../../../harness/commands/terminal';
import type { Judge } from '../../../harness/llm/judge';
import { followPath } from '../../../harness/workspace/stored-paths';
import type { Workspace } from '../../../harness/workspace/workspace';
import { type Bank, readBank, selectItems } from '../banks/bank';
import { BankFolder } from '../banks/bank-folder';
import { FAMILIES, findFamily } from '../families';
import type { Family } from '../family';
import { GATE_FILE, readGate } from '../gate/capable';
import { folderFor, gatePlace, LENS_FOLDER } from '../places';
import { readSidecar, type Sidecar } from '../readouts/sidecar';
import { lineUp } from '../score/cases';
import { chooseScorer, type ScorerChoice } from '../score/choose';
import { refuseMissing, type Scoring } from '../score/results';
import { callerIn, type BankFlags, type JudgeFlags, namedFamilies, usable } from './flags';

export interface ReadoutFlags extends CommonOptions, BankFlags, JudgeFlags {
  layers?: number[];
  cells?: 'own' | 'all';
  scorer: ScorerChoice;
  options?: string;
  gate?: string | boolean;
  allowMissing?: boolean;
  out?: string;
}

export interface Source {
  family: Family;
  path: string;
}

export async function sourcesIn(path: string, flags: BankFlags, judge: Judge): Promise<Source[]> {
  const named = namedFamilies(flags);
  if (!isFolder(path)) {
    const [family = findFamily(basename(path).split('.')[0]!), ...more] = named ?? [];
    if (family && more.length === 0) return [{ family, path }];
    throw new UserError(
      `A readouts file is of one family, and the name ${basename(path)} doesn't say which. Name it with --family.`,
    );
  }
  const names = await readdir(path);
  const fileOf = (family: Family): string | undefined =>
    names.find((name) => /\.jsonl$/i.test(name) && findFamily(name.slice(0, -6)) === family);
  const families =
    named ?? FAMILIES.filter((family) => fileOf(family) && usable(family, family.matching === 'none', judge));
  if (families.length === 0)
    throw new UserError(`${path} has no readouts to score; expected files such as multihop.jsonl.`);
  if (families.length > 1 && (flags.bank ?? flags.items))
    throw new UserError(`${path} has ${families.length} families. Name one with --family.`);
  return families.map((family) => ({ family, path: join(path, fileOf(family) ?? `${family.name}.jsonl`) }));
}

/** The file that the flags name, or else the one that lies with the bank. */
export async function optionsFor(
  { family, path }: Bank,
  flags: Pick<ReadoutFlags, 'options' | 'banks'>,
): Promise<string | undefined> {
  if (flags.options !== undefined || family.options === undefined) return flags.options;
  const beside = join(dirname(path), '..', 'options', `${family.name}.jsonl`);
  return (
    (flags.banks === undefined ? undefined : (await BankFolder.open(flags.banks)).optionsOf(family)) ??
    (existsSync(beside) ? beside : undefined)
  );
}

async function gateFor(workspace: Workspace, bank: Bank, sidecar: Sidecar | undefined, flags: ReadoutFlags) {
  const given = typeof flags.gate === 'string' ? flags.gate : undefined;
  const usual =
    flags.gate !== false && sidecar ? workspace.path(...gatePlace(sidecar.origin.model, bank), GATE_FILE) : undefined;
  const gate = given ?? (usual && existsSync(usual) ? usual : undefined);
  if (gate === undefined) return {};
  const { asked, passed } = await readGate(gate, bank);
  const unasked = selectItems(bank, flags).filter(({ id }) => !asked.has(id)).length;
  if (unasked === 0) return { gate, gated: passed };
  const problem = `${gate} didn't ask about ${plural(unasked, 'item')}. Run \`lens capable\` on them all.`;
  if (given !== undefined) throw new UserError(problem);
  terminal.note(problem);
  return {};
}

export async function scoringOf(
  workspace: Workspace,
  { family, path }: Source,
  flags: ReadoutFlags,
  judge: Judge,
  signal?: AbortSignal,
) {
  const sidecar = await readSidecar(path);
  const named = flags.banks === undefined && sidecar ? followPath(workspace, sidecar.bank) : undefined;
  const file = flags.bank ?? (named && existsSync(named) ? named : undefined);
  const bank =
    file === undefined ? await (await BankFolder.open(flags.banks)).bankOf(family) : await readBank(file, family);
  const { items, limit, layers } = flags;
  const scope = {
    items,
    limit,
    layers,
    allCells: flags.cells === 'all',
    options: await optionsFor(bank, flags),
    ...(await gateFor(workspace, bank, sidecar, flags)),
  };
  const lineup = await lineUp(bank, path, scope);

  // Files named for their families are one run, and any other is a run of its own.
  const standard = basename(path).toLowerCase() === `${family.name}.jsonl`;
  const imported = [LENS_FOLDER, 'imported'];
  const elsewhere = [...imported, await folderFor(workspace, imported, '', standard ? dirname(path) : path)];
  const run =
    flags.out ??
    (sidecar && standard
      ? dirname(path)
      : flags.dryRun
        ? workspace.path(...elsewhere)
        : await workspace.writable(...elsewhere));
  const folder = join(run, family.name);
  const { store, caller } = await callerIn(folder, judge, signal);
  const scorer = chooseScorer(family, lineup.readouts.kind, flags.scorer, caller);
  const scoring: Scoring = { bank, path, lineup, scope, scorer, caller };
  if (!flags.allowMissing && !flags.dryRun) refuseMissing(scoring);
  return { ...scoring, folder, store };
}
