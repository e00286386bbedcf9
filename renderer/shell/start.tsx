import { startTransition } from 'react';
import { createRoot } from 'react-dom/client';
import { bindCommands } from '../commands/bindings';
import { loadEditor } from '../editor/load';
import { openHandedPaths } from '../files/open';
import { jobEnded } from '../jobs/kinds';
import { App } from './App';
import { followAddress, watchHost } from '../state/app';
import { followBrowsing } from '../state/browsing';
import { followCircuit } from '../state/circuit';
import { followCircuitScore } from '../state/circuit-score';
import { restoreDraft } from '../state/draft';
import { followEpisode } from '../state/episode';
import { startEvaluating } from '../state/evaluation';
import { followJobs } from '../state/jobs';
import { startScoring } from '../state/live-score';
import { followRollout } from '../state/rollout';
import { restoreReplay } from '../state/script';
import { followScriptFold } from '../state/script-fold';

followAddress();
void watchHost();
loadEditor().catch(() => undefined);

// Nothing may be typed before the draft is back, or it would be lost.
void restoreDraft().then(() => {
  restoreReplay();
  followBrowsing();
  followScriptFold();
  followCircuit();
  startEvaluating();
  followCircuitScore();
  startScoring();
  followEpisode();
  followRollout();
  void followJobs(jobEnded);
  bindCommands();
  openHandedPaths();
  startTransition(() => createRoot(document.getElementById('root')!).render(<App />));
});
