import { X } from 'lucide-react';
import { type KeyboardEvent, useMemo } from 'react';
import { CommandButton } from '../commands/CommandButton';
import { COMMANDS } from '../commands/commands';
import { changeOpinion, cite, saveOpinions, toggleTag, useReview } from '../state/review';
import { useReviewList } from '../state/review-list';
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
    for (const tag of input.value.split(',').map((one) => one.trim()))
      if (tag && !useReview.getState().opinion.tags.includes(tag)) toggleTag(tag);
    input.value = '';
  };
  return (
    <>
      <input
        id="review-tag"
        aria-label="Add a tag"
        placeholder="Tag (T)"
        list="review-tags"
        maxLength={40}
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

function Others() {
  const { labels, list } = useReviewList();
  const id = useReview((state) => state.id);
  const { name, blind } = list!.reviewer;
  return (blind ? [] : labels!.labels)
    .filter(({ rollout, reviewer }) => rollout === id && reviewer !== name)
    .map(({ reviewer, verdict, tags, note }) => (
      <span key={reviewer} className="row tags other" title={[tags.join(', '), note].filter(Boolean).join('\n')}>
        <span className="muted figure">{reviewer}</span> <VerdictBadge verdict={verdict} />{' '}
        <span className="muted clipped">{note}</span>
      </span>
    ));
}

export function LabelBar() {
  const { opinion, unsaved, saveError, calls = 0 } = useReview();
  const { verdict, tags, note, cites } = opinion;
  const finishNote = (): void => {
    for (const [, number] of note.matchAll(/(?:#|\bcall )(\d+)/gi))
      if (Number(number) >= 1 && Number(number) <= calls) cite({ call: Number(number) });
    void saveOpinions();
  };
  return (
    <footer className="label-bar" role="group" aria-label="Label" aria-busy={unsaved.size > 0 && !saveError}>
      <div className="row wrap tags extras">
        {tags.map((tag) => (
          <span key={tag} className="chip">
            <span className="badge">{tag}</span>
            <Button icon={X} label={`Remove the tag ${tag}`} onClick={() => toggleTag(tag)} />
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
        <Others />
        {saveError && (
          <span className="row bad" role="alert">
            Not saved. {saveError} <Button onClick={saveOpinions}>Try again</Button>
          </span>
        )}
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
          placeholder="Note (N). #3 cites call 3."
          maxLength={10_000}
          value={note}
          onChange={({ target }) => changeOpinion({ note: target.value })}
          onKeyDown={leave}
          onBlur={finishNote}
        />
        <small
          className="muted figure"
          title="Next and previous rollout: J and K. Next and previous call: L and H. Tabs: 1 to 5."
        >
          <kbd>J</kbd> <kbd>K</kbd> rollouts <kbd>H</kbd> <kbd>L</kbd> calls
        </small>
      </div>
    </footer>
  );
}
