import { Lock, Pencil } from 'lucide-react';
import { type ReactNode, useEffect, useRef, useState } from 'react';
import type { Wish } from '../../main/analysis/solve/wishes';
import type { Asked } from '../../main/model/frames';
import { useDraft } from '../state/draft';
import { editAnswer, keyOf, prepare, setWish, solve, toggleKeep, useSolve } from '../state/solve';
import { AnswerText, type ShownAnswer } from '../ui/AnswerText';
import { attempt, Button } from '../ui/Button';
import './solve.css';

const stopEditing = (): void => useSolve.setState({ editing: undefined });

function Box({ wish }: { wish: Wish }) {
  const [first] = useState(wish);
  const box = useRef<HTMLTextAreaElement>(null);
  const [text, setText] = useState(wish.to.trim());
  useEffect(() => {
    box.current!.focus();
    void prepare();
  }, []);
  return (
    <>
      <textarea
        ref={box}
        className="rewrite"
        aria-label="The answer that you want"
        maxLength={4096}
        spellCheck={false}
        value={text}
        onChange={({ target }) => {
          setText(target.value);
          setWish({ ...first, to: target.value });
        }}
        onKeyDown={(event) => {
          if (event.key === 'Escape') stopEditing();
          if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
          event.preventDefault();
          attempt(solve);
        }}
      />
      <small className="reason">Change any words. Enter solves, and Escape lets you mark more answers first.</small>
    </>
  );
}

/** A patched answer that can be rewritten in place, or pinned so that Solve keeps it. */
export function Rewritable({
  asked,
  answer,
  children,
}: {
  asked: Asked;
  answer: ShownAnswer | undefined;
  children: ReactNode;
}) {
  const key = keyOf(asked);
  const wish = useSolve(({ wishes }) => wishes.find((one) => keyOf(one) === key));
  const isKept = useSolve(({ keep }) => keep.some((one) => keyOf(one) === key));
  const [isEditing, isRunning] = [
    useSolve(({ editing }) => editing === key),
    useSolve(({ running }) => running !== undefined),
  ];
  const inEpisode = useDraft(({ draft }) => draft.episode !== undefined);
  const shown = wish ?? (answer && !answer.partial ? { ...asked, from: answer.text, to: answer.text } : undefined);
  if (inEpisode || !shown) return children;
  if (isEditing) return <Box wish={shown} />;
  return (
    <div className="rewritable">
      <div className="grow">
        {wish ? (
          <>
            <AnswerText side="patched" answer={{ text: wish.to }} other={{ text: wish.from }} />
            <span className="badge">wanted</span>
          </>
        ) : (
          children
        )}
      </div>
      <Button icon={Pencil} label="Rewrite this answer" disabled={isRunning} onClick={() => editAnswer(asked)} />
      {!wish && (
        <Button
          icon={Lock}
          label="Keep this answer"
          aria-pressed={isKept}
          disabled={isRunning}
          onClick={() => toggleKeep(asked)}
        />
      )}
    </div>
  );
}
