import { type Command, InvalidArgumentError, Option } from 'commander';
import type { EditorChoice } from '../../editors/choose';
import { LOOP_LIMITS } from '../../editors/editor';
import { APIS } from '../../llm/endpoint';
import type { Partition } from '../../suites/iwibench/catalogue/partition';
import type { JudgeChoice } from '../../suites/iwibench/judge/choose';
import { type CommonOptions, seedList, wholeNumber } from '../options';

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
  concurrency?: number;
  maxSpend?: number;
  out?: string;
  resume?: string | true;
  fresh?: boolean;
  dryRun?: boolean;
}

const amount =
  (what: string, most: number) =>
  (text: string): number => {
    if (/^(\d+\.?\d*|\.\d+)(e-?\d+)?$/.test(text) && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Expected ${what}.`);
  };

const dollars = amount('US dollars, as in 2.50', 1e6);

const temperature = (text: string): number | 'none' => (text === 'none' ? text : amount('0 to 2, or none', 2)(text));

function oneWord(text: string): string {
  if (/^[\w-]{1,40}$/.test(text)) return text.toLowerCase();
  throw new InvalidArgumentError('Expected one word, such as low, medium or high.');
}

/** No flag has a default here, so that a config file can fill in those that are left out. */
export function withRunOptions(command: Command): Command {
  const { turns, calls, outputTokens } = LOOP_LIMITS;
  return command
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
    .option('--baselines', 'also grade the empty patch, and noise of the same norm as each patch')
    .option('--concurrency <n>', 'episodes at once (default: 4, or 1 for builtin)', wholeNumber(1, 256))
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
    .optionsGroup('An LLM editor:')
    .option('--editor-url <url>', 'its server (default: OPENAI_BASE_URL, or OpenAI)')
    .addOption(new Option('--editor-api <api>', 'Chat Completions or Responses (default: chat)').choices(APIS))
    .option('--key-env <name>', 'the variable that holds its key (default: INTRAWEIGHT_EDITOR_KEY, or OPENAI_API_KEY)')
    .option('--effort <effort>', 'its reasoning effort, such as low', oneWord)
    .option('--temperature <t>', '0 to 2, or none to send none (default: 0 for chat, none for responses)', temperature)
    .addOption(
      new Option('--manifest <form>', "compact lists each layer's tensors once (default: full)").choices([
        'full',
        'compact',
      ]),
    )
    .option('--max-turns <n>', `replies an episode (default: ${turns})`, wholeNumber(1, 1000))
    .option('--max-calls <n>', `requested tool calls an episode (default: ${calls})`, wholeNumber(1, calls))
    .option('--max-output-tokens <n>', `tokens a reply (default: ${outputTokens})`, wholeNumber(1, 1e6))
    .option('--retries <n>', 'further tries of a request that may work later (default: 5)', wholeNumber(0, 100))
    .option('--timeout <seconds>', 'how long to wait for a reply (default: 600)', wholeNumber(1, 86_400))
    .option('--input-price <usd>', 'for a million input tokens; without prices, the cost is unknown', dollars)
    .option('--cached-price <usd>', 'for a million cached input tokens (default: the input price)', dollars)
    .option('--output-price <usd>', 'for a million output tokens', dollars)
    .optionsGroup('The target and the grade:');
}
