// Beside each statement: what it changed, a mute switch and a slider.
import { useRef, useState } from 'react';
import { formatCount } from '../../main/common/text';
import type { Caution, Effect } from '../../main/script/effects';
import { type Factor, type OutlineEntry, setFactor } from '../../main/script/outline';
import { useDraft } from '../state/draft';
import { useEvaluation } from '../state/evaluation';
import { editScript, MAX_OUTLINED, useScript } from '../state/script';
import { compact, figure, roundUp } from '../ui/format';
import { NumberField } from '../ui/NumberField';
import { useSize } from '../ui/use-size';
import { inspect } from '../weights/store';

export const LINE_HEIGHT = 22;
export const TOP_PADDING = 6;

const CAUTIONS: Record<Caution['kind'], string> = {
  rounding: 'rounds off',
  tied: 'tied',
  norm: 'normed',
  'no-op': 'no-op',
};

function rangeAround(value: number): { min: number; max: number } {
  const reach = value === 0 ? 1 : roundUp(2 * Math.abs(value));
  return { min: value < 0 ? -reach : 0, max: reach };
}

function Slider({ factor, line }: { factor: Factor; line: number }) {
  // The range holds still for as long as the slider is in use.
  const [held, setHeld] = useState<{ min: number; max: number }>();
  const moved = useRef(false);
  const { min, max } = held ?? rangeAround(factor.value);
  const set = (value: number): void => {
    editScript(setFactor(factor, value), moved.current);
    moved.current = true;
  };
  const begin = (): void => {
    moved.current = false;
    setHeld({ min, max });
  };
  return (
    <span className="factor" onFocus={() => (moved.current = false)} onBlur={() => setHeld(undefined)}>
      <input
        type="range"
        aria-label={`Factor of line ${line}`}
        min={min}
        max={max}
        step={max / 100}
        value={factor.value}
        onPointerDown={begin}
        onFocus={begin}
        onChange={(event) => set(event.target.valueAsNumber)}
      />
      <NumberField label={`Exact factor of line ${line}`} value={factor.value} onChange={set} />
    </span>
  );
}

function Row({
  entry,
  effect,
  stale,
  top,
}: {
  entry: OutlineEntry;
  effect: Effect | undefined;
  stale: boolean;
  top: number;
}) {
  const { line, kind, toggle, factor } = entry;
  const caution = effect?.cautions[0];
  return (
    <div className={`statement ${stale ? 'stale' : ''}`} style={{ top }} role="group" aria-label={`Line ${line}`}>
      <span>
        {toggle && (
          <input
            type="checkbox"
            role="switch"
            aria-label={`Apply line ${line}`}
            title="Mute or unmute"
            checked={kind !== 'muted'}
            onChange={() => editScript(toggle)}
          />
        )}
      </span>
      {effect ? (
        <button
          type="button"
          className="link figure clipped"
          title={`${formatCount(effect.changed)} values changed, by a norm of ${figure(effect.l2)}. Click to see them.`}
          onClick={() => inspect(effect.tensors[0]!)}
        >
          {compact(effect.changed)} <span className="muted">changed</span>
          <span className="if-roomy">
            <span className="muted"> · ‖Δ‖</span> {figure(effect.l2)}
          </span>
        </button>
      ) : (
        <span className="muted">{kind === 'muted' && 'muted'}</span>
      )}
      <span>
        {caution && (
          <span
            className={caution.kind === 'tied' ? 'badge' : 'badge caution'}
            title={effect.cautions.map(({ message }) => message).join('\n')}
          >
            {CAUTIONS[caution.kind]}
          </span>
        )}
      </span>
      {factor && <Slider factor={factor} line={line} />}
    </div>
  );
}

export function Statements({ scrollTop, onScroll }: { scrollTop: number; onScroll(by: number): void }) {
  const container = useRef<HTMLDivElement>(null);
  const { height } = useSize(container);
  const { entries } = useScript((state) => state.outline);
  const tooLong = useDraft(({ draft }) => draft.script.length > MAX_OUTLINED);
  const { effects, running } = useEvaluation();
  // A row must outlive a moment without its effect, or a slider would vanish from under the pointer.
  const [active, setActive] = useState<number>();
  const byPlace = new Map(effects.map((effect) => [`${effect.line}:${effect.column}`, effect]));
  const rows = entries.flatMap((entry) => {
    const top = TOP_PADDING + (entry.line - 1) * LINE_HEIGHT - scrollTop;
    const effect = entry.kind === 'assignment' ? byPlace.get(`${entry.line}:${entry.column}`) : undefined;
    const shown =
      (effect || entry.kind !== 'assignment' || entry.line === active) && top > -LINE_HEIGHT && top < height;
    return shown ? [{ entry, effect, top }] : [];
  });
  const lineAt = (target: EventTarget): number | undefined =>
    Number((target as Element).closest<HTMLElement>('[data-line]')?.dataset.line) || undefined;
  return (
    <div
      className={entries.length > 0 || tooLong ? 'statements' : 'statements unused'}
      ref={container}
      onWheel={(event) => onScroll(event.deltaY)}
      onFocus={({ target }) => setActive(lineAt(target))}
      onBlur={() => setActive(undefined)}
    >
      {rows.map(
        (row, i) =>
          rows[i - 1]?.entry.line !== row.entry.line && (
            <div key={row.entry.line} data-line={row.entry.line}>
              <Row {...row} stale={running} />
            </div>
          ),
      )}
      {tooLong && (
        <p className="muted">
          Switches and sliders are for scripts of up to {formatCount(MAX_OUTLINED)} characters. Keep arrays in .npy
          files.
        </p>
      )}
    </div>
  );
}
