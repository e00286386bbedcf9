/** Focuses an element by id, waiting a moment for a view that is still loading. */
export function focusSoon(id: string, { toTop = false } = {}, tries = 40): void {
  const element = document.getElementById(id);
  element?.focus();
  if (toTop) element?.scrollIntoView();
  if (document.activeElement !== element && tries > 0) setTimeout(() => focusSoon(id, { toTop }, tries - 1), 25);
}

const FOCUSABLE = ':is(button, input, select, textarea, [tabindex="0"]):not(:disabled, [inert] *)';

/** Goes round the rail and the innermost panes. It is also the way out of the editor, which keeps Tab for itself. */
export function focusNextPane(): void {
  const panes = [...document.querySelectorAll('.rail, .page, .pane:not(:has(.pane))')].filter((pane) =>
    pane.querySelector(FOCUSABLE),
  );
  const at = panes.findIndex((pane) => pane.contains(document.activeElement));
  panes[(at + 1) % panes.length]?.querySelector<HTMLElement>(FOCUSABLE)?.focus();
}
