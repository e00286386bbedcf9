import { Fragment } from 'react';
import { formatCount, plural } from '../../main/common/text';
import { describeDecoding, describeFigure, figuresOf, leastOf, mostOf } from '../../main/harness/single-turn/describe';
import type { Measured, SuiteReport, Tally } from '../../main/harness/single-turn/report';
import { shortName } from '../state/app';
import { Choice } from '../ui/Choice';
import { percent, roundUp } from '../ui/format';
import { useKept } from '../ui/use-kept';
import { Replies } from './Replies';

const MAX_PROBLEMS = 20;

/** A difference and its interval, on a scale from −`reach` to `reach`. */
function Whisker({ difference: { value, interval }, reach }: { difference: Measured['base']; reach: number }) {
  const x = (at: number): number => 40 + (36 * at) / reach;
  return (
    <svg className="whisker" width="80" height="14" aria-hidden>
      <line className="zero" x1="40" x2="40" y2="14" />
      <line x1={x(interval![0])} x2={x(interval![1])} y1="7" y2="7" />
      <line className="value" x1={x(leastOf(value))} x2={x(mostOf(value))} y1="7" y2="7" />
    </svg>
  );
}

function Measures({ report }: { report: SuiteReport }) {
  const isPaired = report.patch_sha256 !== null;
  const reach = roundUp(
    Math.max(0.1, ...report.measures.flatMap(({ difference }) => difference?.interval ?? []).map(Math.abs)),
  );
  const figures = figuresOf(report);
  const published = figures.filter(({ measure }) => measure.as_published);
  const line = ({ measure, isShare, base, patched, difference, interval, change }: (typeof figures)[number]) => {
    const news = measure.better && ((change === 'rises') === (measure.better === 'higher') ? 'good' : 'bad');
    const tone = change ? `clear ${news ?? 'caution'}` : '';
    return (
      <Fragment key={measure.name}>
        <tr className={measure.as_published ? undefined : 'explained'}>
          <th scope="row" title={measure.name}>
            {measure.title}
          </th>
          <td className="figure">{base}</td>
          {isPaired && <td className="figure">{patched}</td>}
          {isPaired && (
            <td className={`figure ${tone}`} title={change && 'Its interval leaves out 0'}>
              {difference}
            </td>
          )}
          <td className="figure muted">{interval}</td>
          {isPaired && (
            <td className={tone}>{isShare && <Whisker difference={measure.difference!} reach={reach} />}</td>
          )}
        </tr>
        {!measure.as_published && (
          <tr className="meaning">
            <td colSpan={isPaired ? 6 : 3}>{measure.meaning}</td>
          </tr>
        )}
      </Fragment>
    );
  };
  return (
    <table className="data compact" aria-label="Measures">
      <thead>
        <tr>
          <th>Measure</th>
          <th className="figure">Base</th>
          {isPaired && <th className="figure">Patched</th>}
          {isPaired && <th className="figure">Difference</th>}
          <th className="figure">95% interval</th>
          {isPaired && <td />}
        </tr>
      </thead>
      <tbody>{figures.filter(({ measure }) => !measure.as_published).map(line)}</tbody>
      {published.length > 0 && (
        <tbody>
          <tr className="prefix">
            <th scope="rowgroup" colSpan={isPaired ? 6 : 3}>
              As published <span className="muted">the same accuracies by the paper's own checkers, bugs included</span>
            </th>
          </tr>
          {published.map(line)}
        </tbody>
      )}
    </table>
  );
}

function Constraints({ report: { by_prefix, by_id, patch_sha256, request } }: { report: SuiteReport }) {
  const shares = ({ strict, loose }: Tally['base']): string =>
    [strict, loose ?? []]
      .flat()
      .map((share) => describeFigure(share, percent))
      .join(' / ');
  const cell = (side: Tally['base']) => (
    <>
      {shares(side)}
      {side.as_published && shares(side.as_published) !== shares(side) && (
        <small className="muted published">{shares(side.as_published)} as published</small>
      )}
    </>
  );
  const toneOf = ({ strict: before }: Tally['base'], { strict: after }: Tally['base']): string =>
    mostOf(after) < leastOf(before) ? 'bad' : leastOf(after) > mostOf(before) ? 'good' : '';
  const line = ({ id, count, base, patched }: Tally, className?: string) => (
    <tr key={id} className={className}>
      <th scope="row">{id}</th>
      <td className="figure">{count}</td>
      <td className="figure">{cell(base)}</td>
      {patched && <td className={`figure ${toneOf(base, patched)}`}>{cell(patched)}</td>}
    </tr>
  );
  return (
    <table className="data compact" aria-label="Constraints">
      <thead>
        <tr>
          <th>{request.suite === 'ifbench' ? 'Passed, strict / loose' : 'Passed'}</th>
          <th className="figure">Checks</th>
          <th className="figure">Base</th>
          {patch_sha256 && <th className="figure">Patched</th>}
        </tr>
      </thead>
      <tbody>
        {by_prefix.length === 0 && by_id.map((tally) => line(tally))}
        {by_prefix.flatMap((prefix) => [
          line(prefix, 'prefix'),
          ...by_id.filter(({ id }) => id.startsWith(`${prefix.id}:`)).map((tally) => line(tally)),
        ])}
      </tbody>
    </table>
  );
}

