// Exports of the patch on screen.
import { create } from 'zustand';
import { formatBytes } from '../../main/common/text';
import type { Progress, Work } from '../../main/common/work';
import { DEFAULT_QUANT, type Quant } from '../../main/patch/exchange/gguf/quants';
import { call, type Input, latestOnly } from '../host/client';
import { notify, shortName, useApp } from '../state/app';
import { currentDraft } from '../state/draft';
import { heldAt } from '../state/script';
import { chooseDestination, currentPatch } from './save';

export type Format = Input<'exportPatch'>['as'] | 'compact';

type Exported = Awaited<ReturnType<typeof currentPatch>>;

/** The dialog is open while there is a `patch`. It keeps its choices from one export to the next. */
export const useExporting = create<{ progress?: Progress; patch?: Exported; format: Format; quant: Quant }>(() => ({
  format: 'checkpoint',
  quant: DEFAULT_QUANT,
}));

/** Starts a new export's signal, which cancels the one before. */
export const cancelExport = latestOnly();

async function withProgress<T>(job: (work: Work) => Promise<T>): Promise<T> {
  const onProgress = (progress: Progress): void => useExporting.setState({ progress });
  try {
    onProgress({ label: 'Exporting' });
    return await job({ signal: cancelExport(), onProgress });
  } finally {
    useExporting.setState({ progress: undefined });
  }
}

async function writeFolder(input: Input<'exportPatch'>, extent: string): Promise<void> {
  const { notes, accept: rank } = await withProgress((work) => call('exportPatch', input, work));
  const action = { label: 'Write it anyway', run: () => writeFolder({ ...input, rank }, extent) };
  notify(notes.join(' ') + extent, { stays: true, ...(rank !== undefined && { isError: true, action }) });
}

async function writeCompact(path: string, { sha256, extent }: Exported): Promise<void> {
  const saved = await withProgress((work) => call('savePatch', { path, patch: sha256, compact: true }, work));
  const sizes = `It rebuilds the patch of ${formatBytes(saved.plain_bytes)} exactly.`;
  notify(`Wrote ${formatBytes(saved.bytes)} to ${path}. ${sizes}${extent}`, { stays: true });
}

async function patchToExport(): Promise<Exported> {
  const patch = await currentPatch();
  if (patch.changed_parameters > 0) return patch;
  throw new Error(
    heldAt() === undefined
      ? 'The script changes no weight, so there is nothing to export. Write an edit first.'
      : 'The replay has changed no weight yet, so there is nothing to export. Step forward, or end the replay.',
  );
}

/** The model, the draft and the kind of export, such as SmolLM2-360M-Instruct-alias-gguf-q8_0. */
function suggestedName(kind: string): string {
  const model = useApp.getState().status?.model;
  const parts = [
    model && shortName(model.model_id, model.folder),
    currentDraft().name?.replace(/\..*/, '') || 'patched',
  ];
  return [...parts.filter(Boolean), kind].join('-').replaceAll('.', '_');
}

const FOLDERS = { checkpoint: 'checkpoint', lora: 'adapter', gguf: 'GGUF file' };

/** Asks where, and writes it. */
export async function exportAs(format: Format, given?: Exported): Promise<void> {
  const patch = given ?? (await patchToExport());
  const { sha256, extent } = patch;
  if (format === 'compact') {
    const path = await chooseDestination('Save the compact patch file', suggestedName(format), '.safetensors', sha256);
    if (path !== undefined) await writeCompact(path, patch);
    return;
  }
  const quant = format === 'gguf' ? useExporting.getState().quant : undefined;
  const name = suggestedName(quant ? `${format}-${quant}` : format);
  const path = await chooseDestination(`Name a new folder for the ${FOLDERS[format]}`, name, '', sha256);
  if (path !== undefined) await writeFolder({ path, patch: sha256, as: format, quant }, extent);
}

export async function showExport(format?: Format): Promise<void> {
  useExporting.setState({ patch: await patchToExport(), ...(format && { format }) });
}
