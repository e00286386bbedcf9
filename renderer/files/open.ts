// Opening whatever the user picks or drops. The host tells what it is.
import { create } from 'zustand';
import { plural } from '../../main/common/text';
import type { Progress } from '../../main/common/work';
import type { Opened } from '../../main/workbench/opening';
import { call, delay, latestOnly } from '../host/client';
import { desktop } from '../host/desktop';
import { type ModelInfo, notify, openModel, refreshStatus, report, show, useApp } from '../state/app';
import { isBrowseOnly } from '../state/browsing';
import { openCircuit } from '../state/circuit';
import { currentDraft, newDraft, withTask } from '../state/draft';
import { openLesson } from '../state/lesson';
import { importRollouts } from '../state/review-list';
import { addOwnItems, adoptOwnTask, showScore } from '../state/tasks';
import { fileName } from '../ui/format';

export const useOpening = create<{ progress?: Progress }>(() => ({}));

const OPENING_POLL_MS = 300;

const nextSignal = latestOnly();

export function cancelOpeningFile(): void {
  nextSignal();
  useOpening.setState({ progress: undefined });
}

export async function withProgress<T>(label: string, job: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const signal = nextSignal();
  useOpening.setState({ progress: { label } });
  return job(signal).finally(() => signal.aborted || useOpening.setState({ progress: undefined }));
}

/** Waits until the model that is on its way is open, has failed or was cancelled. */
async function openingSettled(): Promise<{ model?: ModelInfo }> {
  for (;;) {
    await refreshStatus();
    const { status, model } = useApp.getState();
    if (!status?.opening || status.opening.error) return { model };
    await delay(OPENING_POLL_MS);
  }
}

/** `again` opens the same thing once more, after a change of model. */
export async function takeOpened(opened: Opened, name: string, again: () => Promise<void>): Promise<void> {
  if (opened.kind === 'model') {
    show('start');
    await refreshStatus();
  } else if (opened.kind === 'rollouts') {
    await importRollouts(opened.path, { name });
  } else if (opened.kind === 'circuit') {
    await openCircuit({ folder: opened.folder });
  } else if (opened.kind === 'lesson') {
    openLesson({ path: opened.path });
  } else if (opened.kind === 'task') {
    await adoptOwnTask(opened.task);
    if (isBrowseOnly()) notify('The task is kept in this draft. Open a model that can run to see its score.');
  } else if (opened.kind === 'items') {
    addOwnItems(opened.items);
    showScore('items');
    notify(
      `Added ${plural(opened.items.targets.length, 'target')} and ${plural(opened.items.controls.length, 'control')}.`,
    );
  } else if (opened.kind === 'needs-model') {
    const { model_id, revision } = opened;
    if (model_id === 'local')
      throw new Error(
        `${name} was made for a local checkpoint that isn't the open one. Open that model's folder first.`,
      );
    const warn = (): void =>
      notify(`${name} was made for ${model_id}, revision ${revision.slice(0, 7)}, which isn't the open model.`, {
        isError: true,
        stays: true,
        action: { label: 'Open that model', run },
      });
    const run = async (): Promise<void> => {
      await openModel(`${model_id}@${revision}`);
      const { model } = await openingSettled();
      if (model?.model_id === model_id && model.revision === revision) await again();
      else warn();
    };
    warn();
  } else {
    const { kind, script, folder, file, patch: origin, task } = opened;
    // A script that is opened over a circuit is taken to be for it.
    const { circuit } = currentDraft();
    const subject = kind === 'script' && circuit && { circuit: { task: circuit.task, fields: {} } };
    await newDraft({ script, name, folder, file, origin, ...(task && withTask(task)), ...subject });
    if (!['probe', 'trace', 'weights'].includes(useApp.getState().view)) showScore('answers');
  }
}

export async function openPath(path: string, name = fileName(path)): Promise<void> {
  const opened = await withProgress(`Opening ${name}`, (signal) =>
    call('open', { path }, { signal }).catch((error: Error) => {
      // The place of an upload's copy means nothing to the user.
      throw Object.assign(new Error(error.message.replaceAll(path, name)), { name: error.name });
    }),
  );
  await takeOpened(opened, name, () => openPath(path, name));
}

/** In the window, opens what the user double-clicks in a file manager. One at a time, as each would cancel the last. */
export function openHandedPaths(): void {
  let last = Promise.resolve();
  desktop?.onOpen((paths) => {
    for (const path of paths) last = last.then(() => openPath(path)).catch(report);
  });
}
