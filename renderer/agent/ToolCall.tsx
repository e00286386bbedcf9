// The parts of a transcript, live or recorded.
import type { ReactNode } from 'react';
import { plural } from '../../main/common/text';
import type { shownCall, shownReply } from '../../main/episode/shown-call';
import { AnswerText } from '../ui/AnswerText';
import { BaseTag, PatchTag } from '../ui/tags';
import './tool-call.css';

export const Folded = ({ summary, text }: { summary: string; text: string }) => (
  <details className="folded">
    <summary>{summary}</summary>
    <code className="words">{text}</code>
  </details>
);

export const Reasoning = ({ text }: { text: string }) =>
  text !== '' && (
    <details open={text.length < 600}>
      <summary>Reasoning</summary>
      <p className="muted words">{text}</p>
    </details>
  );

interface Props {
  call: ReturnType<typeof shownCall>;
  number: ReactNode;
  reply?: ReturnType<typeof shownReply>;
}

export function ToolCall({ call: { name, request, prompts }, number, reply }: Props) {
  const answers = reply?.answers;
  return (
    <div className="stack agent-call">
      <div className="row">
        <span className="muted figure">{number}</span>
        <code className="tool-name">{name}</code>
        {reply?.ok === false && <span className="badge bad">refused</span>}
        {!answers && <code className={`grow words ${name === 'write_weights' ? '' : 'muted'}`}>{request}</code>}
      </div>
      {answers?.edited.map((answer, i) => (
        <div key={i} className="call-answers">
          <strong className="words">{prompts?.[i]}</strong>
          {answers.base && (
            <>
              <BaseTag />
              <AnswerText side="base" answer={answers.base[i]} other={answer} />
            </>
          )}
          <PatchTag
            hash={undefined}
            label={answers.writes > 0 ? `After ${plural(answers.writes, 'write')}` : 'No edit yet'}
          />
          <AnswerText side="patched" answer={answer} other={answers.base?.[i]} />
        </div>
      ))}
      {reply?.ok === false && <p className="bad words">{reply.content}</p>}
      {reply?.ok && !answers && name !== 'write_weights' && <Folded summary="Reply" text={reply.content} />}
    </div>
  );
}
