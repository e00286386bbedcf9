import { lazy, Suspense } from 'react';
import { createRoot } from 'react-dom/client';
import type { Progress } from '../main/common/work';
import { start, submit, useStore } from './store';
import './styles.css';

const ScriptEditor = lazy(() => import('./editor/ScriptEditor'));

function Bar({ label, done, total }: Progress) {
  return (
    <label>
      {label} <progress value={done} max={total} />
    </label>
  );
}

function Answers({ name, rows }: { name: string; rows: { prompt: string; base?: string; patched?: string }[] }) {
  return (
    <table aria-label={name}>
      <thead>
        <tr>
          <th>Prompt</th>
          <th>Base</th>
          <th>Patched</th>
        </tr>
      </thead>
      <tbody>
        {rows.map(({ prompt, base, patched }, i) => (
          <tr key={i}>
            <td>{prompt}</td>
            <td>{base}</td>
            <td>{patched}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function App() {
  const { status, task, diagnostics, base, patched, grading, result, error } = useStore();
  const progress = grading ?? status?.opening?.progress ?? status?.model?.loading;
  const verdict = ({ success, text }: { success: boolean; text: string }): string => `${success ? '✓' : '✗'} ${text}`;
  return (
    <main>
      <h1>{task?.title ?? 'Intraweight'}</h1>
      <p>{task?.objective}</p>
      <Suspense>{task && <ScriptEditor />}</Suspense>
      <p role="alert">
        {error ??
          diagnostics.map(({ line, column, message }) => `Line ${line}, column ${column}: ${message}`).join(' ')}
      </p>
      <p>
        <button onClick={submit} disabled={!task || Boolean(grading)}>
          Submit
        </button>{' '}
        {progress && <Bar {...progress} />}
      </p>
      {result && (
        <h2>
          Reward <output aria-label="Reward">{result.reward.toFixed(3)}</output>
        </h2>
      )}
      {result && (
        <Answers
          name="Graded items"
          rows={result.items.map((item) => ({
            prompt: item.prompt,
            base: verdict(item.base),
            patched: verdict(item.edited),
          }))}
        />
      )}
      {task && (
        <Answers
          name="Practice answers"
          rows={task.practice.map(({ prompt }) => ({ prompt, base: base[prompt], patched: patched[prompt] }))}
        />
      )}
    </main>
  );
}

start();
createRoot(document.getElementById('root')!).render(<App />);
