// A label as cells of a spreadsheet, and back.
import { columnKey, type Row } from '../../common/csv';
import { jsonDigest } from '../../common/hash';
import { tryJson } from '../../common/parse';
import { LABEL_FORMAT, type Label } from './label';
import { citationText } from './labelled';

const CITATION = /\s*(?:call (\d+)|([^;]+?)\[(\d+)\](?: ("(?:[^"\\]|\\.)*"))?|([^;]+?))\s*(?:;|$)/gi;

/** As JSON, where a semicolon in one would read as two tags. */
const tagsCell = (tags: readonly string[]): string =>
  tags.some((tag) => /;|^\[/.test(tag)) ? JSON.stringify(tags) : tags.join('; ');

export const opinionCells = ({ verdict, tags, note, cites }: Label): string[] => [
  verdict ?? '',
  tagsCell(tags),
  note,
  cites.map(citationText).join('; '),
];

/** Without the apostrophe that keeps a spreadsheet from running it. */
const unguarded = (cell: string): string => cell.replace(/^'(?=\s*[=+\-@]|[\t\r\n])/, '');

/** Equal for two labels that say the same, though one of them has been through a spreadsheet. */
export const opinionOf = (label: Label): string =>
  JSON.stringify(
    opinionCells({ ...label, tags: label.tags.flatMap((tag) => tag.split(';').map((part) => part.trim())) }).map(
      (cell) => unguarded(cell).replace(/\r\n?/g, '\n').trim(),
    ),
  );

/** Unchecked. A row has no id, so it gets one that is the same each time. */
export function labelInRow({ fields }: Row): Record<string, unknown> {
  const cells = new Map(fields.map(([name, value]) => [columnKey(name), unguarded(String(value ?? ''))]));
  const cell = (name: string): string => cells.get(name) ?? '';
  const [rollout, reviewer, time] = [cell('rollout').trim(), cell('reviewer'), cell('time').trim()];
  const [listed, plain] = [tryJson(cell('tags')), cell('tags').split(';')];
  return {
    format: LABEL_FORMAT,
    id: jsonDigest([rollout, reviewer, time]).slice(0, 20),
    rollout,
    trace_id: cell('trace_id') || null,
    reviewer,
    signed: cell('signed') || undefined,
    verdict: cell('verdict').trim(),
    tags: Array.isArray(listed) ? listed : plain.filter((tag) => tag.trim()),
    note: cell('note'),
    cites: [...cell('cites').trim().matchAll(CITATION)].map(([, call, tensor, row, token, other]) =>
      call ? { call } : (other ?? { tensor, row, ...(token && { token: tryJson(token) }) }),
    ),
    blind: cell('blind') || false,
    saw: cell('saw') ? (tryJson(cell('saw')) ?? cell('saw')) : undefined,
    time,
  };
}
