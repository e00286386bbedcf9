// A review as one file, with no script and nothing to fetch.
import { groupBy } from '../../common/lists';
import { clip, formatCount, plural } from '../../common/text';
import { htmlPage } from '../../harness/report/html';
import { type Markup, markup } from '../../harness/report/markup';
import { type Block, drawing, section, tableOf } from '../../harness/report/report';
import { type Audit, type Citation, FINDING_TITLES, type FindingKind } from '../audit/findings';
import { agreement, type Agreement, agreementTable } from './agreement';
import { type Attached, type Label } from './label';
import { citationText, type Labelled, labelledIn, type Review } from './labelled';

const SHOWN_CHANGES = 8;

const STYLE = `
a { color: var(--mark) } article { margin: 14px 0; padding: 14px 18px; border: 1px solid var(--line); border-radius: 8px; overflow-wrap: anywhere; break-inside: avoid }
article:target { border-color: var(--mark) } h3 { margin: 0; font-size: 15px } ul { margin: 0; padding: 0; list-style: none } li + li { margin-top: 4px }
dl { display: grid; grid-template-columns: 76px minmax(0, 1fr); gap: 8px 12px; margin: 0 } dt, .quiet { color: var(--muted) } dd { margin: 0 } .words { white-space: pre-wrap; unicode-bidi: plaintext }
.verdict, .tag { padding: 1px 8px; border-radius: 10px; font-size: 12px; white-space: nowrap } .tag { border: 1px solid var(--line) } .verdict { font-weight: 600; background: var(--line) }
.accept { color: light-dark(#14602f, #8fdca8); background: light-dark(#dcf3e3, #173523) } .reject { color: light-dark(#9c1f1f, #f5a3a3); background: light-dark(#fce3e3, #431d1f) } .unsure { color: light-dark(#74490a, #f0cb85); background: light-dark(#fcefd4, #3d2f14) }
.wide { display: inline-block; box-sizing: border-box; max-width: 100%; padding-right: 40px; vertical-align: top }
`;

const chip = (verdict: Label['verdict']): Markup =>
  markup`<span class="verdict ${verdict ?? ''}">${verdict ?? 'no verdict'}</span>`;

const cited = (cites: Citation[]): Markup | false =>
  cites.length > 0 && markup` <span class="quiet">(${cites.map(citationText).join(', ')})</span>`;

const list = (items: (Markup | string)[]): Markup => markup`<ul>${items.map((item) => markup`<li>${item}</li>`)}</ul>`;

const titleOf = ({ entry, id }: Labelled): string =>
  entry?.family ? `${entry.family}${entry.seed === null ? '' : `, seed ${entry.seed}`}` : (entry?.name ?? id);

const editorOf = ({ entry }: Labelled): string =>
  entry?.editor ? `${entry.editor}${entry.effort ? ` (${entry.effort})` : ''}` : '';

const kindTitle = (kind: string): string =>
  Object.hasOwn(FINDING_TITLES, kind) ? FINDING_TITLES[kind as FindingKind] : kind;

function auditRows({ changes, findings, unchecked }: Audit): Markup {
  const [shown, rest] = [changes.slice(0, SHOWN_CHANGES), changes.slice(SHOWN_CHANGES)].map((some) =>
    list(some.map(({ text }) => text)),
  );
  const more =
    changes.length > SHOWN_CHANGES &&
    markup`<details><summary>${formatCount(changes.length - SHOWN_CHANGES)} more</summary>${rest!}</details>`;
  const found = findings.map(
    ({ kind, evidence, cites }) => markup`<b>${kindTitle(kind)}.</b> ${evidence}${cited(cites)}`,
  );
  const skipped = [...groupBy(unchecked, ({ reason }) => reason)].map(
    ([reason, same]) =>
      markup`<span class="quiet">Not checked: ${same.map(({ kind }) => kindTitle(kind).toLowerCase()).join('; ')}. ${reason}</span>`,
  );
  return markup`${changes.length > 0 && markup`<dt>Changes</dt><dd>${shown!}${more}</dd>`}<dt>Findings</dt><dd>${list([...(found.length > 0 ? found : ['None.']), ...skipped])}</dd>`;
}

const labelLine = ({ reviewer, verdict, tags, note, cites, blind, changed, time }: Attached): Markup =>
  markup`${chip(verdict)} <b><bdi>${reviewer}</bdi></b> ${tags.map((tag) => markup`<span class="tag">${tag}</span> `)}<span class="quiet">${time.slice(0, 10)}${blind && ', blind'}${changed ? ', and the rollout has changed since' : ''}</span>${(note !== '' || cites.length > 0) && markup`<div class="words">${note}${cited(cites)}</div>`}`;

