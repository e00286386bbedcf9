// A rollout's events, ready to read. It needs no model, and names tokens as far as `naming` can.
import { clip } from '../../common/text';
import { bareNaming, type Naming } from '../../patch/naming';
import { indexText, Printer } from '../../script/print';
import type { Selection } from '../../patch/selection';
import type { Rollout } from '../rollouts/rollout';
import { handlesInReply } from './reply-handles';
import { MAX_TEXT, shownCall, shownReply, sliceOf } from '../../episode/shown-call';
import { callsIn, type Event, eventsOf, type Step } from './steps';

/** An inspection gives many arrays, which are told apart by their place. */
function arrayName(number: number, place: string): string {
  const [side, , text, , layer, kind = 'probabilities'] = place.split('.');
  if (text === undefined) return `array_of_call_${number}`;
  const where = [`text${Number(text) + 1}`, layer && `layer${layer}`, side === 'base' && 'base'].filter(Boolean);
  return [kind, ...where, `of_call_${number}`].join('_');
}

function handleNames(events: readonly Event[]): Map<string, string> {
  const names = new Map<string, string>();
  for (const { number, tool, handles = [], reply = '' } of callsIn(events)) {
    if (tool !== 'read_weights' && tool !== 'inspect_target') continue;
    const { placed, afterGap } = handlesInReply(reply);
    for (const handle of [...handles, ...afterGap]) names.set(handle, arrayName(number, ''));
    for (const [place, handle] of placed) names.set(handle, arrayName(number, place));
  }
  return names;
}

export function timelineOf(rollout: Rollout, naming: Naming = bareNaming(rollout.tokenIds)) {
  const events = eventsOf(rollout);
  const names = handleNames(events);
  const context = {
    printer: new Printer(naming),
    nameOf: (handle: string, selection: Selection | undefined): string =>
      (names.get(handle) ?? `handle_${handle.slice(0, 6)}`) + indexText([], selection),
  };
  const shownStep = ({ role, number, tool, request, arguments: raw, reply, ok, error, counters }: Step) => ({
    role,
    number,
    ...shownCall(
      tool,
      () => request,
      () => raw ?? JSON.stringify(request) ?? 'Its request was not recorded.',
      context,
    ),
    reply: reply === undefined && ok ? undefined : shownReply(tool, reply ?? error ?? 'No reply was recorded.', ok),
    ok,
    /** What it read or wrote. */
    slice: ok ? sliceOf(request) : undefined,
    counters,
  });
  return events.map((event) =>
    event.role === 'call'
      ? shownStep(event)
      : {
          role: event.role,
          text: clip(event.text, MAX_TEXT),
          characters: event.text.length,
          reasoning: clip(event.reasoning ?? '', MAX_TEXT),
        },
  );
}
