// A rollout's conversation and its trajectory, joined into one list of what happened.
import { isRecord, tryJson } from '../../common/parse';
import { type Counters, noCounters } from '../../episode/tools/budget';
import type { Quoted } from '../../script/target';
import type { Call, Message, Rollout, ToolCall } from '../rollouts/rollout';
import { withoutWarning } from './reply-handles';

/** One tool call, with all that any record says of it. */
export interface Step extends Omit<Call, 'counters'> {
  role: 'call';
  /** Its line in the trajectory, from 1. A call that reached no tool has none. */
  number?: number;
  /** As the agent wrote them. */
  arguments?: string;
  /** The statement that made it, where the record has that. */
  quoted?: Quoted;
  /** As the agent saw it, which may be without its middle. */
  reply?: string;
  /** After the call: those that are known. */
  counters: Partial<Counters>;
}

export type Event =
  Step | { role: 'user' | 'system' | 'note' | 'assistant'; text: string; reasoning?: string | undefined };

type Reply = Extract<Message, { role: 'tool' }>;

function requestIn(text: string): unknown {
  const given = tryJson(text);
  const inner = isRecord(given) && 'request' in given ? given.request : given;
  const request = typeof inner === 'string' ? tryJson(inner) : inner;
  return isRecord(request) ? request : undefined;
}

/** A client may fill in defaults and nulls on the way to the service. */
function agrees(asked: unknown, sent: unknown): boolean {
  if (Array.isArray(asked))
    return Array.isArray(sent) && asked.length === sent.length && asked.every((item, i) => agrees(item, sent[i]));
  if (!isRecord(asked)) return asked === sent;
  return isRecord(sent) && Object.entries(asked).every(([key, value]) => value === null || agrees(value, sent[key]));
}

/** A refusal is text, or an object that begins with its error. */
const succeeded = (reply: string): boolean =>
  /^\s*\{(?!\s*"(error|detail|message|type)"|\s*"ok":\s*false)/.test(withoutWarning(reply));

/** They come last in a reply, so they survive the loss of its middle. */
function countersIn(reply = ''): Partial<Counters> {
  const found = tryJson(/"counters":\s*(\{[^{}]*\})/.exec(reply.slice(-2000))?.[1] ?? '');
  const entries = Object.entries(isRecord(found) ? found : {});
  return Object.fromEntries(entries.filter(([key, value]) => key in noCounters() && typeof value === 'number'));
}

/** Far more than an episode's calls. Beyond it, records that disagree would take quadratic time. */
const MAX_LOOK_AHEAD = 1000;

/** Which line a call became. Calls of one turn may have been dispatched in another order. */
function lineOf(asked: ToolCall, request: unknown, reply: Reply | undefined, calls: Call[], free: Set<number>) {
  if (reply?.call !== undefined) return reply.call !== null && free.has(reply.call) ? reply.call : undefined;
  let passed = 0;
  for (const i of free) {
    if (passed++ > MAX_LOOK_AHEAD) break;
    const { tool, ok, request: sent } = calls[i]!;
    const fits = asked.name.endsWith(tool) && (!reply || ok === succeeded(reply.text));
    if (sent === undefined || request === undefined) return fits && (ok || request !== undefined) ? i : undefined;
    if (fits && agrees(request, sent)) return i;
  }
  return undefined;
}

/** Where a call has no counters on record, the counts of calls still follow from the calls. */
function withCounters(events: Event[]): Event[] {
  const made = { run_calls: 0, inspect_calls: 0 };
  let last: Partial<Counters> = noCounters();
  for (const step of callsIn(events)) {
    if (step.ok && step.tool === 'run_target') made.run_calls++;
    if (step.ok && step.tool === 'inspect_target') made.inspect_calls++;
    if (Object.keys(step.counters).length === 0)
      step.counters =
        step.ok && step.tool !== 'write_weights'
          ? { ...made, tool_calls: step.number }
          : { ...last, tool_calls: step.number };
    last = step.counters;
  }
  return events;
}

export function eventsOf({ messages, calls }: Pick<Rollout, 'messages' | 'calls'>): Event[] {
  const free = new Set(calls?.keys());
  const stepOf = (i: number): Step => ({
    role: 'call',
    number: i + 1,
    ...calls![i]!,
    counters: { ...calls![i]!.counters },
  });
  const events: Event[] = [];
  let unrecorded = 0;
  messages.forEach((message, at) => {
    if (message.role === 'tool') return;
    if (message.role !== 'assistant') return void events.push(message);
    const { text, reasoning } = message;
    if (text.trim() || reasoning) events.push({ role: 'assistant', text, reasoning });
    const replies: Reply[] = [];
    for (let i = at + 1; i < messages.length && messages[i]!.role !== 'assistant'; i++)
      if (messages[i]!.role === 'tool') replies.push(messages[i] as Reply);
    // Some servers give every call one id, or none.
    const byId = new Set(message.calls.map(({ id }) => id)).size === message.calls.length;
    message.calls.forEach((asked, i) => {
      const reply = (byId ? replies.find(({ id }) => id === asked.id) : undefined) ?? replies[i];
      const request = requestIn(asked.arguments);
      const line = calls && lineOf(asked, request, reply, calls, free);
      const ok = reply !== undefined && succeeded(reply.text);
      const step: Step =
        line === undefined
          ? { role: 'call', tool: asked.name, ok, counters: {}, number: !calls && ok ? ++unrecorded : undefined }
          : stepOf(line);
      free.delete(line ?? -1);
      events.push({
        ...step,
        request: step.request ?? request,
        arguments: asked.arguments,
        quoted: message.quoted,
        reply: reply?.text,
        counters: { ...countersIn(reply?.text), ...step.counters },
      });
    });
  });
  // A call that the conversation doesn't show goes after the one before it.
  for (const i of free) {
    const before = events.findLastIndex((event) => event.role === 'call' && event.number === i);
    const first = events.findIndex((event) => event.role !== 'user' && event.role !== 'system');
    events.splice(before >= 0 ? before + 1 : first >= 0 ? first : events.length, 0, stepOf(i));
  }
  return withCounters(events);
}

/** Those that reached a tool, in the order in which they did. */
export const callsIn = (events: readonly Event[]): (Step & { number: number })[] =>
  events
    .filter((event): event is Step & { number: number } => event.role === 'call' && event.number !== undefined)
    .toSorted((a, b) => a.number - b.number);
