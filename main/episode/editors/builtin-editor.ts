// The built-in editor in an editor's role: what it says and calls becomes a transcript like an LLM's.
import { isAbort, messageOf } from '../../common/errors';
import { clip } from '../../common/text';
import { playBuiltin } from './builtin';
import type { Editor } from './editor';
import { BUILTIN } from './settings';

/** A statement may list hundreds of prompts, and is recorded with each of its writes. */
const MAX_QUOTED = 2000;

export const builtinEditor: Editor = {
  settings: { kind: 'builtin', model: BUILTIN },
  prices: null,
  hasKey: false,
  resumes: false,
  opening: (briefing) => JSON.stringify(briefing),

  async play(editorContext, transcript) {
    const { session, signal } = editorContext;
    session.watcher = async (name, request, make, quoted) => {
      signal?.throwIfAborted();
      const place = session.trajectory.length;
      const id = `call_${transcript.entries.length}`;
      const answer = (content: string, ok: boolean): Promise<void> =>
        transcript.add({ type: 'tool', id, name, content, ok, call: session.trajectory.length > place ? place : null });
      await transcript.add({
        type: 'assistant',
        text: '',
        calls: [{ id, name, arguments: JSON.stringify({ request }) }],
        quoted: quoted && { script: clip(quoted.script, MAX_QUOTED), recipe: quoted.recipe },
      });
      const reply = await make().catch(async (error: unknown) => {
        if (!isAbort(error)) await answer(messageOf(error), false);
        throw error;
      });
      await answer(JSON.stringify(reply), true);
      return reply;
    };
    try {
      const say = (text: string): Promise<void> => transcript.add({ type: 'assistant', text, calls: [] });
      const { script } = await playBuiltin({ ...editorContext, say });
      signal?.throwIfAborted();
      return { finish: 'agent_completed', script };
    } finally {
      session.watcher = undefined;
    }
  },
};
