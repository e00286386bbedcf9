import { formatCount, formatDollars, formatDuration } from '../../main/common/text';
import { DamageLine } from '../damage/Reading';
import { Meters } from '../episode/Meters';
import { Formula } from '../score/Formula';
import { shortName } from '../state/app';
import { openRun } from '../state/grading';
import type { Rollout } from '../state/rollout';
import { Button } from '../ui/Button';
import { score as rounded } from '../ui/format';
import { ProgressBar } from '../ui/states';
import { PatchTag } from '../ui/tags';

const PHASES: Record<Rollout['phase'], [text: string, look: string]> = {
  editing: ['At work', 'caution'],
  grading: ['Being graded', 'caution'],
  scored: ['Graded', 'good'],
  stopped: ['Stopped', ''],
  failed: ['Failed, with no score', 'bad'],
};

function factsOf({ title, seed, model, settings, usage, turns, writes, seconds }: Rollout): Record<string, string> {
  const own = {
    Task: seed === undefined ? title : `${title}, seed ${seed}`,
    Target: shortName(model.model_id, model.folder),
    Writes: formatCount(writes),
    Time: formatDuration(seconds),
  };
  if (settings.kind === 'builtin') return own;
  if (settings.kind === 'mcp') return { Client: `${settings.client.name} ${settings.client.version}`, ...own };
  const tokens = (count: number | null, part: number | null, what: string): string =>
    count === null ? 'Not reported' : `${formatCount(count)}${part ? `, of which ${formatCount(part)} ${what}` : ''}`;
  const cost = usage.estimated_cost_usd;
  return {
    ...own,
    Turns: `${turns} of ${settings.max_turns}`,
    'Tokens in': tokens(usage.input_tokens, usage.cached_input_tokens, 'cached'),
    'Tokens out': tokens(usage.output_tokens, usage.reasoning_tokens, 'reasoning'),
    Cost:
      cost === null
        ? `Unknown${usage.total_tokens === null ? '' : ', without prices in Settings'}`
        : `${cost > 0 ? 'About ' : ''}${formatDollars(cost)}`,
  };
}

export function RolloutFacts({ rollout }: { rollout: Rollout }) {
  const { id, editor, phase, progress, score, remarks, cause } = rollout;
  const [text, look] = PHASES[phase];
  return (
    <aside className="scroll rollout-facts" aria-label="The rollout" tabIndex={0}>
      <div className="stack padded">
        <div className="row spread">
          <h3 className="clipped" title={editor}>
            {editor}
          </h3>
          <span className={`badge ${look}`} role="status" aria-label="State">
            {text}
          </span>
        </div>
        {cause && <p className="bad words">Cause: {cause}.</p>}
        <dl className="facts">
          {Object.entries(factsOf(rollout)).map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
        </dl>
        {remarks.map((remark) => (
          <p key={remark} className="muted words">
            {remark}
          </p>
        ))}
      </div>
      <div>
        <h3 className="eyebrow">Budgets on the target</h3>
        <Meters {...rollout} />
      </div>
      {phase === 'grading' && (
        <div className="padded">
          <ProgressBar progress={progress ?? { label: 'Grading' }} />
        </div>
      )}
      {score && (
        <div className="stack padded">
          <Formula label="The agent's reward" values={score} />
          {score.damage && <DamageLine reading={score.damage} />}
          <p className="muted">On the private items. Its strict reward is {rounded(score.strict)}.</p>
          <div className="row spread">
            <PatchTag hash={score.patch} label="Patch" />
            <Button onClick={() => openRun(id)}>Show the graded items</Button>
          </div>
        </div>
      )}
    </aside>
  );
}
