import { Equal } from 'lucide-react';
import { useState } from 'react';
import { useCall } from '../host/use-call';
import type { ModelInfo } from '../state/app';
import { Button } from '../ui/Button';
import { Choice } from '../ui/Choice';
import { figure } from '../ui/format';
import { Awaited, Empty } from '../ui/states';
import { BaseTag, PatchTag } from '../ui/tags';
import { inspect } from '../weights/store';
import type { Place } from './NextTokens';

const moduleOf = (tensor: string): string => tensor.split('.').at(-2)!;

export function Neurons({ place, layer, model }: { place: Place; layer: number; model: ModelInfo }) {
  const [by, setBy] = useState<'activation' | 'change'>('activation');
  const [scope, setScope] = useState<'all' | 'one'>('all');
  const query = useCall('neurons', { ...place, by, layer: scope === 'one' ? layer : undefined }, { wait: 60 });
  const across: [number, number] = [0, model.hidden];
  return (
    <>
      <div className="row neuron-options">
        <Choice
          label="Order"
          value={by}
          options={[
            ['activation', 'Most active'],
            ['change', 'Most changed'],
          ]}
          onChange={setBy}
        />
        <Choice
          label="Layers"
          value={scope}
          options={[
            ['all', 'All layers'],
            ['one', `Layer ${layer}`],
          ]}
          onChange={setScope}
        />
      </div>
      <Awaited query={query} loading="Running the model">
        {(neurons, { patch }) => {
          if (neurons.length === 0) return <Empty icon={Equal} title="The patch changes no neuron here" />;
          const largest = Math.max(...neurons.flatMap(({ base, patched }) => [Math.abs(base), Math.abs(patched)]));
          return (
            <table className="data compact neurons narrow" aria-label="Neurons">
              <thead>
                <tr>
                  <th>Layer</th>
                  <th>Neuron</th>
                  <th>
                    <BaseTag />
                  </th>
                  <th>
                    <PatchTag hash={patch} />
                  </th>
                  <th>Its weights</th>
                </tr>
              </thead>
              <tbody>
                {neurons.map((row) => {
                  const { reads, writes } = model.neurons[row.layer]!;
                  const link = (tensor: string, selection: Parameters<typeof inspect>[1]) => (
                    <Button
                      key={`${tensor} ${String(selection)}`}
                      look="quiet"
                      aria-label={`${moduleOf(tensor)} of neuron ${row.neuron} in layer ${row.layer}`}
                      onClick={() => inspect(tensor, selection)}
                    >
                      {moduleOf(tensor)}
                    </Button>
                  );
                  return (
                    <tr key={`${row.layer} ${row.neuron}`}>
                      <td>{row.layer}</td>
                      <td>{row.neuron}</td>
                      {(['base', 'patched'] as const).map((side) => (
                        <td key={side}>
                          <span className="row">
                            <span className="figure">{figure(row[side])}</span>
                            <i
                              style={{ width: (90 * Math.abs(row[side])) / largest, background: `var(--${side}-mark)` }}
                            />
                          </span>
                        </td>
                      ))}
                      <td>
                        {reads.map(({ tensor, first }) =>
                          link(tensor, model.transposed ? [across, first + row.neuron] : [first + row.neuron, across]),
                        )}
                        {link(writes, model.transposed ? [row.neuron, across] : [across, row.neuron])}
                      </td>
                    </tr>
                  );
                })}
              </tbody>
            </table>
          );
        }}
      </Awaited>
    </>
  );
}
