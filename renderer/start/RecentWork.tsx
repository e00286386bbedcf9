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
import { call, type Result } from '../host/client';
import { useCall } from '../host/use-call';
import { notify, shortName } from '../state/app';
import { openDraft, useDraft } from '../state/draft';
import { returnTo } from '../state/episode';
import { familyName } from '../state/review-queue';
import { showScore } from '../state/tasks';
import { attempt, Button } from '../ui/Button';
import { dateAndTime, fileName } from '../ui/format';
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

type Listed = Result<'drafts'>[number];

/** It holds nothing that its user made. */
const isBlank = ({ isEmpty, name, prompt, isOwnTask, episode, circuit }: Listed): boolean =>
  isEmpty && !prompt && !isOwnTask && !episode && (!name || circuit !== undefined);

function described({ name, task, model_id, firstLine, lines, prompt, circuit }: Omit<Listed, 'id' | 'saved_at'>) {
  const about = typeof task === 'string' ? task : `${familyName(task.family)}, seed ${task.seed}`;
  const more = lines > 1 ? `  (${plural(lines, 'line')})` : '';
  return {
    title: name ?? about,
    detail: ['Draft', name && about, model_id && shortName(model_id)].filter(Boolean).join(' · '),
    content: firstLine ? firstLine + more : prompt && !circuit ? `Asked: ${prompt}` : 'No script yet',
  };
}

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
    ...(drafts.data ?? [])
      .filter((draft) => draft.id === current || !isBlank(draft))
      .map(({ id, saved_at, ...draft }) => ({
        key: id,
        when: saved_at,
        icon: FilePen,
        ...described(draft),
        open: () => openDraft(id).then(() => showScore('answers')),
        remove: id === current ? undefined : () => remove(id),
      })),
    ...(files.data ?? []).map(({ path, kind, opened_at }) => ({
      key: path,
      when: opened_at,
      icon: ICONS[kind],
      title: fileName(path),
      detail: '',
      content: path,
      open: () => openPath(path),
      remove: undefined,
    })),
  ].toSorted((a, b) => b.when.localeCompare(a.when));
  // These come first, since they wait for something to be done.
  const unfinished = (episodes.data ?? []).toReversed().map(({ id, title, started_at, calls }) => ({
    key: id,
    when: started_at,
    icon: Wrench,
    title,
    detail: '',
    content: `Unfinished episode · ${plural(calls, 'call')}`,
    open: () => returnTo(id),
    remove: undefined,
  }));
  // The three lists are shown together, or the rows of a late one would push others from under the pointer.
  const isWhole = [files, episodes].every(({ data, loading }) => data || !loading);
  const entries = isWhole ? [...unfinished, ...stored] : [];
  const few = SHOWN + unfinished.length;
  const words = query.toLowerCase().split(/\s+/);
  const found = entries.filter(({ title, detail, content }) =>
    words.every((word) => `${title} ${detail} ${content}`.toLowerCase().includes(word)),
  );
  const shown = all || query ? found : found.slice(0, few);

  return (
    <section className="stack" aria-label="Recent work">
      <div className="row spread">
        <h3 className="eyebrow">Recent work</h3>
        {entries.length > few && !query && (
          <Button look="quiet" onClick={() => setAll(!all)}>
            {all ? 'Show fewer' : `Show all ${entries.length}`}
          </Button>
        )}
      </div>
      {entries.length > 1 && (
        <input
          type="search"
          aria-label="Search your work"
          placeholder="Search by name, task or first line"
          value={query}
          onChange={(event) => setQuery(event.target.value)}
        />
      )}
      <div className={`boxed ${all || query ? 'all-work' : ''}`}>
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
              {shown.map(({ key, when, icon: Icon, title, detail, content, open, remove: onRemove }) => (
                <div key={key} className="entry">
                  <button type="button" className="list-row" onClick={() => attempt(open)}>
                    <Icon size={15} aria-hidden />
                    <span className="grow">
                      <span className="clipped">
                        {title} <small className="muted">{detail}</small>
                      </span>
                      <small className={`muted clipped ${Icon === FilePen ? 'mono' : ''}`}>{content}</small>
                    </span>
                    {key === current ? (
                      <span className="badge">open</span>
                    ) : (
                      <small className="muted figure">{dateAndTime(when)}</small>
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
