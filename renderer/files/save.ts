import { call } from '../host/client';
import { notify } from '../state/app';
import { changeDraft, currentDraft } from '../state/draft';
import { buildPatch } from '../state/evaluation';
import { activeScript } from '../state/script';
import { fileName } from '../ui/format';
import { shortHash } from '../ui/tags';
import { choose } from './choose';

async function chooseDestination(title: string, stem: string | undefined, ending: string): Promise<string | undefined> {
  const name = (stem?.replace(/\..*/, '').replace(/[^\p{L}\p{N}_-]+/gu, '-') || 'untitled') + ending;
  const choice = await choose({ mode: 'save', title, name }, ending);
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

export async function savePatch(): Promise<void> {
  const { patch, diagnostics } = await buildPatch(activeScript());
  if (!patch)
    throw new Error(`The script has no patch to save. Line ${diagnostics[0]!.line}: ${diagnostics[0]!.message}`);
  const path = await chooseDestination('Save the patch file', currentDraft().name, '.safetensors');
  if (path === undefined) return;
  await call('savePatch', { path, patch: patch.sha256 });
  notify(`Saved patch ${shortHash(patch.sha256)} as ${path}`);
}

export async function saveTask(): Promise<void> {
  const task = currentDraft().own!;
  const path = await chooseDestination('Save the task', task.title.toLowerCase(), '.task.json');
  if (path === undefined) return;
  await call('saveTask', { path, task });
  notify(`Saved ${path}`);
}
