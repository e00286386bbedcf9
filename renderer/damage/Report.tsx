import { Pin, Route } from 'lucide-react';
import { useState } from 'react';
import { showDrift, type Spot } from '../../main/analysis/damage/reading';
import { clip, formatCount, formatNumber, showToken } from '../../main/common/text';
import {
  describeAnswers,
  describeOdds,
  describeSource,
  describeSubjects,
  describeTexts,
  GROUP_TITLES,
  showPerplexity,
} from '../../main/harness/damage/describe';
import type { DamageReport } from '../../main/harness/damage/run';
import type { Asked } from '../../main/model/frames';
import { useDraft } from '../state/draft';
import { AnswerText } from '../ui/AnswerText';
import { Button } from '../ui/Button';
import { Choice } from '../ui/Choice';
import { Meanings } from '../ui/Meanings';
import { BaseTag, PatchTag } from '../ui/tags';
import { askedAt, isKept, keepAsControl, traceChange } from './actions';
import { LevelBadge } from './Reading';

const PAGE = 60;

const MEANINGS = [
  [
    'Level',
    'It follows the largest drift on any kind of text or answer. The reading beside a score is of a small sample, and may be milder.',
  ],
  ['KL', "How far the two models' predictions of one next token differ, in nats. It is 0 when they are the same."],
  ['Drift', 'The mean of KL over the tokens of a text or an answer.'],
  ['Perplexity', 'About how many tokens a model hesitates between as it reads a text. Lower is better.'],
] as const;

function Actions({ asked, spot }: { asked: Asked; spot?: Spot }) {
  const kept = useDraft(({ draft }) => isKept(asked, draft.own?.controls));
  return (
    <td className="actions">
      <Button
        icon={Pin}
        label={kept ? 'It is a control' : 'Keep as a control'}
        aria-pressed={kept}
        disabled={kept}
        onClick={() => keepAsControl(asked)}
      />
      <Button icon={Route} label="Trace the change" onClick={() => traceChange(asked, spot)} />
    </td>
  );
}

const Under = ({ system }: { system?: string | null }) =>
  system && (
    <span className="badge" title={system}>
      Under “{clip(system, 32)}”
    </span>
  );

function Answers({ report: { changed, patch_sha256: patch } }: { report: DamageReport }) {
  const [limit, setLimit] = useState(PAGE);
  return (
    <>
      <table className="items damage-rows" aria-label="Answers that changed">
        <thead>
          <tr>
            <th>Prompt</th>
            <th>
              <BaseTag />
            </th>
            <th>
              <PatchTag hash={patch} />
            </th>
            <th className="actions" aria-label="Actions" />
          </tr>
        </thead>
        <tbody>
          {changed.slice(0, limit).map(({ group, prompt, system, base, patched, drift, garbled }) => (
            <tr key={`${system} ${prompt}`} className={garbled ? 'broken' : undefined}>
              <td>
                <span className="words">{prompt}</span>
                <small className="reason">
                  {garbled && <span className="badge bad">garbled</span>}{' '}
                  {group === 'subject' && <span className="badge">a word of the edit</span>} <Under system={system} />{' '}
                  Drift {showDrift(drift)}
                </small>
              </td>
              <td>
                <AnswerText answer={{ text: base }} other={{ text: patched }} side="base" />
              </td>
              <td>
                <AnswerText
                  answer={{ text: patched, reason: garbled ? `It ${garbled}.` : undefined }}
                  other={{ text: base }}
                  side="patched"
                />
              </td>
              <Actions asked={{ prompt, system: system ?? undefined }} />
            </tr>
          ))}
        </tbody>
      </table>
      {changed.length > limit && (
        <div className="padded">
          <Button onClick={() => setLimit(limit + PAGE)}>Show more ({formatCount(changed.length - limit)} left)</Button>
        </div>
      )}
    </>
  );
}

function Tokens({ report: { worst, patch_sha256: patch } }: { report: DamageReport }) {
  return (
    <table className="items damage-rows" aria-label="Worst tokens">
      <thead>
        <tr>
          <th>After</th>
          <th className="token">
            <BaseTag />
          </th>
          <th className="token">
            <PatchTag hash={patch} />
          </th>
          <th className="token">Odds of the base's</th>
          <th className="actions figure">KL</th>
          <th className="actions" aria-label="Actions" />
        </tr>
      </thead>
      <tbody>
        {worst.map((spot, i) => (
          <tr key={i}>
            <td className="words">
              {spot.prompt !== undefined && (
                <span className="reason">
                  {spot.prompt} <Under system={spot.system} />
                </span>
              )}
              {spot.context.replace(/^[^]+(?=[^]{140}$)/, '…').replaceAll('\n', '↵')}
              <span className="place" aria-hidden />
            </td>
            <td>
              <code className="words">{showToken(spot.base)}</code>
            </td>
            <td>
              <code className={spot.base === spot.patched ? 'words muted' : 'words caution'}>
                {showToken(spot.patched)}
              </code>
            </td>
            <td>{describeOdds(spot)}</td>
            <td className="figure">{formatNumber(spot.kl, 2)}</td>
            <Actions asked={askedAt(spot)} spot={spot} />
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Figures({ report: { groups } }: { report: DamageReport }) {
  return (
    <table className="data" aria-label="Drift by kind of text">
      <thead>
        <tr>
          <th>Text</th>
          {['Tokens', 'Drift', 'Perplexity'].map((name) => (
            <th key={name} className="figure">
              {name}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {groups.map(({ group, tokens, drift, perplexity }) => (
          <tr key={group}>
            <td>{GROUP_TITLES[group]}</td>
            <td className="figure">{formatCount(tokens)}</td>
            <td className="figure">{showDrift(drift)}</td>
            <td className="figure">{showPerplexity(perplexity)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** Rows are worst first. */
export function Report({ report, isWhole }: { report: DamageReport; isWhole: boolean }) {
  const [chosen, choose] = useState<'answers' | 'tokens' | 'texts'>();
  const { level, asked, changed, worst, subjects } = report;
  const part = chosen ?? (changed.length > 0 ? 'answers' : 'tokens');
  const isEmpty = part !== 'texts' && (part === 'answers' ? changed : worst).length === 0;
  return (
    <div className="scroll" tabIndex={0} role="group" aria-label="Damage report">
      <div className="row wrap damage-head">
        <div className="grow">
          <p role="status" aria-label="Damage so far">
            <LevelBadge level={level} /> {!isWhole && <strong>So far. </strong>}
            {describeTexts(report)} {asked > 0 && describeAnswers(report)}
          </p>
          <Meanings of={MEANINGS} />
        </div>
        <Choice
          label="Part of the report"
          value={part}
          options={[
            ['answers', `Changed answers ${changed.length}`],
            ['tokens', 'Worst tokens'],
            ['texts', 'By text'],
          ]}
          onChange={choose}
        />
      </div>
      {isEmpty && (
        <p className="padded muted">
          No {part === 'answers' ? 'answer has changed' : 'prediction has moved'}
          {isWhole ? '.' : ' so far.'}
        </p>
      )}
      {!isEmpty && part === 'answers' && <Answers report={report} />}
      {!isEmpty && part === 'tokens' && <Tokens report={report} />}
      {part === 'texts' && <Figures report={report} />}
      <small className="padded muted">
        {subjects.length > 0 && describeSubjects(report)} {describeSource(report)}
      </small>
    </div>
  );
}
