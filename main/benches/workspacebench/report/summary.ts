// Scores beside the floors that still hold for them, and each patch beside its base.
import { basename, dirname } from 'node:path';
import { groupBy, mean } from '../../../common/lists';
import { differenceInterval } from '../../../harness/statistics';
import { FAMILIES, findFamily } from '../families';
import { estimateFloor } from '../floors/floor';
import { modelLabel } from '../places';
import type { MetricFigure } from '../score/metric';
import type { FoundFloor, Gathered, Result } from './gather';

export type Summary = ReturnType<typeof summarise>;

const NOT_COMPARABLE =
  "These figures are not comparable with WorkspaceBench's published ones, which had their own model, lenses and judge.";

function titleOf({ config: { origin }, path }: Result): string {
  if (!origin) return basename(dirname(dirname(path)));
  const { model, patch_sha256: patch, lens } = origin;
  return `${modelLabel(model)}, ${patch ? `patch ${patch.slice(0, 7)}` : 'base'}, ${lens.name} lens${lens.reader === 'base' ? ' of the base' : ''}`;
}

/** Why a floor says nothing about a score. */
function objectionTo(floor: FoundFloor, { config, rows }: Result): string | undefined {
  if (floor.instrument !== config.prompt_version)
    return `it was measured with ${floor.instrument}, and the score with ${config.prompt_version}`;
  if (floor.judge_model && floor.judge_model !== config.judge_model) return `its judge was ${floor.judge_model}`;
  if (floor.bank_sha256 && floor.bank_sha256 !== config.bank_sha256) return 'it was measured on another bank';
  if (floor.readouts_sha256 && floor.readouts_sha256 !== config.readouts_sha256)
    return 'it was measured on other readouts';
  const scored = rows.filter(({ left_out }) => !left_out).map(({ id }) => id);
  const covered = new Set(floor.items ?? scored);
  if (!scored.every((id) => covered.has(id))) return "it doesn't cover all of the score's items";
  return floor.layers && floor.layers.join() !== config.layers?.join() ? 'it was measured on other layers' : undefined;
}

function floorsBeside(result: Result, all: readonly FoundFloor[]) {
  const { rows, numbers, config } = result;
  const isBeside = ({ path }: FoundFloor): boolean => dirname(path) === dirname(result.path);
  // From elsewhere: the original's, and ours that would hold for any lens on this model.
  const applies = ({ readouts_sha256: readouts, bank_sha256: bank, model }: FoundFloor): boolean =>
    !readouts &&
    (!bank || bank === config.bank_sha256) &&
    (!model || !config.origin || model === modelLabel(config.origin.model));
  const own = all.filter(({ family }) => family === result.family);
  const candidates = [...own.filter(isBeside), ...own.filter((floor) => !isBeside(floor) && applies(floor))];
  const counted = new Set(rows.filter(({ left_out }) => !left_out).map(({ id }) => id));
  const floors: (MetricFigure & { variant: string; label: string })[] = [];
  const dropped: { label: string; reason: string }[] = [];
  for (const [variant, same] of groupBy(candidates, (floor) => floor.variant)) {
    const floor = same.find((one) => !objectionTo(one, result));
    if (!floor) {
      dropped.push({ label: same[0]!.label, reason: objectionTo(same[0]!, result)! });
      continue;
    }
    const metric = findFamily(result.family)?.metric ?? 'pass_rate';
    const figure =
      floor.figure ?? estimateFloor(metric, { variant, rows: floor.rows!.filter(({ id }) => counted.has(id)) });
    floors.push({ variant, label: floor.label, ...figure });
  }
  const { chance, chance_label: name, extras } = numbers;
  if (typeof chance === 'number' && !floors.some(({ label }) => label === `null: ${name}`))
    floors.unshift({
      variant: 'null',
      label: `null: ${name ?? 'chance'}`,
      value: chance,
      ci95: extras?.chance_ci95 ?? null,
      n: counted.size,
    });
  return {
    floors: floors.toSorted((a, b) => Number(b.variant.startsWith('null')) - Number(a.variant.startsWith('null'))),
    dropped,
  };
}

