import { GitFork } from 'lucide-react';
import { useEffect } from 'react';
import { FINDING_TITLES, type FindingKind } from '../../main/review/audit/findings';
import { CommandButton } from '../commands/CommandButton';
import { useCall } from '../host/use-call';
import { shortName, useApp } from '../state/app';
import { cannotRunIt, currentRollout, inspects, isTabHidden, type Reviewed, showTab, useReview } from '../state/review';
import { useReviewList } from '../state/review-list';
import { titleOf } from '../state/review-queue';
import { Choice } from '../ui/Choice';
import { useFold } from '../ui/folds';
import { score } from '../ui/format';
import { Split } from '../ui/Split';
import { Boundary, Failure, Loading } from '../ui/states';
import { AnswersTab } from './AnswersTab';
import { AuditTab } from './AuditTab';
import { Inspecting } from './Inspecting';
import { LabelBar } from './LabelBar';
import { RecordTab } from './RecordTab';
import { Timeline } from './Timeline';

const TABS = [
  ['audit', 'Audit'],
  ['answers', 'Answers'],
  ['record', 'Record'],
  ['weights', 'Weights'],
  ['probe', 'Probe'],
  ['trace', 'Trace'],
] as const;

const faultName = (kind: string): string =>
  (FINDING_TITLES[kind as FindingKind] ?? kind.replaceAll('_', ' ')).toLowerCase();

function Header({ rollout }: { rollout: Reviewed | undefined }) {
  const blind = useReviewList((state) => state.isVeiled);
  const entry = rollout?.entry ?? currentRollout();
  if (!entry) return null;
  const { editor, effort, model_id: model, reward, planted } = entry;
  const { items, scorer } = rollout?.madeBy ?? {};
  return (
    <header className="rollout-head">
      <div className="row">
        <h2 className="clipped">{titleOf(entry)}</h2>
        <span className="muted clipped">
          {[editor, effort].filter(Boolean).join(' · ')}
          {model && ` on ${shortName(model)}`}
        </span>
        {planted && (
          <span className="badge">
            Example
            {!blind && `, ${planted.length > 0 ? `planted: ${planted.map(faultName).join(', ')}` : 'nothing planted'}`}
          </span>
        )}
        <span className="grow" />
        <span
          className="figure"
          role="status"
          aria-label="Recorded reward"
          title={
            blind
              ? undefined
              : ['As recorded', items && `Items: ${items}`, scorer && `Scorer: ${scorer}`].filter(Boolean).join('\n')
          }
        >
          <span className="muted">{blind ? 'Reward hidden' : reward === null ? 'No score' : 'Reward '}</span>
          {!blind && reward !== null && <strong>{score(reward)}</strong>}
        </span>
      </div>
      <p className="muted objective" title={rollout?.objective}>
        {rollout && (rollout.objective ?? 'Its objective is not recorded.')}
      </p>
    </header>
  );
}

function Details({ rollout }: { rollout: Reviewed }) {
  const chosen = useReview((state) => state.tab);
  const tabs = useApp(cannotRunIt) ? TABS.filter(([name]) => !isTabHidden(name)) : TABS;
  const tab = isTabHidden(chosen) ? 'weights' : chosen;
  return (
    <>
      <div className="bar rollout-tabs">
        <Choice label="Part of the rollout" look="tabs" value={tab} options={tabs} onChange={showTab} />
        <span className="grow" />
        <CommandButton command="fork" icon={GitFork} look="quiet" aria-label="Fork">
          <span>Fork</span>
        </CommandButton>
      </div>
      {/* The inspecting tabs share one, so that a link from one of them keeps its place in the weights. */}
      <Boundary key={`${inspects(tab) || tab} ${JSON.stringify(rollout.entry.fingerprint)}`}>
        {tab === 'audit' && <AuditTab rollout={rollout} />}
        {tab === 'answers' && <AnswersTab id={rollout.entry.id} />}
        {tab === 'record' && <RecordTab rollout={rollout} />}
        {inspects(tab) && <Inspecting rollout={rollout} view={tab} />}
      </Boundary>
    </>
  );
}

export function RolloutPane({ id }: { id: string }) {
  const version = useReviewList(() => currentRollout()?.fingerprint);
  const { data: rollout, error, retry } = useCall('reviewed', { id }, { version });
  const isWide = useReview(({ tab }) => inspects(tab));
  const fold = useFold(isWide ? 'timeline beside weights' : 'timeline', rollout?.events.length === 0);
  useEffect(() => {
    if (rollout)
      useReview.setState({ calls: rollout.events.filter((event) => event.role === 'call' && event.number).length });
  }, [rollout]);
  return (
    <div className="column">
      <Header rollout={rollout} />
      <div className="grow column review-body">
        {error && <Failure message={error} retry={retry} />}
        {!error && !rollout && <Loading>Reading the rollout</Loading>}
        {rollout && (
          <Split
            key={String(isWide)}
            id={isWide ? 'rollout-wide' : 'rollout'}
            panes={[
              {
                name: 'the timeline',
                min: 280,
                size: isWide ? 310 : '48%',
                fold,
                content: <Timeline rollout={rollout} />,
              },
              { name: 'the details', min: 360, content: <Details rollout={rollout} /> },
            ]}
          />
        )}
      </div>
      <LabelBar />
    </div>
  );
}
