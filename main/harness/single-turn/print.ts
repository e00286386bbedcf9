import { clip, formatDollars, plural } from '../../common/text';
import type { Line } from '../commands/terminal';
import type { Totals } from '../llm/usage';
import { type Block, section, tableOf } from '../report/report';
import { terminalLines } from '../report/text';
import { describeDecoding, describeFigure, describeFlip, figuresOf } from './describe';
import type { SuiteReport, Tally } from './report';

const MAX_LISTED = 20;

const listed = (lines: string[]): Block[] => [
  ...lines.slice(0, MAX_LISTED),
  lines.length > MAX_LISTED && `And ${lines.length - MAX_LISTED} more, which --json lists.`,
];

const shares = (side: Tally['patched']): string =>
  [side?.strict, side?.loose]
    .flatMap((share) => (share === undefined ? [] : describeFigure(share, (end) => end.toFixed(2))))
    .join(' / ');

export function describeReport(title: string, report: SuiteReport, usage?: Totals): Line[] {
  const { model, source, patch_sha256: patch, flips, problems, failures, replies } = report;
  const isPaired = patch !== null;
  const groups = report.by_prefix.length > 0 ? report.by_prefix : report.by_id;
  const changes = `${plural(report.changed_replies ?? 0, 'reply', 'replies')} changed, and ${plural(flips.length, 'verdict')} flipped.`;
  const flipped = flips.map(
    (flip) =>
      `${flip.key}: ${describeFlip(flip)}. ${clip(flip.now === 'fails' ? flip.patched_reason : `Before: ${flip.base_reason}`, 160)}`,
  );
  return terminalLines({
    title: `${title}: ${report.scored} of ${plural(report.prompts, 'prompt')}, from ${source.name}`,
    blocks: [
      `${model.model_id}${model.url ? ` at ${model.url}` : ''}${patch ? `, patch ${patch.slice(0, 7)}` : ''}; ${describeDecoding(report)}`,
      replies.reused > 0 &&
        `${replies.reused} of ${plural(replies.wanted, 'reply', 'replies')} came from an earlier run; --fresh asks again.`,
      !!usage?.estimated_cost_usd && `This command cost about ${formatDollars(usage.estimated_cost_usd)}.`,
      tableOf(figuresOf(report), {
        measure: ({ measure }) => measure.name,
        [isPaired ? 'base' : 'score']: ({ base }) => base,
        patched: isPaired && (({ patched }) => patched!),
        difference: isPaired && (({ difference }) => difference!),
        '95% interval': ({ interval }) => interval,
        '': ({ change }) => change ?? '',
      }),
      report.measures.some(({ as_published }) => as_published) &&
        "The as_published scores are by upstream's checkers, bugs included. Compare those with the paper's.",
      tableOf(groups, {
        [groups.some(({ base }) => base.loose !== undefined) ? 'strict / loose' : 'passed']: ({ id }) => id,
        checks: ({ count }) => count,
        [isPaired ? 'base' : 'score']: ({ base }) => shares(base),
        patched: isPaired && (({ patched }) => shares(patched)),
      }),
      isPaired && (flips.length > 0 ? section(changes, ...listed(flipped)) : changes),
      section('Left out of the data:', ...listed(problems)),
      section('Not answered, and not scored:', ...listed(failures)),
      ...report.notes,
    ],
  });
}
