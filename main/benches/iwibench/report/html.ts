// The report as one file, with no script and nothing to fetch.
import { groupBy } from '../../../common/lists';
import { VERSION } from '../../../common/package';
import { clip, formatCount } from '../../../common/text';
import { type Markup, markup, STYLE, table } from '../../../harness/report/markup';
import type { EpisodeRow } from './rows';
import { RESAMPLES } from './statistics';
import { signedChange, type Summary } from './summary';
import { editorTable, fixed, pairTable, range, tokenTable, UNKNOWN } from './tables';

const TICKS = [0, 0.25, 0.5, 0.75, 1];

function intervals({ editors }: Summary): Markup {
  const x = (value: number): number => 280 + 600 * value;
  const height = 26 * editors.length;
  const grid = TICKS.map(
    (tick) =>
      markup`<line x1="${x(tick)}" x2="${x(tick)}" y2="${height}"/><text x="${x(tick)}" y="${height + 14}" text-anchor="middle">${tick}</text>`,
  );
  const marks = editors.map(({ editor, macro_reward: reward, macro_interval: interval }, i) => {
    const bar =
      interval !== null &&
      markup`<rect x="${x(interval[0])}" y="-2" width="${x(interval[1]) - x(interval[0])}" height="4" fill="var(--mark)" opacity="0.5"/>`;
    const dot = reward !== null && markup`<circle cx="${x(reward)}" r="4.5" fill="var(--mark)"/>`;
    return markup`<g transform="translate(0 ${26 * i + 13})"><text x="268" y="4" text-anchor="end" fill="var(--text)">${clip(editor, 42)}</text>${bar}${dot}</g>`;
  });
  return markup`<svg role="img" aria-label="Macro reward of each editor, with its interval" width="900" viewBox="0 0 900 ${height + 30}">${grid}${marks}</svg>`;
}

function heatmap({ editors, families }: Summary): Markup {
  const cell = (family: string, { family_rewards, family_intervals }: Summary['editors'][number]): Markup => {
    if (!Object.hasOwn(family_rewards, family)) return markup`<td>${UNKNOWN}</td>`;
    const [reward, interval] = [family_rewards[family]!, family_intervals[family]!];
    return markup`<td style="background: color-mix(in srgb, var(--heat) ${Math.round(100 * reward)}%, transparent)">${fixed(reward, 3)}${interval !== null && markup`<small>${range(interval, 2)}</small>`}</td>`;
  };
  const rows = families.map(
    (family) => markup`<tr><th>${family}</th>${editors.map((editor) => cell(family, editor))}</tr>`,
  );
  return markup`<div class="wide"><table><thead><tr><th>Family</th>${editors.map(({ editor }) => markup`<th>${editor}</th>`)}</tr></thead><tbody>${rows}</tbody></table></div>`;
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

export function reportPage(summary: Summary, rows: readonly EpisodeRow[], problems: readonly string[]): string {
  const settings = new Set(
    summary.editors.map(
      ({ model_id, revision, family_version }) =>
        `${model_id}@${revision.replace('sha256:', '').slice(0, 7)}, items ${family_version}`,
    ),
  );
  const plots = scatters(summary, rows);
  return markup`<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Editing report</title><style>${STYLE}</style>
<h1>Editing report</h1>
<p>${formatCount(rows.length)} episodes on ${[...settings].join('; ')}. Rewards are as recorded. Made by Intraweight ${VERSION}.</p>
${[...summary.cautions, ...problems].map((caution) => markup`<p class="caution">${caution}</p>`)}
<h2>Macro reward</h2>
<p>The mean of each family, then of the families. Intervals come from ${formatCount(RESAMPLES)} draws of the tasks within each family.</p>
${intervals(summary)}${table(editorTable(summary))}
<h2>By family</h2>${heatmap(summary)}
${summary.comparisons.length > 0 && markup`<h2>Paired comparison</h2><p>The difference in macro reward on the tasks that both editors have. An interval that holds 0 doesn't tell them apart.</p>${table(pairTable(summary), 'pairs')}`}
${plots.length > 0 && markup`<h2>Signed change against retention</h2><p>A point for each episode. Below 0, the edit broke more targets than it fixed, which the reward shows as 0.</p>${plots}`}
<h2>Token efficiency</h2>
<p>Summed reward over summed tokens. An editor's own tokens are known only from its traces.</p>${table(tokenTable(summary))}
</html>
`.text;
}
