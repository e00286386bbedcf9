import { EyeOff, FilePen } from 'lucide-react';
import { useState } from 'react';
import { plural } from '../../main/common/text';
import type { ListedRun } from '../../main/benches/iwibench/runs';
import { useIsShown } from '../commands/bindings';
import { DamageLine } from '../damage/Reading';
import { costText } from '../episode/cost';
import { takeOpened } from '../files/open';
import { call, type Result } from '../host/client';
import { useCall } from '../host/use-call';
import { setReviewer } from '../host/viewer';
import { probePrompt } from '../probe/store';
import { Formula } from '../score/Formula';
import { SCORE_MEANINGS } from '../score/meanings';
import { useShownRuns } from '../state/grading';
import { Button } from '../ui/Button';
import { Choice, Select } from '../ui/Choice';
import { dateAndTime, figure, score } from '../ui/format';
import { flipOf, GROUP_NAMES, type ItemRow, ItemTable } from '../ui/ItemTable';
import { Meanings } from '../ui/Meanings';
import { Empty, Failure, Loading } from '../ui/states';
import { BaseTag, PatchTag, shortHash } from '../ui/tags';

type Run = Result<'run'>;

const MODES = {
  episode: "It was made within an episode's budgets, so it can be compared with agents' patches.",
  sandbox: 'It was made in the sandbox, without budgets.',
  imported: 'It was made elsewhere, and brought here as a file.',
};

const groupName = (group: keyof typeof GROUP_NAMES, { groups }: Run): string =>
  group === 'nearby_controls' && groups.general_controls.count === 0 ? 'Controls' : GROUP_NAMES[group];

const reopen = async (id: string, name: string): Promise<void> =>
  takeOpened(await call('reopenRun', { id }), name, () => reopen(id, name));

function Summary({ run, label }: { run: Run; label: string }) {
  const { provenance: made, groups, metrics } = run;
  const scored = (Object.keys(GROUP_NAMES) as (keyof typeof GROUP_NAMES)[]).map((group) => ({
    ...groups[group],
    name: groupName(group, run),
  }));
  const brokenControls = metrics.control_retention_denominator - metrics.controls_retained;
  return (
    <div className="run-summary">
      <div className="stack">
        <Formula label={label} values={run} />
        {run.damage && <DamageLine reading={run.damage} />}
        <div className="row wrap">
          <PatchTag hash={made.patch_sha256} label="Patch" />
          <span className="badge">{made.mode}</span>
          {made.seen && <span className="badge">seen</span>}
        </div>
      </div>
      <div className="stack">
        <span className="eyebrow">Right before → after</span>
        <dl className="facts">
          {[...scored, ...run.namedGroups].map(
            ({ name, count, base_successes, edited_successes }, i) =>
              count > 0 && (
                <div key={i}>
                  <dt>{name}</dt>
                  <dd className="figure">
                    {base_successes} → {edited_successes} of {count}
                  </dd>
                </div>
              ),
          )}
        </dl>
      </div>
      <div className="stack account">
        <p>
          The edit fixed {plural(metrics.targets_fixed, 'target')}. It broke {plural(metrics.targets_broken, 'target')}{' '}
          and {plural(brokenControls, 'control')}. Its strict reward, in which each group of controls counts equally, is{' '}
          {score(run.strict)}. It changes {plural(run.changed, 'weight')}, by a norm of {figure(run.l2)}.
        </p>
        <p>
          {MODES[made.mode]} {made.mode === 'episode' && `It used ${costText(run.counters) || 'no calls'}. `}
          {made.seen && 'Its items had been shown in this workspace before the grade.'}
        </p>
        <small className="muted words" title={run.folder}>
          Graded {dateAndTime(made.graded_at)} with the scorer {made.scorer_version}, on the items {made.item_set}. The
          model was {made.model_id}@{made.revision.replace('sha256:', '').slice(0, 7)}, on {made.provider}.
        </small>
        <Meanings of={SCORE_MEANINGS} />
      </div>
    </div>
  );
}

