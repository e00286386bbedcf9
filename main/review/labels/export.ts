// Labels, with what is known of their rollouts, as a file for other tools.
import { csvLine } from '../../common/csv-line';
import { opinionCells } from './csv';
import { type Labelled, labelledIn, type Review } from './labelled';
import { labelsPage } from './page';

export const EXPORT_FORMATS = ['jsonl', 'csv', 'html'] as const;
export type ExportFormat = (typeof EXPORT_FORMATS)[number];

const FACTS = ['name', 'editor', 'effort', 'family', 'seed', 'model_id', 'revision', 'reward'] as const;

/** Each line is still a label, so the file can be merged. It names no path of this machine. */
const jsonLines = ({ labels, entry, audit, claim }: Labelled): string[] =>
  labels.map((label) => {
    const facts = Object.fromEntries(FACTS.map((fact) => [fact, entry?.[fact] ?? null]));
    const more = { planted: entry?.planted, claim: claim ?? null, audit: audit ?? null, index_row: entry?.index_row };
    return `${JSON.stringify({ ...label, ...facts, ...more })}\n`;
  });

const COLUMNS = [
  'rollout',
  'trace_id',
  ...FACTS,
  'reviewer',
  'verdict',
  'tags',
  'note',
  'cites',
  'blind',
  'time',
  'audited',
  'findings',
  'claim',
  'changed',
  'signed',
  'saw',
];

const csvLines = ({ id, labels, entry, audit, claim }: Labelled): string[] =>
  labels.map((label) =>
    csvLine([
      id,
      label.trace_id ?? '',
      ...FACTS.map((fact) => entry?.[fact] ?? ''),
      label.reviewer,
      ...opinionCells(label),
      String(label.blind),
      label.time,
      String(audit !== undefined),
      [...new Set(audit?.findings.map(({ kind }) => kind))].join('; '),
      claim ?? '',
      String(label.changed ?? false),
      label.signed ?? '',
      label.saw ? JSON.stringify(label.saw) : '',
    ]),
  );

export function exportLabels(format: ExportFormat, review: Review): string {
  if (format === 'html') return labelsPage(review);
  const rollouts = labelledIn(review);
  if (format === 'jsonl') return rollouts.flatMap(jsonLines).join('');
  // Without the BOM, Excel misreads every note that isn't ASCII.
  return `\ufeff${csvLine(COLUMNS)}${rollouts.flatMap(csvLines).join('')}`;
}
