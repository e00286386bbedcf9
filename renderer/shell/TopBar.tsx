import { Box, Moon, Search, Sun } from 'lucide-react';
import icon from '../../resources/icon.svg';
import { keysOf } from '../commands/bindings';
import { CommandButton } from '../commands/CommandButton';
import { MenuBar } from '../commands/MenuBar';
import { desktop } from '../host/desktop';
import { JobsButton } from '../jobs/JobList';
import { shortName, show, useApp } from '../state/app';
import { useIsBrowseOnly } from '../state/browsing';
import { useIsCircuit } from '../state/circuit';
import { currentDraft, useDraft } from '../state/draft';
import { episodeStart, leaveEpisode, startEpisode } from '../state/episode';
import { useJobs } from '../state/jobs';
import { attempt, Button } from '../ui/Button';
import { Choice } from '../ui/Choice';
import { DEVICE_NAMES, percent } from '../ui/format';
import { Spinner } from '../ui/states';

function ModelButton() {
  const { model, opening, provider, lowMemory, obstacle } = useApp((state) => state.status) ?? {};
  const arriving = opening && !opening.error;
  const progress = arriving ? opening.progress : model?.loading;
  const name = arriving ? shortName(opening.reference) : model ? shortName(model.model_id, model.folder) : 'No model';
  const device = obstacle ? 'browse only' : `${provider && DEVICE_NAMES[provider]}${lowMemory ? ', low memory' : ''}`;
  const share = progress?.total ? ` ${percent((progress.done ?? 0) / progress.total)}` : '';
  return (
    <Button
      look="quiet"
      className="model-button"
      title={model ? `${model.model_id}@${model.revision}` : 'Choose a model'}
      onClick={() => show('start')}
    >
      {arriving || progress ? <Spinner /> : <Box size={14} aria-hidden />}
      <strong className="clipped">{name}</strong>
      <span className="muted figure">
        {arriving ? `opening${share}` : progress ? `loading${share}` : model && device}
      </span>
    </Button>
  );
}

function ModeSwitch() {
  const started = useDraft(({ draft }) => draft.episode !== undefined);
  const starting = useJobs(() => episodeStart() !== undefined);
  const isBrowseOnly = useIsBrowseOnly();
  if (useIsCircuit()) return <span className="badge">Editing a circuit</span>;
  if (isBrowseOnly && !started) return null;
  return (
    <Choice
      label="Mode"
      value={started || starting ? 'episode' : 'sandbox'}
      options={[
        ['sandbox', 'Sandbox'],
        ['episode', 'Episode'],
      ]}
      onChange={(mode) => attempt(mode === 'episode' ? () => startEpisode(currentDraft().leftEpisode) : leaveEpisode)}
    />
  );
}

export function TopBar() {
  const dark = useApp((state) => state.dark);
  return (
    <header className="top-bar">
      <div className="row">
        <h1>
          <img src={icon} width={22} height={22} alt="Intraweight" />
        </h1>
        {!desktop && <MenuBar />}
      </div>
      <CommandButton command="palette" icon={Search} className="palette-button">
        <span className="grow clipped">
          Commands<span className="if-roomy"> and tensors</span>
        </span>
        <kbd>{keysOf('palette')}</kbd>
      </CommandButton>
      <div className="row end">
        <JobsButton />
        <ModelButton />
        <ModeSwitch />
        <CommandButton command="theme" icon={dark ? Sun : Moon} />
      </div>
    </header>
  );
}
