import { Bench } from '../suites/iwibench/bench';
import { familyOf } from '../suites/iwibench/families';
import { Workspace } from '../workspace/workspace';
import { withModel, work } from './context';
import { type CommonOptions, taskKeyOf, type TaskOptions } from './options';
import { table, terminal } from './terminal';

export async function run(options: CommonOptions & TaskOptions): Promise<void> {
  const key = taskKeyOf(options);
  familyOf(key.family);
  const workspace = await Workspace.open(options.workspace);
  await withModel(options, async (model, target) => {
    const { episode, calibration } = await new Bench(model, target, workspace).calibrate(key, work);
    const { id, objective, parameters, public_practice: practice, case_counts: counts } = episode;
    const { eligible, reasons } = calibration;
    terminal.result(
      options.json,
      { id, ...key, ...model.identity, objective, parameters, practice, eligible, reasons, case_counts: counts },
      () => [
        id,
        '',
        objective,
        '',
        'Practice:',
        ...table(
          practice.map(({ prompt, answers }) => [prompt, `→ ${answers.join(' or ')}`]),
          '  ',
        ),
        '',
        eligible
          ? `Eligible: ${counts.targets} private targets and ${counts.nearby_controls + counts.general_controls + counts.override_controls} controls.`
          : `Not eligible. ${reasons.join(' ')}`,
      ],
    );
  });
}
