import {
  Bot,
  CircuitBoard,
  ClipboardCheck,
  GraduationCap,
  Grid3x3,
  History,
  House,
  type LucideIcon,
  Microscope,
  Network,
  Radar,
  Route,
  Settings,
  Target,
} from 'lucide-react';
import { useCommand, useIsShown } from '../commands/bindings';
import { COMMANDS } from '../commands/commands';
import { useApp, type View } from '../state/app';
import { useIsCircuit } from '../state/circuit';
import { isAtWork, useRollout } from '../state/rollout';

const ICONS: Record<View, LucideIcon> = {
  start: House,
  score: Target,
  probe: Microscope,
  trace: Route,
  weights: Grid3x3,
  sideEffects: Radar,
  runs: History,
  agent: Bot,
  review: ClipboardCheck,
  circuits: Network,
  lessons: GraduationCap,
  settings: Settings,
};

const GROUPS: Record<string, View[]> = {
  Look: ['probe', 'trace', 'weights'],
  Edit: ['score', 'agent'],
  Check: ['sideEffects', 'runs', 'review'],
  Learn: ['lessons', 'circuits'],
};

function RailButton({ view }: { view: View }) {
  const current = useApp((state) => state.view === view);
  const isBusy = useRollout(() => view === 'agent' && isAtWork());
  // An open circuit stands where the score would.
  const isCircuit = useIsCircuit() && view === 'score';
  const action = useCommand(view);
  if (!useIsShown(view)) return null;
  const [Icon, label] = isCircuit ? [CircuitBoard, 'This circuit'] : [ICONS[view], COMMANDS[view].label];
  return (
    <button
      type="button"
      aria-current={current ? 'page' : undefined}
      {...action}
      title={action.title.replace(COMMANDS[view].label, label)}
    >
      <Icon size={18} aria-hidden />
      {label}
      {isBusy && <i className="at-work" title="An agent is at work" aria-hidden />}
    </button>
  );
}

export const Rail = () => (
  <nav className="rail" aria-label="Views">
    <RailButton view="start" />
    {Object.entries(GROUPS).map(([name, views]) => (
      <div key={name} role="group" aria-label={name}>
        <small aria-hidden>{name}</small>
        {views.map((view) => (
          <RailButton key={view} view={view} />
        ))}
      </div>
    ))}
    <RailButton view="settings" />
  </nav>
);
