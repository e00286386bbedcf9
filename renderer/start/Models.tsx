import { useState } from 'react';
import { formatBytes } from '../../main/common/text';
import { useCall } from '../host/use-call';
import { ModelArrival } from '../shell/gates';
import { openModel, shortName, useApp } from '../state/app';
import { Button } from '../ui/Button';
import { Awaited } from '../ui/states';

interface RowProps {
  model: { model_id: string; revision: string; memory?: number; fit: 'whole' | 'low' | 'none'; problem?: string };
  facts: (string | false | undefined)[];
  note?: string;
  cached: boolean;
}

function ModelRow({ model: { model_id, revision, memory, fit, problem }, facts, note, cached }: RowProps) {
  const isOpen = useApp(({ model }) => model?.model_id === model_id && model.revision === revision);
  const name = shortName(model_id);
  const verb = problem ? 'Browse' : cached ? 'Open' : 'Download';
  return (
    <div className="list-row entry-text">
      <span className="grow">
        <span className="row" title={`${model_id}@${revision}`}>
          <strong className="clipped">{name}</strong>
          {fit !== 'whole' && (
            <span className="badge caution">{fit === 'low' ? 'low-memory mode' : 'too large to run'}</span>
          )}
        </span>
        <small className="muted">
          {[...facts, memory && `${formatBytes(memory)} of memory`].filter(Boolean).join(' · ')}
        </small>
        {(problem ?? note) && <small className="muted">{problem ?? note}</small>}
      </span>
      {isOpen ? (
        <span className="badge good">In use</span>
      ) : (
        <Button aria-label={`${verb} ${name}`} onClick={() => openModel(`${model_id}@${revision}`)}>
          {verb}
        </Button>
      )}
    </div>
  );
}

export function Models() {
  const query = useCall('models', {});
  const arriving = useApp(({ status }) => status?.opening !== undefined);
  const [reference, setReference] = useState('');
  return (
    <section className="stack" aria-label="Models">
      <h3 className="eyebrow">Models</h3>
      {arriving && (
        <div className="boxed">
          <ModelArrival />
        </div>
      )}
      <Awaited query={query} loading="Looking in the Hugging Face cache">
        {({ suggested, cached, cache }) => {
          const same = (a: RowProps['model']) => (b: RowProps['model']) =>
            a.model_id === b.model_id && a.revision === b.revision;
          const others = cached.filter((model) => !suggested.some(same(model)));
          return (
            <>
              <div className="boxed">
                {suggested.map((model) => {
                  const here = cached.some(same(model));
                  return (
                    <ModelRow
                      key={model.model_id}
                      model={model}
                      note={model.note}
                      cached={here}

                      facts={[
                        model.licence,
                        `${formatBytes(model.downloadBytes)} ${here ? 'in the cache' : 'to download'}`,
                      ]}
                    />
                  );
                })}
              </div>
              {others.length > 0 && (
                <>
                  <h3 className="eyebrow" title={cache}>
                    Also in the Hugging Face cache
                  </h3>
                  <div className="boxed">
                    {others.map((model) => (
                      <ModelRow
                        key={model.model_id + model.revision}
                        model={model}
                        cached

                        facts={[`${model.model_id}@${model.revision.slice(0, 7)}`, formatBytes(model.bytes)]}
                      />
                    ))}
                  </div>
                </>
              )}
            </>
          );
        }}
      </Awaited>
      <form
        className="row"
        onSubmit={(event) => {
          event.preventDefault();
          void openModel(reference);
        }}
      >
        <input
          className="grow"
          aria-label="Hub id"
          spellCheck={false}
          placeholder="Another model on the Hub: owner/name, owner/name@revision or its address"
          value={reference}
          onChange={(event) => setReference(event.target.value)}
        />
        <Button type="submit" disabled={!reference.trim()}>
          Fetch
        </Button>
      </form>
    </section>
  );
}
