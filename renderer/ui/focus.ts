/** Focuses an element by id, waiting a moment for a view that is still loading. */
export function focusSoon(id: string, tries = 40): void {
  const element = document.getElementById(id);
  element?.focus();
  if (document.activeElement !== element && tries > 0) setTimeout(() => focusSoon(id, tries - 1), 25);
}
