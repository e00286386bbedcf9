// What can be done with a row of the damage report.
import type { Spot } from '../../main/analysis/damage/reading';
import type { OwnItem } from '../../main/benches/iwibench/own-task';
import type { Asked } from '../../main/model/frames';
import { call } from '../host/client';
import { notify } from '../state/app';
import { changeDraft, currentDraft } from '../state/draft';
import { addOwnItems, showScore } from '../state/tasks';
import { openTrace } from '../state/trace';

export const askedAt = ({ prompt, system, context }: Spot): Asked =>
  prompt === undefined ? { prompt: context, raw: true } : { prompt, system };

export const isKept = ({ prompt, system, raw }: Asked, controls: readonly OwnItem[] = []): boolean =>
  controls.some((one) => one.prompt === prompt && one.system === system && one.raw === raw);

/** The task on screen stays, since a task of controls alone has no score. */
export function keepAsControl(asked: Asked): void {
  const { useOwn } = currentDraft();
  addOwnItems({ controls: [{ ...asked, check: 'unchanged', value: '' }] });
  changeDraft({ useOwn });
  const run = (): void => {
    changeDraft({ useOwn: true });
    showScore('items');
  };
  notify("It is now a control of this draft's own task.", { action: { label: 'Show that task', run } });
}

/** Between the base and the patch. Without a spot, the token at which the two answers part is traced. */
export async function traceChange({ prompt, system, raw }: Asked, spot?: Spot): Promise<void> {
  const start = raw ? '' : (spot?.context ?? '');
  const answers = { answer: spot?.patched ?? '', versus: spot?.base === spot?.patched ? undefined : spot?.base };
  const pair =
    system === undefined ? { clean: prompt, start } : { clean: (await call('chatText', { prompt, system })) + start };
  await openTrace({ pairs: [{ ...pair, ...answers }], on: 'between', raw: raw || system !== undefined });
}
