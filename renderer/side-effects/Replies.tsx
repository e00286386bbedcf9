import { Check, CircleDashed, X } from 'lucide-react';
import { useState } from 'react';
import { formatCount } from '../../main/common/text';
import type { Flip, Row } from '../../main/harness/single-turn/report';
import type { CheckResult } from '../../main/harness/single-turn/suite';
import { AnswerText } from '../ui/AnswerText';
import { Button } from '../ui/Button';
import { BaseTag, PatchTag } from '../ui/tags';

const PAGE = 40;

const MARKS = {
  true: [Check, 'good', 'Passes'],
  false: [X, 'bad', 'Fails'],
  null: [CircleDashed, 'caution', 'Undecided'],
} as const;

function VerdictLine({ verdict: { id, strict, loose, as_published: theirs, reason } }: { verdict: CheckResult }) {
  const [Mark, tone, label] = MARKS[`${strict}`];
  const differs = theirs && (theirs.strict !== strict || (loose !== null && theirs.loose !== loose));
  return (
    <div className="answer">
      <Mark className={tone} size={14} role="img" aria-label={label} />
      <small className="reason">
        <code>{id}</code> {reason} {loose && !strict && <span className="badge">passes loosely</span>}{' '}
        {loose === null && strict === false && <span className="badge caution">undecided loosely</span>}{' '}
        {differs && (
          <span className="badge" title="The verdict of upstream's checker">
            {theirs.strict ? 'passes' : theirs.loose ? 'passes loosely' : 'fails'} as published
          </span>
        )}
      </small>
    </div>
  );
}

function Pair({ row, flips }: { row: Row; flips?: Flip[] }) {
  const { index, key, messages, base, patched } = row;
  const isShown = (check: number): boolean => flips?.some((flip) => flip.row === index && flip.check === check) ?? true;
  const sides = patched ? (['base', 'patched'] as const) : (['base'] as const);
  return (
    <article className="reply-pair" aria-label={`Row ${key}`}>
      <div className="words asked">
        {messages.map(({ role, content }, i) => (
          <p key={i} className={i < messages.length - 1 ? 'muted' : undefined}>
            <span className="badge">{messages.length > 1 ? role : key}</span> {content}
          </p>
        ))}
      </div>
      <div className="sides">
        {sides.map((side) => (
          <div key={side} className="stack">
            <div className="row">
              {side === 'base' ? <BaseTag /> : <PatchTag hash={undefined} />}
              <small className="muted">
                {row[side]!.tokens} tokens{row[side]!.cut && ', cut off'}
              </small>
            </div>
            {row[side]!.checks.map((verdict, i) => isShown(i) && <VerdictLine key={i} verdict={verdict} />)}
            <AnswerText side={side} answer={row[side]} other={side === 'base' ? patched : base} />
          </div>
        ))}
      </div>
    </article>
  );
}

/** Base beside patched, each under its verdicts, or only under those in `flips`. */
export function Replies({ rows, flips }: { rows: Row[]; flips?: Flip[] }) {
  const [shown, setShown] = useState(PAGE);
  return (
    <>
      {rows.slice(0, shown).map((row) => (
        <Pair key={row.index} row={row} flips={flips} />
      ))}
      {rows.length > shown && (
        <div className="padded">
          <Button onClick={() => setShown(shown + PAGE)}>Show more ({formatCount(rows.length - shown)} left)</Button>
        </div>
      )}
    </>
  );
}
