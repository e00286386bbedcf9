// From a cell to its weights, and to statements in the script.
import { useState } from 'react';
import { call, type Input } from '../host/client';
import { evaluate } from '../state/evaluation';
import { useInspected } from '../state/inspected';
import { addStatement } from '../state/script';
import { attempt, Button } from '../ui/Button';
import { Choice } from '../ui/Choice';
import { NumberField } from '../ui/NumberField';
import { useKept } from '../ui/use-kept';
import { inspect } from '../weights/store';
import type { Part } from './cells';

type Fact = Pick<Input<'factEdit'>, 'pair' | 'metric' | 'written' | 'raw'>;

function FactEdit({ part: { layer, back }, fact }: { part: Part; fact: Fact }) {
  const [answer, setAnswer] = useKept('new answer', '');
  const [isBusy, setBusy] = useState(false);
  const add = async (): Promise<void> => {
    if (isBusy || answer.trim() === '') return;
    setBusy(true);
    addStatement(await call('factEdit', { ...fact, layer, back, answer }).finally(() => setBusy(false)));
    // It was asked for, so it runs even if it is heavy.
    await evaluate();
  };
  return (
    <div className="row">
      <input
        className="grow"
        aria-label="New answer"
        placeholder="A new answer"
        spellCheck={false}
        value={answer}
        onChange={(event) => setAnswer(event.target.value)}
        onKeyDown={({ key, nativeEvent }) => key === 'Enter' && !nativeEvent.isComposing && attempt(add)}
      />
      <Button
        disabled={isBusy || answer.trim() === ''}
        aria-busy={isBusy}
        title={`Add a statement that makes MLP ${layer} give this answer. An early layer at the subject's last token spares most other facts`}
        onClick={add}
      >
        Edit the fact
      </Button>
    </div>
  );
}

export function Edits({ part, fact }: { part: Part; fact: Fact }) {
  const { isEditable } = useInspected();
  const [factor, setFactor] = useKept('traced factor', 2);
  // The residual has no weights, so its layer's two halves stand in for it.
  const [half, setHalf] = useState<'mlp' | 'attention'>('mlp');
  const component = { kind: part.kind === 'residual' ? half : part.kind, layer: part.layer, index: part.index };
  const scale = async (by: number): Promise<void> =>
    addStatement((await call('componentEdit', { ...component, factor: by })).statement);
  const open = async (): Promise<void> => {
    const { tensor, region } = await call('componentEdit', { ...component, factor: 1 });
    inspect(
      tensor,
      region.map(([start, stop]) => [start, stop]),
    );
  };
  return (
    <div className="trace-edits" role="group" aria-label="Edits">
      {part.kind === 'residual' && (
        <Choice
          label="Part of the layer"
          value={half}
          options={[
            ['mlp', `MLP ${part.layer}`],
            ['attention', `Attention ${part.layer}`],
          ]}
          onChange={setHalf}
        />
      )}
      <div className="row">
        {isEditable && (
          <>
            <Button title="Add a statement that zeroes what it writes, at every token" onClick={() => scale(0)}>
              Silence
            </Button>
            <span className="row tight">
              <Button
                title="Add a statement that multiplies what it writes, at every token"
                onClick={() => scale(factor)}
              >
                Scale by
              </Button>
              <NumberField label="Factor" value={factor} onChange={setFactor} />
            </span>
          </>
        )}
        <Button aria-label="Open its weights" title="Open the weights that it writes by" onClick={open}>
          Weights
        </Button>
      </div>
      {isEditable && <FactEdit part={part} fact={fact} />}
    </div>
  );
}
