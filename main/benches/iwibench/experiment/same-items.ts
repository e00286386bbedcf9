// An experiment pools each family's rewards, so it has one version of that family's items.
import { UserError } from '../../../common/errors';
import { isItemVersion, type ItemVersion, LATEST_ITEMS } from '../item-versions';
import { OWN_FAMILY } from '../own-task';
import { itemVersionOf } from '../task';
import type { Slot } from './record';
import type { Candidates } from './selection';

/** The id of a family's episode has the version after the family. */
const versionsIn = (slots: readonly Slot[]): ItemVersion[] =>
  slots.map(({ task }) => task.split('/')[1] ?? '').filter(isItemVersion);

/** An experiment that has played items which were changed since goes on with the version that it began with. */
export function versionToGoOnWith(slots: readonly Slot[]): ItemVersion {
  const outdated = slots.filter(
    (slot) =>
      slot.family !== OWN_FAMILY &&
      versionsIn([slot]).some((version) => version !== itemVersionOf({ family: slot.family, seed: 0 })),
  );
  return versionsIn(outdated)[0] ?? LATEST_ITEMS;
}

export function requireSameItems(path: string, slots: readonly Slot[], { families }: Candidates): void {
  for (const [family, keys] of families) {
    const played = versionsIn(slots.filter((slot) => slot.family === family));
    const [first, other] = new Set([...played, ...keys.map(itemVersionOf)]);
    if (other)
      throw new UserError(
        `${path} would have ${family} tasks with the items of both ${first} and ${other}; expected one version. Choose another folder with --out, or name the rows of one catalogue with --tasks.`,
      );
  }
}
