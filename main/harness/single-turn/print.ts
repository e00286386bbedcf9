import { clip, formatDollars, plural } from '../../common/text';
import { table } from '../commands/terminal';
import type { Totals } from '../llm/usage';
import { describeDecoding, describeFigure, describeFlip, figuresOf } from './describe';
import type { Report, Tally } from './report';

const MAX_LISTED = 20;

const listed = (lines: string[], more = '--json has all'): string[] => [
  ...lines.slice(0, MAX_LISTED).map((line) => `  ${line}`),
  ...(lines.length > MAX_LISTED ? [`  and ${lines.length - MAX_LISTED} more; ${more}`] : []),
];

const shares = (side: Tally['patched']): string =>
  [side?.strict, side?.loose]
    .flatMap((share) => (share === undefined ? [] : describeFigure(share, (end) => end.toFixed(2))))
    .join(' / ');

export function describeReport(title: string, report: Report, usage?: Totals): string[] {
  const { model, source, patch_sha256: patch, flips, problems, failures, replies } = report;
  const heads = patch ? ['base', 'patched'] : [''];
  const figures = figuresOf(report).map(({ measure, base, patched, difference, interval, change }) =>
    patch ? [measure.name, base, patched!, difference!, interval, change ?? ''] : [measure.name, base, interval],
  );
  const groups = report.by_prefix.length > 0 ? report.by_prefix : report.by_id;
  const sections = [
    [
      `${title}: ${report.scored} of ${plural(report.prompts, 'prompt')}, from ${source.name}`,
      `${model.model_id}${model.url ? ` at ${model.url}` : ''}${patch ? `, patch ${patch.slice(0, 7)}` : ''}; ${describeDecoding(report)}`,
      ...(replies.reused > 0
        ? [
            `${replies.reused} of ${plural(replies.wanted, 'reply', 'replies')} came from an earlier run; --fresh asks again.`,
          ]
        : []),
      ...(usage?.estimated_cost_usd ? [`This command cost about ${formatDollars(usage.estimated_cost_usd)}.`] : []),
    ],
    table([['', ...heads, ...(patch ? ['difference', '95% interval', ''] : ['95% interval'])], ...figures]),
    report.measures.some(({ as_published }) => as_published)
      ? ["The as_published scores are by upstream's checkers, bugs included. Compare those with the paper's."]
      : [],
    table([
      [groups.some(({ base }) => base.loose !== undefined) ? 'strict / loose' : 'passed', 'checks', ...heads],
      ...groups.map(({ id, count, base, patched }) => [
        id,
        String(count),
        shares(base),
        ...(patch ? [shares(patched)] : []),
      ]),
    ]),
    patch
      ? [
          `${plural(report.changed_replies!, 'reply', 'replies')} changed, and ${plural(flips.length, 'verdict')} flipped.`,
          ...listed(
            flips.map(
              (flip) =>
                `${flip.key}: ${describeFlip(flip)}. ${clip(flip.now === 'fails' ? flip.patched_reason : `Before: ${flip.base_reason}`, 160)}`,
            ),
          ),
        ]
      : [],
    problems.length > 0 ? ['Left out of the data:', ...listed(problems)] : [],
    failures.length > 0 ? ['Not answered, and not scored:', ...listed(failures)] : [],
    report.notes,
  ];
  return sections.filter(({ length }) => length > 0).flatMap((lines, i) => (i > 0 ? ['', ...lines] : lines));
}
