// Captures a bank's cells with our engine. Rows are kept as they are made, so a run resumes.
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { UserError } from '../../../common/errors';
import { reopenJournal } from '../../../common/journal';
import { groupBy, sum } from '../../../common/lists';
import { SoleJournal } from '../../../common/sole-writer';
import type { Work } from '../../../common/work';
import { ResumableJob } from '../../../harness/resumable/job';
import { requireSameSettings, type SaveRecord, withJobRecord } from '../../../harness/resumable/record';
import type { OpenModel } from '../../../model/open';
import type { Bank, Item } from '../banks/bank';
import { hiddenOf } from '../banks/hidden';
import { greedyAnswers } from '../gate/answers';
import type { Subject } from '../gate/subject';
import type { Lens } from '../lenses';
import { spellingsOf } from '../marks';
import { type ReadingPlan, planOf, type PlanOptions, tokenCount } from '../plan';
import type { Row } from './read';
import { type Origin, readSidecar, type Sidecar, sidecarPath } from './sidecar';

/** Between two writes. */
const CELLS_A_STEP = { logit: 256, prose: 48 };

export interface Production extends PlanOptions {
  model: OpenModel;
  patchSha256: string | null;
  lens: Lens;
  /** The same weights, for what they say. */
  subject: Subject;
  folder: string;
  fresh?: boolean;
}

type ItemPlan = ReadingPlan & { item: Item };

export function plansOf({ family }: Bank, items: readonly Item[], model: OpenModel, options: PlanOptions): ItemPlan[] {
  const { layers: depth, context } = model.checkpoint.architecture.dimensions;
  return items.map((item) => {
    const plan = planOf(family, item, { tokenizer: model.tokenizer, depth }, options);
    if (plan.tokens.length <= context) return { ...plan, item };
    throw new UserError(
      `${item.place} has ${plan.tokens.length} tokens; this model's context is ${context}. Choose others with --items.`,
    );
  });
}

/** The rows that an earlier run of the same kind left. */
async function resume(
  path: string,
  origin: Origin,
  fresh?: boolean,
): Promise<{ rows: Row[]; items: Sidecar['items'] }> {
  if (!existsSync(path)) return { rows: [], items: [] };
  const earlier = await readSidecar(path);
  if (!earlier)
    throw new UserError(`${path} holds readouts that were made elsewhere. Choose another folder with --out.`);
  if (fresh) return rm(path).then(() => ({ rows: [], items: [] }));
  requireSameSettings(path, earlier.origin, origin, 'choose another --out, or replace it with --fresh');
  return { rows: await reopenJournal<Row>(path), items: earlier.items };
}

/** A second command on the same file waits, and then keeps the first one's rows. */
export function produce(bank: Bank, items: readonly Item[], production: Production, work: Work) {
  const plans = plansOf(bank, items, production.model, production);
  const path = join(production.folder, `${bank.family.name}.jsonl`);
  const lock = { path: join(production.folder, `.${bank.family.name}.lock`), signal: work.signal };
  return withJobRecord(sidecarPath(path), lock, (save) =>
    readPlanned(bank, plans, { ...production, path, save }, work),
  );
}

async function readPlanned(
  bank: Bank,
  plans: ItemPlan[],
  production: Production & { path: string; save: SaveRecord },
  work: Work,
) {
  const items = plans.map(({ item }) => item);
  const { model, lens, subject, path, allCells = false, keepSpace = false, layers } = production;
  const [{ family }, { tokenizer }] = [bank, model];
  const origin: Origin = {
    model: { model_id: model.identity.model_id, revision: model.identity.revision },
    patch_sha256: production.patchSha256,
    lens: lens.stamp,
    bank_sha256: bank.sha256,
    plan: { all_cells: allCells, keep_space: keepSpace, layers: layers ? [...layers] : null },
  };
  const earlier = await resume(path, origin, production.fresh);
  const planned = new Map(earlier.items.map((entry) => [entry.id, entry]));
  for (const { item, positions, layers: read, trimmed, bos } of plans) {
    const token_counts = spellingsOf(hiddenOf(family, item)).map((form): [string, number] => [
      form,
      tokenCount(form, tokenizer),
    ]);
    const before = planned.get(item.id);
    if (before && !isDeepStrictEqual([before.positions, before.bos], [positions, bos]))
      throw new UserError(`${path} read ${item.id} at other tokens than this model's. Replace it with --fresh.`);
    if (!before) planned.set(item.id, { id: item.id, positions, layers: read, trimmed, bos, token_counts });
  }
  const save = () =>
    production.save({
      format: 'intraweight.readouts',
      version: 1,
      origin,
      bank: resolve(bank.path),
      items: [...planned.values()],
    } satisfies Sidecar);
  await save();

  const have = new Set(earlier.rows.map(({ id, layer, pos }) => `${layer} ${pos} ${id}`));
  const lacks = (id: string, layer: number, pos: number): boolean => !have.has(`${layer} ${pos} ${id}`);
  const size = (plan: ItemPlan): number => plan.layers.length * plan.positions.length;
  const isDone = ({ item, layers: read, positions }: ItemPlan): boolean =>
    !read.some((layer) => positions.some((pos) => lacks(item.id, layer, pos)));
  const [total, reused] = [sum(plans.map(size)), sum(plans.filter(isDone).map(size))];
  const [job, journal] = [new ResumableJob({}, work), new SoleJournal(path)];
  await job.run({
    items: plans,
    isDone,
    sizeOf: size,
    label: () => `Reading ${family.name}`,
    *batchesOf(waiting) {
      for (const alike of groupBy(waiting, (plan) => plan.layers.join()).values()) {
        const step = Math.max(1, Math.floor(CELLS_A_STEP[lens.stamp.name] / Math.max(...alike.map(size))));
        for (let from = 0; from < alike.length; from += step) yield alike.slice(from, from + step);
      }
    },
    async perform(batch) {
      const readouts = await lens.read(batch, batch[0]!.layers, work.signal);
      const rows = batch.flatMap(({ item: { id }, tokens, positions, layers: read }, i) =>
        read.flatMap((layer, j) =>
          positions.flatMap((pos, k) =>
            lacks(id, layer, pos)
              ? { id, layer, pos, token: tokenizer.piece(tokens[pos]!), ...readouts[i]![j]![k] }
              : [],
          ),
        ),
      );
      await journal.addAll(rows);
    },
  });
  job.throwIfBroken();

  const silent = items.filter(({ id }) => !planned.get(id)!.said);
  for (const [id, said] of await greedyAnswers(family, silent, subject, work)) planned.get(id)!.said = said;
  await save();
  return { family: family.name, path, n_items: items.length, n_cells: total, n_reused: reused, origin };
}
