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
  Wrench,
} from 'lucide-react';
import { useState } from 'react';
import type { RecentFile } from '../../main/harness/workspace/recent-files';
import { plural } from '../../main/common/text';
import { openPath } from '../files/open';
import { call } from '../host/client';
import { useCall } from '../host/use-call';
import { notify, shortName } from '../state/app';
import { openDraft, useDraft } from '../state/draft';
import { returnTo } from '../state/episode';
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
  const episodes = useCall('unfinishedEpisodes', {});
  const [all, setAll] = useState(false);
  const [query, setQuery] = useState('');

  const remove = async (id: string): Promise<void> => {
    const deleted = await call('draft', { id });
    await call('deleteDraft', { id });
    drafts.retry();
    if (deleted)
      notify('Deleted the draft.', {
        action: { label: 'Undo', run: () => call('saveDraft', deleted).then(drafts.retry) },
      });
  };

  const stored = [
    ...(drafts.data ?? []).map(({ id, saved_at, name, firstLine, task, model_id }) => ({
      key: id,
      when: saved_at,
      icon: FilePen,
      title: firstLine || 'An empty script',
      detail: [
        name ?? 'Draft',
        typeof task === 'string' ? task : `${task.family.replaceAll('_', ' ')} ${task.seed}`,
        model_id && shortName(model_id),
      ]
        .filter(Boolean)
        .join(' · '),
      open: () => openDraft(id).then(() => showScore('answers')),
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
  // These come first, since they last only as long as the host does.
  const unfinished = (episodes.data ?? []).toReversed().map(({ id, title, started_at, calls }) => ({
    key: id,
    when: started_at,
    icon: Wrench,
    title,
    detail: `Unfinished episode · ${plural(calls, 'call')}`,
    open: () => returnTo(id),
    remove: undefined,
  }));
  // The three lists are shown together, or the rows of a late one would push others from under the pointer.
  const isWhole = [files, episodes].every(({ data, loading }) => data || !loading);
  const entries = isWhole ? [...unfinished, ...stored] : [];
  const few = SHOWN + unfinished.length;
  const words = query.toLowerCase().split(/\s+/);
  const shown = all
    ? entries.filter(({ title, detail }) => words.every((word) => `${title} ${detail}`.toLowerCase().includes(word)))
    : entries.slice(0, few);

  return (
    <section className="stack" aria-label="Recent work">
      <div className="row spread">
        <h3 className="eyebrow">Recent work</h3>
        {entries.length > few && (
          <Button look="quiet" onClick={() => setAll(!all)}>
            {all ? 'Show fewer' : `Show all ${entries.length}`}
          </Button>
        )}
      </div>
      {all && (
        <input
          type="search"
          aria-label="Filter your work"
          placeholder="Filter by name, task or first line"
          value={query}
          onChange={(event) => setQuery(event.target.value)}
        />
      )}
      <div className={`boxed ${all ? 'all-work' : ''}`}>
        <Awaited
          query={{ ...drafts, data: isWhole ? drafts.data : undefined, loading: false }}
          loading="Reading your drafts"
        >
          {() => (
            <>
              {entries.length === 0 && (
                <Empty icon={FilePen} title="Nothing yet">
                  What you type is saved as you go, and shows up here.
                </Empty>
              )}
              {entries.length > 0 && shown.length === 0 && <p className="padded muted">Nothing matches.</p>}
              {shown.map(({ key, when, icon: Icon, title, detail, open, remove: onRemove }) => (
                <div key={key} className="entry">
                  <button type="button" className="list-row" onClick={() => attempt(open)}>
                    <Icon size={15} aria-hidden />
                    <span className="grow">
                      <span className="clipped">{Icon === FilePen ? <code>{title}</code> : title}</span>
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
