import { ListChecks } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { CommandButton } from '../commands/CommandButton';
import { probePrompt } from '../probe/store';
import { NeedsModel } from '../shell/gates';
import { Rewritable } from '../solve/Rewritable';
import { SolvePanel } from '../solve/SolvePanel';
import { useDraft } from '../state/draft';
import { type Answers, loadTask, rescore, useLiveScore } from '../state/live-score';
import { isSolveOpen, useSolve } from '../state/solve';
import { type ScoreTab, showScore, useScoreTab } from '../state/tasks';
import { Button } from '../ui/Button';
import { Choice } from '../ui/Choice';
import { flipOf, type ItemRow, ItemTable } from '../ui/ItemTable';
import { later } from '../ui/later';
import { Empty, Failure, Loading } from '../ui/states';
import { BaseTag, PatchTag } from '../ui/tags';
import { Blame } from './Blame';
import { ItemsEditor } from './ItemsEditor';
import './score.css';
import { TaskHeader } from './TaskHeader';

const Sweep = later(async () => (await import('./Sweep')).Sweep, 'Loading');

const GROUPS = { targets: 'Targets', controls: 'Controls' };

const shown = (answer: Answers[string] | undefined) => answer && { ...answer, partial: answer.success === undefined };

function useRows(): ItemRow[] {
  const { task, base, edited, uncounted } = useLiveScore();
  return (task?.items ?? []).map((item) => ({
    ...item,
    group: GROUPS[item.group] + (item.group_name ? `: ${item.group_name}` : ''),
    uncounted: uncounted[item.id],
    left: shown(base[item.id]),
    right: shown(edited[item.id]),
  }));
}

const rewritable = (
  { prompt, raw, system, right, isChoice }: ItemRow & { isChoice?: boolean },
  answer: ReactNode,
): ReactNode =>
  isChoice ? (
    answer
  ) : (
    <Rewritable asked={{ prompt, raw, system }} answer={right}>
      {answer}
    </Rewritable>
  );

function AnswersTable({ rows, onlyFlipped }: { rows: ItemRow[]; onlyFlipped: boolean }) {
  const { patch, failure, running } = useLiveScore();
  return (
    <>
      {failure && (
        <div className="banner bad" role="alert">
          <span className="grow">
            <strong>Not scored.</strong> {failure}
          </span>
          <Button onClick={rescore}>Try again</Button>
        </div>
      )}
      {onlyFlipped && rows.length === 0 ? (
        <Empty icon={ListChecks} title={running ? 'Nothing has flipped yet' : 'Nothing has flipped'}>
          An item shows here when the patch makes it right or wrong.
        </Empty>
      ) : (
        <ItemTable
          label="Practice answers"
          rows={rows}
          heads={[<BaseTag key="base" />, <PatchTag key="patch" hash={patch} />]}
          onPick={probePrompt}
          around={rewritable}
          isTallied={(row) => !Object.values(GROUPS).includes(row.group)}
          halted={failure !== undefined}
        />
      )}
    </>
  );
}

export function ScoreView() {
  const own = useDraft(({ draft }) => (draft.useOwn ? draft.own : undefined));
  const tab = useScoreTab((state) => (state.tab === 'items' && !own ? 'answers' : state.tab));
  const { task, taskProblem } = useLiveScore();
  const [filter, setFilter] = useState<'all' | 'flipped'>('all');
  const [rows, isSolving] = [useRows(), useSolve(isSolveOpen)];
  const flipped = rows.filter(flipOf);
  const tabs: [ScoreTab, string][] = [
    ['answers', 'Answers'],
    ...(own ? [['items', 'Edit items'] as [ScoreTab, string]] : []),
    ['sweep', 'Sweep'],
    ['blame', 'Blame'],
  ];

  const content = () => {
    if (tab === 'items') return <ItemsEditor task={own!} />;
    if (taskProblem && own) {
      return (
        <Empty
          icon={ListChecks}
          title="Your task isn't ready to score"
          actions={
            <Button look="primary" onClick={() => showScore('items')}>
              Edit its items
            </Button>
          }
        >
          {taskProblem}
        </Empty>
      );
    }
    if (taskProblem)
      return (
        <Failure
          message={taskProblem}
          retry={loadTask}
          actions={<CommandButton command="start">Choose a task</CommandButton>}
        />
      );
    if (!task) return <Loading>Reading the task</Loading>;
    const answers = <AnswersTable rows={filter === 'all' ? rows : flipped} onlyFlipped={filter === 'flipped'} />;
    return <NeedsModel>{() => (tab === 'sweep' ? <Sweep /> : tab === 'blame' ? <Blame /> : answers)}</NeedsModel>;
  };

  return (
    <div className="beside-solve">
      <section className="column" aria-label="Score">
        <TaskHeader />
        <div className="bar">
          <Choice label="Score view" look="tabs" value={tab} options={tabs} onChange={showScore} />
          <span className="grow" />
          {tab === 'answers' && (
            <Choice
              label="Items shown"
              value={filter}
              options={[
                ['all', `All ${rows.length}`],
                ['flipped', `Flipped ${flipped.length}`],
              ]}
              onChange={setFilter}
            />
          )}
        </div>
        <div className="scroll">{content()}</div>
      </section>
      {isSolving && <SolvePanel />}
    </div>
  );
}
