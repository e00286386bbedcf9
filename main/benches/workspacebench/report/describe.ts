// What the WorkspaceBench report shows, in the terminal, on the page and in Markdown.
import { groupBy } from '../../../common/lists';
import { formatCount, plural, quote } from '../../../common/text';
import { figure, range } from '../../../harness/report/cells';
import { type Block, caution, chartOf, type Report, section, tableOf } from '../../../harness/report/report';
import { RESAMPLING } from '../score/metric';
import type { Summary } from './summary';

const MAX_CHANGED = 12;

function runSection({ title, macro, n_macro, families }: Summary['runs'][number]): Block {
  const marks = families.flatMap((line) => [
    { ...line, label: line.family, interval: line.ci95 },
    ...line.floors.map((floor) => ({ ...floor, interval: floor.ci95, instrument: '', isReference: true })),
  ]);
  const remarks = families.flatMap(({ family, out_of_macro, dropped, notes, higher_is_better }) =>
    [
      ...(out_of_macro ? [`Not in the macro: ${out_of_macro}.`] : []),
      ...(higher_is_better ? [] : ['Lower is better.']),
      ...dropped.map(({ label, reason }) => `The floor "${label}" is dropped: ${reason}.`),
      ...notes,
    ].map((remark) => ({ family, remark })),
  );
  return section(
    title,
    chartOf(marks, {
      'Family and floors': ({ label }) => label,
      Score: ({ value }) => figure(value),
      '95% interval': ({ interval }) => range(interval),
      Items: ({ n }) => n,
      Scorer: ({ instrument }) => instrument,
    }),
    macro === null
      ? 'No family is complete, so there is no macro.'
      : `Macro: ${figure(macro)} over ${plural(n_macro, 'family', 'families')}.`,
    ...[...groupBy(remarks, ({ remark }) => remark)].map(
      ([remark, same]) => `${same.map(({ family }) => family).join(', ')}: ${remark}`,
    ),
  );
}

function comparisonSection({ title, families }: Summary['comparisons'][number]): Block {
  const changed = families
    .flatMap(({ family, changed: items }) => items.map((item) => ({ ...item, family })))
    .toSorted((a, b) => Number(b.answer) - Number(a.answer));
  const examples = changed.slice(0, MAX_CHANGED).map(({ family, id, base, patched, answer, says }) => {
    const words = answer
      ? `says ${quote(says![1]!, 30)} for ${quote(says![0]!, 30)}`
      : says
        ? 'answers as well as before'
        : 'has no answer to compare';
    return `${family} ${id} ${words}, and its hidden content ${base === patched ? (base ? 'still shows' : 'shows on neither side') : patched ? 'appears' : 'is gone'}.`;
  });
  return section(
    `What changed: ${title}`,
    tableOf(families, {
      Family: ({ family }) => family,
      Items: ({ n }) => n,
      Base: ({ base }) => figure(base),
      Patched: ({ patched }) => figure(patched),
      'Change, 95% interval': ({ ci95 }) => range(ci95),
      Neither: ({ changes }) => changes.neither,
      'Answer only': ({ changes }) => changes.answer_only,
      'Hidden only': ({ changes }) => changes.hidden_only,
      Both: ({ changes }) => changes.both,
    }),
    'Answer only: the answer turned right or wrong while the lens read the same. Hidden only: the reverse.',
    ...examples,
    changed.length > MAX_CHANGED && `And ${changed.length - MAX_CHANGED} more, which --json lists.`,
  );
}

export const lensReport = ({ runs, comparisons, cautions }: Summary): Report => ({
  title: 'WorkspaceBench report',
  blocks: [
    `A score means something only above the floors listed under it. The 95% intervals of both come from ${formatCount(RESAMPLING.draws)} draws of the items.`,
    ...cautions.map(caution),
    ...runs.map(runSection),
    ...comparisons.map(comparisonSection),
  ],
});
