import { useIsShown } from '../commands/bindings';
import { Palette } from '../commands/Palette';
import { ScriptPane } from '../editor/ScriptPane';
import { BudgetCard } from '../episode/BudgetCard';
import { DropZone } from '../files/DropZone';
import { ExportDialog } from '../files/ExportDialog';
import { FilePicker } from '../files/FilePicker';
import { ProbeView } from '../probe/ProbeView';
import { Gallery } from '../recipes/Gallery';
import { RunsView } from '../runs/RunsView';
import { ScoreCard } from '../score/ScoreCard';
import { ScoreView } from '../score/ScoreView';
import { SettingsView } from '../settings/SettingsView';
import { StartView } from '../start/StartView';
import { isPage, useApp } from '../state/app';
import { useIsCircuit } from '../state/circuit';
import { useDraft } from '../state/draft';
import { useEvaluation } from '../state/evaluation';
import { useLesson } from '../state/lesson';
import { useGallery } from '../state/recipes';
import { useScriptFold } from '../state/script-fold';
import { later } from '../ui/later';
import { Split } from '../ui/Split';
import { Boundary } from '../ui/states';
import { WeightsView } from '../weights/WeightsView';
import { EditedModel, TextOnly } from './gates';
import { Banners, Notices } from './Notices';
import { Rail } from './Rail';
import './shell.css';
import { TopBar } from './TopBar';

const AgentView = later(async () => (await import('../agent/AgentView')).AgentView, 'Loading');
const EpisodeView = later(async () => (await import('../episode/EpisodeView')).EpisodeView, 'Loading');
const ReviewView = later(async () => (await import('../review/ReviewView')).ReviewView, 'Loading the review');

const CircuitView = later(async () => (await import('../circuits/CircuitView')).CircuitView, 'Opening the circuit');
const CircuitCard = later(async () => (await import('../circuits/CircuitCard')).CircuitCard, 'Loading');
const CircuitsPage = later(async () => (await import('../circuits/CircuitsPage')).CircuitsPage, 'Loading');
const LessonsView = later(async () => (await import('../lessons/LessonsView')).LessonsView, 'Loading');
const SideEffectsView = later(async () => (await import('../side-effects/SideEffectsView')).SideEffectsView, 'Loading');
const TraceView = later(async () => (await import('../trace/TraceView')).TraceView, 'Loading');

function CurrentView() {
  const view = useApp((state) => state.view);
  const inEpisode = useDraft(({ draft }) => draft.episode !== undefined);
  const isCircuit = useIsCircuit();
  return (
    <Boundary key={view}>
      {view === 'score' && (isCircuit ? <CircuitView /> : inEpisode ? <EpisodeView /> : <ScoreView />)}
      {view === 'probe' && <TextOnly>{(model) => <ProbeView model={model} />}</TextOnly>}
      {view === 'trace' && <TextOnly>{(model) => <TraceView model={model} />}</TextOnly>}
      {view === 'weights' && <EditedModel>{(model) => <WeightsView model={model} />}</EditedModel>}
      {view === 'sideEffects' && <TextOnly>{() => <SideEffectsView />}</TextOnly>}
      {view === 'runs' && <RunsView />}
    </Boundary>
  );
}

function Dock() {
  const inEpisode = useDraft(({ draft }) => draft.episode !== undefined);
  const isCircuit = useIsCircuit();
  const hasScore = useIsShown('score');
  const script = {
    name: 'the script',
    min: 360,
    content: (
      <Boundary>
        <ScriptPane />
      </Boundary>
    ),
  };
  const score = {
    name: 'the score',
    min: 240,
    size: 290,
    content: <Boundary>{isCircuit ? <CircuitCard /> : inEpisode ? <BudgetCard /> : <ScoreCard />}</Boundary>,
  };
  return <Split id="dock" panes={hasScore ? [script, score] : [script]} />;
}

function Workbench() {
  const hasFigures = useEvaluation(({ figures }) => figures.length > 0);
  const fold = useScriptFold();
  const panes = [
    { name: 'the view', min: 200, content: <CurrentView /> },
    { name: 'the script pane', min: 120, size: '33%', fold, wants: hasFigures ? 55 : undefined, content: <Dock /> },
  ];
  return <Split id="workbench" vertical panes={panes} />;
}

export function App() {
  const page = useApp(({ view }) => (isPage(view) ? view : undefined));
  const paletteOpen = useApp((state) => state.paletteOpen);
  const hasGuest = useApp(({ status }) => status?.guest !== undefined);
  const galleryOpen = useGallery((state) => state.open);
  const isPresenting = useLesson(({ presenting, key }) => presenting && key !== undefined) && page === 'lessons';
  return (
    <div className={isPresenting ? 'app presenting' : 'app'}>
      <TopBar />
      <Rail />
      <main>
        <Banners />
        <div className="stage">
          {/* It stays mounted behind a page, so that the script keeps its undo history. */}
          <div className="workbench" inert={page !== undefined}>
            <Workbench />
          </div>
          {page && (
            <div className="page">
              <Boundary key={page}>
                {page === 'start' && <StartView />}
                {page === 'agent' && (hasGuest ? <AgentView /> : <TextOnly>{() => <AgentView />}</TextOnly>)}
                {page === 'review' && <ReviewView />}
                {page === 'circuits' && <CircuitsPage />}
                {page === 'lessons' && <LessonsView />}
                {page === 'settings' && <SettingsView />}
              </Boundary>
            </div>
          )}
        </div>
        <Notices />
      </main>
      {paletteOpen && <Palette />}
      {galleryOpen && <Gallery />}
      <ExportDialog />
      <FilePicker />
      <DropZone />
    </div>
  );
}
