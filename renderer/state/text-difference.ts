/** The one stretch outside which two lists of characters or lines are the same. It begins at `from` in both. */
export function differenceOf(before: string[], after: string[]) {
  let [from, oldEnd, newEnd] = [0, before.length, after.length];
  while (from < oldEnd && from < newEnd && before[from] === after[from]) from++;
  while (oldEnd > from && newEnd > from && before[oldEnd - 1] === after[newEnd - 1])
    [oldEnd, newEnd] = [oldEnd - 1, newEnd - 1];
  return { from, oldEnd, newEnd };
}
