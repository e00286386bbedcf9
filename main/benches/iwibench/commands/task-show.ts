import { Bench } from '../bench';
import { expectationOf } from '../episode';
import { Workspace } from '../../../harness/workspace/workspace';
import { withModel, work } from '../../../harness/commands/context';
import type { CommonOptions, TaskOptions } from '../../../harness/commands/options';
import { namedTask } from './task-key';
import { table, terminal } from '../../../harness/commands/terminal';

export async function run(options: CommonOptions & TaskOptions): Promise<void> {
  const { key, hubModel, check } = await namedTask(options);
  const workspace = await Workspace.open(options.workspace);
  await withModel({ ...options, hubModel }, async (model, target) => {
    check(model);
    const { episode, calibration } = await new Bench(model, target, workspace).calibrate(key, work);
    const { id, objective, parameters, public_practice: practice, case_counts: counts } = episode;
    const { eligible, reasons } = calibration;
    terminal.result(
      options.json,
      {
        id,
        family: episode.family,
        // A row's seed that has more than 53 bits is given as digits.
        seed:
          episode.source_row && episode.source_row.seed !== String(episode.seed)
            ? episode.source_row.seed
            : episode.seed,
        ...model.identity,
        objective,
        parameters,
        practice,
        eligible,
        reasons,
        provenance: episode.provenance,
        case_counts: counts,
      },
      () => [
        id,
        '',
        objective,
        ...(episode.source_row ? [episode.provenance.items] : []),
        '',
        'Practice:',
        ...table(
          practice.map((item) => [item.prompt, `→ ${expectationOf(item)}`]),
          '  ',
        ),
        '',
        eligible
          ? `Eligible: ${counts.targets} ${'own' in key ? '' : 'private '}targets and ${counts.nearby_controls + counts.general_controls + counts.override_controls} controls.`
          : `Not eligible. ${reasons.join(' ')}`,
      ],
    );
  });
}
