import { ChevronLeft, ChevronRight, MessageSquareOff, Quote } from 'lucide-react';
import { type KeyboardEvent, memo, useEffect, useRef } from 'react';
import { plural } from '../../main/common/text';
import { continuing, foldReads } from '../agent/call-runs';
import { Folded } from '../agent/Folded';
import { Said } from '../agent/Said';
import { FoldedReads, Reasoning, ToolCall } from '../agent/ToolCall';
import { CommandButton } from '../commands/CommandButton';
import { Meters } from '../episode/Meters';
import { type Reviewed, stepBy, stepToCall, useReview } from '../state/review';
import { Empty } from '../ui/states';

type Event = Reviewed['events'][number];
export type CallEvent = Extract<Event, { role: 'call' }>;

export const callAt = ({ events }: Reviewed, step: number | null): CallEvent | undefined =>
  events.find((event): event is CallEvent => event.role === 'call' && event.number === step);

const Item = memo(function Item({
  event,
  isCurrent,
  continues,
}: {
  event: Event;
  isCurrent: boolean;
  continues: boolean;
}) {
  if (event.role === 'call') {
    const { number } = event;
    return (
      <li
        className={number ? 'steps' : undefined}
        aria-current={isCurrent ? 'step' : undefined}
        title={number ? undefined : 'This call reached no tool.'}
        onClick={() => number && stepToCall(number)}
      >
        <ToolCall call={event} number={number ?? '–'} reply={event.reply} continues={continues} />
      </li>
    );
  }
  const { role, text, characters, reasoning } = event;
  return (
    <li className="stack">
      {role === 'user' || role === 'system' ? (
        <Folded summary={`What it was told (${plural(characters, 'character')})`} text={text} />
      ) : (
        <>
          <Reasoning text={reasoning} />
          {text && (role === 'note' ? <p className="words muted">{text}</p> : <Said text={text} />)}
        </>
      )}
    </li>
  );
});

const arrayOf = (event: Event): string | undefined =>
  event.role === 'call' && event.ok && event.number ? event.reads : undefined;

function Items({ events, step }: { events: Reviewed['events']; step: number | null }) {
  const continued = continuing(events.map((event) => (event.role === 'call' ? event : undefined)));
  return foldReads(events, arrayOf).map((run, i) => {
    const items = run.map((event, j) => (
      <Item
        key={`${i} ${j}`}
        event={event}
        isCurrent={event.role === 'call' && event.number === step}
        continues={event.role === 'call' && continued.has(event)}
      />
    ));
    if (run.length === 1) return items[0];
    const numbers = run.map((event) => (event as CallEvent).number!);
    return (
      <li key={i}>
        <FoldedReads numbers={numbers} array={arrayOf(run[0]!)!} isOpen={step !== null && numbers.includes(step)}>
          <ol>{items}</ol>
        </FoldedReads>
      </li>
    );
  });
}

function onKeyDown(event: KeyboardEvent): void {
  if (event.key !== 'ArrowLeft' && event.key !== 'ArrowRight') return;
  event.preventDefault();
  stepBy(event.key === 'ArrowRight' ? 1 : -1);
}

export function Timeline({ rollout }: { rollout: Reviewed }) {
  const step = useReview((state) => state.step);
  const calls = useReview((state) => state.calls ?? 0);
  const box = useRef<HTMLDivElement>(null);
  // A rollout is read from its beginning, although it opens on the submitted weights.
  const shown = useRef(step);
  useEffect(() => {
    const current = box.current?.querySelector('[aria-current]');
    if (current) current.scrollIntoView({ block: 'nearest' });
    else if (step !== shown.current) box.current?.scrollTo({ top: step === 0 ? 0 : box.current.scrollHeight });
    shown.current = step;
  }, [step]);
  const { events, limits } = rollout;
  const atEnd = { ...callAt(rollout, calls)?.counters, ...rollout.counters };
  const counters =
    step === 0
      ? Object.fromEntries(Object.keys(atEnd).map((key) => [key, 0]))
      : (callAt(rollout, step)?.counters ?? atEnd);
  const place = step === null ? 'As submitted' : step === 0 ? 'Before any call' : `After call ${step} of ${calls}`;
  if (events.length === 0)
    return (
      <Empty icon={MessageSquareOff} title="No transcript or calls">
        This rollout has no record of how its patch was made.
      </Empty>
    );
  return (
    <>
      <div className="bar call-stepper">
        <CommandButton command="previousCall" icon={ChevronLeft} />
        <input
          type="range"
          className="grow"
          aria-label="Call"
          aria-valuetext={place}
          min={0}
          max={calls + 1}
          value={step ?? calls + 1}
          onChange={({ target }) => stepToCall(target.valueAsNumber > calls ? null : target.valueAsNumber)}
        />
        <CommandButton command="nextCall" icon={ChevronRight} />
        <span className="figure" role="status" aria-label="Step">
          {place}
        </span>
        <CommandButton command="citeCall" icon={Quote} />
      </div>
      <div ref={box} className="scroll timeline" tabIndex={0} role="region" aria-label="Timeline" onKeyDown={onKeyDown}>
        <ol className="calls">
          <Items events={events} step={step} />
        </ol>
      </div>
      <div className="budgets">
        <Meters counters={counters} limits={limits} />
      </div>
    </>
  );
}
