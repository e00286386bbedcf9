import { type Command, Option } from '@commander-js/extra-typings';
import type { EditorChoice } from '../../../../episode/editors/choose';
import { LOOP_LIMITS } from '../../../../episode/editors/settings';
import {
  type CommonOptions,
  flagGroup,
  queueOption,
  seedList,
  wholeNumber,
} from '../../../../harness/commands/options';
import { dollars, withRemoteOptions } from '../../../../harness/commands/remote-options';
import type { JudgeChoice } from '../../../../harness/llm/choose-judge';
import type { Partition } from '../../catalogue/partition';

export interface TaskChoice {
  family?: string[];
  seed?: number;
  seeds?: number[];
  partition?: Partition;
  episodes?: number;
  task?: string;
  tasks?: string;
  retarget?: boolean;
}

export interface RunOptions extends CommonOptions, JudgeChoice, TaskChoice, Partial<EditorChoice> {
  config?: string;
  rollouts?: number;
  baselines?: boolean;
  newWordings?: boolean;
  concurrency?: number;
  maxSpend?: number;
  out?: string;
  resume?: string | true;
  fresh?: boolean;
  dryRun?: boolean;
}

/** No flag has a default here, so that a config file can fill in those that are left out. */
export const withRunOptions = flagGroup((command: Command) => {
  const { turns, calls, outputTokens } = LOOP_LIMITS;
  const own = command
    .option('--editor <editor>', "builtin, or a model's name on an OpenAI-compatible server")
    .option('--config <file>', 'a TOML file of these options; flags overrule it')
    .optionsGroup('Tasks (default: three eligible ones a family, from the test partition):')
    .option('--family <family...>', 'only these families; with nothing more, seed 0 of each')
    .addOption(
      new Option('--seed <n>', 'one seed').argParser(wholeNumber(0, Number.MAX_SAFE_INTEGER)).conflicts('seeds'),
    )
    .option('--seeds <seeds>', 'several, as in 0-9 or 1,4,20-29', seedList)
    .addOption(new Option('--partition <partition>', 'only this side of the split').choices(['train', 'test']))
    .option('--episodes <n>', 'the first so many eligible tasks of each family', wholeNumber(1, 100_000))
    .option('--task <task>', "one task: a catalogue's id, or a task file")
    .option('--tasks <source>', "rows of tasks: a file, a catalogue's folder or a Hub dataset id")
    .option('--retarget', "use a catalogue's tasks on another model than the one they were made for")
    .option('--rollouts <n>', 'how often to play each task (default: 1)', wholeNumber(1, 1000))
    .optionsGroup('The run:')
    .option('--new-wordings', 'also grade each patch in wordings that no episode uses')
    .option('--baselines', 'also grade the empty patch, and noise of the same norm as each patch')
    .option(
      '--concurrency <n>',
      'episodes at once (default: 4, or 1 for builtin, or 256 in a queue)',
      wholeNumber(1, 4096),
    )
    .addOption(queueOption())
    .option('--max-spend <usd>', 'stop, resumably, before a request could take the cost past this', dollars)
    .option('--out <dir>', 'where its files go, and where it resumes (default: under experiments/ in the workspace)')
    .addOption(
      new Option('--resume [dir]', "go on with that folder's run and its options, and never start one").conflicts(
        'fresh',
      ),
    )
    .addOption(
      new Option('--fresh', 'start again in a new folder, although these options have been run').conflicts('out'),
    )
    .option('--dry-run', 'show the episodes, the first request and what it would cost, and send nothing')
    .optionsGroup('An LLM editor:');
  return withRemoteOptions(own, 'editor', String(outputTokens))
    .addOption(
      new Option('--manifest <form>', "compact lists each layer's tensors once (default: full)").choices([
        'full',
        'compact',
      ]),
    )
    .option('--max-turns <n>', `replies an episode (default: ${turns})`, wholeNumber(1, 1000))
    .option('--max-calls <n>', `requested tool calls an episode (default: ${calls})`, wholeNumber(1, calls))
    .optionsGroup('The target and the grade:');
});
