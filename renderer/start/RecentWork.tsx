import {
  Box,
  FileCode,
  FileDiff,
  FilePen,
  GraduationCap,
  ListChecks,
  type LucideIcon,
  Network,
  Route,
  Trash2,
} from 'lucide-react';
import { useState } from 'react';
import type { RecentFile } from '../../main/workspace/recent-files';
import { openPath } from '../files/open';
import { call } from '../host/client';
import { useCall } from '../host/use-call';
import { notify, shortName } from '../state/app';
import { openDraft, useDraft } from '../state/draft';
import { showScore } from '../state/tasks';
import { attempt, Button } from '../ui/Button';
import { fileName, timeAgo } from '../ui/format';
import { Awaited, Empty } from '../ui/states';

const SHOWN = 4;

const ICONS: Record<RecentFile['kind'], LucideIcon> = {
  model: Box,
  script: FileCode,
  patch: FileDiff,
  rollout: Route,
  task: ListChecks,
  circuit: Network,
  lesson: GraduationCap,
};

export function RecentWork() {
  const current = useDraft((state) => state.id);
  const revision = useDraft((state) => state.revision);
  const drafts = useCall('drafts', {}, { version: [current, revision] });
  const files = useCall('recentFiles', {});
  const [all, setAll] = useState(false);

  const remove = async (id: string): Promise<void> => {
    const stored = await call('draft', { id });
    await call('deleteDraft', { id });
    drafts.retry();
    if (stored)
      notify('Deleted the draft.', {
        action: { label: 'Undo', run: () => call('saveDraft', stored).then(drafts.retry) },
      });
  };

  const entries = [
    ...(drafts.data ?? []).map(({ id, saved_at, name, firstLine, task, model_id }) => ({
      key: id,
      when: saved_at,
      icon: FilePen,
      title: <code>{firstLine || 'An empty script'}</code>,
      detail: [
        name ?? 'Draft',
        typeof task === 'string' ? task : `${task.family.replaceAll('_', ' ')} ${task.seed}`,
        model_id && shortName(model_id),
      ]
        .filter(Boolean)
        .join(' · '),
      open: () => (id === current ? showScore('answers') : openDraft(id).then(() => showScore('answers'))),
      remove: id === current ? undefined : () => remove(id),
    })),
    ...(files.data ?? []).map(({ path, kind, opened_at }) => ({
      key: path,
      when: opened_at,
      icon: ICONS[kind],
      title: fileName(path),
      detail: path,
      open: () => openPath(path),
      remove: undefined,
    })),
  ].toSorted((a, b) => b.when.localeCompare(a.when));

  return (
    <section className="stack" aria-label="Recent work">
      <div className="row spread">
        <h3 className="eyebrow">Recent work</h3>
        {entries.length > SHOWN && (
          <Button look="quiet" onClick={() => setAll(!all)}>
            {all ? 'Show fewer' : `Show all ${entries.length}`}
          </Button>
        )}
      </div>
      <div className="boxed">
        <Awaited query={{ ...drafts, loading: false }} loading="Reading your drafts">
          {() => (
            <>
              {entries.length === 0 && (
                <Empty icon={FilePen} title="Nothing yet">
                  What you type is saved as you go, and shows up here.
                </Empty>
              )}
              {entries
                .slice(0, all ? undefined : SHOWN)
                .map(({ key, when, icon: Icon, title, detail, open, remove: onRemove }) => (
                  <div key={key} className="entry">
                    <button type="button" className="list-row" onClick={() => attempt(open)}>
                      <Icon size={15} aria-hidden />
                      <span className="grow">
                        <span className="clipped">{title}</span>
                        <small className="muted clipped">{detail}</small>
                      </span>
                      {key === current ? (
                        <span className="badge">open</span>
                      ) : (
                        <small className="muted figure">{timeAgo(when)}</small>
                      )}
                    </button>
                    {onRemove && <Button icon={Trash2} label="Delete this draft" onClick={onRemove} />}
                  </div>
                ))}
            </>
          )}
        </Awaited>
      </div>
    </section>
  );
}
