import { ClipboardCheck } from 'lucide-react';
import { useEffect } from 'react';
import { useApp } from '../state/app';
import { inspects, useReview } from '../state/review';
import { clearFilters, refreshList, stopAuditing, useReviewList } from '../state/review-list';
import { Button } from '../ui/Button';
import { Split } from '../ui/Split';
import { Boundary, Empty, Failure, Loading } from '../ui/states';
import { AgreementDialog } from './AgreementDialog';
import { Queue } from './Queue';
import './review.css';
import { RolloutPane } from './RolloutPane';
import { SourcesDialog } from './SourcesDialog';
import { FilterBar, Toolbar } from './Toolbar';

function Current() {
  const id = useReview((state) => state.id);
  if (id !== undefined)
    return (
      <Boundary key={id}>
        <RolloutPane id={id} />
      </Boundary>
    );
  return (
    <Empty
      icon={ClipboardCheck}
      title="No rollout matches"
      actions={<Button onClick={clearFilters}>Clear the filters</Button>}
    />
  );
}

const PANES = [
  { name: 'the queue', size: 270, min: 190, content: <Queue /> },
  { name: 'the rollout', min: 640, content: <Current /> },
];

export function ReviewView() {
  const session = useApp((state) => state.session);
  const isLoaded = useReviewList(({ list }) => list !== undefined);
  const error = useReviewList((state) => state.error);
  const dialog = useReviewList((state) => state.dialog);
  const isWide = useReview(({ tab, id }) => id !== undefined && inspects(tab));
  useEffect(() => {
    void refreshList();
    return stopAuditing;
  }, [session]);
  // A rollout may have gone on meanwhile, or another tab may have labelled it, and a label given here replaces the whole of that one.
  useEffect(() => {
    const catchUp = (): void => void refreshList({ audits: false });
    addEventListener('focus', catchUp);
    return () => removeEventListener('focus', catchUp);
  }, []);
  if (!isLoaded)
    return error ? <Failure message={error} retry={() => refreshList()} /> : <Loading>Listing the rollouts</Loading>;
  return (
    <section className="column review" aria-label="Review">
      <Toolbar />
      {!isWide && <FilterBar />}
      {error && <p className="banner bad">{error}</p>}
      <div className="grow review-body">{isWide ? <Current /> : <Split id="review" panes={PANES} />}</div>
      {dialog === 'sources' && <SourcesDialog />}
      {dialog === 'agreement' && <AgreementDialog />}
    </section>
  );
}
