import { UserError } from '../common/errors';
import { concatenate } from '../tensor/array';
import { Batch } from './batch';
import { Guesser } from './guesser';
import { bestOf, RANKED, type Ranking } from './head';
import type { Change, Changed } from './interventions';
import type { ContextOf } from './logit-rules';
import type { Activations } from './pristine/activations';
import { Renewal } from './pristine/renewal';
import { sample, type Sampling } from './sampling';
import type { Pause } from '../compute/unit';
import type { Variant } from './variant';

/** A pass reads every weight, which takes as long as so many tokens' arithmetic. */
const PASS_COST = { cpu: 12, gpu: 200 };

export interface TokenEvent {
  /** Which prompt. */
  index: number;
  token: number;
  last: boolean;
}

export interface Job extends Changed {
  /** What events call it. */
  index: number;
  prompt: readonly number[];
  /** The start of the answer, where that is already certain. It is not reported again. */
  given?: readonly number[];
  /** What the pristine model answers, which this one may well do too. */
  draft?: readonly number[];
  /** A better guess than that. */
  forecast?: readonly number[];
  /** Decides its draws, where tokens are sampled. */
  seed?: string;
}

/** An answer, with the last residual and the likeliest tokens at each position that chose one of its tokens. */
export interface Trace extends Ranking {
  answer: number[];
  states: Float32Array;
}

export interface GenerateOptions {
  maxNewTokens: number;
  /** Tokens that end an answer, besides the checkpoint's. */
  stopIds?: readonly number[];
  /** Without it, each token is the likeliest. A sampled answer has no trace. */
  sampling?: Sampling;
  pause?: Pause;
  onToken?: (event: TokenEvent) => void;
  /** Hears each job's trace as it ends. */
  onTrace?: (job: Job, trace: Trace) => void;
  /** Supplies the keys and values of prompts, and is given what this run computes of the pristine model's activations. */
  activations?: Activations;
  /** Other texts that guesses may be taken from. */
  examples?: readonly (readonly number[])[];
  /** Decode a token a pass, and guess nothing. The result is the same. */
  plain?: boolean;
}

class Answering {
  /** The prompt and the answer so far, then any guesses. */
  readonly tokens: number[];
  readonly answer: number[];
  /** The rest of a guess at the whole answer, for as long as the answer has kept to it. */
  expected: readonly number[];
  readonly traced: (Ranking & { state: Float32Array })[] = [];

  constructor(readonly job: Job) {
    this.answer = [...(job.given ?? [])];
    this.tokens = [...job.prompt, ...this.answer];
    const holds = (guess?: readonly number[]): boolean =>
      !!guess && this.answer.every((token, i) => token === guess[i]);
    this.expected = [job.forecast, job.draft].find(holds)?.slice(this.answer.length) ?? [];
  }

  /** The position that chooses the next token. */
  get ownFrom(): number {
    return this.job.prompt.length + this.answer.length - 1;
  }

  get changes(): readonly Change[] | undefined {
    return this.job.changes;
  }

  get trace(): Trace {
    const { answer, traced } = this;
    return {
      answer,
      states: concatenate(traced.map(({ state }) => state)),
      ids: Int32Array.from(traced.flatMap(({ ids }) => [...ids])),
      values: concatenate(traced.map(({ values }) => values)),
    };
  }
}

export const endsAnswer = (variant: Variant, answer: readonly number[], maxNewTokens: number): boolean =>
  answer.length >= maxNewTokens || variant.checkpoint.generation.stopIds.includes(answer.at(-1)!);

