// IWIBench's editor loop. Its only state is the transcript, so it can go on from wherever that ends.
import type { Request } from '../../../harness/llm/dialect';
import type { Advice } from '../../../harness/llm/failure';
import type { Remote } from '../../../harness/llm/remote';
import { type Conversation, runToolLoop } from '../../../harness/llm/tool-loop';
import type { Editor } from '../editor';
import type { Finish, LlmSettings } from '../settings';
import type { Transcript } from '../transcript';
import { openingOf } from './opening';
import { answerCall, TOOL_DEFINITIONS } from './tools';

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

  async play({ session, signal }, transcript, spend) {
    async function settle(): Promise<Finish | undefined> {
      signal?.throwIfAborted();
      const [replies, [call]] = [transcript.all('assistant'), unanswered(transcript)];
      if (replies.at(-1)?.calls.length === 0) return 'agent_completed';
      if (transcript.all('tool').length >= settings.max_calls) return 'max_tool_calls';
      if (!call) return replies.length >= settings.max_turns ? 'max_turns' : undefined;
      await transcript.add({
        type: 'tool',
        id: call.id,
        name: call.name,
        ...(await answerCall(session, call, signal)),
      });
      return settle();
    }
    const conversation: Conversation<Finish> = {
      // JSON makes many tokens.
      leastBytesAToken: 2,
      advice: ADVICE,
      settle,
      next: () => ({ ...openingRequest(transcript.start.prompt), turns: transcript.turns }),
      add: (reply) => transcript.add({ type: 'assistant', ...reply }),
      onRetry: (retry) => transcript.add({ type: 'retry', ...retry }),
      onDiscard: (usage, reason, served) => transcript.add({ type: 'discarded', reason, usage, served }),
    };
    return { finish: await runToolLoop(remote, conversation, { signal, spend }) };
  },
});
