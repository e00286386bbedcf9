import { call } from '../host/client';
import { notify } from '../state/app';
import { changeDraft, currentDraft } from '../state/draft';
import { buildPatch, runIfWaiting } from '../state/evaluation';
import { activeScript, heldAt } from '../state/script';
import { fileName } from '../ui/format';
import { shortHash } from '../ui/tags';
import { choose } from './choose';

export async function chooseDestination(
  title: string,
  stem: string | undefined,
  ending: string,
  patch?: string,
): Promise<string | undefined> {
  const name = (stem?.replace(/\..*/, '').replace(/[^\p{L}\p{N}_-]+/gu, '-') || 'untitled') + ending;
  const choice = await choose({ mode: 'save', title, name }, ending, patch);
  return typeof choice === 'string' ? choice : undefined;
}

export async function saveScript(asNew: boolean): Promise<void> {
  const { file, name } = currentDraft();
  const known = asNew ? undefined : file;
  const path = known?.path ?? (await chooseDestination('Save the script', name, '.patch.py'));
  if (path === undefined) return;
  const { script, folder } = currentDraft();
  changeDraft({
    ...(await call('saveScript', { path, script, folder, replaces: known?.sha256 })),
    name: fileName(path),
  });
  notify(`Saved ${path}`);
}

/** The patch on screen, and a sentence to add if a replay holds part of the script back. */
export async function currentPatch() {
  await runIfWaiting();
  const step = heldAt();
  const { patch, diagnostics } = await buildPatch(activeScript());
  if (!patch)
    throw new Error(`The script has no patch to save. Line ${diagnostics[0]!.line}: ${diagnostics[0]!.message}`);
  return { ...patch, extent: step === undefined ? '' : ` It holds the script up to step ${step} of the replay.` };
}

export async function savePatch(): Promise<void> {
  const patch = await currentPatch();
  const path = await chooseDestination('Save the patch file', currentDraft().name, '.safetensors', patch.sha256);
  if (path === undefined) return;
  await call('savePatch', { path, patch: patch.sha256 });
  notify(`Saved patch ${shortHash(patch.sha256)} as ${path}${patch.extent && `.${patch.extent}`}`);
}

export async function saveTask(): Promise<void> {
  const task = currentDraft().own!;
  const path = await chooseDestination('Save the task', task.title.toLowerCase(), '.task.json');
  if (path === undefined) return;
  await call('saveTask', { path, task });
  notify(`Saved ${path}`);
}
