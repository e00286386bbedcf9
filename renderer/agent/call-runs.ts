// Which of a transcript's calls belong together.
import type { ShownCall } from '../../main/episode/shown-call';

/** So many reads of one array in a row are folded. */
const LEAST_FOLDED = 3;

/** Each item alone, or in a run of reads. `arrayOf` gives what an item reads, if it is a read that succeeded. */
export function foldReads<Item>(items: readonly Item[], arrayOf: (item: Item) => string | undefined): Item[][] {
  const runs: Item[][] = [];
  for (const item of items) {
    const last = runs.at(-1);
    if (last && arrayOf(item) !== undefined && arrayOf(item) === arrayOf(last[0]!)) last.push(item);
    else runs.push([item]);
  }
  return runs.flatMap((run) => (run.length < LEAST_FOLDED ? run.map((item) => [item]) : [run]));
}

/** The writes whose statement an earlier write has just shown. `undefined` stands for words between the calls. */
export function continuing(calls: readonly (ShownCall | undefined)[]): Set<ShownCall> {
  const found = new Set<ShownCall>();
  let shown: string | undefined;
  for (const call of calls) {
    if (call?.quoted && call.quoted.script === shown) found.add(call);
    if (!call || call.quoted) shown = call?.quoted?.script;
  }
  return found;
}
