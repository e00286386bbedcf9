import * as Plot from '@observablehq/plot';
import { SlidersHorizontal } from 'lucide-react';
import { useMemo, useState } from 'react';
import { clip } from '../../main/common/text';
import { type OutlineEntry, setFactor } from '../../main/script/outline';
import { Chart, Swatches } from '../charts/Chart';
import { PlotArea } from '../charts/PlotArea';
import { isOnScreen, useEvaluation } from '../state/evaluation';
import { expandScript } from '../state/recipes';
import { activeScript, editScript, useScript } from '../state/script';
import { Button } from '../ui/Button';
import { Select } from '../ui/Choice';
import { NumberField } from '../ui/NumberField';
import { score } from '../ui/format';
import { Empty } from '../ui/states';
import { PatchTag } from '../ui/tags';
import { TrialButtons } from './TrialButtons';
import { factorsOf, placeLabels, runsText } from './factors';
import { chooseSweptLine, obstacleToTrials, runTrials, type Trial, useSweptLine, useTrials } from './trials';

const HEIGHT = 210;
/** About how many fit under a plot. */
const AXIS_CHARACTERS = 36;
const LINES = { gain: 'var(--patched-mark)', retention: 'var(--base-mark)', reward: 'var(--text)' };

function Curves({ trials }: { trials: Trial[] }) {
  const [tradeOff, byFactor] = useMemo(() => {
    const points = trials.flatMap(({ value, score: result }) => (result ? [{ value: value!, ...result }] : []));
    // Factors that score alike share a point, and so a label.
    const labels = Map.groupBy(points, ({ gain, retention }) => `${gain} ${retention}`);
    const factors = trials.map(({ value }) => value!);
    const texts = [...labels.values()].map((same) => ({
      ...same[0]!,
      text: runsText(
        factors,
        same.map(({ value }) => value),
      ),
    }));
    const longest = Math.max(...factors.map((factor) => String(factor).length));
    const stride = Math.ceil((factors.length - 1) / Math.max(1, Math.floor(AXIS_CHARACTERS / (longest + 2))));
    const unit = { domain: [0, 1], grid: true, ticks: 5 };
    const margins = { height: HEIGHT, marginTop: 26, marginBottom: 34 };
    const place = { x: 'retention', y: 'gain' };
    return [
      {
        ...margins,
        x: { ...unit, label: 'retention', insetLeft: 28 },
        y: { ...unit, label: 'gain', insetTop: 12 },
        marks: [
          Plot.line(points, { ...place, stroke: 'var(--edge)' }),
          Plot.dot(points, { ...place, r: 4, fill: LINES.gain }),
          ...placeLabels(texts).map(({ label, isBelow, runsLeft }) =>
            Plot.text([label], {
              ...place,
              text: 'text',
              textAnchor: runsLeft ? 'end' : 'start',
              dx: runsLeft ? 4 : -4,
              dy: isBelow ? 12 : -10,
              fill: 'var(--text)',
            }),
          ),
        ],
      },
      {
        ...margins,
        marginRight: 10 + 3 * longest,
        x: {
          label: 'factor',
          domain: [factors[0], factors.at(-1)],
          ticks: factors.filter((_, i) => i % stride === 0),
          tickFormat: (factor: number) => String(factor),
        },
        y: { ...unit, label: null },
        marks: Object.entries(LINES).map(([y, stroke]) =>
          Plot.line(points, {
            x: 'value',
            y,
            stroke,
            marker: 'dot',
            strokeDasharray: y === 'reward' ? '3 3' : undefined,
          }),
        ),
      },
    ];
  }, [trials]);
  const source = `sweep of line ${trials[0]!.line} from ${trials[0]!.value} to ${trials.at(-1)!.value} in ${trials.length} steps · on ${trials.find((trial) => trial.score)?.score?.provenance.item_set}`;
  return (
    <>
      <Chart title="Gain against retention" source={source}>
        <PlotArea label="Gain against retention, a point for each factor" options={tradeOff} />
      </Chart>
      <Chart title="Scores by factor" source={source} heading={<Swatches entries={Object.entries(LINES)} />}>
        <PlotArea label="Gain, retention and reward by factor" options={byFactor} />
      </Chart>
    </>
  );
}

