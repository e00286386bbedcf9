// A form for each of the four tools.
import type { ReactNode } from 'react';
import { useApp } from '../state/app';
import { Select } from '../ui/Choice';
import { showToken } from '../ui/format';
import { NumberField } from '../ui/NumberField';
import { TokenSearch } from '../weights/TokenSearch';
import { type Forms, KINDS, positionsOf } from './requests';
import { SlicePicker } from './SlicePicker';
import type { Source } from './slices';

interface Props<Tool extends keyof Forms> {
  form: Forms[Tool];
  change(changes: Partial<Forms[Tool]>): void;
}

const [MAX_LAYERS, MAX_POSITIONS, MAX_NEW_TOKENS] = [4, 16, 256];

const KIND_NAMES = {
  residual: 'Residual stream',
  attention: "Attention's output",
  mlp: "The MLP's output",
  statistics: 'Statistics of the stream',
  probabilities: 'Next-token probabilities',
};

const OPERATIONS = [
  ['replace', 'Replace it with other values'],
  ['add', 'Add other values to it'],
  ['outer', 'Add the outer product of two vectors'],
  ['scale', 'Multiply it by a number'],
  ['fill', 'Fill it with a number'],
] as const;

const toggled = <T,>(list: readonly T[], item: T): T[] =>
  list.includes(item) ? list.filter((one) => one !== item) : [...list, item];

const ascending = (numbers: readonly number[]): number[] => numbers.toSorted((a, b) => a - b);

const Field = ({ name, children }: { name: string; children: ReactNode }) => (
  <>
    <span className="muted">{name}</span>
    <div className="row wrap">{children}</div>
  </>
);

const Tick = (props: { checked: boolean; onChange(checked: boolean): void; children: ReactNode }) => (
  <label className="row figure">
    <input type="checkbox" checked={props.checked} onChange={({ target }) => props.onChange(target.checked)} />
    {props.children}
  </label>
);

interface ChipProps {
  label: string;
  isOn: boolean;
  disabled?: boolean;
  toggle(): void;
  children: ReactNode;
}

const Chip = ({ label, isOn, disabled, toggle, children }: ChipProps) => (
  <button
    type="button"
    className="chip"
    aria-label={label}
    title={label}
    aria-pressed={isOn}
    disabled={disabled && !isOn}
    onClick={toggle}
  >
    {children}
  </button>
);

const Lines = (props: { label: string; hint: string; value: string; onChange(text: string): void }) => (
  <textarea
    className="grow"
    spellCheck={false}
    aria-label={props.label}
    placeholder={`${props.label}. ${props.hint}`}
    value={props.value}
    onChange={({ target }) => props.onChange(target.value)}
  />
);

export const RunForm = ({ form, change }: Props<'run_target'>) => (
  <>
    <Field name="Ask">
      <Lines
        label="Prompts, one a line"
        hint="Or click a practice item."
        value={form.prompts}
        onChange={(prompts) => change({ prompts })}
      />
    </Field>
    <Field name="Answer in">
      <NumberField
        label="New tokens"
        whole
        min={1}
        max={MAX_NEW_TOKENS}
        value={form.tokens}
        onChange={(tokens) => change({ tokens })}
      />
      <span className="muted">tokens at most</span>
      <Tick checked={form.compare} onChange={(compare) => change({ compare })}>
        Base too
      </Tick>
    </Field>
  </>
);

export const ReadForm = ({ form, change, sources }: Props<'read_weights'> & { sources: Source[] }) => (
  <>
    <Field name="Read">
      <SlicePicker name="Slice to read" sources={sources} slice={form.slice} onChange={(slice) => change({ slice })} />
    </Field>
    <Field name="">
      <Tick checked={form.summary} onChange={(summary) => change({ summary })}>
        Only its mean, norm and range
      </Tick>
    </Field>
  </>
);

