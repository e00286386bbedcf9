// A selected vector as tokens: its nearest rows, and the words that it promotes.
import { useState } from 'react';
import type { Ranked } from '../../main/patch/readout';
import type { Side } from '../../main/tensor/comparison';
import { useCall } from '../host/use-call';
import { type TensorEntry, useApp } from '../state/app';
import { Choice } from '../ui/Choice';
import { figure, showToken } from '../ui/format';
import { Awaited } from '../ui/states';
import { BaseTag, PatchTag } from '../ui/tags';
import { inspect, type Slice } from './store';

export const SETTLE_MS = 120;

function TokenList({ label, tokens, tensor }: { label: string; tokens: Ranked[]; tensor: TensorEntry }) {
  const vocabulary = useApp((state) => state.vocabulary);
  return (
    <div role="group" aria-label={label}>
      {tokens.map(({ id, value }) => (
        <button
          type="button"
          key={id}
          className="list-row"
          title={`Go to row ${id}`}
          onClick={() => inspect(tensor.name, [id, [0, tensor.shape[1]!]])}
        >
          <code className="grow clipped">{vocabulary ? showToken(vocabulary[id]!) : id}</code>
          <span className="muted figure">{figure(value)}</span>
        </button>
      ))}
      {tokens.length === 0 && <p className="muted">It is all zeros.</p>}
    </div>
  );
}

export function Neighbours({ slice, row, tensor }: { slice: Slice; row: number; tensor: TensorEntry }) {
  const query = useCall('neighbours', { tensor: slice.tensor, patch: slice.patch, row }, { wait: SETTLE_MS });
  return (
    <section aria-label="Nearest tokens">
      <h3>
        Nearest tokens <span className="muted">by centred cosine</span>
      </h3>
      <Awaited query={query} loading="Comparing every row">
        {({ base, patched }, { patch }) => (
          <div className="token-lists">
            <BaseTag />
            <PatchTag hash={patch ?? undefined} />
            <TokenList label="Nearest in the base" tokens={base} tensor={tensor} />
            <TokenList label="Nearest when patched" tokens={patched} tensor={tensor} />
          </div>
        )}
      </Awaited>
    </section>
  );
}

export function Words({ slice, shown }: { slice: Slice; shown: Side }) {
  const [side, setSide] = useState(shown);
  const output = useApp(({ model }) => model!.tensors.findLast(({ tokenRows }) => tokenRows))!;
  const query = useCall('words', { ...slice, side }, { wait: SETTLE_MS });
  return (
    <section aria-label="As words">
      <div className="row spread">
        <h3>As words</h3>
        <Choice
          label="Vector read"
          value={side}
          options={[
            ['base', 'Base'],
            ['patched', 'Patched'],
            ['difference', 'Δ'],
          ]}
          onChange={setSide}
        />
      </div>
      <Awaited query={query} loading="Reading it through the output matrix">
        {({ promoted, suppressed }, input) => (
          <div className="token-lists">
            <small className="muted">Promotes</small>
            <small className="muted row spread">
              Suppresses {input.side === 'base' ? <BaseTag /> : <PatchTag hash={input.patch ?? undefined} label="" />}
            </small>
            <TokenList label="Promoted" tokens={promoted} tensor={output} />
            <TokenList label="Suppressed" tokens={suppressed} tensor={output} />
          </div>
        )}
      </Awaited>
    </section>
  );
}
