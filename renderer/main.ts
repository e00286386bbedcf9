// The page starts in stages, each in a task of its own, so that none of them holds up the browser for long.
import './ui/theme.css';
import './ui/controls.css';
import './ui/content.css';
import { guardPresses } from './ui/presses';
import { inStages } from './ui/stages';

guardPresses();

void inStages([() => import('react-dom/client'), () => import('./state/script'), () => import('./shell/start')]);
