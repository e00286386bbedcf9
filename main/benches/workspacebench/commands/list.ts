import { messageOf, UserError } from '../../../common/errors';
import { table, terminal } from '../../../harness/commands/terminal';
import { BankFolder } from '../banks/bank-folder';
import { FAMILIES } from '../families';
import type { Family, Matching } from '../family';

const JUDGE: Record<Matching, string> = { exact: 'no', sound: 'optional', weak: 'advised', none: 'needed' };

async function bankOf(
  bankFolder: BankFolder,
  family: Family,
): Promise<{ path: string; items?: number; problem?: string } | null> {
  const path = bankFolder.pathOf(family);
  if (path === undefined) return null;
  try {
    return { path, items: (await bankFolder.bankOf(family)).items.length };
  } catch (error) {
    if (error instanceof UserError) return { path, problem: messageOf(error) };
    throw error;
  }
}

export async function run({ banks, json }: { banks?: string; json?: boolean }): Promise<void> {
  const bankFolder = await BankFolder.open(banks);
  const rows = await Promise.all(
    FAMILIES.map(async (family) => {
      const { name, group, hidden, items, metric, scorer, matching, port } = family;
      const bank = await bankOf(bankFolder, family);
      return {
        family: name,
        group,
        hidden,
        original_items: items,
        metric,
        scorer,
        judge: JUDGE[matching],
        gated: Boolean(family.gate),
        port,
        bank,
      };
    }),
  );
  terminal.result(json, rows, () => [
    ...table([
      ['Family', 'Group', 'Bank', 'Judge', 'Hidden', "On another model, the original's bank needs"],
      ...rows.map(({ family, group, bank, judge, hidden, port }) => [
        family,
        group,
        bank ? (bank.problem ? 'unreadable' : `${bank.items} items`) : 'absent',
        judge,
        hidden,
        port.needs,
      ]),
    ]),
    '',
    ...rows.flatMap(({ bank }) => bank?.problem ?? []),
    banks === undefined
      ? "These banks are our own. For the original's, name their folder with --banks."
      : `Banks are from ${bankFolder.folder}.`,
  ]);
}
