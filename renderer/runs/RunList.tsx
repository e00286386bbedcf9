// Grades and circuit attempts in one list, newest first.
import { type ReactNode, useState } from 'react';
import { formatCount, plural } from '../../main/common/text';
import type { ListedRun } from '../../main/benches/iwibench/runs';
import { DamageBadge } from '../damage/Reading';
import { shortName } from '../state/app';
import { circuitName } from '../state/circuit';
import { openAttempt, type PastAttempt } from '../state/circuit-score';
import { openRun } from '../state/grading';
import { attempt, Button } from '../ui/Button';
import { score, timeAgo } from '../ui/format';
import { shortHash } from '../ui/tags';

const PAGE = 100;

interface Row {
  id: string;
  title: string;
  time: string;
  detail: ReactNode;
  /** What produced the result. */
  source: string;
  result: ReactNode;
  /** What the filter reads. */
  text: string;
  open: () => unknown;
}

const runRow = ({
  id,
  title,
  reward,
  damage,
  provenance: { mode, model_id, patch_sha256, graded_at },
}: ListedRun): Row => ({
  id,
  title,
  time: graded_at,
  detail: (
    <>
      <code>{shortHash(patch_sha256)}</code> · {mode}
    </>
  ),
  source: shortName(model_id),
  result: (
    <span className="outcome">
      {reward === null ? <small className="muted">hidden</small> : <strong className="figure">{score(reward)}</strong>}
      {damage && <DamageBadge reading={damage} />}
    </span>
  ),
  text: `${title} ${mode} ${model_id} ${shortHash(patch_sha256)} ${damage?.level ?? ''}`,
  open: () => openRun(id),
});

function attemptRow(past: PastAttempt): Row {
  const { id, task, condition, started_at, outcome, provenance } = past;
  const title = circuitName(past.title, task);
  const verdict = !outcome ? 'Unfinished' : outcome.success ? 'Solved' : 'Not solved';
  return {
    id,
    title,
    time: started_at,
    detail: `condition ${condition}`,
    source: `Task ${provenance.task_id}, scorer ${provenance.scorer_version}`,
    result: <span className={outcome?.success ? 'badge good' : 'badge'}>{verdict}</span>,
    text: `${title} circuit attempt condition ${condition} ${verdict}`,
    open: () => openAttempt(past),
  };
}

interface Props {
  runs: ListedRun[];
  attempts: PastAttempt[];
  damaged: string[];
  current: string | undefined;
}

export function RunList({ runs, attempts, damaged, current }: Props) {
  const [query, setQuery] = useState('');
  const [limit, setLimit] = useState(PAGE);
  const words = query.toLowerCase().split(/\s+/);
  const rows = [...runs.map(runRow), ...attempts.map(attemptRow)].toSorted((a, b) => b.time.localeCompare(a.time));
  const found = rows.filter(({ text }) => words.every((word) => text.toLowerCase().includes(word)));
  return (
    <>
      <div className="bar">
        <input
          className="grow"
          type="search"
          aria-label="Filter the runs"
          placeholder={`Filter ${plural(rows.length, 'run')}`}
          value={query}
          onChange={(event) => setQuery(event.target.value)}
        />
      </div>
      <div className="scroll" role="group" aria-label="Past runs">
        {found.slice(0, limit).map(({ id, title, time, detail, source, result, open }) => (
          <button
            type="button"
            key={id}
            className="list-row run"
            aria-current={id === current}
            onClick={() => attempt(open)}
          >
            <span className="grow">
              <span className="clipped">{title}</span>
              <small className="muted clipped" title={source}>
                {detail} · {timeAgo(time)}
              </small>
            </span>
            {result}
          </button>
        ))}
        {found.length === 0 && <p className="padded muted">No run matches.</p>}
        {found.length > limit && (
          <Button look="quiet" onClick={() => setLimit(limit + PAGE)}>
            Show more ({formatCount(found.length - limit)} left)
          </Button>
        )}
        {damaged.length > 0 && (
          <details className="padded caution">
            <summary>{plural(damaged.length, 'run')} can't be read</summary>
            <small className="words">{damaged.join('\n')}</small>
          </details>
        )}
      </div>
    </>
  );
}
