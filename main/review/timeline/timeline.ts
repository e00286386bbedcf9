// A rollout's events, ready to read. It needs no model, and names tokens as far as `naming` can.
// With the `pristine` weights, it also says what a write's literal values are.
import { clip } from '../../common/text';
import { bareNaming, type Naming } from '../../patch/naming';
import type { WeightSource } from '../../tensor/weights';
import type { Rollout } from '../rollouts/rollout';
import { handlesInReply } from './reply-handles';
import { CallShower, MAX_TEXT, type ShownCall, shownReply, sliceOf } from '../../episode/shown-call';
import { callsIn, type Event, eventsOf, type Step } from './steps';

/** An inspection gives many arrays, which are told apart by their place. */
function arrayName(number: number, place: string): string {
  const [side, , text, , layer, kind = 'probabilities'] = place.split('.');
  if (text === undefined) return `array_of_call_${number}`;
  const where = [`text${Number(text) + 1}`, layer && `layer${layer}`, side === 'base' && 'base'].filter(Boolean);
  return [kind, ...where, `of_call_${number}`].join('_');
}

function handleNames(events: readonly Event[]) {
  const names = new Map<string, { name: string; call: number }>();
  for (const { number, tool, handles = [], reply = '' } of callsIn(events)) {
    if (tool !== 'read_weights' && tool !== 'inspect_target') continue;
    const { placed, afterGap } = handlesInReply(reply);
    for (const handle of [...handles, ...afterGap]) names.set(handle, { name: arrayName(number, ''), call: number });
    for (const [place, handle] of placed) names.set(handle, { name: arrayName(number, place), call: number });
  }
  return names;
}

export function timelineOf(rollout: Rollout, naming: Naming = bareNaming(rollout.tokenIds), pristine?: WeightSource) {
  const events = eventsOf(rollout);
  const names = handleNames(events);
  const shower = new CallShower(
    naming,
    pristine,
    (handle) => names.get(handle) ?? { name: `handle_${handle.slice(0, 6)}` },
  );
  const show = ({ tool, request, arguments: raw, quoted, ok }: Step) =>
    shower.show({
      tool,
      read: () => request,
      raw: () => raw ?? JSON.stringify(request) ?? 'Its request was not recorded.',
      quoted,
      ok,
    });
  // The calls of one turn may have been made in another order than they were asked for.
  const shown = new Map<Step, ShownCall>(callsIn(events).map((step) => [step, show(step)]));
  const shownStep = ({ role, number, tool, request, reply, ok, error, counters }: Step, call: ShownCall) => ({
    role,
    number,
    ...call,
    reply: reply === undefined && ok ? undefined : shownReply(tool, reply ?? error ?? 'No reply was recorded.', ok),
    ok,
    /** What it read or wrote. */
    slice: ok ? sliceOf(request) : undefined,
    counters,
  });
  return events.map((event) =>
    event.role === 'call'
      ? shownStep(event, shown.get(event) ?? show(event))
      : {
          role: event.role,
          text: clip(event.text, MAX_TEXT),
          characters: event.text.length,
          reasoning: clip(event.reasoning ?? '', MAX_TEXT),
        },
  );
}
