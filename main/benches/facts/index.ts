// CounterFact and zsRE: whether an edit changes one fact, in any wording, and no other.
import { type Command, Option } from '@commander-js/extra-typings';
import { queueOption, wholeNumber, withCommonOptions } from '../../harness/commands/options';
import type { Feature } from '../../harness/feature';
import { MAX_RECORDS, METHODS } from './settings';

function addCommands(program: Command): void {
  withCommonOptions(
    program
      .command('facts')
      .description('CounterFact and zsRE: does an edit change one fact and no other?')
      .command('run'),
  )
    .description('edit each fact of a file, and score the edits against the base; run it again to resume')
    .requiredOption('--data <file>', "records in CounterFact's, EasyEdit's or zsRE's layout, or a CSV of your own")
    .addOption(new Option('--method <method>', 'how to edit').choices(METHODS).makeOptionMandatory())
    .option('--limit <n>', 'only so many records', wholeNumber(1, MAX_RECORDS))
    .option('--skip <n>', 'leave out the first so many', wholeNumber(0, MAX_RECORDS), 0)
    .option('--together', 'put all the edits in one patch (default: each alone, on fresh weights)')
    .option('--raw', 'continue each prompt as plain text (default: ask it in a chat, if the model has one)')
    .addOption(queueOption())
    .option('--out <dir>', 'write report.html and records.jsonl there, and with --together the script')
    .action(async (options) => (await import('./command')).run(options));
}

export const facts = { addCommands } satisfies Feature;
