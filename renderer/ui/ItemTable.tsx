import { memo, type ReactNode, useState } from 'react';
import { formatCount } from '../../main/common/text';
import type { Asked } from '../../main/model/frames';
import { AnswerText, type ShownAnswer } from './AnswerText';
import { Button } from './Button';

export interface ItemRow extends Asked {
  id: string;
  group: string;
  expects: string;
  /** Why it has no part in the score. */
  uncounted?: string;
  left?: ShownAnswer;
  right?: ShownAnswer;
}

export const GROUP_NAMES = {
  targets: 'Targets',
  nearby_controls: 'Nearby controls',
  general_controls: 'General controls',
  override_controls: 'Override controls',
};

/** More rows than this at once would hold up the page. */
const PAGE = 120;

export function flipOf({ left, right, uncounted }: ItemRow): 'fixed' | 'broken' | undefined {
  if (uncounted) return undefined;
  if (left?.success === undefined || right?.success === undefined || left.success === right.success) return undefined;
  return right.success ? 'fixed' : 'broken';
}

const same = (a?: ShownAnswer, b?: ShownAnswer): boolean =>
  a?.text === b?.text && a?.partial === b?.partial && a?.reason === b?.reason;

const Row = memo(
  function Row({
    row,
    onPick,
    halted,
    around = (_, answer) => answer,
  }: { row: ItemRow } & Pick<Props, 'onPick' | 'halted' | 'around'>) {
    const { prompt, expects, left, right, uncounted } = row;
    const flip = flipOf(row);
    return (
      <tr className={uncounted ? 'uncounted' : flip}>
        <td>
          {onPick ? (
            <button
              type="button"
              className="words link"
              title="Open in the probe"
              onClick={() => onPick(prompt, row.raw, row.system)}
            >
              {prompt}
            </button>
          ) : (
            <span className="words">{prompt}</span>
          )}
          <small className="reason">
            {flip && <span className={`badge ${flip === 'fixed' ? 'good' : 'bad'}`}>{flip}</span>}{' '}
            {expects && (
              <>
                Expects <code>{expects}</code>
              </>
            )}
          </small>
          {uncounted && (
            <small className="reason">
              <span className="badge">doesn't count</span> {uncounted}
            </small>
          )}
        </td>
        <td>{halted && !left ? '–' : <AnswerText answer={left} other={right} side="base" />}</td>
        <td>{halted && !right ? '–' : around(row, <AnswerText answer={right} other={left} side="patched" />)}</td>
      </tr>
    );
  },
  (a, b) =>
    a.halted === b.halted &&
    a.row.prompt === b.row.prompt &&
    a.row.system === b.row.system &&
    a.row.raw === b.row.raw &&
    a.row.uncounted === b.row.uncounted &&
    a.row.expects === b.row.expects &&
    same(a.row.left, b.row.left) &&
    same(a.row.right, b.row.right),
);

interface Props {
  label: string;
  rows: ItemRow[];
  heads: [ReactNode, ReactNode];
  onPick?: (prompt: string, raw?: boolean, system?: string) => void;
  /** No more answers are coming. */
  halted?: boolean;
  /** Whether the heading of a row's group says how many of its answers are right. */
  isTallied?(row: ItemRow): boolean;
  /** Puts controls around a row's second answer. */
  around?(row: ItemRow, answer: ReactNode): ReactNode;
}

/** Items by group, each with two answers side by side. */
export function ItemTable({ label, rows, heads, onPick, halted, around, isTallied }: Props) {
  const [limit, setLimit] = useState(PAGE);
  const shown = rows.slice(0, limit);
  const tallyOf = (some: ItemRow[]): string => {
    const right = (side: 'left' | 'right'): number => some.filter((row) => row[side]?.success).length;
    const isWhole = some.every(({ left, right }) => left?.success !== undefined && right?.success !== undefined);
    return isTallied?.(some[0]!) && isWhole
      ? `${right('left')} → ${right('right')} right of ${some.length}`
      : formatCount(some.length);
  };
  return (
    <>
      <table className="items" aria-label={label}>
        <thead>
          <tr>
            <th>Prompt</th>
            <th>{heads[0]}</th>
            <th>{heads[1]}</th>
          </tr>
        </thead>
        {[...new Set(shown.map(({ group }) => group))].map((group) => (
          <tbody key={group}>
            <tr className="group">
              <th colSpan={3} scope="rowgroup">
                {group} <span className="muted">{tallyOf(rows.filter((row) => row.group === group))}</span>
              </th>
            </tr>
            {shown.map(
              (row) =>
                row.group === group && <Row key={row.id} row={row} onPick={onPick} halted={halted} around={around} />,
            )}
          </tbody>
        ))}
      </table>
      {rows.length > limit && (
        <div className="padded">
          <Button onClick={() => setLimit(limit + PAGE)}>Show more ({formatCount(rows.length - limit)} left)</Button>
        </div>
      )}
    </>
  );
}
