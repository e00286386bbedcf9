// IWIBench for a trainer that runs its own loop: the eligible tasks, and what our own editor is sent.
import { z } from 'zod';
import { UserError } from '../../../common/errors';
import { parseWith } from '../../../common/parse';
import { openingOf } from '../../../episode/editors/llm/opening';
import { TOOL_DEFINITIONS } from '../../../episode/editors/llm/tools';
import { LOOP_LIMITS } from '../../../episode/editors/settings';
import type { Host } from '../../../harness/host/host';
import { pageOf, paging, parseQuery } from '../../../harness/host/query';
import type { ModelIdentity } from '../../../model/checkpoint';
import { CATALOGUE_VERSION, catalogueId, partitionOf, PARTITIONS, TASKS_A_FAMILY } from '../catalogue/partition';
import { isFor, keyOfRequest, type TaskRow } from '../catalogue/rows';
import { FAMILIES, familyOf } from '../families';
import { benchOf, serviceOf } from '../hosted';
import type { TaskKey } from '../task';

export { TOOL_DEFINITIONS };
export { checkReply } from './replies';

type Candidate = Pick<TaskRow, 'id' | 'family' | 'variant_index' | 'catalog_version' | 'partition'>;

const querySchema = z.strictObject({
  family: z.string().optional(),
  partition: z.enum([...PARTITIONS, 'all']),
  data: z.enum(['own', 'served'], 'expected own, or served for what `serve --tasks` names'),
  ...paging,
});

const DEFAULTS = { partition: 'test', data: 'own' };

/** Small, since each candidate may have to be calibrated. */
const PAGE = 10;

export const DESCRIPTION = {
  name: 'iwibench',
  title: 'IWIBench',
  kind: 'episode',
  arguments: { family: null, ...DEFAULTS },
};

const ownCandidates = (families: readonly string[], model: ModelIdentity): Candidate[] =>
  families.flatMap((family) =>
    Array.from({ length: TASKS_A_FAMILY }, (_, seed) => ({
      id: catalogueId(family, seed, model),
      family,
      variant_index: seed,
      catalog_version: CATALOGUE_VERSION,
      partition: partitionOf(family, seed),
    })),
  );

/** Families take turns, so that the first few tasks are a mix. */
function inTurns(candidates: readonly Candidate[]): Candidate[] {
  const seen = new Map<string, number>();
  return candidates
    .map((one) => ({ one, turn: seen.set(one.family, (seen.get(one.family) ?? 0) + 1).get(one.family)! }))
    .toSorted((a, b) => a.turn - b.turn)
    .map(({ one }) => one);
}

/** A page of candidates. The eligible ones are its rows, and the others its problems. */
export async function taskRows(host: Host, query: Record<string, unknown>) {
  const { family, partition, data, ...page } = parseQuery(querySchema, { ...DEFAULTS, offset: 0, limit: PAGE }, query);
  const named = family?.split(',').map((name) => familyOf(name.trim()));
  const families = [...new Set(named ?? FAMILIES)].map(({ id }) => id);
  const bench = await benchOf(host);
  const model = bench.model.identity;
  const served = host.choices.rows ?? [];
  const candidates = (
    data === 'own' ? ownCandidates(families, model) : served.filter((row) => isFor(row, model))
  ).filter((one) => families.includes(one.family) && (partition === 'all' || one.partition === partition));
  if (candidates.length === 0)
    throw new UserError(
      `None of the ${served.length} rows that this host was given fits this query and ${model.model_id}. Check --tasks and --model, or try partition=all.`,
    );
  const { items, total, next } = pageOf(inTurns(candidates), page);
  const [rows, problems] = [[] as object[], [] as string[]];
  for (const { id, family, variant_index, catalog_version, partition } of items) {
    const task = { family, model_id: model.model_id, variant_index, catalog_version };
    let key: TaskKey;
    try {
      key = keyOfRequest(task, model, served);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      problems.push(error.message);
      continue;
    }
    const { episode, calibration } = await bench.calibrate(key, { background: true });
    const seed = String(episode.source_row?.seed ?? episode.seed);
    if (calibration.eligible) rows.push({ id, partition, seed, objective: episode.objective, task });
    else problems.push(`${id} is not eligible. ${calibration.reasons.join(' ')}`);
  }
  return { rows, total, next, problems };
}

const sessionSchema = z.looseObject({ manifest: z.enum(['full', 'compact']).default('full') });

/** `POST /sessions`, with the reply as the message that opens the conversation. */
export async function openSession(host: Host, body: unknown, idempotencyKey?: string) {
  const { manifest, ...request } = parseWith(sessionSchema, body, 'The session request');
  const opened = await serviceOf(host).open(request, idempotencyKey);
  const limits = { max_turns: LOOP_LIMITS.turns, max_calls: LOOP_LIMITS.calls };
  const prompt = [{ role: 'user', content: openingOf(opened, { ...limits, manifest }) }];
  return { session_id: opened.session_id, prompt, tools: TOOL_DEFINITIONS.map(({ name }) => name), ...limits };
}
