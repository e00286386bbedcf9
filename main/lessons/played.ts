// What a lesson is played on, and what one step of it gives.
import type { Drawing } from '../benches/wspbench/drawing';
import type { Heatmap } from '../harness/report/heatmap';
import type { Workspace } from '../harness/workspace/workspace';
import type { Inference } from '../infer/inference';
import type { OpenModel } from '../model/open';

/** What a lesson is played on. */
export interface LessonTarget {
  model: OpenModel;
  inference: Inference;
  /** Keeps a suite's replies. */
  workspace: Workspace;
}

export interface Played {
  /** All that has been applied, as one script. */
  script: string;
  changed: number;
  /** In the step's own script. Nothing was then asked. */
  mistake?: string;
  printed: string[];
  /** The step's trace, and what a cell of it means. */
  trace?: { heatmap: Heatmap; meaning: string };
  rows: {
    prompt: string;
    base: string;
    /** In a prediction that follows an edit, the answer without the prediction's own. */
    before?: string;
    now: string;
    expects?: string;
    holds?: boolean;
    drawing?: Drawing;
    isMeasure?: boolean;
  }[];
  /** Whether each option came true. None is marked once the learner has strayed, since they describe the lesson's edits. */
  options: boolean[];
  /** Every check holds, and for a prediction exactly one option. */
  holds: boolean;
  /** The learner's edits change other weights than the lesson's, or give other results. */
  hasStrayed: boolean;
  /** A heading for the step's text, and for its conclusion, if these results don't bear it out. It is folded under that. */
  folds: { text?: string; after?: string };
}
