// A control acts once for a double click, and once for a key that is held down. The first press often puts something
// else under the pointer, such as the next rollout or a Stop button, so the rule is the page's and not each button's.

const CONTROL = 'button, summary, label:has([type=radio]), [role=option], [role=menuitem], [role=treeitem]';

const controlOf = ({ target }: Event): Element | null => (target instanceof Element ? target.closest(CONTROL) : null);

/** A control with `data-repeats` is meant to be pressed many times in a row. */
const actsOnce = (control: Element | null): boolean => control !== null && !control.hasAttribute('data-repeats');

function swallow(event: Event): void {
  event.preventDefault();
  event.stopImmediatePropagation();
}

let isDown = false;
let isRefused = false;

/** For a field that finds a mistake as it is left. The click that is leaving it must not act on some other value. */
export const refuseThisClick = (): void => void (isRefused = isDown);

export function guardPresses(): void {
  let first: Element | null = null;
  const onMouse = (event: MouseEvent): void => {
    const control = controlOf(event);
    isDown = event.type === 'mousedown';
    if (isDown) isRefused = false;
    if (isDown && event.detail === 1) first = control;
    // `detail` counts the clicks that the system takes for one gesture. It is 0 for a click from the keyboard.
    const isEcho = event.detail > 1 && (actsOnce(first) || actsOnce(control) || !first !== !control);
    if (isEcho || (isRefused && event.type === 'click' && event.detail > 0)) swallow(event);
  };
  for (const type of ['mousedown', 'mouseup', 'click', 'dblclick'] as const)
    addEventListener(type, onMouse, { capture: true });
  addEventListener(
    'keydown',
    (event) => event.repeat && event.key === 'Enter' && actsOnce(controlOf(event)) && swallow(event),
    { capture: true },
  );
}
