// A lesson with its recorded results, as one file with no script and nothing to fetch.
import type { Drawing } from '../benches/wspbench/drawing';
import { plural } from '../common/text';
import { heatmapSvg } from '../harness/report/heatmap';
import { figureMarkup, htmlPage } from '../harness/report/html';
import { type Markup, markup } from '../harness/report/markup';
import { caution, drawing } from '../harness/report/report';
import type { ModelIdentity } from '../model/checkpoint';
import type { Lesson, Step } from './lesson';
import type { Played } from './played';
import type { Prose } from './prose';

const STYLE = `
body { max-width: 780px; font-size: 16px } h1 { font-size: 28px } h2 { margin-top: 40px; font-size: 20px } h2 small { display: block; color: var(--muted); font-size: 12px; letter-spacing: 0.05em; text-transform: uppercase }
p { margin: 10px 0; color: inherit } pre, code { font: 14px/1.5 ui-monospace, Menlo, Consolas, monospace } pre { padding: 10px 14px; overflow-x: auto; border: 1px solid var(--line); border-radius: 6px }
table.answers { width: 100%; font-size: 14px } .answers :is(th, td) { vertical-align: top; white-space: pre-wrap; overflow-wrap: anywhere }
summary { margin: 10px 0; color: var(--mark); cursor: pointer } .recorded { color: var(--muted); font-size: 13px } .yes { color: light-dark(#146c3c, #67d297) } .no { color: light-dark(#b3261e, #ff958d) }
svg { display: block; height: auto; margin: 12px 0; font: 13px ui-monospace, monospace; text-anchor: middle } svg text { fill: var(--text); dominant-baseline: central } svg line { stroke: var(--mark); stroke-width: 1.5 } .negative { stroke-dasharray: 4 3 } svg line.edited { stroke: #e8921c }
circle { fill: var(--paper); stroke: var(--muted) } circle.wins { stroke: var(--text); stroke-width: 3 } .weight { stroke: var(--paper); stroke-width: 6; paint-order: stroke }
`;

const prose = (parts: readonly Prose[]): Markup =>
  markup`${parts.map((part) => (typeof part === 'string' ? part : markup`<${part.tag}>${prose(part.children)}</${part.tag}>`))}`;

const folded = (parts: readonly Prose[], heading: string | undefined): Markup =>
  heading && parts.length > 0 ? markup`<details><summary>${heading}</summary>${prose(parts)}</details>` : prose(parts);

function picture({ columns, nodes, edges, tallest }: Drawing, input: string): Markup {
  const [isRoomy, width] = [tallest <= 6, 200 * columns.length - 60];
  const [height, radius] = isRoomy ? [30 + 80 * tallest, 19] : [30 + 14 * tallest, 5];
  const xOf = (x: number): number => 70 + x * (width - 140);
  const at = new Map(nodes.map(({ id, x, y }) => [id, [xOf(x), 24 + y * (height - 24)] as const]));
  const lines = edges.map(({ from, to, share, isEdited, text }) => {
    const [[x1, y1], [x2, y2]] = [at.get(from)!, at.get(to)!];
    return {
      line: markup`<line x1="${x1}" y1="${y1}" x2="${x2}" y2="${y2}" class="${share < 0 && 'negative'} ${isEdited && 'edited'}"/>`,
      label:
        isRoomy && markup`<text class="weight" x="${x1 + 0.7 * (x2 - x1)}" y="${y1 + 0.7 * (y2 - y1)}">${text}</text>`,
    };
  });
  const units = nodes.map(({ id, x, text, label = '', bias = '', wins, formula }) => {
    const [cx, cy] = at.get(id)!;
    return markup`<g><title>${formula}</title><circle cx="${cx}" cy="${cy}" r="${radius}" class="${wins && 'wins'}"/><text x="${cx + (x === 0 ? -1 : 1) * (radius + 16)}" y="${cy}">${label}</text>${
      isRoomy && markup`<text x="${cx}" y="${cy}">${text}</text><text x="${cx}" y="${cy + radius + 11}">${bias}</text>`
    }</g>`;
  });
  return markup`<svg width="${width}" viewBox="0 0 ${width} ${height}" role="img" aria-label="The network on the input ${input}">${columns.map(
    ({ name, x }) => markup`<text x="${xOf(x)}" y="10">${name}</text>`,
  )}${lines.map(({ line }) => line)}${lines.map(({ label }) => label)}${units}</svg><p class="recorded">On the input ${input}.</p>`;
}

