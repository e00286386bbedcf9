// What the report on editors shows, in the terminal and on the page.
import { levelOf, showDrift } from '../../../analysis/damage/reading';
import { groupBy } from '../../../common/lists';
import { clip, formatCount, plural } from '../../../common/text';
import { type Markup, markup } from '../../../harness/report/markup';
import { type Cell, figure, range, textOf } from '../../../harness/report/cells';
import { caution, chartOf, drawing, type Report, section, type Table, tableOf } from '../../../harness/report/report';
import type { EpisodeRow } from './rows';
import { RESAMPLING, signedChange, type Summary } from './summary';

function familyTable({ editors, families }: Summary): Table {
  const cell = (family: string, { family_rewards, family_intervals }: Summary['editors'][number]): Cell => {
    if (!Object.hasOwn(family_rewards, family)) return null;
    const [reward, interval] = [family_rewards[family]!, family_intervals[family]];
    return { text: figure(reward, 4), heat: reward, detail: interval ? range(interval) : '' };
  };
  const rows = families.map((family) => [family, ...editors.map((editor) => cell(family, editor))]);
  return { kind: 'table', head: ['Family', ...editors.map(({ editor }) => editor)], rows };
}

/** A panel for each editor, all on the same axes. */
function scatters({ editors }: Summary, rows: readonly EpisodeRow[]): Markup[] {
  const points = rows.flatMap((row) => {
    const [change, kept] = [signedChange(row), row.control_retention];
    return change === null || kept === null ? [] : [{ ...row, change, kept }];
  });
  const least = Math.min(0.8, Math.floor(5 * points.reduce((low, { kept }) => Math.min(low, kept), 1)) / 5);
  const x = (kept: number): number => Math.round(46 + (250 * (kept - least)) / (1 - least));
  const y = (change: number): number => Math.round(130 - 100 * change);
  const across = [0, 0.5, 1]
    .map((share) => least + share * (1 - least))
    .map(
      (tick) =>
        markup`<line x1="${x(tick)}" x2="${x(tick)}" y1="30" y2="230"/><text x="${x(tick)}" y="246" text-anchor="middle">${Number(tick.toFixed(2))}</text>`,
    );
  const down = [-1, -0.5, 0, 0.5, 1].map(
    (tick) =>
      markup`<line x1="46" x2="296" y1="${y(tick)}" y2="${y(tick)}"/><text x="38" y="${y(tick) + 4}" text-anchor="end">${tick}</text>`,
  );
  const byEditor = groupBy(points, ({ editor }) => editor);
  return editors.flatMap(({ editor }) => {
    const dots = byEditor
      .get(editor)
      ?.map(
        ({ family, parameter_seed, change, kept }) =>
          markup`<circle cx="${x(kept)}" cy="${y(change)}" r="4" fill="var(--mark)" opacity="0.45"><title>${family}, seed ${parameter_seed}</title></circle>`,
      );
    if (!dots) return [];
    return markup`<svg role="img" aria-label="Signed change against retention for ${editor}" width="320" viewBox="0 0 320 272"><text x="46" y="16" fill="var(--text)" font-weight="600">${clip(editor, 40)}</text>${across}${down}<text x="171" y="264" text-anchor="middle">retention</text><text transform="translate(10 130) rotate(-90)" text-anchor="middle">signed change</text>${dots}</svg>`;
  });
}

