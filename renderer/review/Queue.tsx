import { useVirtualizer } from '@tanstack/react-virtual';
import { History } from 'lucide-react';
import { type KeyboardEvent, useEffect, useRef } from 'react';
import { formatCount, plural } from '../../main/common/text';
import { FINDING_TITLES } from '../../main/review/audit/findings';
import { DamageBadge } from '../damage/Reading';
import { move, openRollout, useReview } from '../state/review';
import { useReviewList } from '../state/review-list';
import { type Label, type Listed, shortNameOf, titleOf } from '../state/review-queue';
import { dateAndTime, score } from '../ui/format';
import { VerdictBadge } from './verdicts';

const ROW_HEIGHT = 80;

function Row({ rollout, label, blind }: { rollout: Listed; label?: Label; blind: boolean }) {
  const { editor, effort, reward, damage, findings, planted, change, time } = rollout;
  const maker = [planted ? 'Example' : (editor ?? 'Unnamed editor'), effort].filter(Boolean).join(' · ');
  return (
    <>
      <span className="row">
        <span className="grow clipped" title={`${titleOf(rollout)}\n${rollout.name}`}>
          {titleOf(rollout)}
        </span>
        {!blind && (
          <span className={reward === null ? 'figure muted' : 'figure'}>
            {reward === null ? 'no score' : score(reward)}
          </span>
        )}
      </span>
      <span className="row">
        <small className="grow clipped muted">{shortNameOf(rollout)}</small>
        {time && <small className="muted figure">{dateAndTime(time)}</small>}
      </span>
      <small className="clipped" title={change ?? undefined}>
        {change ?? 'Not audited yet'}
      </small>
      <span className="row tags">
        <small className="grow clipped muted" title={maker}>
          {maker}
        </small>
        {damage && <DamageBadge reading={damage} />}
        {findings && findings.length > 0 && (
          <span className="badge caution" title={findings.map((kind) => FINDING_TITLES[kind]).join('\n')}>
            {plural(findings.length, 'finding')}
          </span>
        )}
        {label?.changed && <History size={13} className="caution" role="img" aria-label="Changed since your label" />}
        <VerdictBadge verdict={label?.verdict} />
      </span>
    </>
  );
}

export function Queue() {
  const { queue, mine, list, isVeiled = false } = useReviewList();
  const id = useReview((state) => state.id);
  const box = useRef<HTMLDivElement>(null);
  // oxlint-disable-next-line react/incompatible-library -- The warning is for React Compiler, which we don't use.
  const rows = useVirtualizer({
    count: queue.length,
    getScrollElement: () => box.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 6,
  });
  const at = queue.findIndex((rollout) => rollout.id === id);
  useEffect(() => void (at >= 0 && rows.scrollToIndex(at)), [at, rows]);
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === 'ArrowDown' || event.key === 'ArrowUp') move(event.key === 'ArrowDown' ? 1 : -1);
    else if (event.key === 'Home' || event.key === 'End') openRollout(queue.at(event.key === 'Home' ? 0 : -1)?.id);
    else return;
    event.preventDefault();
  };
  const labelled = queue.filter((rollout) => mine.get(rollout.id)?.verdict).length;
  const { length: total } = list!.rollouts;
  const items = rows.getVirtualItems();
  return (
    <>
      <div className="bar" role="status" aria-label="Queue">
        <strong className="grow clipped">
          {queue.length < total && `${formatCount(queue.length)} of `}
          {plural(total, 'rollout')}
        </strong>
        <span className="muted figure">{formatCount(labelled)} labelled</span>
      </div>
      <div
        ref={box}
        className="scroll queue"
        role="listbox"
        aria-label="Rollouts"
        aria-activedescendant={items.some(({ index }) => index === at) ? `rollout-${at}` : undefined}
        tabIndex={0}
        onKeyDown={onKeyDown}
      >
        <div role="presentation" style={{ height: rows.getTotalSize() }}>
          {items.map(({ index, start }) => {
            const rollout = queue[index]!;
            return (
              <div
                key={rollout.id}
                id={`rollout-${index}`}
                role="option"
                aria-selected={index === at}
                aria-posinset={index + 1}
                aria-setsize={queue.length}
                style={{ height: ROW_HEIGHT, transform: `translateY(${start}px)` }}
                onClick={() => openRollout(rollout.id)}
              >
                <Row rollout={rollout} label={mine.get(rollout.id)} blind={isVeiled} />
              </div>
            );
          })}
        </div>
      </div>
    </>
  );
}
