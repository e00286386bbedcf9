import { CircleAlert, Info, X } from 'lucide-react';
import type { Progress } from '../../main/common/work';
import { CommandButton } from '../commands/CommandButton';
import { cancelExport, useExporting } from '../files/export';
import { cancelOpeningFile, useOpening } from '../files/open';
import { dismiss, openModel, referenceOf, shortName, useApp } from '../state/app';
import { changeDraft, useDraft } from '../state/draft';
import { cancelStart, episodeStart } from '../state/episode';
import { useJobs } from '../state/jobs';
import { Button } from '../ui/Button';
import { ProgressBar } from '../ui/states';
import { stopOpening } from './gates';

const Job = ({ progress, cancel }: { progress: Progress | undefined; cancel(): void }) =>
  progress && (
    <div className="notice">
      <ProgressBar progress={progress} />
      <Button onClick={cancel}>Cancel</Button>
    </div>
  );

const SAVING = { saved: 'Draft saved', pending: 'Saving…', failed: 'Not saved yet' };

export function Notices() {
  const saving = useDraft((state) => (state.revision > 0 || state.saving !== 'saved' ? state.saving : undefined));
  const notices = useApp((state) => state.notices);
  return (
    <div className="notices" aria-live="polite">
      {saving && (notices.length === 0 || saving === 'failed') && (
        <small className={saving === 'failed' ? 'bad' : 'muted'} aria-live="off">
          {SAVING[saving]}
        </small>
      )}
      <Job progress={useOpening((state) => state.progress)} cancel={cancelOpeningFile} />
      <Job progress={useJobs(() => episodeStart()?.progress)} cancel={cancelStart} />
      <Job progress={useExporting((state) => state.progress)} cancel={cancelExport} />
      {notices.map(({ id, text, isError, action }) => (
        <div key={id} className="notice" role={isError ? 'alert' : undefined}>
          {isError ? (
            <CircleAlert className="bad" size={16} aria-hidden />
          ) : (
            <Info className="muted" size={16} aria-hidden />
          )}
          <span className="grow words">{text}</span>
          {action && <Button onClick={() => Promise.all([dismiss(id), action.run()])}>{action.label}</Button>}
          <Button icon={X} label="Dismiss" onClick={() => dismiss(id)} />
        </div>
      ))}
    </div>
  );
}

/** A model that fails to open leaves the earlier one in place, so nothing else on the page would tell. Start shows it itself. */
function FailedOpening() {
  const opening = useApp(({ status, view }) => (status?.model && view !== 'start' ? status.opening : undefined));
  if (!opening?.error) return null;
  return (
    <div className="banner bad" role="alert">
      <span className="grow words">
        <strong>{shortName(opening.reference)}</strong> could not be opened. {opening.error}
      </span>
      <Button onClick={() => openModel(opening.reference)}>Try again</Button>
      <Button icon={X} label="Dismiss" onClick={stopOpening} />
    </div>
  );
}

export const Banners = () => (
  <>
    <FailedOpening />
    <Banner />
  </>
);

/** What stays true until the user does something about it. */
function Banner() {
  const offline = useApp((state) => state.offline);
  const open = useApp(({ status }) => (status?.opening && !status.opening.error ? undefined : status?.model));
  const meant = useDraft(({ draft }) => (draft.script.trim() && !draft.circuit ? draft.model : undefined));
  const changedFile = useApp(({ status }) => status?.changedFile);
  const obstacle = useApp(({ status }) => status?.obstacle);
  const view = useApp((state) => state.view);
  const hasGuest = useApp(({ status }) => status?.guest !== undefined);
  if (offline && hasGuest) {
    return (
      <div className="banner bad" role="alert">
        The host isn't answering. It ends when its MCP client leaves. Every call is saved: start Intraweight to review
        the episode, or the client with --resume to finish it.
      </div>
    );
  }
  if (offline) {
    return (
      <div className="banner bad" role="alert">
        {offline} What you type is kept in this browser until it is back.
      </div>
    );
  }
  if (open && changedFile) {
    return (
      <div className="banner bad" role="alert">
        <span className="grow words">
          {changedFile} has changed on disk, so the model is stopped. Your script is kept.
        </span>
        <Button onClick={() => openModel(referenceOf(open))}>Open it again</Button>
      </div>
    );
  }
  if (open && obstacle) {
    return (
      <div className="banner" role="status">
        <span className="grow words">{obstacle}</span>
        {view === 'start' ? (
          <CommandButton command="weights">Browse its weights</CommandButton>
        ) : (
          <CommandButton command="start">Choose another model</CommandButton>
        )}
      </div>
    );
  }
  if (!open || !meant || (meant.model_id === open.model_id && meant.revision === open.revision)) return null;
  const { loading: _, ...model } = open;
  return (
    <div className="banner" role="status">
      <span className="grow">
        This draft was written for <strong>{shortName(meant.model_id, meant.folder)}</strong>, and now runs on{' '}
        <strong>{shortName(open.model_id, open.folder)}</strong>.
      </span>
      <Button onClick={() => openModel(referenceOf(meant))}>Open its model</Button>
      <Button onClick={() => changeDraft({ model })}>Keep this one</Button>
    </div>
  );
}
