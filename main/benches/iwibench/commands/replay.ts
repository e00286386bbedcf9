import { UserError } from '../../../common/errors';
import { PatchFile, withModel, work } from '../../../harness/commands/context';
import type { CommonOptions } from '../../../harness/commands/options';
import { terminal } from '../../../harness/commands/terminal';
import type { JudgeChoice } from '../../../harness/llm/choose-judge';
import { Workspace } from '../../../harness/workspace/workspace';
import { Bench } from '../bench';
import { readRecordedRun } from '../results/recorded-run';
import { checkReplayable, patchPathOf, replay } from '../results/replay';
import { describeScores } from './score-report';

export async function run(
  path: string,
  options: CommonOptions & JudgeChoice & { controlSeed: number; newWordings?: boolean },
): Promise<void> {
  const recorded = await readRecordedRun(path);
  const choices = { controlSeed: options.controlSeed, newWordings: options.newWordings ?? false };
  checkReplayable(recorded, choices);
  const { hubModel } = await PatchFile.read(patchPathOf(recorded));
  if (options.model === undefined && hubModel === undefined)
    throw new UserError(`${path} is a run on a local checkpoint. Name that folder with --model.`);
  const workspace = await Workspace.open(options.workspace);
  await withModel({ ...options, hubModel }, async (model, target) => {
    // The grader needs the memory.
    const result = await replay(recorded, new Bench(model, target, workspace, options), choices, {
      ...work,
      beforeGrading: () => target.stop(),
    });
    const { outputs: _, episode: __, ...summary } = result;
    const { new_prompt_count: fresh, count } = result.general_control_realisation;
    terminal.result(options.json, summary, () => [
      ...describeScores(result.metrics, result.items),
      '',
      `${fresh} of ${count} general controls are new, and the targets are ${result.same_target_items ? 'the same' : 'in new wordings'}.`,
      ...(result.parent_reward === null ? [] : [`The recorded reward was ${result.parent_reward.toFixed(4)}.`]),
      ...result.caveats,
      result.file,
    ]);
  });
}
