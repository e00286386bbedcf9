import { memo, useLayoutEffect, useRef } from 'react';
import { formatCount, formatDuration, plural } from '../../main/common/text';
import type { Rollout } from '../state/rollout';
import { Spinner } from '../ui/states';
import { continuing, foldReads } from './call-runs';
import { Folded } from './Folded';
import { Said } from './Said';
import { FoldedReads, Reasoning, ToolCall } from './ToolCall';

type Entry = Rollout['entries'][number];
type Of<Type extends Entry['type']> = Extract<Entry, { type: Type }>;

/** How near the end counts as following it, in pixels. */
const NEAR_THE_END = 40;

const ENDINGS: Record<Of<'stop'>['condition'], string> = {
  agent_completed: 'It submitted its patch.',
  max_turns: 'It reached the limit on turns, so its patch was submitted.',
  max_tool_calls: 'It reached the limit on tool calls, so its patch was submitted.',
  interrupted: 'Stopped. Nothing was submitted.',
  spend_limit: 'Stopped at the spending limit.',
  provider_error: 'Nothing was submitted, and there is no score.',
  harness_error: 'Intraweight failed, so nothing was submitted.',
};

const tokensOf = (usage: Of<'discarded'>['usage'] | undefined): string | undefined =>
  usage ? `${formatCount(usage.input_tokens)} tokens in, ${formatCount(usage.output_tokens)} out` : undefined;

function TurnHead({ entry: { usage, seconds = 0, wasCut }, turn }: { entry: Of<'assistant'>; turn: number }) {
  return (
    <div className="row">
      <span className="eyebrow">Turn {turn}</span>
      <small className="muted figure">
        {usage && `${tokensOf(usage)}, `}
        {formatDuration(seconds)}
      </small>
      {wasCut && <span className="badge caution">cut off at the token cap</span>}
    </div>
  );
}

/** A failure that the rollout has gone on from is not shown as an alarm. */
function Note({ entry, isLast }: { entry: Exclude<Entry, { type: 'assistant' | 'tool' }>; isLast: boolean }) {
  if (entry.type === 'start')
    return <Folded summary={`What it was told (${plural(entry.characters, 'character')})`} text={entry.prompt} />;
  if (entry.type === 'discarded')
    return (
      <div className="row">
        <span className="eyebrow">Not used</span>
        <small className="muted figure">{tokensOf(entry.usage)}</small>
        <span className="badge caution">{entry.why}</span>
      </div>
    );
  if (entry.type === 'retry')
    return entry.change ? (
      <Folded summary={`The server refused the request, so it was sent again ${entry.change}`} text={entry.error} />
    ) : (
      <p className="caution words">{`The request failed (${entry.error}). Trying again in ${formatDuration(entry.wait_seconds)}.`}</p>
    );
  if (entry.type === 'grade_failure') return <p className="bad words">The grade failed. {entry.error}</p>;
  return (
    <p className={`words ${isLast && entry.condition.endsWith('_error') ? 'bad' : 'muted'}`}>
      {ENDINGS[entry.condition]} {entry.error}
    </p>
  );
}

/** `first` is how many calls came before these. Calls are answered in the order in which they were asked for. */
function Calls({ calls, first, replies }: { calls: Of<'assistant'>['calls']; first: number; replies: Of<'tool'>[] }) {
  const continued = continuing(calls);
  const answered = calls.map((call, i) => ({ key: i, call, reply: replies[first + i] }));
  const shown = ({ key, call, reply }: (typeof answered)[number]) => (
    <ToolCall
      key={key}
      call={call}
      reply={reply}
      number={reply ? (reply.number ?? '–') : '…'}
      continues={continued.has(call)}
    />
  );
  return foldReads(answered, ({ call, reply }) => (reply?.ok && reply.number ? call.reads : undefined)).map((run) => {
    if (run.length === 1) return shown(run[0]!);
    return (
      <FoldedReads key={run[0]!.key} numbers={run.map(({ reply }) => reply!.number!)} array={run[0]!.call.reads!}>
        <ol>
          {run.map((one) => (
            <li key={one.key}>{shown(one)}</li>
          ))}
        </ol>
      </FoldedReads>
    );
  });
}

/** The built-in editor records each call by itself. They are shown under the words that came before them. */
function withCallsJoined(entries: readonly Entry[]): Exclude<Entry, { type: 'tool' }>[] {
  const joined: Exclude<Entry, { type: 'tool' }>[] = [];
  for (const entry of entries) {
    const last = joined.at(-1);
    if (entry.type === 'assistant' && entry.usage === undefined && !entry.text && last?.type === 'assistant')
      joined[joined.length - 1] = { ...last, calls: [...last.calls, ...entry.calls] };
    else if (entry.type !== 'tool') joined.push(entry);
  }
  return joined;
}

const Entries = memo(function Entries({ entries: all }: { entries: Rollout['entries'] }) {
  const replies = all.filter((entry) => entry.type === 'tool');
  const entries = withCallsJoined(all);
  const turns = entries.filter((entry) => entry.type === 'assistant');
  const calls = turns.flatMap((turn) => turn.calls);
  return entries.map(
    (entry, i) =>
      // The line before has said why.
      !(
        entry.type === 'retry' &&
        entry.wait_seconds === 0 &&
        !entry.change &&
        entries[i - 1]?.type === 'discarded'
      ) && (
        <li key={i} className="stack">
          {entry.type === 'assistant' ? (
            <>
              {entry.usage !== undefined && <TurnHead entry={entry} turn={turns.indexOf(entry) + 1} />}
              <Reasoning text={entry.reasoning} />
              {entry.text && <Said text={entry.text} />}
              <Calls calls={entry.calls} first={calls.indexOf(entry.calls[0]!)} replies={replies} />
            </>
          ) : (
            <Note entry={entry} isLast={i === entries.length - 1} />
          )}
        </li>
      ),
  );
});

function activityOf({ entries, settings }: Rollout): string {
  const asked = entries.flatMap((entry) => (entry.type === 'assistant' ? entry.calls : []));
  const next = asked[entries.filter(({ type }) => type === 'tool').length];
  return next
    ? `Running ${next.name}`
    : settings.kind !== 'builtin'
      ? `Waiting for ${settings.model}`
      : 'Working out its next step';
}

/** It keeps to the end as entries arrive, unless the reader has scrolled away from it. */
export function Transcript({ rollout }: { rollout: Rollout }) {
  const { entries, phase } = rollout;
  const box = useRef<HTMLDivElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (follows.current) box.current!.scrollTop = box.current!.scrollHeight;
  }, [entries, phase]);
  return (
    <div
      ref={box}
      className="scroll"
      tabIndex={0}
      role="log"
      aria-label="Transcript"
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) =>
        void (follows.current = scrollHeight - scrollTop - clientHeight < NEAR_THE_END)
      }
    >
      <ol className="calls">
        <Entries entries={entries} />
      </ol>
      {phase === 'editing' && (
        <p className="row padded muted">
          <Spinner /> {activityOf(rollout)}
        </p>
      )}
    </div>
  );
}
