// Every command, defined once for the menu, the keys and the palette.
import { chooseAndOpen } from '../files/drop';
import { exportAs, showExport } from '../files/export';
import { savePatch, saveScript, saveTask } from '../files/save';
import { desktop } from '../host/desktop';
import { pickItem } from '../probe/bank';
import { isPage, setTheme, show, useApp, type View } from '../state/app';
import { isBrowseOnly, isViewHidden } from '../state/browsing';
import { editedModel } from '../state/circuit';
import { submitAttempt, useCircuitScore } from '../state/circuit-score';
import { currentDraft, newDraft } from '../state/draft';
import { episodeStart, leaveEpisode, runInEpisode, startEpisode, useEpisode } from '../state/episode';
import { evaluate } from '../state/evaluation';
import { findGrade, submit, submitObstacle } from '../state/grading';
import { cancelJob, useJobs } from '../state/jobs';
import { useLiveScore } from '../state/live-score';
import { expandScript, useGallery } from '../state/recipes';
import { agentJob, hasGuest, isAtWork, startRollout, stopRollout, takeOver, useRollout } from '../state/rollout';
import { editScript, stepTo, useScript } from '../state/script';
import { scriptFold } from '../state/script-fold';
import { changeAFact } from '../state/solve';
import { adoptOwnTask, showScore } from '../state/tasks';
import { focusNextPane, focusSoon } from '../ui/focus';
import { foldOf } from '../ui/folds';
import type { Command } from './command';
import { REVIEW_COMMANDS } from './review-commands';

const inSandbox = (): boolean => currentDraft().episode === undefined;
const hasModel = (): boolean => editedModel() !== undefined;
const canScript = (): boolean => hasModel() && inSandbox();
/** The language model, that is. */
const canEdit = (): boolean => canScript() && !currentDraft().circuit;
const lacksArchitecture = (): boolean => useApp.getState().model?.hasArchitecture === false;
const hasSteps = (): boolean => canScript() && useScript.getState().outline.steps.length > 0;
const step = (): number | undefined => useScript.getState().step;

const view = (name: View, label: string, keys: string): Command => ({
  label,
  menu: 'View',
  keys,
  hidden: () => isViewHidden(name),
  run: () => show(name),
});

/** A browser has its own. */
const travel = (label: string, keys: string, by: number): Command => ({
  label,
  menu: 'View',
  keys,
  leavesTextAlone: true,
  hidden: () => !desktop,
  run: () => history.go(by),
});

function showScript(): void {
  if (isPage(useApp.getState().view)) show('score');
  if (scriptFold().isFolded) scriptFold().toggle();
  setTimeout(() => useScript.getState().editor?.focus());
}

function findTensor(): void {
  show('weights');
  const tree = foldOf('weights tree', false);
  if (tree.isFolded) tree.toggle();
  focusSoon('tensor-search');
}

function muteAtCursor(): void {
  const { outline, editor } = useScript.getState();
  const line = editor?.line() ?? 0;
  const entry = outline.entries.find(
    (one) => one.toggle && line >= one.line && line < one.line + one.text.split('\n').length,
  );
  if (!entry?.toggle) throw new Error('There is no statement to mute on this line. Put the cursor on one that writes.');
  editScript(entry.toggle);
}

