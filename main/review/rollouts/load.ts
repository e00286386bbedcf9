// Reads the whole of a listed rollout. A part that can't be read is a problem, and the rest still holds.
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import type { Completions } from '../../benches/iwibench/episode';
import { UserError } from '../../common/errors';
import { at, type Json, known, numberOf, parseRecord, recordOf, recordsOf, textOf } from '../../common/fields';
import { decodeLoosely, readAt, withFile } from '../../common/files';
import { isRecord, tryData } from '../../common/parse';
import { readSafetensorsHeader } from '../../tensor/safetensors';
import { isTranscriptLine, messagesIn, traceMessages, transcriptMessages } from './messages';
import { readObjects } from './objects';
import { isCall } from './recognise';
import type { Call, Entry, Line, Message, Rollout } from './rollout';
import { tracesOfLine } from './traces';

const KNOWN = {
  results:
    'format trace_id run_type reward metrics counters patch trajectory episode base edited judgements provenance items',
  calibration: 'trace_id run_type episode outputs tokenization calibration',
  completions: 'base edited',
  patchRecord: 'model_id revision format sparse changed_parameters l2 linf tensors path sha256 weight_revision',
  trace:
    'id ok is_completed errors stop_condition editor_label agent task rewards nodes calls info tools metrics timing',
  info: 'session_id family model_id seed split counters editor_turns editor_tool_calls metrics trajectory patch',
  call: 'tool revision request ok error seconds counters handles execution_failure idempotency_key',
};

function unknownIn(record: unknown, kind: keyof typeof KNOWN, prefix = ''): [string, unknown][] {
  const names = KNOWN[kind].split(' ');
  return Object.entries(recordOf(record) ?? {})
    .filter(([name]) => !names.includes(name))
    .map(([name, value]) => [prefix + name, value]);
}

/** The fields of an object whose values pass. */
function only<T>(value: unknown, read: (item: unknown) => T | undefined): Record<string, T> | undefined {
  if (!isRecord(value)) return undefined;
  return known(Object.fromEntries(Object.entries(value).map(([name, item]) => [name, read(item)]))) as Record<
    string,
    T
  >;
}

const callOf = (line: Json): Call => ({
  tool: line.tool as string,
  ok: line.ok as boolean,
  ...known({
    request: line.request,
    error: textOf(line.error),
    seconds: numberOf(line.seconds),
    revision: numberOf(line.revision),
    handles: Array.isArray(line.handles) ? line.handles.filter((handle) => typeof handle === 'string') : undefined,
    counters: only(line.counters, numberOf) as Call['counters'],
  }),
});

/** Where the summary in a result or trace has a call that the trajectory lost, it stands in, without a request. */
function callsOf(
  lines: (Json | undefined)[] | undefined,
  summary: unknown,
  path: string | undefined,
  problems: string[],
) {
  const brief = Array.isArray(summary) ? recordsOf(summary).filter(isCall).map(callOf) : undefined;
  if (!lines) return brief;
  // A damaged line keeps its place, since transcripts and notes cite calls by number.
  const lost = (i: number): Call[] =>
    i < lines.length - 1 ? [{ tool: 'unknown', ok: false, error: 'DamagedRecord' }] : [];
  const calls = lines.flatMap((line, i) => (line && isCall(line) ? callOf(line) : (brief?.[i] ?? lost(i))));
  if (!brief || brief.length <= lines.length) return calls;
  problems.push(`${path} has ${lines.length} calls, but ${brief.length} were made. The requests of the rest are lost.`);
  return [...calls, ...brief.slice(lines.length)];
}

function completionsOf(record: Json | undefined): Rollout['completions'] {
  const texts = (value: unknown): Completions | undefined =>
    only(value, (text) => (typeof text === 'string' ? text : undefined));
  const [base, edited] = [texts(record?.base), texts(record?.edited)];
  return base && edited && { base, edited };
}

