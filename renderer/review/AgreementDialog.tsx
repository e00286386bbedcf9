import { X } from 'lucide-react';
import { formatCount, plural } from '../../main/common/text';
import type { Agreement, Kappa } from '../../main/review/labels/agreement';
import { CommandButton } from '../commands/CommandButton';
import { setReviewer } from '../host/viewer';
import { openRollout } from '../state/review';
import { clearFilters, setFilters, showDialog, useReviewList } from '../state/review-list';
import { titleOf } from '../state/review-queue';
import { Button } from '../ui/Button';
import { Dialog } from '../ui/Dialog';
import { percent, score } from '../ui/format';
import { VerdictBadge } from './verdicts';

const MAX_SHOWN = 100;

const close = (): void => showDialog(undefined);

const KappaRow = ({ name, of: { n, raw, kappa, reason } }: { name: string; of: Kappa }) => (
  <tr>
    <td className="words">{name}</td>
    <td className="figure">{formatCount(n)}</td>
    <td className="figure">{raw === null ? '–' : percent(raw)}</td>
    <td className="figure">{kappa === null ? '–' : score(kappa)}</td>
    <td className="muted">{reason}</td>
  </tr>
);

function Disagreements({ all }: { all: Agreement['disagreements'] }) {
  const { rollouts } = useReviewList(({ list }) => list!);
  const titles = new Map(rollouts.map((rollout) => [rollout.id, titleOf(rollout)]));
  const go = (id?: string): void => {
    clearFilters();
    setFilters({ label: 'disputed' });
    if (id) openRollout(id);
    close();
  };
  return (
    <section>
      <div className="row">
        <h3 className="eyebrow grow">{plural(all.length, 'disagreement')}</h3>
        <Button onClick={() => go()}>Make them the queue</Button>
      </div>
      <table className="data compact" aria-label="Disagreements">
        <tbody>
          {all.slice(0, MAX_SHOWN).map(({ rollout: id, verdicts }) => (
            <tr key={id}>
              <td>
                {titles.has(id) ? (
                  <button type="button" className="link" onClick={() => go(id)}>
                    {titles.get(id)}
                  </button>
                ) : (
                  <span className="muted">{id}, not imported here</span>
                )}
              </td>
              <td>
                <div className="row wrap">
                  {verdicts.map(({ reviewer: name, verdict }) => (
                    <span key={name}>
                      {name} <VerdictBadge verdict={verdict} />
                    </span>
                  ))}
                </div>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}

function Kappas({ agreement: { reviewers, pairs, overall } }: { agreement: Agreement }) {
  if (overall.n === 0) return <p>{overall.reason}</p>;
  return (
    <table className="data compact" aria-label="Agreement">
      <thead>
        <tr>
          <th>Reviewers</th>
          <th className="figure">Rollouts</th>
          <th className="figure">Agree</th>
          <th className="figure">Kappa</th>
          <td />
        </tr>
      </thead>
      <tbody>
        {pairs.map((pair, i) => pair.n > 0 && <KappaRow key={i} name={pair.reviewers.join(' and ')} of={pair} />)}
        {reviewers.length > 2 && <KappaRow name="All (Fleiss)" of={overall} />}
      </tbody>
    </table>
  );
}

export function AgreementDialog() {
  const { labels, problems, agreement, folder } = useReviewList((state) => state.labels!);
  return (
    <Dialog label="Agreement and export" className="review-dialog" onClose={close}>
      <div className="bar">
        <h2>Agreement and export</h2>
        <span className="grow muted clipped">
          {plural(labels.length, 'label')}
          {agreement ? `, with verdicts from ${plural(agreement.reviewers.length, 'reviewer')}` : ' of your own'}
        </span>
        <Button icon={X} label="Close" onClick={close} />
      </div>
      <div className="scroll sections">
        {problems.map((problem, i) => (
          <p key={i} className="banner words">
            {problem}
          </p>
        ))}
        <section>
          {agreement ? (
            <Kappas agreement={agreement} />
          ) : (
            <div className="row">
              <p className="grow">Blind mode hides agreement, and an export has only your labels and no rewards.</p>
              <Button onClick={() => setReviewer({ blind: false })}>Switch Blind off</Button>
            </div>
          )}
          <div className="row">
            <p className="grow muted words">
              Each reviewer has a file in {folder}. Merge a colleague's file or export.
            </p>
            <CommandButton command="mergeLabels">Merge labels</CommandButton>
          </div>
        </section>
        {agreement && agreement.disagreements.length > 0 && <Disagreements all={agreement.disagreements} />}
        <section className="row wrap">
          <h3 className="eyebrow grow">Export</h3>
          <CommandButton command="exportJsonl">JSON Lines</CommandButton>
          <CommandButton command="exportCsv">CSV</CommandButton>
          <CommandButton command="exportHtml">HTML report</CommandButton>
          <CommandButton command="exportRollouts">The queue, with its rows</CommandButton>
        </section>
      </div>
    </Dialog>
  );
}
