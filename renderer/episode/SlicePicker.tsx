import { formatShape } from '../../main/common/text';
import { useApp } from '../state/app';
import { Select } from '../ui/Choice';
import { showToken } from '../ui/format';
import { TokenSearch } from '../weights/TokenSearch';
import { nounOf, type Slice, type Source } from './slices';

interface Props {
  /** Tells its fields from those of the form's other pickers. */
  name: string;
  sources: readonly Source[];
  slice: Slice;
  onChange(slice: Slice): void;
}

export function SlicePicker({ name, sources, slice: { key, ranges }, onChange }: Props) {
  const source = sources.find((one) => one.key === key);
  const row = source?.hasTokenRows && /^\d+$/.test(ranges[0] ?? '') ? Number(ranges[0]) : undefined;
  const token = useApp(({ vocabulary }) => (row === undefined ? undefined : vocabulary?.[row]));
  const setRange = (axis: number, text: string): void =>
    onChange({ key, ranges: source!.shape.map((_, i) => (i === axis ? text : (ranges[i] ?? ''))) });
  const options = sources.map((one): [string, string] => [one.key, `${one.label}  ${formatShape(one.shape)}`]);
  return (
    <div className="row wrap slice-picker" role="group" aria-label={name}>
      <Select
        label="Tensor or array"
        value={key}
        options={source ? options : [[key, 'Choose one'], ...options]}
        onChange={(next) => onChange({ key: next, ranges: [] })}
      />
      {source?.shape.map((length, axis) => (
        <input
          key={axis}
          className="mono"
          aria-label={source.shape.length > 2 ? `Dimension ${axis}` : `The ${nounOf(source, axis)}s`}
          title={`An index or start:stop, as in NumPy. There are ${length}.`}
          placeholder={source.shape.length > 2 ? `all ${length}` : `all ${nounOf(source, axis)}s`}
          spellCheck={false}
          value={ranges[axis] ?? ''}
          onChange={({ target }) => setRange(axis, target.value)}
        />
      ))}
      {source?.hasTokenRows && (
        <TokenSearch shows={token && showToken(token)} onPick={(id) => setRange(0, String(id))} />
      )}
    </div>
  );
}
