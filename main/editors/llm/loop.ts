// IWIBench's editor loop. Its only state is the transcript, so it can go on from wherever that ends.
import type { Endpoint } from '../../llm/endpoint';
import { DIALECTS, send } from '../../llm/remote';
import type { TransportOptions } from '../../llm/transport';
import type { Prices, Usage } from '../../llm/usage';
import type { Editor, LlmSettings } from '../editor';
import type { Entry, Transcript } from '../transcript';
import { openingOf } from './opening';
import { answerCall, TOOL_DEFINITIONS } from './tools';

/** Of the opening. On the low side, since JSON makes many tokens. */
const LEAST_BYTES_A_TOKEN = 2;

const bytesOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

function advise(problem: string): string | undefined {
  if (/context|too long/i.test(problem))
    return 'Start again with the compact manifest, fewer turns, or a longer context.';
  if (/temperature/i.test(problem)) return 'Start again with --temperature none, or with the Responses API.';
  return undefined;
}

/** The next request of a conversation. */
export function requestAfter(settings: LlmSettings, prompt: string, entries: readonly Entry[] = []) {
  const dialect = DIALECTS[settings.api];
  const history = entries.flatMap((entry) =>
    entry.type === 'assistant'
      ? (entry.items ?? [])
      : entry.type === 'tool'
        ? dialect.toolResult(entry.id, entry.content)
        : [],
  );
  const body = dialect.body(settings, TOOL_DEFINITIONS, [{ role: 'user', content: prompt }, ...history]);
  // What the server has counted is known. The results since may be all digits, at a token a byte.
  const at = entries.findLastIndex(({ type }) => type === 'assistant');
  const last = entries[at];
  const counted = last?.type === 'assistant' && last.usage;
  const worst: Usage = {
    input_tokens: counted
      ? counted.input_tokens + counted.output_tokens + bytesOf(entries.slice(at + 1))
      : Math.ceil(bytesOf(body) / LEAST_BYTES_A_TOKEN),
    cached_input_tokens: 0,
    output_tokens: settings.max_output_tokens,
    reasoning_tokens: null,
  };
  return { route: dialect.route, body, worst };
}

/** The calls of the last reply that have no result yet. */
export function unanswered({ entries }: Transcript) {
  const at = entries.findLastIndex(({ type }) => type === 'assistant');
  const last = entries[at];
  const answered = entries.slice(at + 1).filter(({ type }) => type === 'tool').length;
  return last?.type === 'assistant' ? last.calls.slice(answered) : [];
}

export const llmEditor = (
  settings: LlmSettings,
  prices: Prices | null,
  endpoint: Endpoint,
  transport: TransportOptions,
): Editor => ({
  settings,
  prices,
  hasKey: endpoint.key !== undefined,
  resumes: true,
  opening: (briefing) => openingOf(briefing, settings),

  async play({ session, signal }, transcript, spend) {
    const onRetry = (error: string, wait: number) =>
      transcript.add({ type: 'retry', error, wait_seconds: wait / 1000 });
    for (;;) {
      signal?.throwIfAborted();
      const replies = transcript.all('assistant');
      const [call] = unanswered(transcript);
      if (replies.at(-1)?.calls.length === 0) return { finish: 'agent_completed' };
      if (transcript.all('tool').length >= settings.max_calls) return { finish: 'max_tool_calls' };
      if (call) {
        await transcript.add({
          type: 'tool',
          id: call.id,
          name: call.name,
          ...(await answerCall(session, call, signal)),
        });
        continue;
      }
      if (replies.length >= settings.max_turns) return { finish: 'max_turns' };
      const { body, worst } = requestAfter(settings, transcript.start.prompt, transcript.entries);
      const ask = () => send(endpoint, body, replies.length + 1, { ...transport, signal, advise, onRetry });
      await transcript.add({ type: 'assistant', ...(await (spend ? spend.within(worst, ask) : ask())) });
    }
  },
});
