import { Check, X } from 'lucide-react';
import { useState } from 'react';
import { formatCount } from '../../main/common/text';
import type { Row } from '../../main/suites/side-effects/report';
import type { Verdict } from '../../main/suites/side-effects/suite';
import { AnswerText } from '../ui/AnswerText';
import { Button } from '../ui/Button';
import { BaseTag, PatchTag } from '../ui/tags';

const PAGE = 40;

function VerdictLine({ verdict: { id, strict, loose, reason } }: { verdict: Verdict }) {
  const Mark = strict ? Check : X;
  return (
    <div className="answer">
      <Mark className={strict ? 'good' : 'bad'} size={14} role="img" aria-label={strict ? 'Passes' : 'Fails'} />
      <small className="reason">
        <code>{id}</code> {reason} {loose && !strict && <span className="badge">passes loosely</span>}
      </small>
    </div>
  );
}

function Pair({ row, onlyFlips }: { row: Row; onlyFlips?: boolean }) {
  const { key, messages, base, patched } = row;
  const flips = base.checks.map(
    ({ strict, loose }, i) => patched && (strict !== patched.checks[i]!.strict || loose !== patched.checks[i]!.loose),
  );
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
            {row[side]!.checks.map(
              (verdict, i) => (flips[i] || !onlyFlips) && <VerdictLine key={i} verdict={verdict} />,
            )}
            <AnswerText side={side} answer={row[side]} other={side === 'base' ? patched : base} />
          </div>
        ))}
      </div>
    </article>
  );
}

/** Base beside patched, each under its verdicts. */
export function Replies({ rows, onlyFlips }: { rows: Row[]; onlyFlips?: boolean }) {
  const [shown, setShown] = useState(PAGE);
  return (
    <>
      {rows.slice(0, shown).map((row) => (
        <Pair key={row.index} row={row} onlyFlips={onlyFlips} />
      ))}
      {rows.length > shown && (
        <div className="padded">
          <Button onClick={() => setShown(shown + PAGE)}>Show more ({formatCount(rows.length - shown)} left)</Button>
        </div>
      )}
    </>
  );
}
