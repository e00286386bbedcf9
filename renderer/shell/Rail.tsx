import {
  Bot,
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

function RailButton({ view }: { view: View }) {
  const current = useApp((state) => state.view === view);
  const isBusy = useRollout(() => view === 'agent' && isAtWork());
  const action = useCommand(view);
  if (!useIsShown(view)) return null;
  const Icon = ICONS[view];
  return (
    <button type="button" aria-current={current ? 'page' : undefined} {...action}>
      <Icon size={18} aria-hidden />
      {COMMANDS[view].label}
      {isBusy && <i className="at-work" title="An agent is at work" aria-hidden />}
    </button>
  );
}

export const Rail = () => (
  <nav className="rail" aria-label="Views">
    {(Object.keys(ICONS) as View[]).map((view) => (
      <RailButton key={view} view={view} />
    ))}
  </nav>
);
