// The forms of an attempt's two tools.
import { useState } from 'react';
import { formatShape } from '../../main/common/text';
import type { Circuit } from '../state/circuit';
import { type Attempt, currentAnswer, takeTurn } from '../state/circuit-score';
import { Button } from '../ui/Button';
import { Select } from '../ui/Choice';
import { NumberField } from '../ui/NumberField';
import { shownAsFound } from '../ui/numbers';
import { rangeIn } from '../weights/typed';

export interface AttemptProps {
  circuit: Circuit;
  attempt: Attempt;
}

const OPERATION_NAMES: Record<string, string> = {
  abs: 'absolute values',
  center: 'centre the columns',
  matmul: 'matrix product',
  std: 'standard deviation',
  svd: 'singular values and vectors',
  eigh: 'eigenvalues and vectors',
};

const TRANSPOSES = { transpose_left: 'Transpose the first', transpose_right: 'Transpose the second' };

function rangeOf(text: string, length: number, noun: 'row' | 'column'): readonly [number, number] {
  const range = rangeIn(text.trim(), length, noun);
  if ('mistake' in range) throw new Error(range.mistake);
  return range;
}

const UNSET = { factor: 2, q: 0.5, axis: null as number | null, transpose_left: false, transpose_right: false };

export function Analysis({ circuit: { operations }, attempt: { handles } }: AttemptProps) {
  const [operation, setOperation] = useState(operations[0]!);
  const [operands, setOperands] = useState([handles[0]!.name, handles[0]!.name]);
  const [values, setValues] = useState(UNSET);
  const [ranges, setRanges] = useState(['', '']);
  const { shape } = handles.find(({ name }) => name === operands[0])!;
  const nounOf = (axis: number) => (axis === shape.length - 1 ? 'column' : 'row');
  const takes = (name: string): boolean => operation.parameters.includes(name);
  const axis = shape.length === 2 ? values.axis : null;
  const run = (): Promise<void> => {
    const slices = takes('slices') && shape.map((length, i) => rangeOf(ranges[i]!, length, nounOf(i)));
    const parameters = Object.entries({ ...values, axis, slices }).filter(
      ([name, value]) => takes(name) && value !== null,
    );
    const request = {
      operation: operation.name,
      operands: operands.slice(0, operation.operands),
      parameters_json: JSON.stringify(Object.fromEntries(parameters)),
    };
    return takeTurn('analysis', JSON.stringify(request));
  };
  return (
    <>
      <Select
        label="Operation"
        value={operation}
        options={operations.map((one) => [one, OPERATION_NAMES[one.name] ?? one.name])}
        onChange={setOperation}
      />
      {operands.slice(0, operation.operands).map((operand, i) => (
        <Select
          key={i}
          label={`Operand ${i + 1}`}
          value={operand}
          options={handles.map((one) => [one.name, `${one.name} ${formatShape(one.shape)}`])}
          onChange={(next) => setOperands(operands.with(i, next))}
        />
      ))}
      {takes('factor') && (
        <NumberField label="Factor" value={values.factor} onChange={(factor) => setValues({ ...values, factor })} />
      )}
      {takes('q') && (
        <NumberField label="Quantile" min={0} max={1} value={values.q} onChange={(q) => setValues({ ...values, q })} />
      )}
      {takes('axis') && shape.length === 2 && (
        <Select
          label="Of what"
          value={axis}
          options={[
            [null, 'of all values'],
            [0, 'of each column'],
            [1, 'of each row'],
          ]}
          onChange={(next) => setValues({ ...values, axis: next })}
        />
      )}
      {takes('slices') &&
        shape.map((length, i) => (
          <input
            key={i}
            className="mono"
            size={11}
            aria-label={`The ${nounOf(i)}s`}
            title={`An index or start:stop, as in NumPy, or first-last. There are ${length}.`}
            placeholder={`all ${nounOf(i)}s`}
            value={ranges[i]}
            onChange={({ target }) => setRanges(ranges.with(i, target.value))}
          />
        ))}
      {(Object.keys(TRANSPOSES) as (keyof typeof TRANSPOSES)[]).filter(takes).map((name) => (
        <label key={name} className="row figure">
          <input
            type="checkbox"
            checked={values[name]}
            onChange={({ target }) => setValues({ ...values, [name]: target.checked })}
          />
          {TRANSPOSES[name]}
        </label>
      ))}
      <Button look="primary" onClick={run}>
        Call
      </Button>
    </>
  );
}

/** `0-3, 7`. */
function indicesIn(text: string, size: number): number[] {
  const ranges = text
    .split(',')
    .map((part) => /^\s*(\d+)\s*(?:-\s*(\d+))?\s*$/.exec(part))
    .map((match) => [Number(match?.[1]), Number(match?.[2] ?? match?.[1])] as const);
  if (!ranges.every(([from, to]) => from <= to && to < size))
    throw new Error(`Found ${shownAsFound(text)}; expected practice inputs from 0 to ${size - 1}, as in 0-3, 7.`);
  return [...new Set(ranges.flatMap(([from, to]) => Array.from({ length: to - from + 1 }, (_, i) => from + i)))];
}

export function Practice({ circuit: { practiceSize, takesPatch, probes, family } }: AttemptProps) {
  const [indices, setIndices] = useState('0-3');
  const [observation, setObservation] = useState('behavior');
  const choices = probes?.map(({ id }) => id) ?? (family === 'edit_effects' ? ['after', 'before'] : []);
  const [choice, setChoice] = useState(choices[0]);
  const run = async (): Promise<void> => {
    const patch_json = takesPatch ? await currentAnswer() : undefined;
    const request = {
      indices: indicesIn(indices, practiceSize),
      observation,
      patch_json,
      [probes ? 'intervention_id' : 'checkpoint']: choice,
    };
    await takeTurn('practice', JSON.stringify(request));
  };
  return (
    <>
      <span className="muted">on inputs</span>
      <input
        className="mono"
        size={10}
        aria-label="Practice inputs"
        value={indices}
        onChange={({ target }) => setIndices(target.value)}
      />
      <Select
        label="Observation"
        value={observation}
        options={[
          ['behavior', 'Behaviour'],
          ['activations', 'With activations'],
        ]}
        onChange={setObservation}
      />
      {choice && (
        <Select label="Network" value={choice} options={choices.map((one) => [one, one])} onChange={setChoice} />
      )}
      <Button look="primary" onClick={run}>
        Call
      </Button>
      {takesPatch && <span className="muted">It tries the script's patch, and commits it.</span>}
    </>
  );
}
