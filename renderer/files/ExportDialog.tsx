import { formatBytes } from '../../main/common/text';
import { type Quant, QUANTS } from '../../main/patch/exchange/gguf/quants';
import { type Query, useCall } from '../host/use-call';
import { Button } from '../ui/Button';
import { Choice } from '../ui/Choice';
import { Dialog } from '../ui/Dialog';
import { ProgressBar } from '../ui/states';
import { exportAs, type Format, useExporting } from './export';
import { Verdict } from './FilePicker';

const FORMATS: [Format, string][] = [
  ['checkpoint', 'Checkpoint'],
  ['lora', 'LoRA adapter'],
  ['gguf', 'GGUF'],
  ['compact', 'Compact patch'],
];

const PURPOSES: Record<Format, string> = {
  checkpoint: 'The whole patched model, for transformers. It is exact.',
  lora: 'A small adapter for PEFT. It is exact for a change to a few rows or columns, and holds no norm or bias.',
  gguf: 'The whole patched model for llama.cpp, with a Modelfile for Ollama.',
  compact: 'A small file to share. Intraweight rebuilds this very patch from it and the same model.',
};

const PRECISIONS: Record<Quant, string> = {
  f16: 'Nearly exact',
  bf16: 'Exact for a BF16 model',
  q8_0: 'About half the size',
};

const close = (): void => useExporting.setState({ patch: undefined });

function Preview({ query: { data, error, loading, progress } }: { query: Query<'previewGguf'> }) {
  if (error)
    return (
      <p className="bad words" role="alert">
        {error}
      </p>
    );
  if (loading || !data) return <ProgressBar progress={progress ?? { label: 'Measuring what survives' }} />;
  return (
    <div className="stack" role="status">
      <p>{data.summary}</p>
      {data.warnings.map((warning) => (
        <p key={warning} className="caution words">
          {warning}
        </p>
      ))}
    </div>
  );
}

export function ExportDialog() {
  const { patch, format, quant } = useExporting();
  const isGguf = format === 'gguf';
  const preview = useCall('previewGguf', patch && isGguf ? { patch: patch.sha256, quant } : undefined);
  if (!patch) return null;
  const proceed = (): Promise<void> => {
    close();
    return exportAs(format, patch);
  };
  return (
    <Dialog label="Export" className="export-dialog" onClose={close}>
      <div className="stack">
        <h2>Export</h2>
        <Verdict patch={patch.sha256} />
        <Choice
          label="Format"
          value={format}
          options={FORMATS}
          onChange={(one) => useExporting.setState({ format: one })}
        />
        <p className="muted">{PURPOSES[format]}</p>
        {isGguf && (
          <>
            <div className="row">
              <Choice
                label="Precision"
                value={quant}
                options={QUANTS.map((one) => [one, one])}
                onChange={(one) => useExporting.setState({ quant: one })}
              />
              <span className="muted grow">{PRECISIONS[quant]}</span>
              {preview.data && !preview.loading && <span className="figure">{formatBytes(preview.data.bytes)}</span>}
            </div>
            <Preview query={preview} />
          </>
        )}
        <div className="row end">
          <Button onClick={close}>Cancel</Button>
          {/* It waits for the preview, so that no warning goes unseen. */}
          <Button look="primary" disabled={preview.loading || preview.error !== undefined} onClick={proceed}>
            Choose where…
          </Button>
        </div>
      </div>
    </Dialog>
  );
}
