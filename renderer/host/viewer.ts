// Who reviews at this browser, and whether blind. A cookie keeps it, since the page's other storage is lost with each new port.
import { create } from 'zustand';
import type { Viewer } from '../../main/harness/host/endpoint';

/** The name is empty until the Review view has first been opened. */
export type Reviewer = Pick<Viewer, 'name' | 'blind'>;

const COOKIE = 'intraweight_reviewer';
/** The most that browsers allow. Each visit renews it. */
const KEPT_SECONDS = 400 * 24 * 3600;

function stored(): Reviewer {
  const fields = new URLSearchParams(new RegExp(`(?:^|; )${COOKIE}=([^;]*)`).exec(document.cookie)?.[1]);
  return { name: fields.get('name') ?? '', blind: fields.get('blind') === 'true' };
}

export const useReviewer = create<Reviewer>(stored);

export const isBlind = (): boolean => useReviewer.getState().blind;

/** It holds at once, since the next key may be a verdict. */
export function setReviewer(changes: Partial<Reviewer>): void {
  const { name, blind } = { ...useReviewer.getState(), ...changes };
  const fields = new URLSearchParams({ name: name.normalize('NFC'), blind: String(blind) });
  document.cookie = `${COOKIE}=${fields}; Max-Age=${KEPT_SECONDS}; SameSite=Strict; Path=/`;
  followOtherTabs();
}

function followOtherTabs(): void {
  const reviewer = stored();
  // Someone who clears their cookies doesn't become another reviewer in the middle of a page.
  if (reviewer.name && JSON.stringify(reviewer) !== JSON.stringify(useReviewer.getState()))
    useReviewer.setState(reviewer);
}

if (useReviewer.getState().name) setReviewer({});
addEventListener('focus', followOtherTabs);

let originOfDraft = (): string | undefined => undefined;

export const whenAskedForOrigin = (answer: typeof originOfDraft): void => void (originOfDraft = answer);

/** What each call says of the page. A header holds only ASCII. */
export function viewerHeader(): string {
  followOtherTabs();
  return JSON.stringify({ ...useReviewer.getState(), origin: originOfDraft() } satisfies Viewer).replace(
    /[^ -~]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
