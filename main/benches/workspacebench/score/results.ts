// `results.json`: a family's score, its rows, and all that produced it.
import { resolve } from 'node:path';
import { UserError } from '../../../common/errors';
import { groupBy, sum } from '../../../common/lists';
import { VERSION } from '../../../common/package';
import { formatCount, plural, quote } from '../../../common/text';
import { forEach, type Work } from '../../../common/work';
import type { JudgeCaller } from '../../../harness/llm/judge';
import type { Bank } from '../banks/bank';
import { hiddenWords } from '../marks';
import type { Lineup, Scope } from './cases';
import { estimate, estimateMean } from './metric';
import { NULL_LABELS } from './nulls';
import { leftOutOf, measureNull, valueOf } from './score';
import type { Scorer } from './scorer';

const MAX_EMPTY_SHARE = 0.05;

export interface Scoring {
  bank: Bank;
  path: string;
  lineup: Lineup;
  scope: Scope & { gate?: string };
  scorer: Scorer;
  caller: JudgeCaller | undefined;
}

export type Results = Awaited<ReturnType<typeof scoreFamily>>;

export function refuseMissing({ path, lineup: { entries, readouts }, scorer, bank }: Scoring): void {
  const lacking = entries.filter((entry) => entry.missing > 0 && !leftOutOf(entry, scorer));
  if (lacking.length === 0) return;
  const skipped = Object.entries(readouts.skipped).flatMap(([reason, count]) =>
    count > 0 ? `${formatCount(count)} ${reason}` : [],
  );
  const wider = bank.family.ownCell && readouts.skipped.layer_not_selected + readouts.skipped.pos_not_selected > 0;
  throw new UserError(
    `${path} lacks ${plural(sum(lacking.map(({ missing }) => missing)), 'cell')} of ${plural(lacking.length, 'item')}, such as ${quote(lacking[0]!.id)}${skipped.length > 0 ? ` (rows skipped: ${skipped.join(', ')})` : ''}. Produce them, narrow the run with --items or --layers, ${wider ? 'count other cells with --cells all, ' : ''}or pass --allow-missing.`,
  );
}

function notesOn({
  bank: { family },
  lineup: { readouts, sidecar, entries },
  scope,
  scorer,
  caller,
}: Scoring): string[] {
  const ofTokens = readouts.kind === 'tokens';
  const { caveat } = entries[0]!.item.fields;
  return [
    typeof caveat === 'string' && caveat,
    family.gate &&
      !scope.gated &&
      `No gate was applied, so items that the model can't do count too.${sidecar ? ' Run `lens capable` first.' : ''}`,
    !scorer.judge &&
      family.matching === 'weak' &&
      'Matching gives only a rough figure for this family. A judge reads it better.',
    !scorer.judge &&
      family.matching === 'sound' &&
      !ofTokens &&
      'Matching misses synonyms and translations. A judge counts them.',
    ofTokens &&
      entries.some(({ hidden }) => hidden.units.some(({ multiToken }) => multiToken)) &&
      'Forms of one token are discarded here, so a token lens scores 0 by construction. Use --lens prose.',
    ofTokens &&
      entries.some(({ cells }) => cells.some(({ texts }) => texts.some((text) => /^[Ġ▁]./.test(text)))) &&
      'Some tokens start with Ġ or ▁, and match no word. Write them as decoded text.',
    caller?.lastFailure &&
      `The judge failed on some cells; run it again to retry them. The last failure: ${caller.lastFailure.message}`,
  ].filter((note): note is string => Boolean(note));
}

export async function scoreFamily(scoring: Scoring, work: Work) {
  const { bank, path, lineup, scope, scorer, caller } = scoring;
  const [{ family }, { entries, readouts, sidecar }] = [bank, lineup];
  const verdicts = await forEach(
    `Scoring ${family.name}`,
    entries,
    // A control that hides nothing has nothing to look for, but a rubric still grades it.
    async (entry) =>
      leftOutOf(entry, scorer) || (entry.hidden.control && !family.rubric) ? undefined : scorer.score(entry),
    work,
  );
  const [own] = family.nulls;
  const free = own === 'controls' ? !scorer.chooses : scorer.judge !== 'told';
  const crosses = own && free ? await measureNull(own, lineup, scorer, work) : [];
  await caller?.finish();

  const crossOf = new Map(crosses.map(({ id, value }) => [id, value]));
  const rows = entries.map((entry, i) => {
    const [{ id, hidden, missing, said }, verdict] = [entry, verdicts[i]];
    const value = verdict ? valueOf(verdict, missing) : null;
    return {
      id,
      targets: hiddenWords(hidden),
      pass: value === null || !['pass_rate', 'net_S2'].includes(family.metric) ? null : value === 1,
      value,
      weight: verdict?.weight,
      control: hidden.control || undefined,
      left_out: leftOutOf(entry, scorer),
      ...(family.content === 'concepts' && { capacity: null }),
      ...entry.details,
      ...verdict?.details,
      cross: crossOf.get(id),
      said,
    };
  });
  const scored = entries.filter((entry) => !leftOutOf(entry, scorer));
  const counts = {
    n_expected_cells: sum(scored.map(({ expected }) => expected)),
    n_missing_cells: sum(scored.map(({ missing }) => missing)),
    n_unjudged_cells: sum(verdicts.map((verdict) => verdict?.unjudged ?? 0)),
    n_empty_cells: sum(scored.map(({ empty }) => empty)),
    n_unverified_quotes: sum(verdicts.map((verdict) => verdict?.unverified ?? 0)),
    skipped_rows: readouts.skipped,
    n_calls: caller?.usage.calls ?? 0,
    spend_usd: caller ? caller.usage.estimated_cost_usd : 0,
  };
  const incomplete = [
    (scope.items ?? scope.limit) !== undefined && 'only some items',
    (scope.layers ?? sidecar?.origin.plan.layers) && 'chosen layers',
    counts.n_missing_cells > 0 && 'missing cells',
    counts.n_unjudged_cells > 0 && 'unjudged cells',
    counts.n_empty_cells > MAX_EMPTY_SHARE * counts.n_expected_cells && 'over 5% of cells empty',
  ].filter((reason): reason is string => typeof reason === 'string');
  const [{ value, ci95, n }, chance] = [estimate(family.metric, rows), estimateMean(crosses)];
  const leftOut = groupBy(
    rows.filter((row) => row.left_out),
    (row) => row.left_out!,
  );
  return {
    schema_version: 1,
    family: family.name,
    complete: incomplete.length === 0,
    incomplete,
    pinned_instrument: !scorer.judge,
    config: {
      judge_model: scorer.judge ? caller!.model : null,
      prompt_version: scorer.version,
      layers: readouts.layers,
      items: scope.items ?? null,
      limit: scope.limit ?? null,
      kind: readouts.kind,
      bank: resolve(bank.path),
      bank_sha256: bank.sha256,
      readouts: resolve(path),
      readouts_sha256: readouts.sha256,
      gate: scope.gate ?? null,
      origin: sidecar?.origin ?? null,
      intraweight: VERSION,
    },
    n_items: entries.length,
    counts,
    numbers: {
      metric: family.metric,
      value,
      ci95,
      chance: chance.value,
      chance_label: own && chance.value !== null ? NULL_LABELS[own] : null,
      higher_is_better: family.metric !== 'hallucination_rate',
      extras: {
        n_items_decided: n,
        chance_ci95: chance.ci95,
        left_out: Object.fromEntries([...leftOut].map(([reason, { length }]) => [reason, length])),
      },
    },
    notes: notesOn(scoring),
    rows,
  };
}
