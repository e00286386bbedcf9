import { FolderOpen } from 'lucide-react';
import type { Family } from '../../main/benches/wspbench/task';
import { chooseAndOpen } from '../files/drop';
import { useCall } from '../host/use-call';
import { isSameCircuit, openCircuit } from '../state/circuit';
import { Button } from '../ui/Button';
import { NumberField } from '../ui/NumberField';
import { useKept } from '../ui/use-kept';
import './circuits.css';
import { FAMILIES } from './families';

export function CircuitsPage() {
  const [seed, setSeed] = useKept('circuit seed', 1);
  const attempts = useCall('attempts', {}).data?.attempts ?? [];
  const drafts = useCall('drafts', {}).data ?? [];
  return (
    <section className="sheet stack" aria-label="Circuits">
      <div className="row">
        <div className="grow">
          <h2 className="page-title">Circuits</h2>
          <p className="muted">
            WSPBench's six kinds of task, on networks small enough to read whole. They need no download.
          </p>
        </div>
        <label className="row">
          Seed <NumberField label="Seed" whole min={0} max={1e9} value={seed} onChange={setSeed} />
        </label>
        <Button icon={FolderOpen} onClick={() => chooseAndOpen('folder', "Open a WSPBench task's folder")}>
          Open a task's folder…
        </Button>
      </div>
      <div className="cards">
        {(Object.keys(FAMILIES) as Family[]).map((family) => {
          const { title, skill, summary } = FAMILIES[family];
          const task = { family, seed };
          const isSolved = attempts.some((one) => one.outcome?.success && isSameCircuit(one.task, task));
          const isBegun = drafts.some((one) => !one.isEmpty && isSameCircuit(one.circuit?.task, task));
          return (
            <Button key={family} className="card" onClick={() => openCircuit(task)}>
              <strong>{title}</strong>
              <span className="row tight">
                <span className="badge">{skill}</span>
                {isSolved ? (
                  <span className="badge good">Solved</span>
                ) : (
                  isBegun && <span className="badge">Has a draft</span>
                )}
              </span>
              <span className="muted">{summary}</span>
            </Button>
          );
        })}
      </div>
    </section>
  );
}