function lineOf(result: Result, floors: readonly FoundFloor[]) {
  const { family, numbers, complete, incomplete, config, n_items, notes, path } = result;
  const outOfMacro =
    numbers.metric === 'pass_rate'
      ? numbers.value === null
        ? 'no item was decided'
        : complete
          ? null
          : (incomplete?.join(', ') ?? 'not complete')
      : `its metric is ${numbers.metric}`;
  return {
    family,
    metric: numbers.metric,
    value: numbers.value,
    ci95: numbers.ci95 ?? null,
    n: numbers.extras?.n_items_decided ?? n_items,
    higher_is_better: numbers.higher_is_better,
    instrument: [config.prompt_version, config.judge_model].filter(Boolean).join(', '),
    ...floorsBeside(result, floors),
    out_of_macro: outOfMacro,
    notes,
    path,
  };
}

/** Two results that differ only in their weights have the same key. */
const settingOf = ({ family, config: { origin, prompt_version, judge_model, layers } }: Result): string =>
  JSON.stringify([
    family,
    prompt_version,
    judge_model,
    layers,
    { ...origin, patch_sha256: null, lens: { ...origin?.lens, reader: null } },
  ]);

function compare(base: Result, patched: Result) {
  const before = new Map(base.rows.map((row) => [row.id, row]));
  const pairs = patched.rows.flatMap(({ id, value, said }) => {
    const old = before.get(id);
    if (typeof value !== 'number' || typeof old?.value !== 'number') return [];
    return {
      id,
      base: old.value,
      patched: value,
      says: said && old.said && [old.said.text, said.text],
      answer: Boolean(said && old.said && said.right !== old.said.right),
    };
  });
  if (pairs.length === 0) return [];
  const changed = pairs.filter((pair) => pair.answer || pair.base !== pair.patched);
  const count = (answer: boolean, hidden: boolean): number =>
    pairs.filter((pair) => pair.answer === answer && (pair.base !== pair.patched) === hidden).length;
  return {
    family: base.family,
    n: pairs.length,
    base: mean(pairs.map((pair) => pair.base)),
    patched: mean(pairs.map((pair) => pair.patched)),
    ci95: differenceInterval(pairs.map((pair) => ({ sum: pair.patched - pair.base, count: 1 }))),
    changes: {
      neither: count(false, false),
      answer_only: count(true, false),
      hidden_only: count(false, true),
      both: count(true, true),
    },
    changed,
  };
}

export function summarise({ results: all, floors }: Gathered) {
  const rank = ({ family }: Result): number => FAMILIES.findIndex(({ name }) => name === family);
  const groups = [
    ...groupBy(
      all.toSorted((a, b) => rank(a) - rank(b)),
      (result) => `${titleOf(result)} ${dirname(dirname(result.path))}`,
    ).values(),
  ].toSorted(
    ([a], [b]) => Number(Boolean(a!.config.origin?.patch_sha256)) - Number(Boolean(b!.config.origin?.patch_sha256)),
  );
  const runs = groups.map((results) => {
    const families = results.map((result) => lineOf(result, floors));
    const counted = families.filter(({ out_of_macro }) => out_of_macro === null).map(({ value }) => value!);
    return {
      title: titleOf(results[0]!),
      folder: dirname(dirname(results[0]!.path)),
      macro: counted.length > 0 ? mean(counted) : null,
      n_macro: counted.length,
      families,
    };
  });
  const bases = new Map(
    all.filter(({ config }) => config.origin?.patch_sha256 === null).map((result) => [settingOf(result), result]),
  );
  const comparisons = groups.flatMap((results) => {
    const families = results.flatMap((result) => {
      const base =
        result.config.origin?.patch_sha256 && result.numbers.metric === 'pass_rate' && bases.get(settingOf(result));
      return base ? compare(base, result) : [];
    });
    return families.length > 0 ? { title: titleOf(results[0]!), families } : [];
  });
  const isOurs = all.some(({ config }) => config.bank_sha256);
  return { runs, comparisons, cautions: isOurs ? [NOT_COMPARABLE] : [] };
}