const DEFINITIONS = {
  newDraft: { label: 'New draft', menu: 'File', keys: 'Alt+N', run: () => newDraft().then(showScript) },
  open: {
    label: 'Open a file…',
    menu: 'File',
    keys: 'CmdOrCtrl+O',
    run: () => chooseAndOpen('file', 'Open a script, patch, trajectory or task'),
  },
  openFolder: {
    label: 'Open a folder…',
    menu: 'File',
    keys: 'Alt+O',
    run: () => chooseAndOpen('folder', "Open a model's folder or a rollout"),
  },
  saveScript: {
    label: 'Save the script',
    menu: 'File',
    keys: 'CmdOrCtrl+S',
    startsGroup: true,
    run: () => saveScript(false),
  },
  saveScriptAs: { label: 'Save the script as…', menu: 'File', keys: 'CmdOrCtrl+Shift+S', run: () => saveScript(true) },
  savePatch: { label: 'Save the patch file…', menu: 'File', when: canEdit, run: savePatch },
  export: {
    label: 'Export…',
    menu: 'File',
    hidden: lacksArchitecture,
    when: canEdit,
    startsGroup: true,
    run: () => showExport(),
  },
  exportCheckpoint: {
    label: 'Export as a checkpoint…',
    menu: 'File',
    hidden: lacksArchitecture,
    when: canEdit,
    run: () => exportAs('checkpoint'),
  },
  exportLora: {
    label: 'Export as a LoRA adapter…',
    menu: 'File',
    hidden: lacksArchitecture,
    when: canEdit,
    run: () => exportAs('lora'),
  },
  exportGguf: {
    label: 'Export as GGUF…',
    menu: 'File',
    hidden: lacksArchitecture,
    when: canEdit,
    run: () => showExport('gguf'),
  },
  exportCompact: {
    label: 'Export as a compact patch file…',
    menu: 'File',
    hidden: lacksArchitecture,
    when: canEdit,
    run: () => exportAs('compact'),
  },
  settings: { label: 'Settings', menu: 'File', keys: 'CmdOrCtrl+,', startsGroup: true, run: () => show('settings') },

  palette: {
    label: 'Command palette',
    menu: 'View',
    keys: 'CmdOrCtrl+K',
    run: () => useApp.setState(({ paletteOpen }) => ({ paletteOpen: !paletteOpen })),
  },
  back: travel('Back', 'CmdOrCtrl+[', -1),
  forward: travel('Forward', 'CmdOrCtrl+]', 1),
  start: { ...view('start', 'Start', 'Alt+1'), startsGroup: true },
  score: view('score', 'Score', 'Alt+2'),
  probe: view('probe', 'Probe', 'Alt+3'),
  trace: view('trace', 'Trace', 'Alt+T'),
  weights: view('weights', 'Weights', 'Alt+4'),
  runs: view('runs', 'Runs', 'Alt+5'),
  agent: view('agent', 'Agent', 'Alt+6'),
  review: view('review', 'Review', 'Alt+7'),
  circuits: view('circuits', 'Circuits', 'Alt+8'),
  lessons: view('lessons', 'Lessons', 'Alt+9'),
  sideEffects: view('sideEffects', 'Side effects', 'Alt+0'),
  jobs: { label: 'Jobs', menu: 'View', keys: 'Alt+J', run: () => useJobs.setState({ listOpen: true }) },
  script: { label: 'Go to the script', menu: 'View', keys: 'CmdOrCtrl+E', startsGroup: true, run: showScript },
  foldScript: {
    label: 'Fold or unfold the script',
    menu: 'View',
    keys: 'CmdOrCtrl+J',
    when: () => !isPage(useApp.getState().view),
    run: () => scriptFold().toggle(),
  },
  nextPane: { label: 'Go to the next pane', menu: 'View', keys: 'F6', run: focusNextPane },
  findTensor: {
    label: 'Find a tensor',
    menu: 'View',
    keys: 'CmdOrCtrl+P',
    when: canScript,
    run: findTensor,
  },
  ask: {
    label: 'Ask the model',
    menu: 'View',
    keys: 'Alt+A',
    hidden: isBrowseOnly,
    when: canEdit,
    run: () => [show('probe'), focusSoon('probe-prompt')],
  },
  bankItem: { label: 'Open a WorkspaceBench item…', menu: 'View', hidden: isBrowseOnly, when: canEdit, run: pickItem },
  theme: {
    label: 'Switch between light and dark',
    menu: 'View',
    startsGroup: true,
    run: () => setTheme(useApp.getState().dark ? 'light' : 'dark'),
  },

  undo: {
    label: 'Undo in the script',
    menu: 'Script',
    keys: 'CmdOrCtrl+Z',
    leavesTextAlone: true,
    run: () => useScript.getState().editor?.trigger('undo'),
  },
  redo: {
    label: 'Redo in the script',
    menu: 'Script',
    keys: 'CmdOrCtrl+Shift+Z',
    leavesTextAlone: true,
    run: () => useScript.getState().editor?.trigger('redo'),
  },
  mute: { label: 'Mute or unmute the statement', menu: 'Script', keys: 'Alt+M', run: muteAtCursor },
  run: {
    label: 'Run the script',
    menu: 'Script',
    keys: 'Alt+R',
    when: () =>
      hasModel() &&
      !useEpisode.getState().busy &&
      !useEpisode.getState().price?.overruns &&
      !useEpisode.getState().record?.submitted,
    run: () => (inSandbox() ? evaluate() : runInEpisode()),
  },
  changeFact: { label: 'Change a fact…', menu: 'Script', hidden: isBrowseOnly, when: canEdit, run: changeAFact },
  recipes: {
    label: 'Browse recipes…',
    menu: 'Script',
    keys: 'Alt+G',
    hidden: isBrowseOnly,
    when: () => !currentDraft().circuit,
    startsGroup: true,
    run: () => useGallery.setState({ open: true }),
  },
  expandRecipes: { label: 'Write out the recipes in the script', menu: 'Script', when: hasSteps, run: expandScript },
  replay: { label: 'Replay from the start', menu: 'Script', startsGroup: true, when: hasSteps, run: () => stepTo(0) },
  stepBack: {
    label: 'Step back',
    menu: 'Script',
    keys: 'Alt+,',
    when: () => hasSteps() && step() !== 0,
    run: () => stepTo((step() ?? useScript.getState().outline.steps.length) - 1),
  },
  stepForward: {
    label: 'Step forward',
    menu: 'Script',
    keys: 'Alt+.',
    when: () => hasSteps() && (step() ?? Infinity) < useScript.getState().outline.steps.length,
    run: () => stepTo(step()! + 1),
  },
  endReplay: {
    label: 'End the replay',
    menu: 'Script',
    when: () => step() !== undefined,
    run: () => stepTo(undefined),
  },

  submit: {
    label: 'Submit for a grade',
    menu: 'Task',
    keys: 'CmdOrCtrl+Enter',
    hidden: isBrowseOnly,
    when: () => submitObstacle() === undefined,
    run: submit,
  },
  submitAttempt: {
    label: "Submit the circuit's attempt",
    menu: 'Task',
    when: () => {
      const { attempt, running } = useCircuitScore.getState();
      return attempt !== undefined && !attempt.outcome && !running;
    },
    run: submitAttempt,
  },
  cancel: {
    label: 'Cancel the grade',
    menu: 'Task',
    when: () => findGrade()?.progress !== undefined,
    run: () => cancelJob(findGrade()),
  },
  sweep: {
    label: 'Sweep a factor',
    menu: 'Task',
    startsGroup: true,
    hidden: isBrowseOnly,
    when: canEdit,
    run: () => showScore('sweep'),
  },
  blame: {
    label: 'Blame each statement',
    menu: 'Task',
    hidden: isBrowseOnly,
    when: canEdit,
    run: () => showScore('blame'),
  },
  newTask: {
    label: 'New task of your own',
    menu: 'Task',
    startsGroup: true,
    hidden: isBrowseOnly,
    run: () => adoptOwnTask(),
  },
  importItems: {
    label: 'Import items…',
    menu: 'Task',
    hidden: isBrowseOnly,
    when: inSandbox,
    run: () => chooseAndOpen('file', 'Import items from CSV or JSON Lines'),
  },
  saveTask: { label: 'Save your task…', menu: 'Task', when: () => currentDraft().own !== undefined, run: saveTask },
  startEpisode: {
    label: 'Start a new episode',
    menu: 'Task',
    startsGroup: true,
    hidden: isBrowseOnly,
    when: () => hasModel() && !currentDraft().circuit && !episodeStart(),
    run: () => startEpisode(),
  },
  leaveEpisode: { label: 'Leave the episode', menu: 'Task', when: () => !inSandbox(), run: leaveEpisode },
  startAgent: {
    label: 'Let an agent play the task',
    menu: 'Task',
    startsGroup: true,
    hidden: isBrowseOnly,
    when: () =>
      canEdit() &&
      !hasGuest() &&
      !isAtWork() &&
      !agentJob() &&
      !useRollout.getState().isTakingOver &&
      useLiveScore.getState().calibration?.eligible !== false,
    run: startRollout,
  },
  stopAgent: { label: 'Stop the agent', menu: 'Task', when: isAtWork, run: stopRollout },
  takeOver: {
    label: 'Take over from the agent',
    menu: 'Task',
    hidden: isBrowseOnly,
    when: () => canEdit() && useRollout.getState().rollout !== undefined && !useRollout.getState().isTakingOver,
    run: takeOver,
  },

  ...REVIEW_COMMANDS,
} satisfies Record<string, Command>;

export type CommandId = keyof typeof DEFINITIONS;

export const COMMANDS: Record<CommandId, Command> = DEFINITIONS;

export const COMMAND_IDS = Object.keys(COMMANDS) as CommandId[];

const isPossible = (id: CommandId): boolean => COMMANDS[id].when?.() ?? true;

/** With a model that can't run, the Task menu keeps only what can be done now, such as leaving an episode. */
export const isShown = (id: CommandId): boolean =>
  !COMMANDS[id].hidden?.() && !(COMMANDS[id].menu === 'Task' && isBrowseOnly() && !isPossible(id));

export const isEnabled = (id: CommandId): boolean => isShown(id) && isPossible(id);

export const runCommand = (id: CommandId): unknown => isEnabled(id) && COMMANDS[id].run();
