// A reply of `read_weights` or `inspect_target`, as numbers and pictures.
import { useMemo, useState } from 'react';
import { z } from 'zod';
import type { Figure } from '../../main/common/figures';
import { tryJson } from '../../main/common/parse';
import { formatCount, formatShape } from '../../main/common/text';
import { FigurePicture } from '../charts/FigurePicture';
import { figure, showToken } from '../ui/format';
import { Folded } from './Folded';
import { arraysIn, type ReplyArray } from './reply-arrays';

/** An array that is no larger is shown as a table. */
const TABLE = { rows: 16, columns: 8 };

const summarySchema = z.object({
  count: z.number(),
  mean: z.number(),
  l2: z.number(),
  min: z.number(),
  max: z.number(),
});

type Summary = z.output<typeof summarySchema>;

const summaryText = ({ count, mean, l2, min, max }: Summary): string =>
  `${formatCount(count)} values from ${figure(min)} to ${figure(max)}, with a mean of ${figure(mean)} and a norm of ${figure(l2)}.`;

const summaryOf = (values: readonly number[]): Summary => ({
  count: values.length,
  mean: values.reduce((sum, value) => sum + value, 0) / values.length,
  l2: Math.hypot(...values),
  min: Math.min(...values),
  max: Math.max(...values),
});

const counted = (length: number): string[] => Array.from({ length }, (_, i) => String(i));

function Values({ array, values }: { array: ReplyArray; values: number[] }) {
  const { heads, labels, grid, picture } = useMemo(() => {
    const width = array.shape.at(-1) ?? 1;
    const [columns, rows] = [array.columns ?? counted(width), array.rows ?? counted(values.length / width)];
    const lines = rows.map((_, i) => values.slice(i * width, (i + 1) * width));
    const [x, title] = [{ name: 'index', values: columns.map((_, i) => i) }, array.name];
    const drawn: Exclude<Figure, { kind: 'table' }> =
      rows.length === 1 && !array.columns
        ? { kind: 'plot', plot: { title, style: 'line', x, y: { name: '' }, series: [{ name: '', values }] } }
        : {
            kind: 'heatmap',
            heatmap: { title, rows: { name: '', labels: rows }, columns: { name: '', labels: columns }, values: lines },
          };
    return { heads: columns, labels: rows, grid: lines, picture: drawn };
  }, [array, values]);
  if (heads.length > TABLE.columns || labels.length > TABLE.rows)
    return (
      <>
        <p className="muted">{summaryText(summaryOf(values))}</p>
        <FigurePicture figure={picture} />
      </>
    );
  return (
    <table className="data compact reply-values">
      <caption>{array.name}</caption>
      <tbody>
        <tr>
          <td />
          {heads.map((head, j) => (
            <th key={j} className="figure">
              {showToken(head)}
            </th>
          ))}
        </tr>
        {grid.map((line, i) => (
          <tr key={i}>
            <th>{(array.rows || grid.length > 1) && showToken(labels[i]!)}</th>
            {line.map((value, j) => (
              <td key={j} className="figure">
                {figure(value)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

interface Props {
  json: string;
  /** Where it is known to be that of the model that answered. */
  vocabulary?: string[];
}

function Numbers({ json, vocabulary }: Props) {
  const [summary, arrays] = useMemo(() => {
    const result = tryJson(json);
    return [summarySchema.safeParse(result).data, arraysIn(result, vocabulary && ((id) => vocabulary[id]!))] as const;
  }, [json, vocabulary]);
  if (!summary && arrays.length === 0) return <code className="words">{json}</code>;
  return (
    <div className="stack reply-numbers">
      {summary && <p>{summaryText(summary)}</p>}
      {arrays.map((array, i) => (
        <div key={i}>
          {array.values ? (
            <Values array={array} values={array.values} />
          ) : (
            <p className="muted">
              {array.name}: the reply had no room for these, of shape {formatShape(array.shape)}. Until the next write,
              they can be read in parts or used in a write.
            </p>
          )}
        </div>
      ))}
      <Folded summary="As JSON" text={json} />
    </div>
  );
}

/** Nothing is drawn until it is open. */
export function Reply({ startsOpen = false, ...props }: Props & { startsOpen?: boolean }) {
  const [isOpen, setIsOpen] = useState(startsOpen);
  return (
    <details className="folded" open={isOpen} onToggle={({ currentTarget }) => setIsOpen(currentTarget.open)}>
      <summary>Reply</summary>
      {isOpen && <Numbers {...props} />}
    </details>
  );
}
