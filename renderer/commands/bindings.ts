// Commands reached by keys, by the window's native menu, and by buttons.
import { useSyncExternalStore } from 'react';
import { desktop, IS_MAC } from '../host/desktop';
import { useApp, watch } from '../state/app';
import { useCircuit } from '../state/circuit';
import { useCircuitScore } from '../state/circuit-score';
import { useDraft } from '../state/draft';
import { useEpisode } from '../state/episode';
import { useEvaluation } from '../state/evaluation';
import { useJobs } from '../state/jobs';
import { useLiveScore } from '../state/live-score';
import { useReview } from '../state/review';
import { useReviewList } from '../state/review-list';
import { useRollout } from '../state/rollout';
import { useScript } from '../state/script';
import { attempt } from '../ui/Button';
import { COMMAND_IDS, type CommandId, COMMANDS, isEnabled, isShown, runCommand } from './commands';
import { menuEntries } from './menu-entries';

const STORES = [
  useApp,
  useDraft,
  useScript,
  useEvaluation,
  useLiveScore,
  useEpisode,
  useJobs,
  useRollout,
  useCircuit,
  useCircuitScore,
  useReviewList,
  useReview,
];

export function subscribeToAll(listener: () => void): () => void {
  const stops = STORES.map((store) => store.subscribe(listener));
  return () => stops.forEach((stop) => stop());
}

export function keysOf(id: CommandId): string | undefined {
  const keys = COMMANDS[id].keys;
  return IS_MAC
    ? keys?.replace('CmdOrCtrl+', '⌘').replace('Alt+', '⌥').replace('Shift+', '⇧')
    : keys?.replace('CmdOrCtrl', 'Ctrl');
}

export const useIsShown = (id: CommandId): boolean => useSyncExternalStore(subscribeToAll, () => isShown(id));

/** The props of a button that runs a command. */
export function useCommand(id: CommandId): { onClick(): unknown; disabled: boolean; title: string } {
  const enabled = useSyncExternalStore(subscribeToAll, () => isEnabled(id));
  const keys = keysOf(id);
  return { onClick: () => runCommand(id), disabled: !enabled, title: COMMANDS[id].label + (keys ? ` (${keys})` : '') };
}

/** With Option held, macOS reports the character that it would type, so there the key goes by its place. */
function keysPressed({ key, code, ctrlKey, metaKey, altKey, shiftKey }: KeyboardEvent): string {
  const byPlace = code
    .replace(/^(Key|Digit)/, '')
    .replace('Comma', ',')
    .replace('Period', '.');
  const name = code.startsWith('Digit') || (altKey && IS_MAC) ? byPlace : key.length === 1 ? key.toUpperCase() : key;
  return [(IS_MAC ? metaKey : ctrlKey) && 'CmdOrCtrl', altKey && 'Alt', shiftKey && 'Shift', name]
    .filter(Boolean)
    .join('+');
}

const TEXT_FIELD = 'textarea, .monaco-editor, input:not([type=range], [type=checkbox], [type=radio])';

const TAKES_PLAIN_KEYS = `${TEXT_FIELD}, select, canvas, [role=menu], [role=tree]`;

export function bindCommands(): void {
  const onKey = (event: KeyboardEvent): void => {
    // Autofill sends key events that have no key.
    const pressed = event.key && keysPressed(event);
    const id = pressed === 'F1' ? 'palette' : COMMAND_IDS.find((one) => COMMANDS[one].keys === pressed && isShown(one));
    // On many Mac keyboards Option with a digit or letter types a bracket or a quote, which a script needs.
    const typesAscii = IS_MAC && event.altKey && /^[^\w,.]$/.test(event.key) && event.key < '\x80';
    if (id === undefined || typesAscii || (id !== 'palette' && document.querySelector('dialog[open]'))) return;
    if (COMMANDS[id].leavesTextAlone && (event.target as Element).closest?.(TEXT_FIELD)) return;
    const { view } = COMMANDS[id];
    if (view && (view !== useApp.getState().view || (event.target as Element).closest?.(TAKES_PLAIN_KEYS))) return;
    event.preventDefault();
    event.stopPropagation();
    attempt(() => runCommand(id));
  };
  window.addEventListener('keydown', onKey, { capture: true });

  if (!desktop) return;
  desktop.onCommand((id) => attempt(() => runCommand(id as CommandId)));
  watch(
    STORES,
    () => [COMMAND_IDS.map(isEnabled), COMMAND_IDS.map(isShown)],
    () => {
      desktop?.setMenu(
        menuEntries().map(({ id, startsGroup }) => {
          const { label, menu, keys, leavesTextAlone, view } = COMMANDS[id];
          return {
            id,
            label,
            menu,
            keys: (leavesTextAlone ?? view) ? undefined : keys,
            startsGroup,
            enabled: isEnabled(id),
          };
        }),
      );
    },
  );
}