/** The JSON that follows the instruction in an opening message. */
function briefingIn(text: string | undefined = ''): Json | undefined {
  const starts = [...text.matchAll(/^\{/gm)].slice(0, 8);
  const end = text.lastIndexOf('}') + 1;
  return starts.map(({ index }) => parseRecord(text.slice(index, end))).find((found) => found && 'objective' in found);
}

const idsOf = (value: unknown): number[] | undefined =>
  [[value].flat()].find((ids): ids is number[] => ids.every(Number.isInteger));

async function readTrace({ path, offset, length }: Line, { trace_sha256 }: Entry): Promise<Json> {
  const text = await withFile(path, async (file) =>
    decodeLoosely(await readAt(file, offset, length), await readAt(file, 0, 3)).trim(),
  );
  const traces = tracesOfLine(text, recordsOf([tryData(text)].flat()));
  const found = traces.find(({ sha256 }) => sha256 === (trace_sha256 ?? sha256));
  if (found) return found.trace;
  throw new UserError(`${path} has changed, and the trace is no longer where it was. Import it again.`);
}

export async function loadRollout(entry: Entry): Promise<Rollout> {
  const { parts } = entry;
  const problems: string[] = [];
  async function part<Place, T>(place: Place | undefined, read: (place: Place) => Promise<T>): Promise<T | undefined> {
    try {
      return place === undefined ? undefined : await read(place);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      problems.push(error.message);
      return undefined;
    }
  }
  const lines = (path?: string) => part(path, (one) => readObjects(one, problems));
  async function record(path?: string): Promise<Json | undefined> {
    const found = await lines(path);
    if (found?.length === 0) problems.push(`${path} is empty. Copy it again.`);
    return found?.[0];
  }
  const results = await record(parts.results);
  const calibration = await record(parts.calibration);
  const completions = await record(parts.completions);
  const patchRecord = await record(parts.patchRecord);
  const trajectory = await lines(parts.trajectory);
  const transcript = recordsOf(await lines(parts.transcript));
  const trace = await part(parts.trace, (line) => readTrace(line, entry));
  await part(parts.patch, readSafetensorsHeader);
  if (problems.length > 0 && !existsSync(entry.path))
    problems.splice(
      0,
      Infinity,
      `${entry.path} was moved or deleted after its import. Put it back, or import it from its new place. Its labels stay.`,
    );
  if (Object.keys(parts).length === 0) problems.push(`Only its row in ${entry.path} was found, and none of its files.`);

  const info = at(trace, 'info', 'iwibench');
  const conversations: (() => Message[])[] = [
    () => (transcript.some(isTranscriptLine) ? transcript.flatMap(transcriptMessages) : []),
    () => (trace ? traceMessages(trace) : []),
    () => transcript.flatMap(messagesIn),
  ];
  const messages = conversations.reduce<Message[]>((found, next) => (found.length > 0 ? found : next()), []);
  const opening = messages.find(({ role }) => role === 'user')?.text;
  const briefing = briefingIn(opening) ?? briefingIn(textOf(at(trace, 'task', 'data', 'prompt')));
  const episode = recordOf(results?.episode) ?? recordOf(calibration?.episode);
  const calls = callsOf(trajectory, results?.trajectory ?? at(info, 'trajectory'), parts.trajectory, problems);
  const last = messages.findLast((message) => message.role === 'assistant');

  const nameOf = (place?: string | Line): string => basename(typeof place === 'object' ? place.path : (place ?? ''));
  const patchRecords = [
    [parts.patchRecord, patchRecord],
    [parts.results, results?.patch],
    [parts.trace, at(info, 'patch')],
  ] as const;
  const unknown = [
    ...Object.entries({ results, calibration, completions, patchRecord }).map(([key, value]) => {
      const kind = key as 'results';
      return [nameOf(parts[kind]), unknownIn(value, kind)] as const;
    }),
    [nameOf(parts.trace), [...unknownIn(trace, 'trace'), ...unknownIn(info, 'info', 'info.iwibench.')]] as const,
    [
      nameOf(parts.trajectory),
      (trajectory ?? []).flatMap((line, i) => unknownIn(line, 'call', `call ${i + 1}: `)),
    ] as const,
  ];
  return {
    entry,
    messages,
    ...known({
      objective: textOf(episode?.objective, briefing?.objective),
      episode,
      tokenIds: only(briefing?.token_ids, idsOf),
      calls,
      claim: last?.role === 'assistant' ? textOf(last.text) : undefined,
      counters:
        only(results?.counters ?? at(info, 'counters'), numberOf) ?? calls?.findLast((call) => call.counters)?.counters,
      metrics: recordOf(results?.metrics) ?? recordOf(at(info, 'metrics')),
      provenance: recordOf(results?.provenance),
      completions: completionsOf(results) ?? completionsOf(completions),
    }),
    patchRecords: patchRecords.flatMap(([place, found]) => {
      if (!isRecord(found)) return [];
      const [changed_parameters, l2, linf] = [found.changed_parameters, found.l2, found.linf].map(numberOf);
      return { file: nameOf(place), ...known({ sha256: textOf(found.sha256), changed_parameters, l2, linf }) };
    }),
    unknown: Object.fromEntries(
      unknown.filter(([, fields]) => fields.length > 0).map(([file, fields]) => [file, Object.fromEntries(fields)]),
    ),
    problems,
  };
}
