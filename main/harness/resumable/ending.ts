// How a command ends when it prints a result even for a job that is unfinished.
import { isAbort, messageOf } from '../../common/errors';
import { terminal } from '../commands/terminal';
import { SpendLimitReached } from '../llm/spend';

/** `print` gets the reason why the job is unfinished, or null. Reaching the limit on spending is no error. */
export async function endCommand(
  { obstacle, signal }: { obstacle: unknown; signal?: AbortSignal },
  print: (stopped: string | null) => void,
  howToGoOn: string,
): Promise<void> {
  const isLimit = obstacle instanceof SpendLimitReached;
  const stopped = signal?.aborted ? 'It was interrupted.' : obstacle === undefined ? null : messageOf(obstacle);
  print(stopped);
  if (isLimit) terminal.note(obstacle.message);
  if (stopped) terminal.note(howToGoOn);
  // Ctrl-C ends the process next, and a pipe may not have taken all of the result yet.
  await new Promise((resolve) => process.stdout.write('', resolve));
  if (obstacle !== undefined && !isLimit && !isAbort(obstacle)) throw obstacle;
}