function Form({ entry, state }: { entry: OutlineEntry; state: ReturnType<typeof useTrials> }) {
  const { factor, line } = entry;
  const last = state.outdated ? [] : state.trials;
  const [from, setFrom] = useState(last[0]?.value ?? 0);
  const [to, setTo] = useState(
    last.at(-1)?.value ?? (factor!.value === 0 || (factor!.before && factor!.value === 1) ? 1 : 2 * factor!.value),
  );
  const [steps, setSteps] = useState(last.length || 6);
  const isNew = from !== last[0]?.value || to !== last.at(-1)?.value || steps !== last.length;
  const start = (): Promise<void> => {
    const values = factorsOf(from, to, steps);
    return runTrials(
      'sweep',
      values.map((value) => ({ value, line, edit: setFactor(factor!, value) })),
    );
  };
  return (
    <>
      <span className="muted">from</span>
      <NumberField label="First factor" value={from} onChange={setFrom} />
      <span className="muted">to</span>
      <NumberField label="Last factor" value={to} onChange={setTo} />
      <span className="muted">in</span>
      <NumberField label="Steps" whole min={2} max={41} value={steps} onChange={setSteps} />
      <span className="muted">steps</span>
      <TrialButtons
        verb="Run the sweep"
        state={isNew && !state.job?.progress ? { ...state, done: state.trials.length } : state}
        run={start}
      />
    </>
  );
}

export function Sweep() {
  const effects = useEvaluation((evaluation) => evaluation.effects);
  const applied = activeScript().length;
  const entries = useScript(({ outline }) => outline).entries.filter(
    ({ factor, kind, line }) =>
      factor && factor.to <= applied && (kind === 'constant' || effects.some((effect) => effect.line === line)),
  );
  const line = useSweptLine();
  const entry = entries.find((one) => one.line === line) ?? entries[0];
  const state = useTrials('sweep', entry?.line);
  if (!entry && effects.length > 0 && !obstacleToTrials()) {
    return (
      <Empty
        icon={SlidersHorizontal}
        title="No number to sweep"
        actions={<Button onClick={expandScript}>Write out the recipes</Button>}
      >
        The script changes weights, but none of its statements has a factor. Give a number a name, as in{' '}
        <code>alpha = 0.5</code>, or write out the recipes, so that each of their writes gets a factor.
      </Empty>
    );
  }
  if (!entry) {
    return (
      <Empty icon={SlidersHorizontal} title="Nothing to sweep yet">
        {obstacleToTrials() ??
          'Write a statement that changes the weights. A sweep then scores it at several strengths.'}
      </Empty>
    );
  }
  const { trials } = state;
  // Using a value changes the script, but not what the sweep says of it.
  const outdated =
    state.outdated && !trials.some(({ script, score: result }) => isOnScreen(script, result?.provenance.patch_sha256));
  const best = Math.max(...trials.map((trial) => trial.score?.reward ?? 0));
  return (
    <>
      <div className="row padded wrap">
        <Select
          label="Statement to sweep"
          value={entry.line}
          options={entries.map((one) => [one.line, `Line ${one.line}: ${clip(one.text, 48)}`] as const)}
          onChange={chooseSweptLine}
        />
        <Form key={entry.line} entry={entry} state={{ ...state, outdated }} />
      </div>
      {trials.length === 0 ? (
        <Empty icon={SlidersHorizontal} title="How strong should it be?">
          A sweep scores the script at each factor, and plots what is gained against what is kept.
        </Empty>
      ) : (
        <div className="sweep">
          <Curves trials={trials} />
          <table className="data compact" aria-label="Sweep">
            <thead>
              <tr>
                {['Factor', 'Gain', 'Retention', 'Reward'].map((head) => (
                  <th key={head} className="figure">
                    {head}
                  </th>
                ))}
                <th colSpan={2}>Weights</th>
              </tr>
            </thead>
            <tbody>
              {trials.map(({ value, score: result, failure }, i) => (
                <tr key={i} className={best > 0 && result?.reward === best ? 'best' : undefined}>
                  <td className="figure">{value}</td>
                  {result ? (
                    <>
                      <td className="figure">{score(result.gain)}</td>
                      <td className="figure">{score(result.retention)}</td>
                      <td className="figure">{score(result.reward)}</td>
                      <td>
                        <PatchTag hash={result.provenance.patch_sha256} label="" />
                      </td>
                      <td>
                        <Button
                          look="quiet"
                          aria-label={`Use the factor ${value}`}
                          disabled={outdated}
                          onClick={() => editScript(setFactor(entry.factor!, value!))}
                        >
                          Use
                        </Button>
                      </td>
                    </>
                  ) : (
                    <td colSpan={5} className={failure ? 'bad' : 'muted'}>
                      {failure ? `Not scored. ${failure}` : 'Waiting'}
                    </td>
                  )}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
    </>
  );
}
