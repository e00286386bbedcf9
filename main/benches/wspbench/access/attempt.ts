// One attempt at a task under an access condition: its tools, its meters and how it ends. A person and a model get the same tools and meters.
import { UserError } from '../../../common/errors';
import { sha256 } from '../../../common/hash';
import { formatCount, quote } from '../../../common/text';
import { answerIn, type Grade, grade, readAnswer, refused } from '../grade';
import type { Network } from '../networks';
import { applyNumericPatch } from '../numeric-patch';
import { checkpointsOf, SPECIFICATION_PARTS, type Viewed } from '../prompt';
import { distinctIndices, isObject, Refusal, refusal } from '../strict';
import { type CircuitTask, type Condition, type Limits, takesPatch } from '../task';
import { Handles, nestedOf, type Operand, operandOf } from './analysis';
import { observe } from './practice';
import { TOOLS } from './tools';

export type Counter = Exclude<keyof Limits, 'memory_mb' | 'episode_steps'>;
export type Counters = Record<Counter, number>;

/** A reply, and what it took to make. With no call, its text is the answer. */
export interface Turn {
  text: string;
  calls: { name: string; arguments: string }[];
  seconds: number;
  input_tokens?: number;
  output_tokens?: number;
}

export interface AttemptOutcome extends Grade {
  /** How it ended: `submitted`, `protocol_violation`, or the budget that ran out. */
  stop: string;
  /** In condition C, the grade of what was committed at each level of practice. */
  budget_curve?: ({ level: number } & Pick<Grade, 'status' | 'success' | 'metrics'>)[];
}

function handlesOf(viewed: Viewed): Handles {
  const held = new Map<string, Operand>();
  for (const [checkpoint, tensors] of Object.entries(checkpointsOf(viewed).shown))
    for (const [name, array] of Object.entries(tensors)) held.set(`${checkpoint}:${name}`, operandOf(array));
  const { specification } = viewed.task.question.public;
  for (let part = 0; specification && part < SPECIFICATION_PARTS; part++) {
    const size = specification.outputs.length / SPECIFICATION_PARTS;
    const inputs = specification.inputs.slice(part * size, (part + 1) * size);
    held.set(`spec:inputs:${part}`, { shape: [size, inputs[0]!.length], values: inputs.flat() });
    held.set(`spec:outputs:${part}`, {
      shape: [size],
      values: specification.outputs.slice(part * size, (part + 1) * size),
    });
  }
  return new Handles(held);
}

const jsonIn = (value: unknown, where: string): unknown => {
  if (typeof value === 'string') return answerIn(value);
  throw refusal(where, value, 'JSON as text');
};

const fingerprintOf = ({ tensors }: Network): string =>
  sha256(
    Object.values(tensors)
      .map(({ data }) => data.join())
      .join(';'),
  );

export class Attempt {
  readonly counters: Counters = {
    model_turns: 0,
    analysis_calls: 0,
    example_evaluations: 0,
    episodes: 0,
    candidate_patches: 0,
    activation_scalars: 0,
    input_tokens: 0,
    output_tokens: 0,
    cpu_seconds: 0,
    wall_seconds: 0,
  };
  readonly limits: Limits;
  readonly handles: Handles;
  /** Nothing of it reaches the solver before then. */
  outcome: AttemptOutcome | undefined;

  private readonly task: CircuitTask;
  private readonly candidates: Set<string>;
  private readonly practised: 'episodes' | 'example_evaluations';
  /** The answer that stood at each level of practice. */
  private readonly curve: Map<number, unknown>;

