import { FilePlus, FileUp, FolderOpen, WandSparkles } from 'lucide-react';
import { CommandButton } from '../commands/CommandButton';
import { useIsBrowseOnly } from '../state/browsing';
import { Models } from './Models';
import { RecentWork } from './RecentWork';
import './start.css';
import { TaskBrowser } from './TaskBrowser';

export function StartView() {
  const isBrowseOnly = useIsBrowseOnly();
  return (
    <div className="sheet start">
      <div className="row start-head">
        <div className="grow">
          <h2>Intraweight</h2>
          <p className="muted">Open or drop a model's folder, a script, a patch file, a rollout or a task.</p>
        </div>
        <CommandButton command="open" icon={FileUp}>
          Open a file…
        </CommandButton>
        <CommandButton command="openFolder" icon={FolderOpen}>
          Open a folder…
        </CommandButton>
        <CommandButton command="changeFact" icon={WandSparkles}>
          Change a fact
        </CommandButton>
        <CommandButton command="newDraft" icon={FilePlus} look="primary">
          New draft
        </CommandButton>
      </div>
      <div className="stack">
        <RecentWork />
        {!isBrowseOnly && <Models />}
      </div>
      {isBrowseOnly ? <Models /> : <TaskBrowser />}
    </div>
  );
}
