import { createRoot } from 'react-dom/client';
import './ui/theme.css';
import './ui/controls.css';
import './ui/content.css';
import { bindCommands } from './commands/bindings';
import { App } from './shell/App';
import { watchHost } from './state/app';
import { restoreDraft } from './state/draft';
import { followEpisode } from './state/episode';
import { startEvaluating } from './state/evaluation';
import { startScoring } from './state/live-score';

void watchHost();

// Nothing may be typed before the draft is back, or it would be lost.
void restoreDraft().then(() => {
  startEvaluating();
  startScoring();
  followEpisode();
  bindCommands();
  createRoot(document.getElementById('root')!).render(<App />);
});
