// Whether everything on a page has room. `crowding` runs in the page.

export const SIZES = [
  { width: 1024, height: 700 },
  { width: 1280, height: 800 },
  { width: 1920, height: 1080 },
];

/** Names the controls and texts that overlap, and those that are cut off where nothing scrolls. */
export function crowding() {
  const CONTROLS = 'button, input, select, textarea, summary';
  // Each of these floats above the page by design, or lays out its own text.
  const APART = '[inert], .monaco-editor, .menu, svg, option, textarea *, details:not([open]) > :not(summary)';
  const root = [...document.querySelectorAll('dialog[open]')].at(-1) ?? document.body;
  const found = new Set();
  const name = (element) =>
    `"${(element.ariaLabel ?? (element.textContent || element.placeholder) ?? '').trim().slice(0, 40)}"`;

  /** What shows of a box, and the ancestor that cuts off its side for good. */
  function shown({ left, right, top, bottom }, from) {
    let [cutBy, canScroll] = [undefined, false];
    for (let at = from; at; at = at.parentElement) {
      const { overflowX, overflowY, position } = getComputedStyle(at);
      const edge = at.getBoundingClientRect();
      if (overflowY !== 'visible') [top, bottom] = [Math.max(top, edge.top), Math.min(bottom, edge.bottom)];
      if (overflowX !== 'visible') {
        canScroll ||= overflowX === 'auto' || overflowX === 'scroll';
        if (!canScroll && (left < edge.left - 1 || right > edge.right + 1)) cutBy ??= at;
        [left, right] = [Math.max(left, edge.left), Math.min(right, edge.right)];
      }
      if (position === 'fixed') break;
    }
    return { left, right, top, bottom, cutBy };
  }

  const boxes = [];
  function add(element, box, from) {
    if (box.width < 2 || element.closest(APART) || !element.checkVisibility({ visibilityProperty: true })) return;
    const { cutBy, ...part } = shown(box, from);
    if (part.bottom <= part.top) return;
    // A name or a path of any length may end in an ellipsis. The words on a control may not.
    const isElided = cutBy?.matches('.clipped') && !cutBy.closest('.button:not(.model-button, .card), .bar > .muted');
    if (cutBy && !isElided) found.add(`${name(element)} is cut off`);
    boxes.push({ element, ...part });
  }
  for (const control of root.querySelectorAll(CONTROLS))
    add(control, control.getBoundingClientRect(), control.parentElement);
  const [texts, range] = [document.createTreeWalker(root, NodeFilter.SHOW_TEXT), document.createRange()];
  while (texts.nextNode()) {
    const { parentElement, data } = texts.currentNode;
    if (!data.trim() || parentElement.matches('textarea')) continue;
    range.selectNode(texts.currentNode);
    for (const line of range.getClientRects()) add(parentElement, line, parentElement);
  }

  const isPinned = (element) =>
    element !== null && (getComputedStyle(element).position === 'sticky' || isPinned(element.parentElement));
  const belongs = (a, b) => (a.closest('label, .entry') ?? a).contains(b);
  const inView = boxes.filter(({ left, right, top }) => right > left && top < innerHeight);
  for (const [i, a] of inView.entries())
    for (const b of inView.slice(0, i)) {
      const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
      const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
      if (across <= 1 || down <= 3 || belongs(a.element, b.element) || belongs(b.element, a.element)) continue;
      if (!isPinned(a.element) && !isPinned(b.element)) found.add(`${name(a.element)} overlaps ${name(b.element)}`);
    }
  for (const one of root.querySelectorAll('.bar, .chart-head'))
    if (!one.closest(APART) && one.scrollWidth > one.clientWidth + 1) found.add(`${name(one)} overflows`);
  if (document.documentElement.scrollWidth > innerWidth) found.add('The page is wider than the window');
  return [...found];
}
