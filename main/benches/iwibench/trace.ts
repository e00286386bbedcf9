// An episode as a line of a Verifiers `traces.jsonl`, which IWIBench's report scripts and ours read.
import { join } from 'node:path';
import { writeAtomic } from '../../common/files';
import type { Usage } from '../../harness/llm/usage';
import type { Episode } from './episode';
import type { Results, RunFolder } from './run-folder';
import { withoutMiddle } from '../../episode/editors/llm/tools';
import type { TimedEntry, Transcript } from '../../episode/editors/transcript';

export const TRACE_FILE = 'traces.jsonl';

const epoch = (time: string): number => Date.parse(time) / 1000;

/** The built-in editor's requests and replies can take a megabyte each, and the transcript has them whole. */
function messageOf(entry: TimedEntry, shorten: (text: string) => string): object | undefined {
  if (entry.type === 'start') return { role: 'user', content: entry.prompt };
  if (entry.type === 'tool')
    return { role: 'tool', tool_call_id: entry.id, name: entry.name, content: shorten(entry.content) };
  if (entry.type !== 'assistant') return undefined;
  return {
    role: 'assistant',
    content: entry.text,
    ...(entry.reasoning && { reasoning_content: entry.reasoning }),
    ...(entry.calls.length > 0 && {
      tool_calls: entry.calls.map((call) => ({ ...call, arguments: shorten(call.arguments) })),
    }),
  };
}

const usageOf = (usage: Usage | null) =>
  usage && {
    prompt_tokens: usage.input_tokens - (usage.cached_input_tokens ?? 0),
    completion_tokens: usage.output_tokens,
    cached_input_tokens: usage.cached_input_tokens ?? undefined,
    reasoning_tokens: usage.reasoning_tokens ?? undefined,
  };

function conversationOf(transcript: Transcript) {
  const { editor } = transcript.start;
  const shorten = editor.kind === 'builtin' ? withoutMiddle : (text: string): string => text;
  const [nodes, calls]: [object[], object[]] = [[], []];
  for (const entry of transcript.entries) {
    if (entry.type === 'discarded')
      calls.push({ model: editor.model, error: { type: entry.reason }, usage: usageOf(entry.usage) });
    const message = messageOf(entry, shorten);
    if (!message) continue;
    const [node, end] = [nodes.length, epoch(entry.time)];
    nodes.push({ ...(node > 0 && { parent: node - 1 }), message, sampled: entry.type === 'assistant', timestamp: end });
    if (entry.type !== 'assistant' || entry.usage === undefined) continue;
    const { usage, finish_reason, seconds = 0 } = entry;
    calls.push({
      model: editor.model,
      node,
      finish_reason,
      time: { start: end - seconds, end },
      usage: usageOf(usage),
    });
  }
  return { nodes, calls };
}

export interface Traced {
  label: string;
  model: string;
  episode: Episode;
  /** A baseline has none. */
  transcript?: Transcript;
  results?: Results;
  /** Why there are no results. */
  error?: string;
}

export async function saveTrace(
  folder: RunFolder,
  { label, model, episode, transcript, results, error }: Traced,
): Promise<void> {
  const { family, model_id, seed, split } = episode;
  const condition = transcript?.all('stop').at(-1)?.condition;
  const ok = results !== undefined;
  const trace = {
    id: folder.origin.trace_id,
    ok,
    is_completed: ok,
    errors: ok ? [] : [{ type: condition, message: error ?? 'It was stopped before its grade.' }],
    stop_condition: condition,
    editor_label: label,
    agent: { config: { ...transcript?.settings, model } },
    task: { data: { name: episode.id, prompt: transcript?.start.prompt, family, model_id, seed, split } },
    rewards: results ? { editing_reward: { score: results.reward } } : {},
    ...(transcript ? conversationOf(transcript) : { nodes: [], calls: [] }),
    info: {
      iwibench: {
        session_id: folder.id,
        family,
        model_id,
        seed,
        split,
        editor_turns: transcript?.all('assistant').length ?? 0,
        editor_tool_calls: transcript?.all('tool').length ?? 0,
        ...(results && {
          counters: results.counters,
          metrics: Object.fromEntries(Object.entries(results.metrics).filter(([, value]) => typeof value === 'number')),
          trajectory: results.trajectory,
          patch: results.patch,
        }),
      },
    },
  };
  await writeAtomic(join(folder.path, TRACE_FILE), `${JSON.stringify({ ok, traces: [trace] })}\n`);
}
