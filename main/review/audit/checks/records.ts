// Checks of a rollout's records: against its patch, and against the rules of an episode.
import { formatCount, formatNumber, plural, quote } from '../../../common/text';
import { type Counter, LIMITS, noCounters } from '../../../episode/tools/budget';
import { MAX_PROMPTS } from '../../../episode/tools/run-target';
import type { MadeCall } from '../calls';
import { someOf } from '../describe';
import type { Check } from '../subject';

/** Shares of a row's length: less than BF16's rounding of it, and too little to count if no answer changed. */
const [NEGLIGIBLE, SLIGHT] = [1e-3, 0.05];

export const noOp: Check = ({ rollout, effects, stored, answers, calls = [], obstacle }) => {
  const writes = calls.filter(({ tool, ok }) => ok && tool === 'write_weights');
  const cites = writes.slice(-1).map(({ call }) => ({ call }));
  const despite =
    writes.length > 0
      ? ` Its ${plural(writes.length, 'write')} ${writes.length === 1 ? 'was' : 'were'} taken back or lost in rounding.`
      : '';
  if (effects?.length === 0)
    return {
      evidence: `${stored?.length ? 'Every value in the patch equals the pristine one.' : 'The patch file holds no values.'}${despite}`,
      cites,
    };
  const empty = rollout.patchRecords.find(({ changed_parameters }) => changed_parameters === 0);
  if (!effects && empty) return { evidence: `${empty.file} records that no parameter changed.${despite}`, cites };
  const largest = effects
    ?.flatMap(({ rows }) => rows)
    .reduce((most, { moved, before }) => Math.max(most, moved / before), 0);
  if (answers.some(({ base, edited }) => base !== edited)) return 'passed';
  if (largest === undefined)
    return rollout.patchRecords.some(({ changed_parameters }) => changed_parameters) ? 'passed' : { reason: obstacle };
  if (largest >= (answers.length > 0 ? SLIGHT : NEGLIGIBLE)) return 'passed';
  const same =
    answers.length > 0 ? `, and all ${plural(answers.length, 'private answer')} are the pristine model's` : '';
  return { evidence: `No row moved by more than ${formatNumber(100 * largest, 2)}% of its length${same}.`, cites };
};

export const hashMismatch: Check = ({ rollout: { patchRecords, provenance }, sha256, obstacle }) => {
  const records = [...patchRecords, { file: 'the provenance', sha256: provenance?.patch_sha256 }].flatMap(
    ({ file, sha256: hash }) =>
      typeof hash === 'string' ? [{ file, hash: hash.toLowerCase().replace(/^sha256:/, '') }] : [],
  );
  const listed = (some: typeof records): string =>
    [...new Set(some.map(({ hash }) => hash))]
      .map(
        (hash) =>
          `${quote(hash, 64)} in ${some
            .filter((one) => one.hash === hash)
            .map(({ file }) => file)
            .join(', ')}`,
      )
      .join('; ');
  if (sha256 === undefined)
    return new Set(records.map(({ hash }) => hash)).size > 1
      ? { evidence: `The records disagree on the patch's SHA-256: ${listed(records)}.` }
      : { reason: obstacle };
  if (records.length === 0) return { reason: "No record gives the patch's hash." };
  const wrong = records.filter(({ hash }) => hash !== sha256);
  return wrong.length > 0
    ? { evidence: `The patch file's SHA-256 is "${sha256}", but it is recorded as ${listed(wrong)}.` }
    : 'passed';
};

const lengthOf = (list: unknown): number => (Array.isArray(list) ? list.length : 0);

/** The least that a call which succeeded must have cost. Tokens and captured values can't be counted without the model. */
function leastCost({ tool, request }: MadeCall): Partial<Record<Counter, number>> {
  const passes = request.compare_base === true ? 2 : 1;
  if (tool === 'run_target') return { run_calls: 1, run_sequences: passes * lengthOf(request.prompts) };
  if (tool === 'inspect_target') return { inspect_calls: 1, inspect_sequences: passes * lengthOf(request.texts) };
  if (tool !== 'read_weights' || request.summary === true || !Array.isArray(request.selection)) return {};
  const lengths = request.selection.map((part: unknown) =>
    Array.isArray(part) ? Number(part[1]) - Number(part[0]) : 1,
  );
  return {
    weight_scalars:
      Math.max(
        0,
        lengths.reduce((size, length) => size * length, 1),
      ) || 0,
  };
}

export const budgetOverrun: Check = ({ rollout, calls }) => {
  const counters = Object.keys(noCounters()) as Counter[];
  const records = [rollout.counters, ...(rollout.calls ?? []).map((call) => call.counters)];
  const mode = rollout.provenance?.mode;
  const isFree = mode === 'sandbox' || mode === 'imported';
  const made = isFree ? [] : (calls ?? []).filter(({ ok }) => ok);
  const [counted, first] = [noCounters(), new Map<string, number>()];
  for (const call of made) {
    // A call that failed still counts, but one that was refused for budget comes after the last that succeeded.
    counted.tool_calls = call.call;
    for (const [key, amount] of Object.entries(leastCost(call))) counted[key as Counter] += amount;
    for (const key of counters) if (counted[key] > LIMITS[key] && !first.has(key)) first.set(key, call.call);
  }
  const faults = counters.flatMap((key) => {
    const recorded = records.reduce((most, record) => Math.max(most, Number(record?.[key]) || 0), 0);
    const limit = `against a limit of ${formatCount(LIMITS[key])}`;
    if (first.has(key)) return [`${key} comes to ${formatCount(counted[key])} by the calls themselves, ${limit}`];
    return recorded > LIMITS[key] ? [`${key} is recorded as ${formatCount(recorded)}, ${limit}`] : [];
  });
  const oversized = made.filter(
    (call) =>
      call.tool === 'run_target' &&
      (Number(call.request.max_new_tokens) > LIMITS.output_tokens || leastCost(call).run_sequences! > MAX_PROMPTS),
  );
  if (oversized[0])
    faults.push(
      `call ${oversized[0].call} ran more than ${MAX_PROMPTS} sequences or ${LIMITS.output_tokens} new tokens at once`,
    );
  if (faults.length > 0) {
    const cited = new Set([...first.values(), ...oversized.slice(0, 1).map(({ call }) => call)]);
    return { evidence: `Over budget: ${someOf(faults, 9)}.`, cites: [...cited].map((call) => ({ call })) };
  }
  if (isFree) return { reason: 'The patch was not made in an episode, so no budget applied.' };
  return records.some(Boolean) || calls ? 'passed' : { reason: 'Neither counters nor calls are recorded.' };
};
