// What an experiment found, and the files that others read it from: protocol.json, the result CSVs and the traces.
import { existsSync } from 'node:fs';
import { appendFile, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { replaceWhole, syncAll } from '../../../common/durable';
import { explainFileError, writeAtomic, writeJson } from '../../../common/files';
import { jsonDigest } from '../../../common/hash';
import { groupBy, mean } from '../../../common/lists';
import { buildDigest, VERSION } from '../../../common/package';
import { runtimeInfo } from '../../../compute/runtime';
import { servedSettings } from '../../../episode/editors/editor';
import { TOOL_DEFINITIONS } from '../../../episode/editors/llm/tools';
import { type EditorSettings, labelOf } from '../../../episode/editors/settings';
import { LIMITS } from '../../../episode/tools/budget';
import { countFailures } from '../../../harness/llm/failure';
import type { Terms } from '../../../harness/llm/served';
import { totalsOf } from '../../../harness/llm/usage';
import type { OpenModel } from '../../../model/open';
import { FLOAT_NAMES } from '../../../tensor/dtype';
import { BASELINES, type Baseline } from '../baselines';
import { serializeRows } from '../report/rows';
import { gather } from '../report/sources';
import { SCORER_VERSION } from '../rules';
import { itemVersionOfAll } from '../task';
import { TRACE_FILE } from '../trace';
import type { ExperimentFolder } from './folder';
import type { NewWordings } from './new-wordings';
import type { EpisodeOutcome } from './outcome';
import type { ExperimentPlan, Played } from './play';
import type { Selection } from './selection';

const API_NAMES = { chat: 'chat_completions', responses: 'responses' };

export interface Experiment extends Played {
  plan: ExperimentPlan;
  selection: Selection;
  model: OpenModel;
  /** With the judge's name, if there is one. */
  scorer: string;
  folder: ExperimentFolder;
}

export type ExperimentSummary = ReturnType<typeof summariseExperiment>;

/** An episode without a score has no part in them. */
function rewardsOf(episodes: readonly Pick<EpisodeOutcome, 'family' | 'reward' | 'strict_reward'>[]) {
  const scored = episodes.filter(({ reward }) => reward !== null);
  const families = [...groupBy(scored, ({ family }) => family)];
  const byFamily = (column: 'reward' | 'strict_reward'): Record<string, number> =>
    Object.fromEntries(families.map(([family, some]) => [family, mean(some.map((one) => one[column]!))]));
  const macro = (rewards: Record<string, number>): number | null =>
    families.length > 0 ? mean(Object.values(rewards)) : null;
  const [plain, strict] = [byFamily('reward'), byFamily('strict_reward')];
  return {
    macro_reward: macro(plain),
    family_rewards: plain,
    macro_strict_reward: macro(strict),
    family_strict_rewards: strict,
    family_episodes: Object.fromEntries(families.map(([family, { length }]) => [family, length])),
  };
}

/** The largest drift of any patch, and of each family's. */
function driftsOf(episodes: readonly Pick<EpisodeOutcome, 'family' | 'damage'>[]) {
  const measured = episodes.filter(({ damage }) => damage);
  const worst = (some: typeof episodes): number => Math.max(...some.map(({ damage }) => damage!.drift));
  const families = [...groupBy(measured, ({ family }) => family)];
  return {
    worst_drift: measured.length > 0 ? worst(measured) : null,
    family_worst_drifts: Object.fromEntries(families.map(([family, some]) => [family, worst(some)])),
  };
}

/** The same figures for the scored episodes' patches, on wordings that no episode uses. */
function onNewWordings(outcomes: readonly EpisodeOutcome[]) {
  const replays = outcomes.flatMap(({ family, status, new_wordings }) =>
    status === 'scored' ? [{ family, ...new_wordings }] : [],
  );
  const count = (wanted: NewWordings['status']): number => replays.filter(({ status }) => status === wanted).length;
  const rewards = rewardsOf(replays);
  return {
    ...rewards,
    ...driftsOf(replays),
    counts: { scored: count('scored'), ineligible: count('ineligible'), waiting: count('waiting') },
    /** Those that have an episode's score, and no part in this macro reward. */
    unscored_families: [...new Set(replays.map(({ family }) => family))].filter((one) => !rewards.family_episodes[one]),
  };
}

/** Every version of our scorer that gave one of these rewards, and any judge. */
function scorersOf(scorer: string, outcomes: readonly EpisodeOutcome[]): string {
  const [current] = scorer.split('+') as [string];
  const versions = outcomes.flatMap(({ reward, earlier_scorer }) =>
    reward === null ? [] : (earlier_scorer?.version ?? current),
  );
  return ([...new Set(versions)].toSorted().join(' and ') || current) + scorer.slice(current.length);
}

/** The rewards by today's scorer alone, if an earlier one gave any. */
function rescoredOf(outcomes: readonly EpisodeOutcome[]) {
  const episodes = outcomes.filter(({ earlier_scorer }) => earlier_scorer).length;
  if (episodes === 0) return undefined;
  const { macro_reward, family_rewards } = rewardsOf(
    outcomes.map((one) => ({ ...one, reward: one.earlier_scorer?.rescored_reward ?? one.reward })),
  );
  return { scorer_version: SCORER_VERSION, episodes, macro_reward, family_rewards };
}

const requestsOf = (outcomes: readonly EpisodeOutcome[]) => outcomes.flatMap(({ requests }) => requests);

const settingsOf = ({ plan, all }: Experiment): EditorSettings =>
  servedSettings(
    plan.editor,
    all.flatMap(({ served }) => served),
  );

function departuresOf(settings: EditorSettings) {
  const { dropped_parameters = [], ignored_parameters = [] }: Partial<Terms> = settings.kind === 'llm' ? settings : {};
  return { dropped_parameters, ignored_parameters };
}

export function summariseExperiment(experiment: Experiment) {
  const { plan, selection, model, scorer, folder, outcomes, all, complete } = experiment;
  const [settings, { prices }] = [settingsOf(experiment), plan.editor];
  const baseline = (name: Baseline) =>
    rewardsOf(outcomes.flatMap(({ family, baselines }) => (baselines[name] ? [{ family, ...baselines[name] }] : [])));
  const count = (wanted: EpisodeOutcome['status']): number => outcomes.filter(({ status }) => status === wanted).length;
  return {
    editor: labelOf(settings),
    editor_api: settings.kind === 'llm' ? API_NAMES[settings.api] : null,
    ...departuresOf(settings),
    ...rewardsOf(outcomes),
    ...driftsOf(outcomes),
    rescored: rescoredOf(outcomes),
    ...(plan.newWordings && { new_wordings: onNewWordings(outcomes) }),
    ...(plan.baselines && { baselines: { empty: baseline('empty'), random: baseline('random') } }),
    complete,
    counts: { scored: count('scored'), failed: count('failed'), stopped: count('stopped'), waiting: count('waiting') },
    failures: countFailures(outcomes.flatMap(({ failure }) => failure ?? [])),
    /** Of every request that the folder knows, whether or not its episode was scored. */
    usage: totalsOf(requestsOf(all), prices),
    seconds: folder.seconds,
    provenance: {
      ...model.identity,
      family_version: itemVersionOfAll(selection.tasks.map(({ key }) => key)),
      scorer_version: scorersOf(scorer, outcomes),
      ...runtimeInfo(model.execution),
      intraweight: VERSION,
      mode: 'episode',
      comparable_with_published: false,
    },
    out: folder.path,
    episodes: outcomes.map(({ requests, served: _, new_wordings, ...outcome }) => ({
      ...outcome,
      ...(plan.newWordings && { new_wordings }),
      usage: totalsOf(requests, prices),
    })),
    unscored_families: selection.unscored_families,
    ineligible: selection.ineligible,
  };
}

/** IWIBench's fields, then ours. */
function protocolOf(experiment: Experiment) {
  const { plan, model, scorer, folder, all, outcomes, selection } = experiment;
  const [settings, { prices }] = [settingsOf(experiment), plan.editor];
  const llm = settings.kind === 'llm' ? settings : undefined;
  const episodes = [...all, ...outcomes.filter((outcome) => !all.includes(outcome))];
  const tasks = [...new Map(episodes.map((one) => [one.task, one])).values()];
  const families = [...groupBy(tasks, ({ family }) => family)];
  return {
    format: 'intraweight.protocol.v1',
    editor_model: settings.model,
    editor_label: labelOf(settings),
    editor_api: llm ? API_NAMES[llm.api] : null,
    editor_base_url: llm?.url ?? null,
    reasoning_effort: llm?.effort ?? null,
    max_output_tokens: llm?.max_output_tokens ?? null,
    temperature: llm?.temperature ?? null,
    max_editor_turns: llm?.max_turns ?? null,
    target_model: model.identity.model_id,
    checkpoint_revision: model.identity.revision,
    dtype: FLOAT_NAMES[model.checkpoint.dtype],
    split: 'development',
    family_version: itemVersionOfAll(selection.tasks.map(({ key }) => key)),
    grading_version: scorersOf(scorer, all),
    source_commit: `intraweight ${VERSION}`,
    num_examples: tasks.length,
    rollouts_per_example: plan.rollouts,
    episodes_per_family: Math.max(0, ...families.map(([, { length }]) => length)),
    selection: Object.fromEntries(families.map(([family, some]) => [family, some.map(({ seed }) => seed)])),
    calibration_sha256: jsonDigest([selection.tasks.map(({ task }) => task), selection.ineligible]),
    tool_schema_sha256: jsonDigest(TOOL_DEFINITIONS),
    available_tools: TOOL_DEFINITIONS.map(({ name }) => name),
    limits: LIMITS,
    completed_episodes: all.filter(({ status }) => status === 'scored').length,
    excluded_transport_attempts: all.reduce((sum, { provider_failures }) => sum + provider_failures, 0),
    pricing_usd_per_million: prices,
    accounting: { ...totalsOf(requestsOf(all), prices), seconds: folder.seconds },
    max_editor_tool_calls: llm?.max_calls ?? null,
    manifest: llm?.manifest ?? null,
    ...departuresOf(settings),
    unscored_families: selection.unscored_families,
    runtime: runtimeInfo(model.execution),
    build_sha256: buildDigest() ?? null,
    comparable_with_published: false,
  };
}

/** One at a time, since together they may be more than a string can hold. */
async function joinTraces(folders: readonly string[], path: string): Promise<void> {
  await replaceWhole(path, async (temporary) => {
    await writeFile(temporary, '');
    for (const trace of folders.map((folder) => join(folder, TRACE_FILE)).filter(existsSync))
      await appendFile(temporary, await readFile(trace));
    await syncAll(temporary);
  }).catch((error: unknown) => Promise.reject(explainFileError(error, `write ${path}`)));
}

/** They cover every episode that the folder knows. One without a score has a row with no reward. */
export async function writeExperimentFiles(experiment: Experiment): Promise<void> {
  const { folder, all } = experiment;
  // It throws if another run has taken the folder.
  await folder.save();
  const runs = all.flatMap(({ run_dir }) => run_dir ?? []);
  const baselines = BASELINES.flatMap((name) => all.flatMap((outcome) => outcome.baselines[name]?.run_dir ?? []));
  const settings = settingsOf(experiment);
  // One that was killed has no trace to name its editor.
  const rows = (await gather(runs)).rows.map((row) => ({
    ...row,
    editor: labelOf(settings),
    editor_model: settings.model,
  }));
  await writeAtomic(join(folder.path, 'results.csv'), serializeRows(rows));
  if (baselines.length > 0)
    await writeAtomic(join(folder.path, 'baselines.csv'), serializeRows((await gather(baselines)).rows));
  await joinTraces(runs, join(folder.path, TRACE_FILE));
  await writeJson(join(folder.path, 'protocol.json'), protocolOf(experiment));
}
