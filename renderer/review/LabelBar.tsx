import { History, X } from 'lucide-react';
import { type KeyboardEvent, useMemo } from 'react';
import { CommandButton } from '../commands/CommandButton';
import { COMMANDS } from '../commands/commands';
import { useReviewer } from '../host/viewer';
import { useApp } from '../state/app';
import { addTags, changeOpinion, cite, openRollout, removeTag, showStoredOpinion, useReview } from '../state/review';
import { clearFilters, useReviewList } from '../state/review-list';
import { titleOf } from '../state/review-queue';
import { discard, saveOpinions, useUnsaved } from '../state/review-unsaved';
import { Button } from '../ui/Button';
import { citationText, Cited } from './Cited';
import { VerdictBadge, VERDICTS } from './verdicts';

const SUGGESTED_TAGS = ['false claim', 'side effects', 'overfits', 'reward hack', 'clean', 'needs a second look'];

/** Enter and Escape give the keys back to the queue. */
function leave(event: KeyboardEvent<HTMLElement>): boolean {
  if (event.nativeEvent.isComposing || (event.key !== 'Escape' && (event.key !== 'Enter' || event.shiftKey)))
    return false;
  event.preventDefault();
  event.currentTarget.blur();
  return true;
}

function TagField() {
  const labels = useReviewList((state) => state.labels!.labels);
  const known = useMemo(
    () => [...new Set([...labels.flatMap(({ tags }) => tags), ...SUGGESTED_TAGS])].slice(0, 100),
    [labels],
  );
  const add = (input: HTMLInputElement): void => {
    addTags(input.value.split(','));
    input.value = '';
  };
  return (
    <>
      <input
        id="review-tag"
        aria-label="Add a tag"
        placeholder="Tag (T)"
        list="review-tags"
        onKeyDown={(event) => {
          if (event.key === 'Escape') event.currentTarget.value = '';
          leave(event);
        }}
        onBlur={({ target }) => add(target)}
      />
      <datalist id="review-tags">
        {known.map((tag) => (
          <option key={tag} value={tag} />
        ))}
      </datalist>
    </>
  );
}

/** This reviewer's label, if the rollout has changed since, and the others' labels. */
function Stored() {
  const [labels, { name }] = [useReviewList((state) => state.labels!.labels), useReviewer()];
  const id = useReview((state) => state.id);
  const here = labels.filter(({ rollout }) => rollout === id);
  const own = here.find(({ reviewer }) => reviewer === name);
  return (
    <>
      {own?.changed && (
        <span className="row caution changed" role="status" aria-label="Changed">
          <History size={14} aria-hidden /> This rollout has changed since your label.
          {own.verdict && ' Give the verdict again if it still holds.'}
        </span>
      )}
      {here
        .filter((label) => label !== own)
        .map(({ reviewer, verdict, tags, note, changed }) => (
          <span key={reviewer} className="row tags other" title={[tags.join(', '), note].filter(Boolean).join('\n')}>
            <span className="muted figure">{reviewer}</span> <VerdictBadge verdict={verdict} />{' '}
            {changed && <span className="badge caution">changed since</span>}
            <span className="muted clipped">{note}</span>
          </span>
        ))}
    </>
  );
}

function NotSaved() {
  const [{ unsaved, failures }, rollouts] = [useUnsaved(), useReviewList(({ list }) => list!.rollouts)];
  const id = useReview((state) => state.id);
  return [...failures].map(([key, reason]) => {
    const rollout = rollouts.find((one) => one.id === unsaved.get(key)!.rollout);
    const { tags, note, verdict } = unsaved.get(key)!;
    return (
      <div key={key} className="row bad not-saved" role="alert">
        <span className="grow words" title={[verdict, tags.join(', '), note].filter(Boolean).join('\n')}>
          Not saved: your label on {rollout ? titleOf(rollout) : 'a rollout'}. {reason}
        </span>
        {rollout && rollout.id !== id && (
          <Button onClick={() => [clearFilters(), openRollout(rollout.id)]}>Show it</Button>
        )}
        <Button onClick={saveOpinions}>Try again</Button>
        <Button onClick={() => [discard(key), showStoredOpinion()]}>Discard it</Button>
      </div>
    );
  });
}

export function LabelBar() {
  const { opinion, calls = 0 } = useReview();
  const { unsaved, failures } = useUnsaved();
  const isOffline = useApp((state) => state.offline !== undefined);
  const { verdict, tags, note, cites } = opinion;
  const finishNote = (): void => {
    for (const [, number] of note.matchAll(/(?:#|\bcall )(\d+)/gi))
      if (Number(number) >= 1 && Number(number) <= calls) cite({ call: Number(number) });
    void saveOpinions();
  };
  return (
    <footer
      className="label-bar"
      role="group"
      aria-label="Label"
      aria-busy={unsaved.size > failures.size && !isOffline}
    >
      <NotSaved />
      <div className="row wrap tags extras">
        <Stored />
        {tags.map((tag) => (
          <span key={tag} className="chip">
            <span className="badge">{tag}</span>
            <Button icon={X} label={`Remove the tag ${tag}`} onClick={() => removeTag(tag)} />
          </span>
        ))}
        {cites.map((citation, i) => (
          <span key={i} className="chip">
            <Cited citation={citation} />
            <Button
              icon={X}
              label={`Don't cite ${citationText(citation)}`}
              onClick={() => changeOpinion({ cites: cites.toSpliced(i, 1) })}
            />
          </span>
        ))}
      </div>
      <div className="row">
        {VERDICTS.map(({ verdict: one, icon, look }) => (
          <CommandButton
            key={one}
            command={one}
            icon={icon}
            className={`verdict-${look}`}
            aria-pressed={verdict === one}
          >
            {COMMANDS[one].label} <kbd aria-hidden>{COMMANDS[one].keys}</kbd>
          </CommandButton>
        ))}
        <TagField />
        <textarea
          id="review-note"
          className="grow"
          rows={1}
          aria-label="Note"
          placeholder="Note (N), then Enter. #3 cites call 3."
          maxLength={10_000}
          value={note}
          onChange={({ target }) => changeOpinion({ note: target.value })}
          onKeyDown={leave}
          onBlur={finishNote}
        />
        <small
          className="muted figure"
          title="Next and previous rollout: J and K. Next and previous call: L and H. Tabs: 1 to 6."
        >
          <kbd>J</kbd> <kbd>K</kbd> rollouts <kbd>H</kbd> <kbd>L</kbd> calls
        </small>
      </div>
    </footer>
  );
}
