import { History } from 'lucide-react';
import { useState } from 'react';
import { formatCount, plural } from '../../main/common/text';
import type { ListedRun } from '../../main/suites/iwibench/runs';
import { CommandButton } from '../commands/CommandButton';
import { useCall } from '../host/use-call';
import { shortName } from '../state/app';
import { openRun, useGrading } from '../state/grading';
import { Button } from '../ui/Button';
import { score, timeAgo } from '../ui/format';
import { Split } from '../ui/Split';
import { Empty, Failure, Loading } from '../ui/states';
import { shortHash } from '../ui/tags';
import { RunDetail } from './RunDetail';
import './runs.css';

const PAGE = 100;

function RunList({ runs, damaged, current }: { runs: ListedRun[]; damaged: string[]; current: string | undefined }) {
  const [query, setQuery] = useState('');
  const [limit, setLimit] = useState(PAGE);
  const words = query.toLowerCase().split(/\s+/);
  const found = runs.filter(({ title, provenance: { mode, model_id, patch_sha256 } }) =>
    words.every((word) => `${title} ${mode} ${model_id} ${shortHash(patch_sha256)}`.toLowerCase().includes(word)),
  );
  return (
    <>
      <div className="bar">
        <input
          className="grow"
          type="search"
          aria-label="Filter the runs"
          placeholder={`Filter ${plural(runs.length, 'run')}`}
          value={query}
          onChange={(event) => setQuery(event.target.value)}
        />
      </div>
      <div className="scroll" role="group" aria-label="Past runs">
        {found.slice(0, limit).map(({ id, title, reward, provenance }) => (
          <button
            type="button"
            key={id}
            className="list-row run"
            aria-current={id === current}
            onClick={() => openRun(id)}
          >
            <span className="grow">
              <span className="clipped">{title}</span>
              <small className="muted clipped" title={shortName(provenance.model_id)}>
                <code>{shortHash(provenance.patch_sha256)}</code> · {provenance.mode} · {timeAgo(provenance.graded_at)}
              </small>
            </span>
            {reward === null ? (
              <small className="muted">hidden</small>
            ) : (
              <strong className="figure">{score(reward)}</strong>
            )}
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

export function RunsView() {
  const { run, other, progress } = useGrading();
  const list = useCall('runs', {}, { version: progress === undefined });
  const content = () => {
    if (list.error) return <Failure message={list.error} retry={list.retry} />;
    if (!list.data) return <Loading>Reading the runs</Loading>;
    const { runs, damaged } = list.data;
    if (runs.length + damaged.length === 0) {
      return (
        <Empty
          icon={History}
          title="No graded runs yet"
          actions={<CommandButton command="score">Go to the task</CommandButton>}
        >
          Submit a patch, and its grade on the private items is kept here, with the text and reason behind every
          verdict.
        </Empty>
      );
    }
    // None opens by itself, since showing a run marks its task as seen.
    const detail = run ? (
      <RunDetail key={run} id={run} other={other} runs={runs} />
    ) : (
      <Empty icon={History} title="Choose a run">
        Opening one shows its task's private items, so later grades of that task are marked as seen.
      </Empty>
    );
    return (
      <Split
        id="runs"
        panes={[
          { name: 'the runs', size: 260, min: 180, content: <RunList runs={runs} damaged={damaged} current={run} /> },
          { name: 'the run', min: 560, content: detail },
        ]}
      />
    );
  };
  return (
    <section className="column" aria-label="Runs">
      {content()}
    </section>
  );
}