export function editorsReport(summary: Summary, rows: readonly EpisodeRow[], problems: readonly string[] = []): Report {
  const { editors, comparisons, cautions } = summary;
  const settings = new Set(
    editors.map(
      ({ model_id, revision, family_version }) =>
        `${model_id || 'an unnamed model'}${revision && `@${revision.replace('sha256:', '').slice(0, 7)}`}${family_version && `, items ${family_version}`}`,
    ),
  );
  const marks = editors.map((one) => ({ ...one, value: one.macro_reward, interval: one.macro_interval }));
  const hasCounts = editors.some((one) => (one.tool_calls ?? one.editor_tokens ?? one.forward_tokens) !== null);
  const damaged = editors.flatMap(({ editor, damage }) => (damage ? { editor, ...damage } : []));
  const plots = scatters(summary, rows);
  const blocks = [
    `${plural(rows.length, 'episode')} on ${[...settings].join('; ')}. Rewards are as recorded.`,
    ...[...cautions, ...problems].map(caution),
    section(
      'Macro reward',
      `The mean of each family, then of the families. Intervals come from ${formatCount(RESAMPLING.draws)} draws of the tasks within each family.`,
      chartOf(marks, {
        Editor: ({ editor }) => editor,
        'Macro reward': ({ value }) => figure(value, 4),
        '95% interval': ({ interval }) => range(interval, 3),
        Strict: ({ macro_strict_reward }) => figure(macro_strict_reward, 4),
        Damage: ({ damage }) => damage && `${damage.level} (${showDrift(damage.median_drift)})`,
      }),
      tableOf(editors, {
        Editor: ({ editor }) => editor,
        Episodes: ({ episodes }) => episodes,
        Unscored: ({ unscored }) => unscored,
        'Targets right': ({ targets: { base, edited, count } }) =>
          count === null ? null : `${textOf(base)} → ${textOf(edited)} of ${textOf(count)}`,
        'Controls kept': ({ controls: { retained, count } }) =>
          count === null ? null : `${textOf(retained)} of ${textOf(count)}`,
      }),
    ),
    damaged.length > 0 &&
      section(
        'Damage',
        "What the patches broke on ordinary text, which the reward doesn't see. The reading beside an editor's reward is that of its median patch, with the drift in nats a token.",
        tableOf(damaged, {
          Editor: ({ editor }) => editor,
          'None, slight, heavy': ({ episodes }) => Object.values(episodes).join(', '),
          'Worst patch': ({ worst }) => `${worst.family} ${worst.parameter_seed}`,
          'Its drift': ({ worst }) => showDrift(worst.drift),
          'Its worst example': ({ worst }) => (levelOf(worst.drift) === 'none' ? null : worst.example),
        }),
      ),
    section('By family', drawing(markup`<p>Under each mean reward is its 95% interval.</p>`), familyTable(summary)),
    comparisons.length > 0 &&
      section(
        'Paired comparison',
        "The difference in macro reward on the tasks that both editors have. An interval that holds 0 doesn't tell them apart.",
        tableOf(comparisons, {
          Editor: ({ a }) => a,
          Against: ({ b }) => b,
          Lead: ({ difference }) => figure(difference, 4),
          '95% interval': ({ interval }) => range(interval, 3),
          Tasks: ({ tasks }) => tasks,
          'Won, tied, lost': ({ wins, ties, losses }) => `${wins}, ${ties}, ${losses}`,
        }),
      ),
    plots.length > 0 &&
      section(
        'Signed change against retention',
        drawing(
          markup`<p>A point for each episode. Below 0, the edit broke more targets than it fixed, which the reward shows as 0.</p>${plots}`,
        ),
      ),
    hasCounts &&
      section(
        'Token efficiency',
        "Summed reward over summed tokens. An editor's own tokens are known only from its traces.",
        tableOf(editors, {
          Editor: ({ editor }) => editor,
          'Tool calls': ({ tool_calls }) => tool_calls,
          "Editor's tokens": ({ editor_tokens }) => editor_tokens,
          'Reward per 1,000': ({ reward_per_1000_tokens }) => reward_per_1000_tokens,
          "Target's tokens": ({ forward_tokens }) => forward_tokens,
          'Reward per 1,000 of those': ({ reward_per_1000_forward_tokens }) => reward_per_1000_forward_tokens,
        }),
      ),
  ];
  return { title: 'Editing report', blocks };
}
