// The parts of a transcript, live or recorded.
import type { ReactNode } from 'react';
import { plural } from '../../main/common/text';
import type { ShownCall, shownReply } from '../../main/episode/shown-call';
import { AnswerText } from '../ui/AnswerText';
import { BaseTag, PatchTag } from '../ui/tags';
import { Folded } from './Folded';
import { Reply } from './Reply';

export const Reasoning = ({ text }: { text: string }) =>
  text !== '' && (
    <details open={text.length < 600}>
      <summary>Reasoning</summary>
      <p className="muted words">{text}</p>
    </details>
  );

/** Reads of one array, which are shown only when asked for. */
export const FoldedReads = (props: { numbers: number[]; array: string; isOpen?: boolean; children: ReactNode }) => (
  <details className="folded-reads" open={props.isOpen}>
    <summary>
      Calls {props.numbers[0]} to {props.numbers.at(-1)} read {props.array} in {props.numbers.length} parts
    </summary>
    {props.children}
  </details>
);

interface Props {
  call: ShownCall;
  number: ReactNode;
  reply?: ReturnType<typeof shownReply>;
  /** The write before it has shown the same statement of the script. */
  continues?: boolean;
}

export function ToolCall({ call: { name, request, details, prompts, quoted }, number, reply, continues }: Props) {
  const answers = reply?.answers;
  return (
    <div className="stack agent-call">
      <div className="row">
        <span className="muted figure">{number}</span>
        <code className="tool-name">{name}</code>
        {reply?.ok === false && <span className="badge bad">refused</span>}
        {!answers && <code className={`grow words ${name === 'write_weights' ? '' : 'muted'}`}>{request}</code>}
      </div>
      {quoted && (
        <dl className="call-statement">
          {!continues && (
            <>
              <dt>Script</dt>
              <dd>
                <code className="words">{quoted.script}</code>
              </dd>
            </>
          )}
          {quoted.recipe && (
            <>
              <dt>Recipe</dt>
              <dd>
                <code className="words">{quoted.recipe}</code>
              </dd>
            </>
          )}
        </dl>
      )}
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
      {details && <Folded summary="Request" text={details} />}
      {reply?.ok === false && <p className="bad words">{reply.content}</p>}
      {reply?.ok && !answers && name !== 'write_weights' && <Reply json={reply.content} />}
    </div>
  );
}
