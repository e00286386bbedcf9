import { oneLine } from '../../../common/text';
import { readRecordedRun } from '../results/recorded-run';
import { rescore } from '../results/rescore';
import { describeScores } from './score-report';
import { terminal } from '../../../harness/commands/terminal';

export async function run(path: string, options: { json?: boolean }): Promise<void> {
  const result = rescore(await readRecordedRun(path));
  const { recorded_reward: recorded, matches, caveats } = result;
  terminal.result(options.json, result, () => [
    result.provenance.item_set,
    '',
    ...describeScores(result.metrics, result.items),
    '',
    recorded === null
      ? 'The file records no reward.'
      : matches
        ? 'That is the recorded reward.'
        : `That DIFFERS from the recorded reward, ${recorded.toFixed(4)}.`,
    ...result.changed_verdicts.map(
      ({ id, side, success, reason }) =>
        `The ${side} answer to ${oneLine(id)} was recorded as ${success ? 'wrong' : 'right'}. ${reason}`,
    ),
    ...caveats.map((caveat) => `Approximate: ${caveat}`),
  ]);
}
