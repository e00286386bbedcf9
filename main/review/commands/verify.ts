import { Bench } from '../../benches/iwibench/bench';
import { UserError } from '../../common/errors';
import { groupBy } from '../../common/lists';
import { formatNumber, oneLine, plural } from '../../common/text';
import type { Work } from '../../common/work';
import { interruptible, openNamedModel } from '../../harness/commands/context';
import type { CommonOptions } from '../../harness/commands/options';
import { terminal } from '../../harness/commands/terminal';
import type { JudgeChoice } from '../../harness/llm/choose-judge';
import { Workspace } from '../../harness/workspace/workspace';
import { Target } from '../../infer/processes/target';
import { locationOf } from '../../model/open';
import { loadRollout } from '../rollouts/load';
import type { Entry } from '../rollouts/rollout';
import { type Verification, verify, withoutModel } from '../verify/verify';
import { columnsIn, scanAll } from './rollouts';

type Options = CommonOptions & JudgeChoice & { regrade: boolean; columns?: string[] };
type Verified = Pick<Entry, 'id' | 'name' | 'path' | 'trace_id'> & Verification & { problems: string[] };

/** The model for these rollouts, or why there is none. A failure to open `--model` is the user's to mend. */
async function modelFor({ model_id: id, revision }: Entry, options: Options) {
  if (options.model !== undefined) return openNamedModel(options.model, options);
  if (id === null || id === 'local') return "It doesn't name a model of the Hub. Name its folder with --model.";
  return openNamedModel(revision === null ? id : `${id}@${revision}`, options, { hubOnly: true }).catch(
    (error: unknown) => (error instanceof UserError ? error.message : Promise.reject(error)),
  );
}

const words = (verdict: string): string => verdict.replace('cannot_tell', "can't be told").replace('_', ' ');

function summaryOf(all: readonly Verified[]): string {
  const tally = (label: string, verdicts: string[]): string => {
    const counts = [...groupBy(verdicts, words)].map(([verdict, { length }]) => `${length} ${verdict}`);
    return counts.length > 0 ? ` ${label}: ${counts.join(', ')}.` : '';
  };
  const [weights, rewards] = [all.map((one) => one.weights.verdict), all.flatMap((one) => one.reward?.verdict ?? [])];
  return `${plural(all.length, 'rollout')}.${tally('Weights', weights)}${tally('Reward', rewards)}`;
}

function linesOf({ name, weights, reward, problems }: Verified): string[] {
  const figures =
    reward && 'regraded' in reward
      ? `${reward.regraded.toFixed(4)} now, ${reward.recorded.toFixed(4)} on record. `
      : '';
  return [
    name,
    `  Weights: ${words(weights.verdict)}. ${weights.reason}`,
    ...(weights.rows ?? []).map(({ code, l2 }) => `    ${code} is off by ${formatNumber(l2, 3)}`),
    ...(weights.inferred ?? []).map(({ call, array }) => `    Inferred: call ${call} took ${array}`),
    ...(reward ? [`  Reward: ${words(reward.verdict)}. ${figures}${reward.reason}`] : []),
    ...problems.map((problem) => `  ${problem}`),
  ].map(oneLine);
}

async function verifyAll(entries: Entry[], workspace: Workspace, options: Options, work: Work): Promise<Verified[]> {
  const verified: Verified[] = [];
  for (const group of groupBy(entries, ({ model_id, revision }) => `${model_id}@${revision}`).values()) {
    const model = await modelFor(group[0]!, options);
    const target = typeof model === 'string' ? undefined : new Target(locationOf(model));
    const bench = typeof model === 'string' ? model : new Bench(model, target!, workspace, options);
    try {
      for (const entry of group) {
        const { id, name, path, trace_id } = entry;
        const onProgress: Work['onProgress'] = (progress) =>
          work.onProgress?.({ ...progress, label: `${verified.length + 1} of ${entries.length}: ${progress.label}` });
        const rollout = await loadRollout(entry);
        const verdicts =
          typeof bench === 'string'
            ? withoutModel(bench, options)
            : await verify(rollout, bench, { ...work, onProgress, regrade: options.regrade });
        verified.push({ id, name, path, trace_id, ...verdicts, problems: rollout.problems });
        // Each is printed as it ends, so that stopping loses none.
        if (!options.json) terminal.result(false, null, () => linesOf(verified.at(-1)!));
      }
    } finally {
      await target?.stop();
    }
  }
  return verified;
}

export async function run(paths: string[], options: Options): Promise<void> {
  const columns = columnsIn(options.columns ?? []);
  const workspace = await Workspace.open(options.workspace);
  await interruptible(async (work) => {
    const { entries, problems } = await scanAll(paths, workspace, columns, work);
    for (const problem of problems) terminal.note(`warning: ${problem}`);
    const rollouts = await verifyAll(entries, workspace, options, work);
    terminal.result(options.json, { rollouts, problems }, () => [summaryOf(rollouts)]);
  });
}
