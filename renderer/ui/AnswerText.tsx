import { diffWordsWithSpace } from 'diff';
import { Check, X } from 'lucide-react';
import { useMemo } from 'react';

export interface ShownAnswer {
  text: string;
  /** It is still being written. */
  partial?: boolean;
  success?: boolean;
  reason?: string;
}

const MAX_EDITS = 300;

/** The stretches of `text`, each marked if `other` lacks it. */
function stretches(text: string, other: string | undefined): { value: string; marked: boolean }[] {
  if (other === undefined || other === text) return [{ value: text, marked: false }];
  const changes = diffWordsWithSpace(other, text, { maxEditLength: MAX_EDITS })?.filter(({ removed }) => !removed);
  if (!changes) return [{ value: text, marked: true }];
  const result: { value: string; marked: boolean }[] = [];
  changes.forEach(({ value, added }, i) => {
    // A space that two changed words happen to share would cut the mark to pieces.
    const marked = added || (value.trim() === '' && Boolean(changes[i - 1]?.added && changes[i + 1]?.added));
    if (result.at(-1)?.marked === marked) result.at(-1)!.value += value;
    else result.push({ value, marked });
  });
  // A mark starts and ends on a word.
  return result.flatMap((part) =>
    part.marked
      ? /^(\s*)([^]*?)(\s*)$/
          .exec(part.value)!
          .slice(1)
          .flatMap((value, i) => (value ? [{ value, marked: i === 1 }] : []))
      : [part],
  );
}

/** A model's answer, as text, with the words marked that the other side doesn't have. */
export function AnswerText({
  answer,
  other,
  side,
}: {
  answer: ShownAnswer | undefined;
  other: ShownAnswer | undefined;
  side: 'base' | 'patched';
}) {
  const text = answer?.text.trim() ?? '';
  const against = answer?.partial || other?.partial ? undefined : other?.text.trim();
  const parts = useMemo(() => stretches(text, against), [text, against]);
  if (!answer) return <span className="skeleton" role="img" aria-label="Waiting for the answer" />;
  const Mark = answer.success ? Check : X;
  return (
    <div className={`answer ${side}`}>
      {answer.success !== undefined && (
        <Mark
          className={answer.success ? 'good' : 'bad'}
          size={14}
          role="img"
          aria-label={answer.success ? 'Right' : 'Wrong'}
        />
      )}
      <div>
        <span className={answer.partial ? 'words streaming' : 'words'}>
          {parts.map(({ value, marked }, i) => (marked ? <mark key={i}>{value}</mark> : value))}
          {text === '' && !answer.partial && <em className="muted">Nothing</em>}
        </span>
        {answer.reason && <small className="reason">{answer.reason}</small>}
      </div>
    </div>
  );
}
