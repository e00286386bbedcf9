// The selected slice, and what can be done to it. Every change becomes a line of the script.
import { X } from 'lucide-react';
import { type FormEvent, useState } from 'react';
import { plural } from '../../main/common/text';
import { download } from '../files/download';
import { call, callForBytes } from '../host/client';
import type { TensorEntry } from '../state/app';
import { useInspected } from '../state/inspected';
import { addStatement } from '../state/script';
import { attempt, Button } from '../ui/Button';
import { copySlice, pasteSlice, VALUES } from './copy';
import { type Block, matrixOf, seek, select, selectionOf, shapeOf, typedRange, useInspector } from './store';
import { assignmentFor, rangeText, type Typing } from './typed';

const HINTS = { Fill: 'One number', Scale: 'A factor', Type: 'A number, or one for each cell' };
const AXES = ['rows', 'columns'] as const;

/** A mistake stays in its field. Anything else is selected, and rewritten as the script will have it. */
function RangeField({ axis, tensor, isMistake }: { axis: keyof Block; tensor: TensorEntry; isMistake: boolean }) {
  const { block, typed } = useInspector();
  const size = matrixOf(tensor);
  const shown = block?.[axis] ?? [0, size[axis]];
  const setField = (field: { text: string; said?: string } | undefined): void =>
    useInspector.setState({ typed: { ...typed, [axis]: field } });
  const commit = (): void => {
    const text = typed?.[axis]?.text.trim();
    if (text === undefined) return;
    const range = typedRange(tensor, axis, text);
    if ('mistake' in range) return setField({ text, said: range.mistake });
    const [[start, stop], written] = [range, text && rangeText(range)];
    if (rangeText(range) !== rangeText(shown))
      seek({ rows: [0, size.rows], columns: [0, size.columns], ...block, [axis]: range });
    if (written === text) return setField({ ...typed![axis], text });
    const noun = axis.slice(0, -1);
    const which = stop - start === 1 ? `${noun} ${start}` : `${axis} ${start} to ${stop - 1}`;
    setField({ text: written, said: `${text} selects ${which}, of ${plural(size[axis], noun)}.` });
  };
  return (
    <input
      className="mono range"
      aria-label={`Selected ${axis}`}
      title={`An index or start:stop, as in NumPy, or first-last. There are ${size[axis]}.`}
      placeholder={`all ${axis}`}
      spellCheck={false}
      aria-invalid={isMistake}
      value={typed?.[axis]?.text ?? (shown[1] - shown[0] === size[axis] ? '' : rangeText(shown))}
      onChange={({ target }) => setField({ text: target.value })}
      onBlur={commit}
      onKeyDown={({ key }) => (key === 'Enter' ? commit() : key === 'Escape' && setField(undefined))}
    />
  );
}

interface Props {
  tensor: TensorEntry;
  patch: string | null;
  typing: Typing | undefined;
  setTyping(typing: Typing | undefined): void;
}

export function SliceBar({ tensor, patch, typing, setTyping }: Props) {
  const { block, typed, sides, copied } = useInspector();
  const [refused, setRefused] = useState<{ typing: Typing; why: string }>();
  const isMistake = (axis: keyof Block): boolean =>
    typed?.[axis] !== undefined && 'mistake' in typedRange(tensor, axis, typed[axis].text);
  // While a field shows a mistake, nothing may act on the selection that was there before it.
  const isUnclear = AXES.some(isMistake);
  const isWritable = useInspected().isEditable && tensor.writable && !isUnclear;
  const why = refused?.typing === typing ? refused?.why : undefined;
  const slice = { tensor: tensor.name, selection: selectionOf(tensor, block), patch };
  const shape = shapeOf(tensor, block);
  const side = sides === 'both' ? 'patched' : sides;

  const close = (): void => {
    setTyping(undefined);
    document.querySelector<HTMLElement>('.heatmap canvas')?.focus();
  };
  const write = (event: FormEvent): void => {
    event.preventDefault();
    let assignment: string;
    try {
      assignment = assignmentFor(typing!, shape);
    } catch (error) {
      return setRefused({ typing: typing!, why: (error as Error).message });
    }
    // At once, so that a second Enter finds no form.
    close();
    attempt(async () => addStatement(`${await call('sliceCode', slice)} ${assignment}`));
  };
  const save = async (format: 'npy' | 'csv'): Promise<void> => {
    const bytes = await callForBytes('exportSlice', { ...slice, side, format });
    const part = slice.selection?.map((entry) => `.${[entry].flat().join('-')}`).join('') ?? '';
    download(
      `${tensor.name}${part}.${side}${side === 'base' || !patch ? '' : `-${patch.slice(0, 7)}`}.${format}`,
      new Blob([bytes]),
    );
  };

  return (
    <div className="bar wrap slice-bar" role="group" aria-label="Slice">
      {AXES.map(
        (axis) =>
          typed?.[axis]?.said && (
            <p key={axis} className={isMistake(axis) ? 'bad' : 'muted'} role={isMistake(axis) ? 'alert' : 'status'}>
              {typed[axis].said}
            </p>
          ),
      )}
      {why && (
        <p className="bad" role="alert">
          {why}
        </p>
      )}
      {AXES.slice(tensor.shape.length > 1 ? 0 : 1).map((axis) => (
        <RangeField key={axis} axis={axis} tensor={tensor} isMistake={isMistake(axis)} />
      ))}
      <Button icon={X} label="Clear the selection" disabled={!block && !typed} onClick={() => select(undefined)} />
      {typing ? (
        <form className="row grow" onSubmit={write} onKeyDown={({ key }) => key === 'Escape' && close()}>
          <input
            autoFocus
            className="grow mono"
            aria-label={`${typing.action}: ${HINTS[typing.action].toLowerCase()}`}
            placeholder={HINTS[typing.action]}
            aria-invalid={why !== undefined}
            value={typing.text}
            onChange={(event) => setTyping({ ...typing, text: event.target.value })}
          />
          <Button type="submit" look="primary" disabled={!typing.text.trim() || !isWritable}>
            Add line
          </Button>
          <Button look="quiet" onClick={close}>
            Cancel
          </Button>
        </form>
      ) : (
        <>
          <span className="row tight grow">
            {(['Fill', 'Scale', 'Type'] as const).map((action) => (
              <Button key={action} look="quiet" disabled={!isWritable} onClick={() => setTyping({ action, text: '' })}>
                {action}
              </Button>
            ))}
            <Button
              look="quiet"
              disabled={isUnclear}
              title={`Copy ${VALUES[side]}`}
              onClick={() => copySlice(slice, side, shape)}
            >
              Copy
            </Button>
            <Button
              look="quiet"
              disabled={!copied || !isWritable}
              title={copied && `Paste ${VALUES[copied.side]} of ${copied.code}`}
              onClick={() => pasteSlice(slice, shape, copied!)}
            >
              Paste
            </Button>
          </span>
          <span className="row tight">
            {(['npy', 'csv'] as const).map((format) => (
              <Button
                key={format}
                look="quiet"
                aria-label={`Export as .${format}`}
                disabled={isUnclear}
                title={`Export ${VALUES[side]}`}
                onClick={() => save(format)}
              >
                .{format}
              </Button>
            ))}
          </span>
        </>
      )}
    </div>
  );
}