export function Results({ report, failures }: { report: SuiteReport; failures: string[] }) {
  const [chosen, setTab] = useKept<'flipped' | 'undecided' | 'all' | 'constraints'>('side-effects-tab', 'flipped');
  const { rows, flips, scored, prompts, model, source, patch_sha256: patch } = report;
  const flipped = new Set(flips.map(({ row }) => row));
  const undecided = rows.filter(({ base, patched }) =>
    [...base.checks, ...(patched?.checks ?? [])].some(({ strict, loose }) => strict === null || loose === null),
  );
  const tab = (chosen === 'flipped' && !patch) || (chosen === 'undecided' && undecided.length === 0) ? 'all' : chosen;
  const problems = [...failures, ...report.problems];
  return (
    <div className={`suite-results ${patch && undecided.length > 0 ? 'with-ranges' : ''}`}>
      <div className="scroll" tabIndex={0} role="region" aria-label="Summary">
        <p className="padded" role="status">
          <strong>
            {report.complete ? plural(prompts, 'prompt') : `${scored} of ${plural(prompts, 'prompt')} so far`}
          </strong>
          {patch &&
            `: ${plural(report.changed_replies!, 'reply', 'replies')} changed, and ${plural(flips.length, 'verdict')} flipped${flipped.size > 0 ? ` in ${formatCount(flipped.size)} of them` : ''}.`}
        </p>
        {report.notes.map((note) => (
          <p key={note} className="padded caution note">
            {note}
          </p>
        ))}
        <Measures report={report} />
        <div className="stack padded">
          <small className="muted">
            The 95% interval says how far {patch ? 'a difference' : 'a figure'} might move with other prompts of the
            same kind.{patch && ' A difference is in colour where its interval leaves out 0.'}
          </small>
          {problems.length > 0 && (
            <details>
              <summary className="bad">Some rows are left out of the scores</summary>
              {problems.slice(0, MAX_PROBLEMS).map((problem, i) => (
                <p key={i} className="words">
                  {problem}
                </p>
              ))}
              {problems.length > MAX_PROBLEMS && <p>And {problems.length - MAX_PROBLEMS} more.</p>}
            </details>
          )}
          <small className="muted words">
            {shortName(model.model_id)}, {describeDecoding(report)}. Prompts: {source.name}. Scorer: {report.scorer}.
          </small>
        </div>
      </div>
      <div className="column">
        <div className="bar">
          <Choice
            look="tabs"
            label="Details"
            value={tab}
            options={[
              ...(patch ? [['flipped', `Flipped (${flipped.size})`] as const] : []),
              ...(undecided.length > 0 ? [['undecided', `Undecided (${undecided.length})`] as const] : []),
              ['all', `All replies (${scored})`],
              ['constraints', 'By constraint'],
            ]}
            onChange={setTab}
          />
        </div>
        <div key={tab} className="scroll" tabIndex={0} role="region" aria-label="Replies and constraints">
          {tab === 'constraints' && <Constraints report={report} />}
          {tab === 'undecided' && <Replies rows={undecided} />}
          {tab === 'all' && <Replies rows={rows} />}
          {tab === 'flipped' && flipped.size > 0 && (
            <Replies rows={rows.filter(({ index }) => flipped.has(index))} flips={flips} />
          )}
          {tab === 'flipped' && flipped.size === 0 && (
            <div className="state">
              <p>
                No {undecided.length > 0 && 'decided '}verdict flipped. A reply may still have changed: see All replies.
              </p>
            </div>
          )}
        </div>
      </div>
    </div>
  );
}
