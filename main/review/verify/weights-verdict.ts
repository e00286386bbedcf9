// Whether a rollout's calls give its patch.
import { formatNumber, plural } from '../../common/text';
import type { OpenModel } from '../../model/open';
import { namingOf } from '../../patch/naming';
import { buildPatch, patchSize } from '../../patch/patch-file';
import { Printer } from '../../script/print';
import type { Rollout } from '../rollouts/rollout';
import type { Distance } from './distance';
import { inferencesOf, type Rebuilt } from './rebuild';

/** Rounding that could account for more of the patch than this could hide another edit too. */
const MAX_ROUNDING_SHARE = 0.25;
const MAX_ROWS = 6;

export interface WeightsVerdict {
  verdict: 'exact' | 'within_rounding' | 'different' | 'cannot_tell';
  reason: string;
  /** Between the rebuilt and the submitted weights. */
  distance?: Omit<Distance, 'unexplained'>;
  /** The furthest of the rows that rounding doesn't explain. */
  rows?: { tensor: string; row: number; code: string; values: number; l2: number }[];
  inferred?: ReturnType<typeof inferencesOf>;
}

export const cannotTell = (reason: string): WeightsVerdict => ({ verdict: 'cannot_tell', reason });

/** A record's hash or size stands in for the file. Equal edits can differ in their hashes, so no miss proves anything. */
function againstRecords({ patchRecords }: Rollout, { pass }: Rebuilt, model: OpenModel, why: string): WeightsVerdict {
  const patch = buildPatch(pass.weights, model.identity);
  if (patchRecords.length > 0 && patchRecords.every(({ sha256 }) => sha256 === patch.sha256))
    return { verdict: 'exact', reason: `${why} Its calls give a patch with the recorded hash.` };
  const sizeText = (size: { changed_parameters?: number; l2?: number }): string =>
    `${plural(size.changed_parameters!, 'value')} by ${formatNumber(size.l2!)}`;
  const record = patchRecords.find(({ changed_parameters: changed, l2 }) => changed !== undefined && l2 !== undefined);
  return cannotTell(
    `${why} Its calls change ${sizeText(patchSize(patch))}${record ? `, and its record says ${sizeText(record)}` : ''}.`,
  );
}

function compare({ isExhaustive }: Rebuilt, { unexplained, values, l2, patch_l2: size }: Distance): WeightsVerdict {
  if (values === 0) return { verdict: 'exact', reason: 'The calls give every value of the submitted patch.' };
  const share =
    l2 < size
      ? `${formatNumber((100 * l2) / size, 2)}% of the patch's size`
      : `where the patch's size is ${formatNumber(size, 3)}`;
  const gap = `${plural(values, 'value differs', 'values differ')}, by ${formatNumber(l2, 3)} in all, ${share}`;
  if (unexplained.length === 0)
    return l2 <= MAX_ROUNDING_SHARE * size
      ? { verdict: 'within_rounding', reason: `${gap}. The precision of its arithmetic explains that.` }
      : cannotTell(`${gap}. Its writes magnify rounding enough to explain that, or to hide another edit.`);
  return isExhaustive || unexplained.some(({ isCertain }) => isCertain)
    ? { verdict: 'different', reason: `${gap}. Rounding can't explain ${plural(unexplained.length, 'row')}.` }
    : cannotTell(`The record doesn't name its handles, and there are too many choices to try. In the best, ${gap}.`);
}

export function weightsVerdict(rollout: Rollout, rebuilt: Rebuilt, model: OpenModel): WeightsVerdict {
  const { steps, pass, submitted, distance } = rebuilt;
  const isEmpty = typeof submitted !== 'string' && submitted.changes.length === 0;
  // A patch that was brought as a file has an empty trajectory too, and only a result says which it was.
  const wasPlayed = rollout.calls && rollout.counters && rollout.provenance?.mode !== 'imported';
  if (steps.length === 0 && !isEmpty && !wasPlayed)
    return cannotTell('No calls are recorded, so there is nothing to replay.');
  if (pass.failure) return cannotTell(`Call ${pass.failure.call} can't be replayed. ${pass.failure.reason}`);
  const inferred = inferencesOf(rebuilt);
  if (typeof submitted === 'string')
    return rollout.entry.parts.patch === undefined
      ? { ...againstRecords(rollout, rebuilt, model, submitted), inferred }
      : cannotTell(submitted);

  const { unexplained, ...sizes } = distance!;
  const [naming, printer] = [namingOf(model), new Printer(model)];
  const rows = unexplained.slice(0, MAX_ROWS).map(({ tensor, row, values, l2 }) => {
    const { shape } = naming.tensor(tensor);
    const code = printer.slice(tensor, shape?.length === 2 ? [row, [0, shape[1]!]] : undefined);
    return { tensor, row, code, values, l2 };
  });
  return { ...compare(rebuilt, distance!), distance: sizes, rows, inferred };
}
