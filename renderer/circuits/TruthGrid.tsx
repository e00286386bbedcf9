import type { KeyboardEvent, PointerEvent } from 'react';
import { formatCount } from '../../main/common/text';
import type { Grid } from '../../main/benches/wspbench/live';
import { chooseRow, useCircuit } from '../state/circuit';

const STATES = { w: 'wrong', b: 'broken', f: 'fixed', r: 'right', c: 'changed', s: 'same' } as const;

type State = keyof typeof STATES;

/** Marks in a cell of side 1, so that colour isn't all that tells the states apart. */
const MARKS: Partial<Record<State, string>> = { b: 'm.2 .2l.6 .6m0 -.6l-.6 .6', f: 'm.18 .5l.24 .26l.4 -.52' };

const Swatch = ({ state }: { state: State }) => (
  <svg className="truth" width={11} height={11} viewBox="0 0 1 1" aria-hidden>
    <path className={STATES[state]} d="M0 0h1v1h-1z" />
    {MARKS[state] && <path className="mark" d={`M0 0${MARKS[state]}`} />}
  </svg>
);

export function TruthGrid({
  grid: { title, given, against, states },
  hasLegend = true,
}: {
  grid: Grid;
  hasLegend?: boolean;
}) {
  const row = useCircuit((state) => state.row);
  const columns = states.length === 1024 ? 32 : 22;
  const rows = Math.ceil(states.length / columns);
  const corner = (i: number): string => `M${i % columns} ${Math.floor(i / columns)}`;
  const path = (has: (state: string, i: number) => boolean, shape: string): string =>
    [...states].map((state, i) => (has(state, i) ? corner(i) + shape : '')).join('');
  const present = (Object.keys(STATES) as State[]).filter((state) => states.includes(state));
  const isBinary = against.every((text) => text.length === 1);
  const go = (next: number): void => void (next >= 0 && next < states.length && chooseRow(next));
  const point = ({ currentTarget, clientX, clientY, buttons }: PointerEvent<SVGSVGElement>): void => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(currentTarget.getScreenCTM()!.inverse());
    if (buttons === 1 && x >= 0 && x < columns) go(Math.floor(y) * columns + Math.floor(x));
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const by = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    if (by === undefined) return;
    event.preventDefault();
    go(row + by);
  };
  const nextOf = (state: State): number => (states + states).indexOf(state, row + 1) % states.length;
  return (
    <>
      <div
        className="truth-box"
        role="application"
        aria-label={`${title}. The arrow keys choose an input.`}
        tabIndex={0}
        onKeyDown={onKeyDown}
      >
        <svg
          className="truth"
          viewBox={`-.2 -.2 ${columns + 0.4} ${rows + 0.4}`}
          aria-hidden
          onPointerDown={point}
          onPointerMove={point}
        >
          {present.map((one) => (
            <path key={one} className={STATES[one]} d={path((state) => state === one, 'm.05 .05h.9v.9h-.9z')} />
          ))}
          {present.map(
            (one) => MARKS[one] && <path key={one} className="mark" d={path((state) => state === one, MARKS[one])} />,
          )}
          {isBinary && (
            <path className="ones" d={path((state, i) => given[i] === '1' && !(state in MARKS), 'm.5 .5h0')} />
          )}
          <path className="chosen" d={`${corner(row)}h1v1h-1z`} />
        </svg>
      </div>
      <div className="row legend" role="status" aria-label="Cells">
        {(hasLegend ? present : []).map((state) => (
          <button
            key={state}
            type="button"
            className="row link"
            title={`Go to the next ${STATES[state]} input`}
            onClick={() => go(nextOf(state))}
          >
            <Swatch state={state} /> {formatCount(states.split(state).length - 1)} {STATES[state]}
          </button>
        ))}
        {isBinary && <span className="muted">• is 1</span>}
      </div>
    </>
  );
}
