import { CommanderError } from '@commander-js/extra-typings';
import { ExecutionError, messageOf, UserError } from '../common/errors';
import { terminal } from '../harness/commands/terminal';
import { program } from './program';

/** Exit 2 and one line for the user's mistake; exit 1 for ours. */
function exitCodeFor(error: unknown): number {
  if (error instanceof CommanderError) {
    if (error.exitCode === 0) return 0;
    if (error.code !== 'commander.help')
      terminal.note(`intraweight: ${error.message.replace(/^error: /, '').replace(/\.$/, '')}. See --help.`);
    return 2;
  }
  terminal.note(`intraweight: ${messageOf(error)}`);
  if (error instanceof UserError) return 2;
  if (!(error instanceof ExecutionError)) console.error(error);
  return 1;
}

// A reader such as `head` may stop listening.
process.stdout.on('error', () => process.exit());

program.parseAsync().catch((error: unknown) => (process.exitCode = exitCodeFor(error)));
