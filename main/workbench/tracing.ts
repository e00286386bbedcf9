// A trace of prompts as people type them, as the `trace` command and the library give it.
import { askOf, changedAnswer, understoodPairs } from '../analysis/trace/answers';
import { encodePair, type TextPair } from '../analysis/trace/pairs';
import type { TraceSettings } from '../analysis/trace/settings';
import { trace } from '../analysis/trace/trace';
import type { Work } from '../common/work';
import { heatmapOfTrace, traceReport } from '../harness/report/trace';
import type { Inference } from '../infer/inference';
import type { OpenModel } from '../model/open';
import type { PatchBytes } from '../patch/patch-file';
import { madeBy } from './generating';

/** Between the base and a patch, one pair may have an empty answer. It stands for the one that the patch changes. */
export async function traceTexts(
  { model, inference }: { model: OpenModel; inference: Inference },
  patch: PatchBytes | null,
  texts: readonly TextPair[],
  options: TraceSettings & { estimate?: boolean; raw?: boolean },
  work: Work,
) {
  const { over, method, between, window, samples, estimate = false, raw = false } = options;
  const [ask, { tokenizer }] = [askOf(inference, patch, work), model];
  const { pairs, notes } =
    patch && between && texts.length === 1 && texts[0]!.answer === ''
      ? {
          pairs: [await changedAnswer(inference, model, patch, encodePair(tokenizer, texts[0]!, raw).clean, work)],
          notes: [],
        }
      : await understoodPairs(ask, model, texts, raw);
  const result = await trace(ask, model, pairs, { over, method, between, window, samples }, { ...work, estimate });
  result.notes.unshift(...notes);

  const [made, { firstColumn: _, ...shown }] = [madeBy(model, patch), result];
  const read = pairs.map(({ clean, corrupt, blurred, answer, versus }) => ({
    clean,
    corrupt,
    blurred,
    answer,
    versus,
  }));
  return {
    summary: { ...made, ...shown, estimate, pairs: read },
    report: traceReport(result, pairs, tokenizer, made),
    heatmap: heatmapOfTrace(result),
  };
}
