import { formatCount, quote } from '../../../common/text';
import { DEFAULT_MODEL } from '../../../model/models';
import type { OpenModel } from '../../../model/open';
import type { PatchBytes } from '../../../patch/patch-file';
import type { Target } from '../../../infer/processes/target';
import { selectItems } from '../banks/bank';
import { localSubject } from '../gate/subject';
import { logitLens, proseLens } from '../lenses';
import { folderFor, modelPlace } from '../places';
import type { PlanOptions } from '../plan';
import { plansOf, produce, type Production } from '../readouts/produce';
import { Workspace } from '../../../harness/workspace/workspace';
import { interruptible, openNamedModel } from '../../../harness/commands/context';
import type { CommonOptions } from '../../../harness/commands/options';
import { table, terminal } from '../../../harness/commands/terminal';
import { withWeights } from '../../../harness/single-turn/choose';
import { type BankFlags, banksOf } from './flags';

interface PlanFlags extends CommonOptions, BankFlags {
  layers?: number[];
  cells?: 'own' | 'all';
  keepSpace?: boolean;
}

export interface LensFlags extends PlanFlags {
  patch?: string;
  script?: string;
  lens: 'logit' | 'prose';
  baseLens?: boolean;
  top: number;
  samples: number;
  maxNewTokens: number;
  fresh?: boolean;
}

const planOptions = ({ layers, cells, keepSpace }: PlanFlags): PlanOptions => ({
  layers,
  allCells: cells === 'all',
  keepSpace,
});

export async function productionOf(
  workspace: Workspace,
  flags: LensFlags,
  model: OpenModel,
  target: Target,
  patch: PatchBytes | null,
  out?: string,
): Promise<Production> {
  const { top: k, samples, maxNewTokens, fresh } = flags;
  const [reader, banks] = [patch && flags.baseLens ? 'base' : 'own', flags.bank ?? flags.banks] as const;
  const kind = `${patch?.sha256.slice(0, 7) ?? 'base'}-${flags.lens}${reader === 'base' ? '-base-lens' : ''}`;
  const parent = modelPlace(model.identity);
  const name = banks === undefined ? kind : await folderFor(workspace, parent, `${kind}-`, banks);
  return {
    ...planOptions(flags),
    model,
    patchSha256: patch?.sha256 ?? null,
    lens:
      flags.lens === 'logit'
        ? logitLens(model, target, patch, { k, reader })
        : proseLens(model, target, patch, { samples, maxNewTokens, reader }),
    subject: localSubject(model, target, patch),
    folder: out ?? (await workspace.writable(...parent, name)),
    fresh,
  };
}

export async function run(options: LensFlags & { out?: string }): Promise<void> {
  const [workspace, banks] = [await Workspace.open(options.workspace), await banksOf(options)];
  const chosen = banks.map((bank) => ({ bank, items: selectItems(bank, options) }));
  await withWeights(options, async (model, target, patch) => {
    const production = await productionOf(workspace, options, model, target, patch, options.out);
    const made: Awaited<ReturnType<typeof produce>>[] = [];
    await interruptible(async (work) => {
      for (const { bank, items } of chosen) made.push(await produce(bank, items, production, work));
    });
    terminal.result(options.json, made, () =>
      table([
        ['Family', 'Items', 'Cells', 'Kept from before', 'File'],
        ...made.map(({ family, n_items, n_cells, n_reused, path }) => [
          family,
          ...[n_items, n_cells, n_reused].map(formatCount),
          path,
        ]),
      ]),
    );
  });
}

export async function plan(options: PlanFlags): Promise<void> {
  const banks = await banksOf(options);
  const model = await openNamedModel(options.model ?? DEFAULT_MODEL, options, { runs: false });
  const rows = banks.flatMap((bank) =>
    plansOf(bank, selectItems(bank, options), model, planOptions(options)).map(({ item, tokens, ...rest }) => ({
      family: bank.family.name,
      id: item.id,
      ...rest,
      n_tokens: tokens.length,
      read: rest.positions.map((pos) => model.tokenizer.piece(tokens[pos]!)),
    })),
  );
  terminal.result(options.json, rows, () =>
    table([
      ['Family', 'Item', 'Tokens', 'Positions', 'Layers', 'Read'],
      ...rows.map(({ family, id, n_tokens, positions, layers, read }) => [
        family,
        id,
        String(n_tokens),
        positions.length > 3 ? `${positions[0]} … ${positions.at(-1)}` : positions.join(),
        layers.join(),
        quote(read.join(''), 50),
      ]),
    ]),
  );
}
