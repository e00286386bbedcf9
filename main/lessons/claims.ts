// An author's text is about the lesson's own edits on its own model. It stands beside other results only if they show the same.
import { createHash } from 'node:crypto';
import { forEachChange } from '../patch/changes';
import type { Patch } from '../patch/patch-file';
import type { Step } from './lesson';
import type { Played } from './played';

type Results = Pick<Played, 'rows' | 'printed'>;

/** Tells apart two patches that change different weights, whatever their values. */
export function placesOf({ weights, changes }: Patch): string {
  const hash = createHash('sha256');
  for (const { tensor, rows } of changes) {
    // How many weights of each column change, and of each row.
    const columns = new Uint32Array(tensor.shape.at(-1)!);
    forEachChange(weights, tensor, (_, column) => columns[column]!++);
    hash.update(JSON.stringify([tensor.name, rows.map(({ row, changed }) => [row, changed])])).update(columns);
  }
  return hash.digest('hex');
}

/**
 * The results that a step's text can speak of. A conclusion may speak of all of them, except that an exercise leaves
 * the values in the drawing to the learner. Without one, the lines that have checks are the step's point.
 */
export function claimedIn({ after, solution }: Step, { rows, printed }: Results): string {
  const hasConclusion = after.length > 0;
  const checked = rows.filter(({ expects }) => expects !== undefined);
  const claimed = hasConclusion || checked.length === 0 ? rows : checked;
  const isDrawn = hasConclusion && solution === undefined;
  return JSON.stringify([printed, claimed.map(({ now, drawing }) => [now, isDrawn && drawing])]);
}

/** `otherModel` names the model that the lesson was written for, if it is played on another. */
export function foldsOf(
  { kind, asks, suite, audit, trace }: Step,
  holds: boolean,
  hasStrayed: boolean,
  otherModel: string | undefined,
): Played['folds'] {
  const about = otherModel ? `of ${otherModel}` : hasStrayed ? 'of its own edits' : undefined;
  const heading = about ? `What the lesson says ${about}` : 'What the lesson expected';
  const hasResults = asks.length > 0 || (suite ?? audit ?? trace) !== undefined;
  // The text of these two kinds sets a task, and comes before any result.
  const describes = kind !== 'apply' && kind !== 'predict' && hasResults;
  return {
    text: describes && (hasStrayed || !holds) ? heading : undefined,
    after: hasStrayed || (otherModel && hasResults) ? heading : undefined,
  };
}
