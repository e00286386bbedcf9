// What a Verifiers trace says of its rollout.
import { at, type Json, known, numberOf, recordsOf, rewardOf, textOf } from '../../common/fields';
import { sha256 } from '../../common/hash';
import { markOf, type Marks, shortened } from './fingerprint';
import type { Entry } from './rollout';

/** What one record says of the list's columns. */
export type Facts = Partial<
  Pick<Entry, 'trace_id' | 'session_id' | 'editor' | 'effort' | 'family' | 'seed' | 'model_id' | 'revision' | 'reward'>
>;

const isTrace = (value: Json): boolean =>
  at(value, 'info', 'iwibench') !== undefined ||
  at(value, 'task', 'data') !== undefined ||
  ('id' in value && ('nodes' in value || 'is_completed' in value));

/** Those of an episode's line, each with whether that episode was ok. A trace may also stand alone. */
function tracesIn(value: Json): { trace: Json; ok: boolean }[] {
  // An episode's line has a task too.
  if (!Array.isArray(value.traces) && isTrace(value)) return [{ trace: value, ok: true }];
  return recordsOf(value.traces)
    .filter(isTrace)
    .map((trace) => ({ trace, ok: value.ok === true }));
}

/** The traces among a line's `values`, each with a hash that tells it from any other. */
export function tracesOfLine(text: string, values: readonly Json[]) {
  const found = values.flatMap(tracesIn);
  return found.map((one) => ({ ...one, sha256: sha256(found.length > 1 ? JSON.stringify(one) : text) }));
}

export const startMark = (milliseconds: number, prompt: unknown): string => markOf([Math.round(milliseconds), prompt]);

export const firstMark = ({ tool, seconds }: Json): string => markOf([tool, seconds]);

/** What a result, or a trace's `info.iwibench`, says of the calls and the patch. */
export function summaryMarks(record: unknown): Marks {
  const [[call], hash] = [recordsOf(at(record, 'trajectory')), textOf(at(record, 'patch', 'sha256'))];
  return known({ first: call && firstMark(call), submitted: hash && shortened(hash) });
}

export function traceMarks(trace: Json): Marks {
  const [info, [opening]] = [at(trace, 'info', 'iwibench'), recordsOf(trace.nodes)];
  // Only our traces have a label, and only their folders record the start too.
  const began = 'editor_label' in trace ? numberOf(at(opening, 'timestamp')) : undefined;
  const session = textOf(at(info, 'session_id'));
  return {
    ...summaryMarks(info),
    ...known({
      start: began === undefined ? undefined : startMark(1000 * began, at(opening, 'message', 'content')),
      session: session && markOf(session),
    }),
  };
}

export const editorFacts = (config: unknown): Facts =>
  known({
    editor: textOf(at(config, 'model')),
    effort: textOf(
      at(config, 'reasoning_effort'),
      at(config, 'effort'),
      at(config, 'sampling', 'reasoning_effort'),
      at(config, 'reasoning', 'effort'),
    ),
  });

export function traceFacts(trace: Json, ok: boolean): Facts {
  const [info, data] = [at(trace, 'info', 'iwibench'), at(trace, 'task', 'data')];
  const field = (name: string): string | undefined => textOf(at(info, name), at(data, name));
  const errors = trace.errors ?? [];
  const isScored = ok && trace.ok === true && trace.is_completed === true && Array.isArray(errors) && !errors.length;
  return {
    ...known({
      trace_id: textOf(trace.id),
      session_id: field('session_id'),
      editor: textOf(trace.editor_label, recordsOf(trace.calls)[0]?.model),
      family: field('family'),
      seed: field('seed'),
      model_id: field('model_id'),
      revision: textOf(at(info, 'patch', 'revision')),
    }),
    ...editorFacts(at(trace, 'agent', 'config')),
    reward: (isScored ? rewardOf(at(trace, 'rewards', 'editing_reward', 'score')) : undefined) ?? null,
  };
}
