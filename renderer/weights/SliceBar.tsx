// The selected slice, and what can be done to it. Every change becomes a line of the script.
import { X } from 'lucide-react';
import { type FormEvent, useState } from 'react';
import { formatCount, formatShape, quote } from '../../main/common/text';
import { download } from '../files/download';
import { call, callForBytes } from '../host/client';
import { notify, type TensorEntry } from '../state/app';
import { useInspected } from '../state/inspected';
import { addStatement } from '../state/script';
import { attempt, Button } from '../ui/Button';
import { type Block, matrixOf, seek, select, selectionOf, shapeOf, sizeOf, useInspector } from './store';

export interface Typing {
  action: 'Fill' | 'Scale' | 'Type';
  text: string;
}

const HINTS = { Fill: 'One number', Scale: 'A factor', Type: 'A number, or one for each cell' };

function numbersIn(text: string): number[] {
  return text
    .replaceAll('−', '-')
    .split(/[\s,;[\]]+/)
    .filter(Boolean)
    .map((word) => {
      if (Number.isFinite(Number(word))) return Number(word);
      throw new Error(`Found ${quote(word)}; expected a number such as -0.25.`);
    });
}

function statementFor({ action, text }: Typing, code: string, shape: number[]): string {
  const numbers = numbersIn(text);
  if (numbers.length === 1) return `${code} ${action === 'Scale' ? '*=' : '='} ${numbers[0]}`;
  const size = sizeOf(shape);
  if (action !== 'Type' || numbers.length !== size)
    throw new Error(
      `Found ${numbers.length} numbers; expected one${action === 'Type' && size > 1 ? `, or ${formatCount(size)}` : ''}. Use a point for decimals.`,
    );
  const nested = (values: number[], [length, ...rest]: number[]): string => {
    const step = values.length / length!;
    const parts =
      rest.length === 0
        ? values
        : Array.from({ length: length! }, (_, i) => nested(values.slice(i * step, (i + 1) * step), rest));
    return `[${parts.join(', ')}]`;
  };
  return `${code} = ${nested(numbers, shape)}`;
}

/** `5`, `2:9`, `:9` or nothing for all, as in a script. */
function rangeIn(text: string, length: number): [number, number] | undefined {
  const [, from = '', colon, to = ''] = /^\s*(\d*)\s*(:?)\s*(\d*)\s*$/.exec(text) ?? [text, 'x'];
  const [start, stop] = [Number(from), to ? Number(to) : colon || !from ? length : Number(from) + 1];
  return start < stop && stop <= length && (colon || !to) ? [start, stop] : undefined;
}

function RangeField({ axis, tensor, block }: { axis: keyof Block; tensor: TensorEntry; block: Block | undefined }) {
  const [typed, setTyped] = useState<string>();
  const size = matrixOf(tensor);
  const [start, stop] = block?.[axis] ?? [0, size[axis]];
  const range = typed === undefined ? undefined : rangeIn(typed, size[axis]);
  const commit = (): void => {
    if (range) seek({ rows: [0, size.rows], columns: [0, size.columns], ...block, [axis]: range });
    setTyped(undefined);
  };
  return (
    <input
      className="mono range"
      aria-label={axis === 'rows' ? 'Selected rows' : 'Selected columns'}
      title={`An index or start:stop, below ${size[axis]}`}
      placeholder={axis}
      aria-invalid={typed !== undefined && !range}
      value={typed ?? (stop - start === size[axis] ? '' : stop - start === 1 ? start : `${start}:${stop}`)}
      onChange={(event) => setTyped(event.target.value)}
      onBlur={commit}
      onKeyDown={({ key }) => key === 'Enter' && commit()}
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
  const { block, sides, copied } = useInspector();
  const isWritable = useInspected().isEditable && tensor.writable;
  const slice = { tensor: tensor.name, selection: selectionOf(tensor, block), patch };
  const shape = shapeOf(tensor, block);
  const side = sides === 'both' ? 'patched' : sides;
  const code = (): Promise<string> => call('sliceCode', slice);

  const close = (): void => {
    setTyping(undefined);
    document.querySelector<HTMLElement>('.heatmap canvas')?.focus();
  };
  const write = (event: FormEvent): void => {
    event.preventDefault();
    attempt(async () => {
      addStatement(statementFor(typing!, await code(), shape));
      close();
    });
  };
  const copy = async (): Promise<void> => {
    const text = await code();
    useInspector.setState({ copied: { code: text, shape } });
    await navigator.clipboard?.writeText(text).catch(() => undefined);
    notify(`Copied ${text}. Select a slice of the same shape, and paste.`);
  };
  const paste = async (): Promise<void> => {
    if (formatShape(copied!.shape) !== formatShape(shape))
      throw new Error(
        `${copied!.code} has the shape ${formatShape(copied!.shape)}; the selection has ${formatShape(shape)}. Select a slice of the same shape.`,
      );
    addStatement(`${await code()} = ${copied!.code}`);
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
      {tensor.shape.length > 1 && <RangeField axis="rows" tensor={tensor} block={block} />}
      <RangeField axis="columns" tensor={tensor} block={block} />
      <Button icon={X} label="Clear the selection" disabled={!block} onClick={() => select(undefined)} />
      {typing ? (
        <form className="row grow" onSubmit={write} onKeyDown={({ key }) => key === 'Escape' && close()}>
          <input
            autoFocus
            className="grow mono"
            aria-label={`${typing.action}: ${HINTS[typing.action].toLowerCase()}`}
            placeholder={HINTS[typing.action]}
            value={typing.text}
            onChange={(event) => setTyping({ ...typing, text: event.target.value })}
          />
          <Button type="submit" look="primary" disabled={!typing.text.trim()}>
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
            <Button look="quiet" onClick={copy}>
              Copy
            </Button>
            <Button
              look="quiet"
              disabled={!copied || !isWritable}
              title={copied && `Paste ${copied.code}`}
              onClick={paste}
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
                title={`Export the ${side} values`}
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
