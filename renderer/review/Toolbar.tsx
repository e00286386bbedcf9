import { ArrowDownWideNarrow, ArrowUpNarrowWide, Eye, EyeOff, FileUp, FolderOpen, Users, X } from 'lucide-react';
import { useMemo, useRef } from 'react';
import { formatCount, plural } from '../../main/common/text';
import { FINDING_TITLES, type FindingKind } from '../../main/review/audit/findings';
import { CommandButton } from '../commands/CommandButton';
import { setReviewer, useReviewer } from '../host/viewer';
import { useApp } from '../state/app';
import {
  auditTheRest,
  cancelBusy,
  clearFilters,
  isMeasurable,
  setFilters,
  stopAuditing,
  useReviewList,
} from '../state/review-list';
import { DATES, familyName, type Filters, REWARDS, SORTS } from '../state/review-queue';
import { Button } from '../ui/Button';
import { Select } from '../ui/Choice';
import { fileName } from '../ui/format';
import { ProgressBar } from '../ui/states';
import { VERDICTS } from './verdicts';

function Reviewer({ name }: { name: string }) {
  const rename = (input: HTMLInputElement): void => {
    const next = input.value.trim();
    if (next === '') input.value = name;
    else if (next !== name) setReviewer({ name: next });
  };
  return (
    <label className="row reviewer">
      <span className="muted">Reviewer</span>
      <input
        key={name}
        maxLength={80}
        defaultValue={name}
        onBlur={({ target }) => rename(target)}
        onKeyDown={({ key, currentTarget }) => key === 'Enter' && currentTarget.blur()}
      />
    </label>
  );
}

function Activity() {
  const { busy, auditing, list } = useReviewList();
  const progress = busy ?? auditing;
  const unaudited = list!.rollouts.filter(({ findings }) => findings === null).length;
  const model = useApp((state) => state.model);
  const unmeasured = list!.rollouts.filter((rollout) => isMeasurable(rollout, model)).length;
  if (!progress && unaudited > 0)
    return <Button onClick={() => auditTheRest()}>Audit {formatCount(unaudited)} more</Button>;
  if (!progress)
    return (
      unmeasured > 0 && (
        <Button
          title="Their records have no reading on today's sample"
          onClick={() => auditTheRest({ measures: true })}
        >
          Measure damage ({formatCount(unmeasured)})
        </Button>
      )
    );
  return (
    <>
      <ProgressBar progress={progress} />
      <Button icon={X} label={busy ? 'Cancel' : 'Stop auditing'} onClick={busy ? cancelBusy : stopAuditing} />
    </>
  );
}

export function Toolbar() {
  const [{ sources }, reviewer] = [useReviewList(({ list }) => list!), useReviewer()];
  const problems = sources.reduce((sum, source) => sum + source.problems.length, 0);
  return (
    <div className="bar">
      <CommandButton command="importFolder" icon={FolderOpen}>
        Import a folder
      </CommandButton>
      <CommandButton command="importFile" icon={FileUp}>
        Import a file
      </CommandButton>
      <CommandButton command="sources" look="quiet">
        Sources {problems > 0 && <span className="badge bad">{plural(problems, 'problem')}</span>}
      </CommandButton>
      <span className="grow" />
      <Activity />
      <Reviewer name={reviewer.name} />
      <CommandButton command="blind" icon={reviewer.blind ? EyeOff : Eye} aria-pressed={reviewer.blind}>
        Blind
      </CommandButton>
      <CommandButton command="agreement" icon={Users}>
        Agreement and export
      </CommandButton>
    </div>
  );
}

type Key = 'source' | 'date' | 'editor' | 'effort' | 'family' | 'reward' | 'finding' | 'label';

function Filter<Name extends Key>({
  name,
  options,
  disabled,
}: {
  name: Name;
  options: readonly (readonly [NonNullable<Filters[Name]>, string])[];
  disabled?: boolean;
}) {
  const value = useReviewList(({ filters }) => filters[name]);
  return (
    <span className={value === undefined ? 'filter' : 'filter on'}>
      <Select<Filters[Name] | undefined>
        label={`Filter by ${name}`}
        value={value}
        options={[[undefined, `Any ${name}`], ...options]}
        disabled={disabled}
        onChange={(next) => setFilters({ [name]: next })}
      />
    </span>
  );
}

export function FilterBar() {
  const { rollouts, sources } = useReviewList(({ list }) => list!);
  const reviewer = useReviewer();
  const filters = useReviewList((state) => state.filters);
  const [editors, efforts, families] = useMemo(
    () =>
      (['editor', 'effort', 'family'] as const).map((key) =>
        [...new Set(rollouts.flatMap((rollout) => rollout[key] ?? []))]
          .toSorted()
          .map((value) => [value, key === 'family' ? familyName(value) : value] as const),
      ),
    [rollouts],
  );
  const byPointer = useRef(false);
  const { text, sort, descending, ...chosen } = filters;
  return (
    <div
      className="bar wrap filters"
      role="search"
      aria-label="Filters"
      onPointerDown={() => void (byPointer.current = true)}
      onKeyDown={() => void (byPointer.current = false)}
      // A list that kept the focus would take the next A or R as a choice.
      onChange={({ target }) => target instanceof HTMLSelectElement && byPointer.current && target.blur()}
    >
      <input
        type="search"
        aria-label="Search the rollouts"
        placeholder="Search"
        title="Searches names, what changed, and your tags and notes"
        value={text}
        onChange={({ target }) => setFilters({ text: target.value })}
        onKeyDown={({ key, currentTarget }) => key === 'Enter' && currentTarget.blur()}
      />
      <Filter
        name="source"
        options={[
          ['', 'This workspace'],
          ...sources.map(({ path, builtin }) => [path, builtin ? 'Examples' : fileName(path)] as const),
        ]}
      />
      <Filter name="date" options={Object.entries(DATES).map(([key, [title]]) => [key as keyof typeof DATES, title])} />
      <Filter name="editor" options={editors!} />
      <Filter name="effort" options={efforts!} />
      <Filter name="family" options={families!} />
      <Filter
        name="reward"
        disabled={reviewer.blind}
        options={Object.entries(REWARDS).map(([key, [title]]) => [key as keyof typeof REWARDS, title])}
      />
      <Filter
        name="finding"
        options={[
          ['any', 'With findings'],
          ['none', 'Without findings'],
          ...(Object.entries(FINDING_TITLES) as [FindingKind, string][]),
        ]}
      />
      <Filter
        name="label"
        options={[
          ['unlabelled', 'Unlabelled'],
          ...VERDICTS.map(({ verdict, done }) => [verdict, done] as const),
          ...(reviewer.blind ? [] : [['disputed', 'Disputed'] as const]),
        ]}
      />
      {(text !== '' || Object.values(chosen).some((value) => value !== undefined)) && (
        <Button icon={X} label="Clear the filters" onClick={clearFilters} />
      )}
      <span className="grow" />
      <Select
        label="Sort by"
        value={sort}
        options={SORTS.filter((key) => key !== 'reward' || !reviewer.blind).map((key) => [
          key,
          key === 'order' ? 'As imported' : `By ${key}`,
        ])}
        onChange={(next) =>
          setFilters({ sort: next, descending: ['date', 'reward', 'damage', 'findings'].includes(next) })
        }
      />
      <Button
        icon={descending ? ArrowDownWideNarrow : ArrowUpNarrowWide}
        label={descending ? 'Descending' : 'Ascending'}
        onClick={() => setFilters({ descending: !descending })}
      />
    </div>
  );
}
