// An MCP client in an editor's role. It plays by waiting: the calls come from outside, and each joins the transcript.
import pLimit from 'p-limit';
import { isAbort, UserError } from '../../../common/errors';
import { isRecord, tryJson } from '../../../common/parse';
import { checkRequestSize } from '../../session';
import type { EditorContext } from '../context';
import type { Editor } from '../editor';
import { unanswered } from '../llm/loop';
import type { McpSettings } from '../settings';
import type { Transcript } from '../transcript';
import { openingOf } from './tools';

export interface Answer {
  content: string;
  ok: boolean;
}

interface JudgeRun extends Pick<EditorContext, 'session' | 'signal'> {
  transcript: Transcript;
  /** With an error, nothing is submitted. */
  end(error?: unknown): void;
}

/** Models leave out the wrapper, or write the fields as JSON inside a string. Anything else is the session's to refuse. */
function requestIn(given: Record<string, unknown>): unknown {
  const inner = 'request' in given ? given.request : given;
  const parsed = typeof inner === 'string' ? tryJson(inner) : undefined;
  return isRecord(parsed) ? parsed : (inner ?? {});
}

export class McpEditor implements Editor {
  readonly prices = null;
  readonly hasKey = false;
  readonly resumes = true;
  readonly opening = openingOf;
  private readonly turns = pLimit(1);
  private judgeRun: JudgeRun | undefined;

  constructor(readonly settings: McpSettings) {}

  async play({ session, signal }: Omit<EditorContext, 'say'>, transcript: Transcript) {
    signal?.throwIfAborted();
    await new Promise<void>((resolve, reject) => {
      const end = (error?: unknown): void => {
        signal?.removeEventListener('abort', stop);
        this.judgeRun = undefined;
        if (error === undefined) resolve();
        else reject(error);
      };
      const stop = (): void => void this.turns(() => end(signal?.reason));
      signal?.addEventListener('abort', stop);
      this.judgeRun = { session, signal, transcript, end };
      this.turns(async () => {
        const content = 'This call was cut short, so it was taken back.';
        for (const { id, name } of unanswered(transcript))
          await transcript.add({ type: 'tool', id, name, content, ok: false, call: null });
      }).catch(end);
    });
    return { finish: 'agent_completed' as const };
  }

  /** Gives nothing if the episode isn't being played, or stops being played during the call. */
  call(name: string, given: Record<string, unknown>, cancelled: AbortSignal): Promise<Answer | undefined> {
    return this.turns(async () => {
      const { judgeRun } = this;
      if (!judgeRun || judgeRun.signal?.aborted || cancelled.aborted) return undefined;
      try {
        return await this.answer(judgeRun, name, requestIn(given), cancelled);
      } catch (error) {
        judgeRun.end(error);
        return undefined;
      }
    });
  }

  /** Ends the editing, after the calls that came before. */
  finish(): Promise<void> {
    return this.turns(() => this.judgeRun?.end(this.judgeRun.signal?.reason));
  }

  private async answer(
    { session, signal, transcript }: JudgeRun,
    name: string,
    request: unknown,
    cancelled: AbortSignal,
  ): Promise<Answer> {
    const [id, place] = [`call_${transcript.entries.length}`, session.trajectory.length];
    const calls = [{ id, name, arguments: JSON.stringify({ request }) }];
    await transcript.add({ type: 'assistant', text: '', calls });
    let answer: Answer;
    try {
      checkRequestSize(request);
      const reply = await session.call(name, request, AbortSignal.any(signal ? [signal, cancelled] : [cancelled]));
      answer = { content: JSON.stringify(reply), ok: true };
    } catch (error) {
      if (error instanceof UserError) answer = { content: `Error: ${error.message}`, ok: false };
      else if (isAbort(error) && !signal?.aborted) answer = { content: 'The client cancelled this call.', ok: false };
      else throw error;
    }
    await transcript.add({ type: 'tool', id, name, ...answer, call: session.trajectory.length > place ? place : null });
    return answer;
  }
}
