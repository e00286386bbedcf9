import { ChevronLeft, ChevronRight, ListChecks, Plus } from 'lucide-react';
import { plural } from '../../main/common/text';
import { CommandButton } from '../commands/CommandButton';
import type { Result } from '../host/client';
import { useCall } from '../host/use-call';
import { Eligibility } from '../score/TaskHeader';
import { useApp } from '../state/app';
import { useDraft } from '../state/draft';
import { cancelJob, startJob, useJob } from '../state/jobs';
import { adoptOwnTask, browseTasks, chooseTask, useBrowsedTasks } from '../state/tasks';
import { attempt, Button } from '../ui/Button';
import { Select } from '../ui/Choice';
import { Awaited, ProgressBar } from '../ui/states';

const SEEDS_A_PAGE = 10;

function Tasks({ family, first }: { family: Result<'families'>[number]; first: number }) {
  const { task: current, useOwn } = useDraft((state) => state.draft);
  const hasModel = useApp(({ model }) => model !== undefined);
  const job = useJob('calibrate', family.id);
  const checking = job?.progress;
  const query = useCall('tasks', { family: family.id, seed: first }, { version: [job?.id, job?.partial] });
  const unknown = query.data?.filter(({ calibration }) => !calibration).map(({ seed }) => seed) ?? [];
  const check = (seeds: number[]): Promise<void> => startJob('calibrate', family.id, { family: family.id, seeds });

  return (
    <div className="boxed">
      <Awaited query={{ ...query, loading: false }} loading="Listing the tasks">
        {(tasks) =>
          tasks.map(({ seed, title, calibration, seen }) => (
            <div key={seed} className="entry">
              <button
                type="button"
                className="list-row"
                aria-current={!useOwn && current.family === family.id && current.seed === seed}
                onClick={() => attempt(() => chooseTask({ family: family.id, seed }))}
              >
                <span className="muted figure seed">{seed}</span>
                <span className="grow">
                  <span className="clipped">{title}</span>
                  {calibration?.eligible === false && <small className="muted">{calibration.reasons.join(' ')}</small>}
                </span>
                {seen && <span className="badge">seen</span>}
                {calibration && <Eligibility calibration={calibration} />}
              </button>
              {!calibration && (
                <Button
                  look="quiet"
                  aria-label={`Check whether seed ${seed} is eligible`}
                  disabled={!hasModel || checking !== undefined}
                  onClick={() => check([seed])}
                >
                  Check
                </Button>
              )}
            </div>
          ))
        }
      </Awaited>
      <div className="list-row entry-text">
        {checking ? (
          <>
            <span className="grow">
              <ProgressBar progress={checking} />
            </span>
            <Button onClick={() => cancelJob(job)}>Stop</Button>
          </>
        ) : (
          <>
            <Button
              icon={ChevronLeft}
              label="Earlier seeds"
              disabled={first === 0}
              onClick={() => browseTasks(family.id, first - SEEDS_A_PAGE)}
            />
            <Button
              icon={ChevronRight}
              label="Later seeds"
              onClick={() => browseTasks(family.id, first + SEEDS_A_PAGE)}
            />
            <small className={`grow words ${job?.error ? 'bad' : 'muted'}`}>
              {job?.error ?? 'Eligible means that the open model can be graded on it.'}
            </small>
            {unknown.length > 0 && (
              <Button disabled={!hasModel} onClick={() => check(unknown)}>
                Check all
              </Button>
            )}
          </>
        )}
      </div>
    </div>
  );
}

export function TaskBrowser() {
  const { task, own, useOwn } = useDraft((state) => state.draft);
  const { family: chosen, seed } = useBrowsedTasks(({ around }) => around) ?? task;
  return (
    <section className="stack" aria-label="Tasks">
      <h3 className="eyebrow">Tasks</h3>
      <Awaited query={useCall('families', {})} loading="Listing the families">
        {(families) => {
          const family = families.find(({ id }) => id === chosen) ?? families[0]!;
          return (
            <>
              <div className="row">
                <Select
                  label="Family"
                  value={family.id}
                  options={families.map(({ id, title }) => [id, title] as const)}
                  onChange={(id) => browseTasks(id, id === task.family ? task.seed : 0)}
                />
                <span className="muted">{family.summary}</span>
              </div>
              <Tasks key={family.id} family={family} first={seed - (seed % SEEDS_A_PAGE)} />
            </>
          );
        }}
      </Awaited>
      <h3 className="eyebrow">Your own task</h3>
      <div className="boxed">
        {own && (
          <button
            type="button"
            className="list-row entry-text"
            aria-current={useOwn}
            onClick={() => attempt(() => adoptOwnTask(own))}
          >
            <ListChecks size={15} aria-hidden />
            <span className="grow clipped">{own.title || 'Your task'}</span>
            <small className="muted">
              {plural(own.targets.length, 'target')}, {plural(own.controls.length, 'control')}
            </small>
          </button>
        )}
        <div className="list-row entry-text">
          <span className="grow muted">Type, pin or import targets and controls.</span>
          <CommandButton command="newTask" icon={Plus}>
            New task
          </CommandButton>
        </div>
      </div>
    </section>
  );
}