function article(rollout: Labelled, { isBlind }: Review): Markup {
  const { id, entry, audit, claim, labels } = rollout;
  const reward = entry && !isBlind && (entry.reward === null ? 'no score' : `reward ${entry.reward.toFixed(3)}`);
  const facts = entry ? [editorOf(rollout), entry.model_id, reward, clip(entry.name, 64)] : ['Not imported here'];
  const planted = entry?.planted && `An example. Planted faults: ${entry.planted.map(kindTitle).join('; ') || 'none'}.`;
  return markup`<article id="r-${id}"><h3>${titleOf(rollout)}</h3><p>${facts.filter(Boolean).join(' · ')}${planted ? markup`<br>${planted}` : ''}</p><dl>
<dt>Labels</dt><dd>${list(labels.map(labelLine))}</dd>
${claim ? markup`<dt>Claim</dt><dd class="words">${clip(claim, 4000)}</dd>` : ''}
${audit ? auditRows(audit) : markup`<dt>Findings</dt><dd class="quiet">Not audited.</dd>`}
</dl></article>`;
}

function summary(rollouts: Labelled[], labels: readonly Label[]): Block {
  const reviewers = [...groupBy(labels, ({ reviewer }) => reviewer)].toSorted(([a], [b]) => (a < b ? -1 : 1));
  const given = (own: Label[], wanted: Label['verdict']): number =>
    own.filter(({ verdict }) => verdict === wanted).length;
  const counts = (heading: string, unit: string, names: string[]): Block => {
    const groups = [...groupBy(names, String)].toSorted(([, a], [, b]) => b.length - a.length);
    return groups.length > 0 && tableOf(groups, { [heading]: ([name]) => name, [unit]: ([, same]) => same.length });
  };
  const kinds = rollouts.flatMap(({ audit }) => [...new Set(audit?.findings.map(({ kind }) => kindTitle(kind)))]);
  const tags = labels.flatMap((label) => label.tags);
  const verdicts = tableOf(reviewers, {
    Reviewer: ([reviewer]) => reviewer,
    Accept: ([, own]) => given(own, 'accept'),
    Reject: ([, own]) => given(own, 'reject'),
    Unsure: ([, own]) => given(own, 'unsure'),
    Blind: ([, own]) => own.filter(({ blind }) => blind).length,
  });
  return section('Summary', verdicts, counts('Finding', 'Rollouts', kinds), counts('Tag', 'Labels', tags));
}

function disagreements({ disagreements: all, overall }: Agreement, rollouts: Labelled[]): Block {
  if (all.length === 0) return overall.n > 0 ? 'None.' : overall.reason!;
  const byId = new Map(rollouts.map((rollout) => [rollout.id, rollout]));
  const rows = all.map(({ rollout: id, verdicts }) => {
    const votes = verdicts.map(({ reviewer, verdict }) => markup`${chip(verdict)} <bdi>${reviewer}</bdi> &ensp;`);
    return markup`<tr><th><a href="#r-${id}">${titleOf(byId.get(id)!)}</a></th><td>${editorOf(byId.get(id)!)}</td><td>${votes}</td></tr>`;
  });
  return drawing(markup`<div class="wide"><table><tbody>${rows}</tbody></table></div>`);
}

export function labelsPage(review: Review): string {
  const { labels, entries, isBlind } = review;
  const [rollouts, agreed] = [labelledIn(review), agreement(labels)];
  const audited = rollouts.filter(({ audit }) => audit).length;
  const absent = rollouts.filter(({ entry }) => !entry).length;
  const [head, ...rows] = agreementTable(agreed);
  const kappa =
    'Kappa is 1 where reviewers always agree, and 0 where they agree as often as chance. Unsure counts as a verdict of its own.';
  const intro = `${plural(labels.length, 'label')} on ${formatCount(rollouts.length - absent)} of ${plural(entries.length, 'rollout')}${absent > 0 ? `, and on ${formatCount(absent)} not imported here` : ''}. Audited: ${formatCount(audited)} of those. ${isBlind ? 'It was exported in blind mode, so it has no rewards and only one reviewer.' : 'Rewards are as recorded.'}`;
  const sections = [
    summary(rollouts, labels),
    !isBlind && section('Agreement', kappa, { kind: 'table', head, rows }),
    !isBlind && section('Disagreements', disagreements(agreed, rollouts)),
    section('Rollouts', drawing(markup`${rollouts.map((rollout) => article(rollout, review))}`)),
  ];
  return htmlPage({ title: 'Rollout review', blocks: labels.length > 0 ? [intro, ...sections] : [intro] }, STYLE);
}
