// The commands of the Review view. Its queue is worked with single keys.
import { choose } from '../files/choose';
import { chooseAndOpen, chooseFiles } from '../files/drop';
import { call } from '../host/client';
import { isBlind, setReviewer } from '../host/viewer';
import { notify, show, useApp } from '../state/app';
import { currentDraft } from '../state/draft';
import {
  cannotRunIt,
  changeOpinion,
  cite,
  fork,
  hasItsModel,
  isTabHidden,
  judge,
  move,
  regrade,
  showTab,
  stepBy,
  type Tab,
  useReview,
} from '../state/review';
import { mergeText, refreshList, showDialog, useReviewList, whileBusy } from '../state/review-list';
import { saveOpinions } from '../state/review-unsaved';
import { focusSoon } from '../ui/focus';
import type { Command } from './command';

const isReviewing = (): boolean => useApp.getState().view === 'review' && useReviewList.getState().list !== undefined;
const hasRollout = (): boolean => isReviewing() && useReview.getState().id !== undefined;
const canReplay = (): boolean => hasRollout() && hasItsModel() && currentDraft().episode === undefined;

const key = (label: string, keys: string, run: () => unknown, more: Partial<Command> = {}): Command => ({
  label,
  menu: 'Review',
  view: 'review',
  keys,
  when: hasRollout,
  run,
  ...more,
});

// This listens before the commands' keys are bound, and so hears each key first.
let isHeld = false;
for (const type of ['keydown', 'keyup'] as const)
  addEventListener(type, ({ repeat }) => void (isHeld = repeat), { capture: true });
addEventListener('blur', () => void (isHeld = false));

/** A key that is held down must not label rollouts that nobody saw. */
const once = (run: () => unknown) => (): unknown => isHeld || run();

const tab = (name: Tab, label: string, keys: string): Command =>
  key(label, keys, () => showTab(name), { hidden: () => isTabHidden(name) });

const importing = (mode: 'file' | 'folder', label: string, title: string): Command => ({
  label,
  menu: 'Review',
  run: () => chooseAndOpen(mode, title, true),
});

async function saveAs(title: string, name: string, ending: string, save: (path: string) => Promise<unknown>) {
  const path = await choose({ mode: 'save', title, name: name + ending }, ending);
  if (typeof path !== 'string') return;
  showDialog(undefined);
  await saveOpinions();
  await save(path);
  notify(`Saved ${path}${isBlind() ? ', with only your labels and no rewards, since Blind is on.' : ''}`);
}

const exporting = (format: 'jsonl' | 'csv' | 'html', label: string): Command => ({
  label: `${label}…`,
  menu: 'Review',
  when: isReviewing,
  run: () =>
    saveAs(label, format === 'html' ? 'review' : 'labels', `.${format}`, (path) =>
      whileBusy('Exporting', (work) => call('exportLabels', { path, format }, work)),
    ),
});

const exportRollouts = (): Promise<void> =>
  saveAs('Export the queue with its rows', 'rollouts', '.zip', async (path) => {
    const ids = useReviewList.getState().queue.map(({ id }) => id);
    const warnings = await whileBusy('Exporting', (work) => call('exportRollouts', { path, ids }, work));
    if (warnings.length > 0) notify(warnings.join(' '), { isError: true, stays: true });
  });

async function mergeLabels(): Promise<void> {
  const path = await chooseFiles("Merge another reviewer's labels");
  if (path === undefined) return;
  await saveOpinions();
  const merged = await call('mergeLabels', { path });
  notify(mergeText(merged), { isError: merged.problems.length > 0, stays: merged.notes !== undefined });
  await showAgreement();
}

async function showAgreement(): Promise<void> {
  await saveOpinions();
  await refreshList({ audits: false });
  showDialog('agreement');
}

export const REVIEW_COMMANDS = {
  importFolder: importing('folder', 'Import a folder of rollouts…', 'Import a folder of rollouts'),
  importFile: importing('file', 'Import a file of rollouts…', 'Import a zip, an index, traces or a patch'),
  sources: { label: 'Show what was imported', menu: 'Review', run: () => [show('review'), showDialog('sources')] },

  nextRollout: key('Next rollout', 'J', () => move(1), { startsGroup: true }),
  previousRollout: key('Previous rollout', 'K', () => move(-1)),
  nextCall: key('Next call', 'L', () => stepBy(1)),
  previousCall: key('Previous call', 'H', () => stepBy(-1)),
  showAudit: tab('audit', "Show the rollout's audit", '1'),
  showAnswers: tab('answers', "Show the rollout's answers", '2'),
  showRecord: tab('record', "Show the rollout's record", '3'),
  showWeights: tab('weights', 'Show the weights at this call', '4'),
  showProbe: tab('probe', 'Probe the weights at this call', '5'),
  showTrace: tab('trace', 'Trace a changed answer', '6'),
  regrade: key('Grade the rollout again', 'G', once(regrade), { hidden: cannotRunIt, when: canReplay }),
  fork: key('Fork into the sandbox', 'F', once(fork), { when: canReplay }),

  accept: key(
    'Accept',
    'A',
    once(() => judge('accept')),
    { startsGroup: true },
  ),
  reject: key(
    'Reject',
    'R',
    once(() => judge('reject')),
  ),
  unsure: key(
    'Unsure',
    'U',
    once(() => judge('unsure')),
  ),
  clearVerdict: key('Take back the verdict', 'X', () => changeOpinion({ verdict: null })),
  tag: key('Add a tag', 'T', () => focusSoon('review-tag')),
  note: key('Write a note', 'N', () => focusSoon('review-note')),
  citeCall: key('Cite this call', 'C', () => cite({ call: useReview.getState().step! }), {
    when: () => hasRollout() && Boolean(useReview.getState().step),
  }),
  blind: key(
    'Switch blind mode',
    'B',
    once(() => setReviewer({ blind: !isBlind() })),
    { when: isReviewing },
  ),

  agreement: {
    label: 'Show agreement',
    menu: 'Review',
    startsGroup: true,
    when: isReviewing,
    run: showAgreement,
  },
  mergeLabels: { label: 'Merge labels…', menu: 'Review', when: isReviewing, run: mergeLabels },
  exportJsonl: exporting('jsonl', 'Export labels as JSON Lines'),
  exportCsv: exporting('csv', 'Export labels as CSV'),
  exportHtml: exporting('html', 'Export the review as HTML'),
  exportRollouts: {
    label: 'Export the queue with its rows…',
    menu: 'Review',
    when: () => hasRollout() && !isBlind(),
    run: exportRollouts,
  },
} satisfies Record<string, Command>;
