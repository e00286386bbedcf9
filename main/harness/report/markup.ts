// HTML that escapes whatever is put into it.

/** Text that is already markup. */
export class Markup {
  constructor(readonly text: string) {}
}

type Part = Markup | string | number | false | readonly Part[];

function render(part: Part): string {
  if (part instanceof Markup) return part.text;
  if (typeof part === 'object') return part.map(render).join('');
  return part === false ? '' : String(part).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Everything that is put into it is escaped, unless it came from here. */
export const markup = (strings: TemplateStringsArray, ...parts: Part[]): Markup =>
  new Markup(strings.reduce((text, next, i) => text + render(parts[i - 1]!) + next));

export const STYLE = new Markup(`
:root { color-scheme: light dark; --text: light-dark(#1b2230, #dfe4ec); --muted: light-dark(#565f6e, #9ba5b5); --line: light-dark(#dde1e8, #2a303b); --mark: light-dark(#2461ab, #72b0ec); --heat: light-dark(#74aee2, #2c6ab3) }
body { max-width: 1000px; margin: 32px auto; padding: 0 24px; background: light-dark(#fff, #171b22); color: var(--text); font: 14px/1.5 Inter, system-ui, sans-serif }
h1 { margin: 0; font-size: 22px } h2 { margin: 32px 0 2px; font-size: 16px } p { margin: 2px 0 10px; color: var(--muted) }
.caution { padding-left: 10px; border-left: 3px solid #e8921c; color: var(--text) }
.wide { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 5px 12px; border-bottom: 1px solid var(--line); text-align: right; white-space: nowrap }
thead th { color: var(--muted); font-size: 12px; font-weight: 500 } tr > :first-child, .pairs tr > :nth-child(2) { padding-left: 0; text-align: left } tbody th { font-weight: 500 }
td small { margin-left: 8px; font-size: 11px } svg { max-width: 100%; height: auto; font-size: 11px; fill: var(--muted) } line { stroke: var(--line) }
`);

export const table = ([head, ...rows]: string[][], kind = ''): Markup =>
  markup`<div class="wide ${kind}"><table><thead><tr>${head!.map((cell) => markup`<th>${cell}</th>`)}</tr></thead><tbody>${rows.map(([first, ...cells]) => markup`<tr><th>${first!}</th>${cells.map((cell) => markup`<td>${cell}</td>`)}</tr>`)}</tbody></table></div>`;
