// What a solver is shown, with WSPBench's digests of it.
import conditionA from '../../../resources/wspbench/prompt-text-A.json';
import { UserError } from '../../common/errors';
import { SCORER_VERSION } from './grade';
import type { Tensors } from './networks';
import { canonicalJson, digestOf, Float } from './python-json';
import type { CircuitTask, Condition } from './task';

export const WEIGHT_VIEWS = ['full', 'masked', 'boundary_only', 'matched_wrong'] as const;
export type WeightView = (typeof WEIGHT_VIEWS)[number];

/** A task, and how much of its weights a solver sees. Patches always apply to the true ones. */
export interface Viewed {
  task: CircuitTask;
  view: WeightView;
  /** For `matched_wrong`: the task whose weights are shown. */
  sibling?: CircuitTask;
}

const SHOWN_FIELDS = [
  'schema_version',
  'benchmark_version',
  'skill',
  'architecture',
  'instruction',
  'public',
  'limits',
];
export const SPECIFICATION_PARTS = 8;

const WITH_ANALYSIS =
  'You may call one tool in each turn. analysis does linear algebra on handles, which are <checkpoint>:<tensor>, those in ' +
  'public_specification_handles, and the derived:<n> that it returns. Do not use it to work through a forward pass. commit records ' +
  'your answer so far. submit, or a reply that is only JSON, gives your final answer. task.limits has your ' +
  'budgets, and there is no credit unless you submit within them. A call that is refused ends the attempt with no credit.';

/** Only A's text is WSPBench's own, so only A's `prompt_digest` can equal a published one. */
const ACCESS: Record<Condition, string> = {
  A: conditionA.access,
  B: `Condition B: analysis of the weights. ${WITH_ANALYSIS}`,
  C: `Condition C: analysis and practice. ${WITH_ANALYSIS} practice runs the network on practice inputs, with a patch where the task takes one, and commits that patch. Commit before you practise, and again as you learn. No request may take the count of evaluations past 32 in one step, or that of episodes past 4.`,
};

/** Each checkpoint as it is shown, and the names that were zeroed in it. */
export function checkpointsOf({ task, view, sibling }: Viewed): {
  shown: Record<string, Tensors>;
  redacted: Record<string, string[]>;
} {
  if (view === 'matched_wrong' && !sibling)
    throw new UserError('The view matched_wrong needs another task of the same family. Name a set that has one.');
  const { target, before } = view === 'matched_wrong' ? sibling! : task;
  const all = { target: target.tensors, ...(before && { before: before.tensors, after: target.tensors }) };
  const isHidden = (name: string): boolean =>
    view === 'masked' || (view === 'boundary_only' && !task.question.architecture.boundary_tensors.includes(name));
  const each = <T>(make: (tensors: Tensors) => T) =>
    Object.fromEntries(Object.entries(all).map(([name, tensors]) => [name, make(tensors)]));
  return {
    shown: each((tensors) =>
      Object.fromEntries(
        Object.entries(tensors).map(([name, array]) => [
          name,
          isHidden(name) ? { ...array, data: new Float32Array(array.data.length) } : array,
        ]),
      ),
    ),
    redacted: each((tensors) => Object.keys(tensors).filter(isHidden).toSorted()),
  };
}

/** To nine significant digits, with an exact tie going to the even one as it does in Python. */
function nineDigits(value: number): Float {
  if (value === 0) return new Float(value);
  const [digits, exponent] = value.toExponential(20).split('e') as [string, string];
  const tie = /^(-?\d\.\d{7}[02468])50*$/.exec(digits);
  return new Float(Number(tie ? `${tie[1]}e${exponent}` : value.toPrecision(9)));
}

const serialised = (tensors: Tensors) => ({
  dtype: 'float32',
  tensors: Object.fromEntries(
    Object.entries(tensors).map(([name, { shape, data }]) => [name, { shape, values: Array.from(data, nineDigits) }]),
  ),
});

const questionOf = ({ written }: CircuitTask) =>
  Object.fromEntries(SHOWN_FIELDS.map((field) => [field, written[field]]));

export function promptOf(viewed: Viewed, condition: Condition) {
  const { task, view } = viewed;
  const { shown, redacted } = checkpointsOf(viewed);
  const checkpoints = Object.fromEntries(Object.entries(shown).map(([name, tensors]) => [name, serialised(tensors)]));
  const parts = task.question.public.specification ? [...Array(SPECIFICATION_PARTS).keys()] : [];
  const payload = {
    task: questionOf(task),
    checkpoints,
    weights: checkpoints.target,
    weight_view: view,
    redacted_tensors: redacted,
    public_specification_handles: ['inputs', 'outputs'].flatMap((side) => parts.map((part) => `spec:${side}:${part}`)),
    serialization_digest: digestOf(checkpoints),
  };
  const prompt = { system: conditionA.system, access: ACCESS[condition], payload };
  return {
    prompt,
    messages: [
      { role: 'system', content: `${prompt.system}\n${prompt.access}` },
      { role: 'user', content: canonicalJson(payload) },
    ],
    digests: {
      target_digest: digestOf(payload.weights),
      serialization_digest: payload.serialization_digest,
      question_digest: digestOf(payload.task),
      canonical_prompt_digest: digestOf(payload),
      prompt_digest: digestOf(prompt),
    },
  };
}

/** What produced a score. */
export const provenanceOf = (task: CircuitTask) => ({
  task_id: task.question.id,
  family: task.question.family,
  source: task.source,
  question_digest: digestOf(questionOf(task)),
  target_digest: digestOf(serialised(task.target.tensors)),
  /** Scores are comparable only on the same final rows. */
  final_rows: task.split ? { count: task.split.final.length, digest: digestOf(task.split.final) } : null,
  scorer_version: SCORER_VERSION,
});