/** `pieces` has each text's tokens. */
export function InspectForm({ form, change, pieces }: Props<'inspect_target'> & { pieces: string[][] }) {
  const { model, vocabulary } = useApp();
  const shortest = Math.min(...pieces.map(({ length }) => length));
  const positions = positionsOf(form, shortest);
  return (
    <>
      <Field name="Read">
        <Lines
          label="Texts, one a line"
          hint="No chat template is added."
          value={form.texts}
          onChange={(texts) => change({ texts })}
        />
      </Field>
      {pieces.map((tokens, text) => (
        <Field key={text} name={text === 0 ? 'At' : ''}>
          <div className="chips" role="group" aria-label={`Tokens of text ${text + 1}`}>
            {tokens.map((piece, at) => (
              <Chip
                key={at}
                label={`Position ${at}: ${showToken(piece)}`}
                isOn={positions.includes(at)}
                disabled={at >= shortest || positions.length >= MAX_POSITIONS}
                toggle={() => change({ positions: ascending(toggled(positions, at)) })}
              >
                {showToken(piece)}
              </Chip>
            ))}
          </div>
        </Field>
      ))}
      <Field name="In layers">
        <div className="chips" role="group" aria-label="Layers">
          {Array.from({ length: model!.layers }, (_, layer) => (
            <Chip
              key={layer}
              label={`Layer ${layer}`}
              isOn={form.layers.includes(layer)}
              disabled={form.layers.length >= MAX_LAYERS}
              toggle={() => change({ layers: ascending(toggled(form.layers, layer)) })}
            >
              {layer}
            </Chip>
          ))}
        </div>
      </Field>
      <Field name="Show">
        {KINDS.map((kind) => (
          <Tick
            key={kind}
            checked={form.kinds.includes(kind)}
            onChange={() => change({ kinds: toggled(form.kinds, kind) })}
          >
            {KIND_NAMES[kind]}
          </Tick>
        ))}
        <Tick checked={form.compare} onChange={(compare) => change({ compare })}>
          Base too
        </Tick>
      </Field>
      {form.kinds.includes('probabilities') && (
        <Field name="Of tokens">
          <TokenSearch onPick={(id) => change({ tokenIds: [...new Set([...form.tokenIds, id])] })} />
          {form.tokenIds.map((id) => (
            <Chip
              key={id}
              label={`Remove token ${id}`}
              isOn
              toggle={() => change({ tokenIds: toggled(form.tokenIds, id) })}
            >
              {showToken(vocabulary?.[id] ?? `#${id}`)}
            </Chip>
          ))}
        </Field>
      )}
    </>
  );
}

export function WriteForm({ form, change, sources }: Props<'write_weights'> & { sources: Source[] }) {
  const { operation } = form;
  const tensors = sources.filter(({ kind }) => kind === 'tensor');
  return (
    <>
      <Field name="Change">
        <SlicePicker
          name="Slice to change"
          sources={tensors}
          slice={form.slice}
          onChange={(slice) => change({ slice })}
        />
      </Field>
      <Field name="How">
        <Select
          label="Operation"
          value={operation}
          options={OPERATIONS}
          onChange={(next) => change({ operation: next })}
        />
        {operation === 'fill' ? (
          <NumberField key="value" label="Number" value={form.value} onChange={(value) => change({ value })} />
        ) : (
          <>
            <span className="muted">×</span>
            <NumberField label="Factor" value={form.factor} onChange={(factor) => change({ factor })} />
          </>
        )}
      </Field>
      {operation !== 'fill' && operation !== 'scale' && (
        <Field name={operation === 'outer' ? 'Down' : 'Values'}>
          <SlicePicker
            name="Values to write"
            sources={sources}
            slice={form.from}
            onChange={(from) => change({ from })}
          />
        </Field>
      )}
      {operation === 'outer' && (
        <Field name="Across">
          <SlicePicker
            name="Second vector"
            sources={sources}
            slice={form.across}
            onChange={(across) => change({ across })}
          />
        </Field>
      )}
    </>
  );
}
