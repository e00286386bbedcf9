import { useId, useState } from 'react';
import { useCall } from '../host/use-call';
import type { ModelInfo } from '../state/app';
import { Button } from '../ui/Button';
import { Choice } from '../ui/Choice';
import { useInspector } from './store';

const compareWith = (compared: string | undefined): void =>
  useInspector.setState({ compared, ...(compared !== undefined && { showsChanges: true }) });

function CompareForm({ model }: { model: ModelInfo }) {
  const [text, setText] = useState('');
  const [isWanted, setWanted] = useState(false);
  const cached = useCall('models', isWanted ? {} : undefined).data?.cached ?? [];
  const ids = new Set(
    cached.flatMap(({ model_id, problem }) => (problem || model_id === model.model_id ? [] : model_id)),
  );
  const list = useId();
  return (
    <form
      className="row"
      onSubmit={(event) => {
        event.preventDefault();
        if (text.trim()) compareWith(text.trim());
      }}
    >
      <input
        className="compare-field"
        aria-label="Checkpoint to compare with"
        placeholder="Another checkpoint: a Hub id or a full path"
        list={list}
        value={text}
        onFocus={() => setWanted(true)}
        onChange={(event) => setText(event.target.value)}
      />
      <datalist id={list}>
        {[...ids].map((id) => (
          <option key={id} value={id} />
        ))}
      </datalist>
      <Button type="submit" disabled={!text.trim()}>
        Compare
      </Button>
    </form>
  );
}

/** Chooses between one tensor and the whole patch, and what the patched side is. */
export function CompareBar({ model, canCompare }: { model: ModelInfo; canCompare: boolean }) {
  const compared = useInspector((state) => state.compared);
  const showsChanges = useInspector((state) => state.showsChanges);
  return (
    <div className="bar">
      <Choice
        label="Scope"
        value={showsChanges ? 'changes' : 'tensor'}
        options={[
          ['tensor', 'One tensor'],
          ['changes', 'All changes'],
        ]}
        onChange={(scope) => useInspector.setState({ showsChanges: scope === 'changes' })}
      />
      <span className="grow" />
      {canCompare && compared !== undefined && (
        <>
          <span className="clipped" title={compared}>
            The patched side is <code>{compared}</code>
          </span>
          <Button onClick={() => compareWith(undefined)}>Back to the script</Button>
        </>
      )}
      {canCompare && (
        <div hidden={compared !== undefined}>
          <CompareForm model={model} />
        </div>
      )}
    </div>
  );
}
