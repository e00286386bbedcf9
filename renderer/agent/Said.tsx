import { Lexer } from 'marked';
import { memo } from 'react';
import { type Prose, proseOf } from '../../main/lessons/prose';
import { ProseView } from '../lessons/ProseView';

/** Quotes or lists that are nested this deeply are no prose, and would exhaust the stack. */
const TOO_DEEP = /^(?:[ \t]*(?:>|[-+*] |\d+[.)] )){24}/m;

/** An editor's words. They are Markdown, of which nothing may be hidden from a reviewer. */
export const Said = memo(function Said({ text }: { text: string }) {
  const parts: Prose[] = TOO_DEEP.test(text) ? [text] : proseOf(Lexer.lex(text), true);
  return (
    <div className="said">
      <ProseView parts={parts} />
    </div>
  );
});