function results({ kind }: Step, { rows, changed, printed, mistake, trace }: Played): Markup {
  if (mistake) return markup`<p class="no">${mistake}</p>`;
  const isPatched = changed > 0 || kind === 'undo';
  const verdict = ({ expects, holds }: Played['rows'][number]): Markup | false =>
    expects !== undefined &&
    markup`<small class="${holds ? 'yes' : 'no'}">${holds ? '✓' : '✗ expected:'} ${expects}</small>`;
  const body = rows.map(
    (row) =>
      markup`<tr><td>${row.prompt}</td>${isPatched && markup`<td>${row.before ?? row.base}</td>`}<td>${row.now}${verdict(row)}</td></tr>`,
  );
  const drawn = rows.findLast(({ base, now }) => base !== now) ?? rows.at(-1);
  return markup`${printed.length > 0 && markup`<pre>${printed.join('\n')}</pre>`}${trace ? markup`${figureMarkup(heatmapSvg(trace.heatmap, 'auto'))}<p class="recorded">${trace.meaning}</p>` : false}${drawn?.drawing ? picture(drawn.drawing, drawn.prompt) : false}${
    rows.length > 0 &&
    markup`<table class="answers"><thead><tr><th>${rows[0]!.isMeasure ? 'Measure' : 'Input'}</th>${isPatched ? markup`<th>${rows[0]!.before === undefined ? 'Base' : 'Before'}</th><th>Now</th>` : markup`<th>Answer</th>`}</tr></thead><tbody>${body}</tbody></table><p class="recorded">Recorded, with ${plural(changed, 'weight')} changed.</p>`
  }`;
}

function section(step: Step, played: Played, i: number): Markup {
  const { kind, title, text, after, script, solution, options, asks } = step;
  const outcome = markup`${results(step, played)}${played.holds && folded(after, played.folds.after)}`;
  const right = options.filter((_, at) => played.options[at]).map(({ label }) => label);
  const body =
    kind === 'predict'
      ? markup`<p>The input: <code>${asks[0]!.prompt}</code></p><ul>${options.map(({ label }) => markup`<li>${label}</li>`)}</ul><details><summary>Show what happened</summary><p><strong>${right.join('; ') || 'None of these'}</strong></p>${outcome}</details>`
      : solution === undefined
        ? outcome
        : markup`<details><summary>Show a solution, and what it did</summary><pre>${solution}</pre>${outcome}</details>`;
  return markup`<section><h2><small>${i + 1} · ${kind}</small> ${title}</h2>${folded(text, played.folds.text)}${script !== '' && markup`<pre>${script.trimEnd()}</pre>`}${body}</section>\n`;
}

export function lessonPage(
  { title, intro, steps, subject }: Lesson,
  played: readonly Played[],
  { model_id, revision }: ModelIdentity,
): string {
  const on =
    'setup' in subject ? 'its own network' : `${model_id}, revision ${revision.replace('sha256:', '').slice(0, 7)}`;
  const failed = played.filter(({ holds }) => !holds).length;
  const recorded = `Recorded results. Nothing runs in this page. The lesson was played with ${on}, on ${new Date().toISOString().slice(0, 10)}.`;
  const surprises = failed > 0 ? ` In ${plural(failed, 'step')} it did not do what the text expects.` : '';
  const body = markup`${prose(intro)}\n${steps.map((step, i) => section(step, played[i]!, i))}`;
  return htmlPage({ title, blocks: [caution(recorded + surprises), drawing(body)] }, STYLE);
}