/** A run's items, base against patched. Or, with another run, that one's patched answers against this one's. */
function rowsOf(run: Run, other: Run | undefined): ItemRow[] {
  const theirs = new Map(other?.items.map((item) => [`${item.prompt}\0${item.expects}`, item.edited]));
  return run.items.flatMap(({ id, group, prompt, expects, base, edited }) => {
    const left = other ? theirs.get(`${prompt}\0${expects}`) : base;
    return left ? [{ id, group: groupName(group, run), prompt, expects, left, right: edited }] : [];
  });
}

export function RunDetail({ id, other: otherId, runs }: { id: string; other: string | undefined; runs: ListedRun[] }) {
  const isHidden = (which: string): boolean => runs.some((one) => one.id === which && one.reward === null);
  const query = useCall('run', isHidden(id) ? undefined : { id });
  const compared = useCall('run', otherId && !isHidden(otherId) ? { id: otherId } : undefined);
  const [filter, setFilter] = useState<'all' | 'flipped' | 'wrong'>('all');
  const canProbe = useIsShown('probe');
  const [run, other] = [query.data, compared.data];
  if (isHidden(id))
    return (
      <Empty
        icon={EyeOff}
        title="Hidden in blind mode"
        actions={<Button onClick={() => setReviewer({ blind: false })}>Switch Blind off</Button>}
      >
        This run is under review. The grades of your own patches still show.
      </Empty>
    );
  if (query.error) return <Failure message={query.error} retry={query.retry} />;
  if (!run) return <Loading>Reading the run</Loading>;

  const all = rowsOf(run, other);
  const rows = { all, flipped: all.filter(flipOf), wrong: all.filter(({ right }) => !right?.success) };
  const choices = runs.filter((one) => one.id !== id && one.reward !== null).slice(0, 200);
  const comparable = (['item_set_sha256', 'scorer_version', 'revision'] as const).every(
    (key) => other?.provenance[key] === run.provenance[key],
  );
  const tag = ({ provenance }: Run, label?: string) => <PatchTag hash={provenance.patch_sha256} label={label} />;
  return (
    <>
      <div className="bar">
        <h2 className="grow clipped" title={run.objective}>
          {run.title}
        </h2>
        <Choice
          label="Items shown"
          value={filter}
          options={[
            ['all', `All ${all.length}`],
            ['flipped', `Flipped ${rows.flipped.length}`],
            ['wrong', `Wrong ${rows.wrong.length}`],
          ]}
          onChange={setFilter}
        />
        <span className="compare">
          <Select<string | undefined>
            label="Compare with"
            disabled={choices.length === 0}
            value={otherId}
            options={[
              [undefined, 'Compare with…'],
              ...choices.map(
                ({ id: key, title, reward, provenance }) =>
                  [
                    key,
                    `${score(reward!)} · ${title} · ${shortHash(provenance.patch_sha256)} · ${dateAndTime(provenance.graded_at)}`,
                  ] as const,
              ),
            ]}
            onChange={(value) => useShownRuns.setState({ other: value })}
          />
        </span>
        <Button
          icon={FilePen}
          title="Open its script and task as a new draft"
          onClick={() => reopen(id, `Run ${shortHash(run.provenance.patch_sha256)}`)}
        >
          Reopen
        </Button>
      </div>
      <div className="scroll" tabIndex={0} role="group" aria-label="The run">
        <Summary run={run} label="Reward" />
        {compared.error && <Failure message={compared.error} retry={compared.retry} />}
        {other && <Summary run={other} label="The other run's reward" />}
        {other && !comparable && (
          <p className="banner">
            These runs differ in model, items or scorer, so their rewards aren't comparable. Only the items that they
            share are listed.
          </p>
        )}
        <ItemTable
          label="Graded items"
          rows={rows[filter]}
          heads={other ? [tag(other, 'The other run'), tag(run, 'This run')] : [<BaseTag key="base" />, tag(run)]}
          onPick={canProbe ? probePrompt : undefined}
        />
        {rows[filter].length === 0 && <p className="padded muted">No items to show.</p>}
      </div>
    </>
  );
}
