// The report as one file, with no script and nothing to fetch.
import { VERSION } from '../../../common/package';
import { formatCount } from '../../../common/text';
import { type Markup, markup, STYLE, table } from '../../../harness/report/markup';
import { RESAMPLES } from '../score/metric';
import type { Line, Summary } from './summary';
import { comparisonSection, figure, interval, runNotes } from './text';

const ROW = 18;
const GAP = 12;

/** A row for each score, and under it one for each of its floors. */
function chart(lines: readonly Line[]): Markup {
  const least = lines.some(({ value, ci95 }) => Math.min(value ?? 0, ci95?.[0] ?? 0) < 0) ? -1 : 0;
  const x = (value: number): number => Math.round(250 + (440 * (value - least)) / (1 - least));
  let y = 0;
  const rows = lines.flatMap((line) => {
    y += GAP;
    const score = { ...line, label: line.family, detail: `${line.n} items, ${line.instrument}` };
    return [score, ...line.floors.map((floor) => ({ ...floor, detail: '' }))].map(
      ({ label, value, ci95, detail }, i) => {
        const [colour, ink] = i === 0 ? ['var(--mark)', 'var(--text)'] : ['var(--muted)', 'var(--muted)'];
        const bar =
          ci95 !== null &&
          markup`<rect x="${x(ci95[0])}" y="-2" width="${x(ci95[1]) - x(ci95[0])}" height="4" fill="${colour}" opacity="0.45"/>`;
        const mark =
          value !== null &&
          (i === 0
            ? markup`<circle cx="${x(value)}" r="4.5" fill="${colour}"/>`
            : markup`<rect x="${x(value) - 1}" y="-5" width="2" height="10" fill="${colour}"/>`);
        return markup`<g transform="translate(0 ${(y += ROW) - ROW / 2})" fill="${ink}"><text x="236" y="4" text-anchor="end" font-weight="${i === 0 ? 600 : 400}">${label}</text>${bar}${mark}<text x="706" y="4">${figure(value)}</text><text x="746" y="4" fill="var(--muted)">${interval(ci95)}</text><text x="826" y="4" fill="var(--muted)">${detail}</text></g>`;
      },
    );
  });
  const grid = [0, 0.25, 0.5, 0.75, 1]
    .map((share) => least + share * (1 - least))
    .map(
      (tick) =>
        markup`<line x1="${x(tick)}" x2="${x(tick)}" y1="6" y2="${y + 6}"/><text x="${x(tick)}" y="${y + 20}" text-anchor="middle">${tick}</text>`,
    );
  return markup`<svg width="1000" viewBox="0 0 1000 ${y + 32}" overflow="visible">${grid}${rows}</svg>`;
}

export function reportPage({ runs, comparisons, cautions }: Summary): string {
  const paragraphs = (notes: readonly string[]): Markup[] => notes.map((note) => markup`<p>${note}</p>`);
  return markup`<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>WorkspaceBench report</title><style>${STYLE}</style>
<h1>WorkspaceBench report</h1>
<p>A score means something only above its floors. Their 95% intervals come from ${formatCount(RESAMPLES)} draws of the items. Made by Intraweight ${VERSION}.</p>
${cautions.map((caution) => markup`<p class="caution">${caution}</p>`)}
${comparisons.map(comparisonSection).map(({ title, cells, notes }) => markup`<h2>${title}</h2>${table(cells)}<br>${paragraphs(notes)}`)}
${runs.map((run) => markup`<h2>${run.title}</h2>${chart(run.families)}${paragraphs(runNotes(run))}`)}
</html>
`.text;
}
