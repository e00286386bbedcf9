// IWIBench's editor loop. Its only state is the transcript, so it can go on from wherever that ends.
import type { Request } from '../../../harness/llm/dialect';
import type { Advice } from '../../../harness/llm/failure';
import type { Remote } from '../../../harness/llm/remote';
import type { Editor } from '../editor';
import type { LlmSettings } from '../settings';
import type { Transcript } from '../transcript';
import { openingOf } from './opening';
import { answerCall, TOOL_DEFINITIONS } from './tools';

/** Of the opening. On the low side, since JSON makes many tokens. */
const LEAST_BYTES_A_TOKEN = 2;

const bytesOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

const SHORTER = 'or start again with the compact manifest.';

const ADVICE: Advice = {
  reasoning_limit:
    'Start again with more tokens a reply (in Settings, or --max-output-tokens), or with a lower effort.',
  prompt_cut: `Give the server a longer context (in Ollama, OLLAMA_CONTEXT_LENGTH) and go on, ${SHORTER}`,
  context_full: `Give the server a longer context and go on, ${SHORTER}`,
};

export const openingRequest = (prompt: string): Request => ({
  messages: [{ role: 'user', content: prompt }],
  tools: TOOL_DEFINITIONS,
});

/** What the server has counted is known. The results since may be all digits, at a token a byte. */
function mostTokensIn({ messages, tools, turns = [] }: Request): number {
  const [opening, last] = [bytesOf([messages, tools]), turns.at(-1)];
  return last?.usage
    ? last.usage.input_tokens + last.usage.output_tokens + bytesOf(last.results)
    : Math.ceil((opening + bytesOf(turns.map(({ items, results }) => [items, results]))) / LEAST_BYTES_A_TOKEN);
}

/** The calls of the last reply that have no result yet. */
export function unanswered({ entries }: Transcript) {
  const at = entries.findLastIndex(({ type }) => type === 'assistant');
  const last = entries[at];
  const answered = entries.slice(at + 1).filter(({ type }) => type === 'tool').length;
  return last?.type === 'assistant' ? last.calls.slice(answered) : [];
}

export const llmEditor = (settings: LlmSettings, remote: Remote): Editor => ({
  settings,
  remote,
  prices: remote.prices,
  hasKey: remote.endpoint.key !== undefined,
  resumes: true,
  opening: (briefing) => openingOf(briefing, settings),

  async play({ session, signal }, transcript, limit) {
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
      const request = { ...openingRequest(transcript.start.prompt), turns: transcript.turns };
      const reply = await remote.ask(request, {
        signal,
        spend: limit && { limit, inputTokens: mostTokensIn(request) },
        advice: ADVICE,
        onRetry: (retry) => transcript.add({ type: 'retry', ...retry }),
        onDiscard: (usage, reason, served) => transcript.add({ type: 'discarded', reason, usage, served }),
      });
      await transcript.add({ type: 'assistant', ...reply });
    }
  },
});