  constructor(
    viewed: Viewed,
    readonly condition: Condition,
  ) {
    const { question, target } = (this.task = viewed.task);
    if (!question.conditions.includes(condition))
      throw new UserError(
        `This task is not played under condition ${condition}; expected ${question.conditions.join(' or ')}.`,
      );
    this.limits = { ...question.limits, ...(condition === 'A' && { model_turns: 1 }) };
    this.handles = handlesOf(viewed);
    this.candidates = new Set([fingerprintOf(target)]);
    this.practised = question.family === 'loop_repair' ? 'episodes' : 'example_evaluations';
    const noEdit = takesPatch(question) ? { patch: [] } : undefined;
    this.curve = new Map((this.practised === 'episodes' ? [0, 4, 16] : [0, 32, 128]).map((level) => [level, noEdit]));
  }

  /** The tool's result, unless the turn ended the attempt without one. */
  take({ text, calls, seconds, input_tokens = 0, output_tokens = 0 }: Turn): object | undefined {
    if (this.outcome) throw new UserError('This attempt has ended. Start another.');
    const { counters, limits } = this;
    counters.model_turns++;
    counters.wall_seconds += seconds;
    counters.input_tokens += input_tokens;
    counters.output_tokens += output_tokens;
    // A turn that ends past a limit comes too late to count.
    const passed = (['wall_seconds', 'input_tokens', 'output_tokens'] as const).find(
      (key) => counters[key] > limits[key],
    );
    if (passed) return this.end(passed);
    if (calls.length === 0) return this.end('submitted', text);
    const started = performance.now();
    let result: object | undefined;
    try {
      if (calls.length > 1) throw new Refusal(`Found ${calls.length} tool calls in one turn; expected one.`);
      result = this.call(calls[0]!.name, calls[0]!.arguments);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.outcome = { ...refused(this.task, error.message, 'protocol_violation'), stop: 'protocol_violation' };
    }
    counters.cpu_seconds += (performance.now() - started) / 1000;
    const spent = (['model_turns', 'input_tokens', 'output_tokens', 'cpu_seconds'] as const).find(
      (key) => counters[key] >= limits[key],
    );
    if (spent && !this.outcome) this.end(spent);
    return result;
  }