/** Continuations, each ending with its stop token if it reached one. On the CPU, a result never depends on the other jobs. */
export async function generate(variant: Variant, jobs: readonly Job[], options: GenerateOptions): Promise<number[][]> {
  const { maxNewTokens, pause = () => undefined, onToken, onTrace, activations, sampling } = options;
  const { hidden } = variant.dimensions;
  const { refusals } = variant.checkpoint.generation;
  const refusal = refusals?.always ?? (sampling && refusals?.sampled);
  if (refusal) throw new UserError(refusal);
  const stopIds = [...variant.checkpoint.generation.stopIds, ...(options.stopIds ?? [])];
  const sequences = jobs.map((job) => new Answering(job));
  const guesser = options.plain
    ? undefined
    : new Guesser(PASS_COST[variant.resources.execution.provider === 'cpu' ? 'cpu' : 'gpu']);
  for (const example of jobs.length > 0 ? (options.examples ?? []) : []) guesser?.learn(example, 0);
  const started = new Set<Answering>();
  let unfinished = jobs.length;

  const prepare = (sequence: Answering): void => {
    const { tokens, answer, job, expected } = sequence;
    if (!guesser || tokens.length > sequence.ownFrom + 1) return;
    if (started.size < started.add(sequence).size) guesser.learn(tokens, 0);
    // An answer's last token is never read, so it needs no guess.
    for (const token of guesser.guess(tokens, expected, Math.min(unfinished, 100), maxNewTokens - answer.length - 1)) {
      // Where an answer repeats an edited word of its prompt, it is likely to change.
      if (stopIds.includes(token) || (!job.forecast && variant.editedTokens.has(token) && job.prompt.includes(token)))
        break;
      tokens.push(token);
    }
  };

  /** As far as a sequence is what the pristine model wrote. */
  const pristinePart = ({ tokens, job: { prompt, draft } }: Answering) => {
    const differs = variant.isPristine
      ? -1
      : tokens.findIndex((token, i) => i >= prompt.length && token !== draft?.[i - prompt.length]);
    return { prompt: prompt.length, tokens: differs < 0 ? tokens : tokens.slice(0, differs) };
  };

  await variant.resources.withCache(async (cache) => {
    const renewal = activations && new Renewal(variant, activations);
    const batch = new Batch(sequences, cache, {
      prepare,
      // Not the prompt alone: sequences that share a start must agree on how much of it is known.
      known: ({ tokens, ownFrom }) => activations?.keysOf(variant, tokens.slice(0, ownFrom)) ?? [],
      onKnown: ({ tokens }, part) => renewal?.add(tokens, part),
    });

    /** Takes the token that a position chose. False when the sequence's later positions no longer hold. */
    const accept = (sequence: Answering, token: number): boolean => {
      const { tokens, answer, job } = sequence;
      const length = sequence.ownFrom + 1;
      const drafted = sequence.expected[0];
      guesser?.review(tokens.slice(Math.max(0, length - 8), length), drafted, token);
      sequence.expected = drafted === token ? sequence.expected.slice(1) : [];
      answer.push(token);
      const done = answer.length >= maxNewTokens || stopIds.includes(token);
      const holds = !done && tokens[length] === token;
      if (!holds) batch.truncate(sequence, length);
      if (!holds && !done) tokens.push(token);
      const recent = [...tokens.slice(Math.max(0, length - 8), length), token];
      guesser?.learn(recent, recent.length - 1);
      onToken?.({ index: job.index, token, last: done });
      if (done) {
        unfinished--;
        onTrace?.(job, sequence.trace);
        sequence.traced.length = 0;
      }
      return holds;
    };

    for (let step; (step = batch.next());) {
      await renewal?.run(cache, pause);
      const { parts } = step;
      const residuals = await (activations?.record(variant, step, cache, pause, pristinePart) ??
        variant.forward(step, cache, pause));
      const choosing = parts.flatMap(({ sequence, row, first, count }) => {
        const from = Math.max(first, sequence.ownFrom);
        return Array.from({ length: first + count - from }, (_, i) => ({
          sequence,
          position: from + i,
          row: row + from + i - first,
        }));
      });
      const stateAt = (row: number): Float32Array => residuals.subarray(row * hidden, (row + 1) * hidden);
      const states = concatenate(choosing.map(({ row }) => stateAt(row)));
      const contextOf: ContextOf = (i) => {
        const { sequence, position } = choosing[i]!;
        return {
          tokens: sequence.tokens.slice(0, position + 1),
          promptLength: sequence.job.prompt.length,
          maxNewTokens,
        };
      };
      const refuted = new Set<Answering>();
      if (sampling) {
        const keyOf = (i: number): string => `${choosing[i]!.sequence.job.seed} ${choosing[i]!.position}`;
        const drawn = await sample(variant, states, sampling, { contextOf, keyOf }, pause);
        for (const [i, { sequence }] of choosing.entries())
          if (!refuted.has(sequence) && !accept(sequence, drawn[i]!)) refuted.add(sequence);
        continue;
      }
      const { ids, values } = await variant.head.rank(states, contextOf, pause);
      for (const [i, { sequence, row }] of choosing.entries()) {
        if (refuted.has(sequence)) continue;
        const [from, to] = [i * RANKED, (i + 1) * RANKED];
        if (onTrace)
          sequence.traced.push({
            state: stateAt(row).slice(),
            ids: ids.slice(from, to),
            values: values.slice(from, to),
          });
        if (!accept(sequence, bestOf(ids, i))) refuted.add(sequence);
      }
    }
  });
  return sequences.map(({ answer }) => answer);
}
