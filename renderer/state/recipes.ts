import { create } from 'zustand';
import { call } from '../host/client';
import { notify } from './app';
import { currentDraft } from './draft';
import { editScript } from './script';

export const useGallery = create<{ open: boolean }>(() => ({ open: false }));

/** As one edit, so that one undo brings the calls back. */
export async function expandScript(): Promise<void> {
  const { script } = currentDraft();
  const text = await call('expandRecipes', { script });
  if (text === script) notify('This script calls no recipe on a line of its own.');
  else if (currentDraft().script === script) editScript({ from: 0, to: script.length, text });
}