  /** Only a submitted answer is scored. What was committed goes into the curve alone. */
  private end(stop: string, answer?: string): undefined {
    const gradeOf = (one: unknown): Grade =>
      one === undefined ? refused(this.task, 'No answer was submitted.') : grade(this.task, one);
    try {
      if (answer !== undefined) this.commit(this.provisional(answer));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
    const points = [...this.curve].map(([level, one]) => {
      const { status, success, metrics } = gradeOf(one);
      return { level, status, success, metrics };
    });
    this.outcome = { ...gradeOf(answer), stop, ...(this.condition === 'C' && { budget_curve: points }) };
  }

  /** A patch must apply. Any other answer need only be an object, until it is graded. */
  private provisional(json: unknown): unknown {
    const answer = jsonIn(json, 'submission_json');
    if (!isObject(answer)) throw refusal('submission_json', answer, 'an object');
    if (takesPatch(this.task.question)) readAnswer(this.task, answer);
    return answer;
  }

  private commit(answer: unknown): void {
    for (const level of this.curve.keys()) if (this.counters[this.practised] <= level) this.curve.set(level, answer);
  }

  private require(counter: Counter, amount: number): void {
    const left = this.limits[counter] - this.counters[counter];
    if (amount > left)
      throw new Refusal(`This needs ${formatCount(amount)} of ${counter}, and ${formatCount(left)} are left.`);
  }

  private charge(counter: Counter, amount: number): void {
    this.require(counter, amount);
    this.counters[counter] += amount;
  }

  private call(name: string, text: string): object | undefined {
    const tool = TOOLS[this.condition].find((one) => one.name === name);
    if (!tool) throw new Refusal(`Condition ${this.condition} has no tool ${quote(name)}.`);
    const [given, fields] = [answerIn(text), Object.keys((tool.parameters as { properties: object }).properties)];
    if (!isObject(given) || Object.keys(given).some((key) => !fields.includes(key)))
      throw refusal(`The request of ${name}`, given, `an object with no key but ${fields.join(', ')}`);
    // Models fill the fields that they don't need with null or an empty text.
    const request = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null && value !== ''));
    if (name === 'practice') return this.practise(request);
    if (name === 'analysis') {
      this.charge('analysis_calls', 1);
      return this.handles.analyse(
        request.operation,
        request.operands,
        jsonIn(request.parameters_json ?? '{}', 'parameters_json'),
      );
    }
    const { submission_json: answer } = request;
    if (name === 'submit' && typeof answer === 'string') return this.end('submitted', answer);
    this.commit(this.provisional(answer));
    return { committed: true };
  }

  /** The network that a practice request asks for, and the patch to commit. */
  private networkFor({ patch_json: json = '[]', checkpoint = 'target', intervention_id: id }: Record<string, unknown>) {
    const { question, target, before } = this.task;
    const networks: Record<string, Network> = { target, ...(before && { before, after: target }) };
    if (typeof checkpoint !== 'string' || !Object.hasOwn(networks, checkpoint))
      throw refusal('checkpoint', checkpoint, Object.keys(networks).join(' or '));
    const given = jsonIn(json, 'patch_json');
    const patch = isObject(given) && Object.keys(given).join() === 'patch' ? given.patch : given;
    if (!takesPatch(question) && !(Array.isArray(patch) && patch.length === 0))
      throw new Refusal('This task takes no patch; expected patch_json to be [].');
    const interventions = question.public.practice_interventions ?? [];
    const intervention = interventions.find((one) => one.id === id);
    if (question.family === 'causal_forecast' ? !intervention : id !== undefined)
      throw refusal('intervention_id', id, interventions.map((one) => one.id).join(' or ') || 'none');
    const { kind, tensors } = networks[checkpoint]!;
    return { patch, network: { kind, tensors: applyNumericPatch(tensors, intervention?.patch ?? patch) } };
  }

  private practise(request: Record<string, unknown>): object {
    const { task, counters, practised } = this;
    const { question, split } = task;
    if (!split)
      throw new UserError(`${task.source} has no evaluation.npz, so it has no practice inputs. Use condition A or B.`);
    const indices = distinctIndices(request.indices, 'indices', split.practice.length);
    const { observation = 'behavior' } = request;
    if (observation !== 'behavior' && observation !== 'activations')
      throw refusal('observation', observation, 'behavior or activations');
    const { network, patch } = this.networkFor(request);
    const cost = indices.length * (question.family === 'causal_forecast' ? 2 : 1);
    const isNew = takesPatch(question) && !this.candidates.has(fingerprintOf(network));
    const crossed = [...this.curve.keys()].find(
      (level) => counters[practised] < level && level < counters[practised] + cost,
    );
    this.require(practised, cost);
    if (crossed !== undefined)
      throw new Refusal(
        `This would take ${practised} from ${counters[practised]} to ${counters[practised] + cost}; expected a request to stop at ${crossed}.`,
      );
    if (observation === 'activations')
      this.require('activation_scalars', indices.length * question.architecture.activation_scalars_per_example);
    this.charge('candidate_patches', Number(isNew));
    // The patch was chosen before these inputs were seen, so it stands at the level before them.
    if (takesPatch(question)) {
      this.candidates.add(fingerprintOf(network));
      this.commit({ patch });
    }
    this.charge(practised, cost);

    const { shown, activations } = observe(
      task,
      network,
      indices.map((index) => split.practice[index]!),
    );
    const captured = observation === 'activations' ? Object.entries(activations) : [];
    counters.activation_scalars += captured.reduce((sum, [, { values }]) => sum + values.length, 0);
    const { example_evaluations, episodes, candidate_patches, activation_scalars } = counters;
    return {
      indices,
      ...shown,
      ...(captured.length > 0 && {
        activations: Object.fromEntries(captured.map(([name, operand]) => [name, nestedOf(operand)])),
        activation_handles: Object.fromEntries(captured.map(([name, operand]) => [name, this.handles.keep(operand)])),
      }),
      accounting: { example_evaluations, episodes, candidate_patches, activation_scalars },
    };
  }
}
