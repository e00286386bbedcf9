// Answers under edited weights, doing again only what the edit can have changed. Each way gives the tokens of a plain run.
import { concatenate } from '../../tensor/array';
import { endsAnswer, generate, type GenerateOptions, type Job, type Trace } from '../generate';
import type { ContextOf } from '../logit-rules';
import type { Variant } from '../variant';
import type { Forecasts } from './forecasts';
import { lastResiduals } from './states';
import type { Traces } from './traces';

/** Prompts are taken so many at a time, which bounds the traces held. */
const GROUP = 160;
/** So many answers are checked before any of them is reported. */
const CHECKED_AT_ONCE = 64;
/** Fewer other jobs than this hardly slow the urgent ones. */
const LONG_QUEUE = 8;

export interface Shortcuts extends GenerateOptions {
  traces: Traces;
  forecasts: Forecasts;
  /** Someone is waiting for so many first answers. One is finished ahead of all others, and the rest ahead of a long queue. */
  urgent?: number;
}

/** All that the model read while it wrote the pristine answer. */
const readOf = ({ prompt, draft = [] }: Job): number[] => [...prompt, ...draft.slice(0, -1)];

class Regeneration {
  constructor(
    private readonly base: Variant,
    private readonly variant: Variant,
    private readonly options: Shortcuts,
  ) {}

  async run(jobs: readonly Job[]): Promise<void> {
    const { variant } = this;
    const { traces, maxNewTokens } = this.options;
    const stored = await Promise.all(jobs.map(({ prompt }) => traces.get(prompt, maxNewTokens)));
    const all = jobs.map((job, i) => ({ ...job, draft: stored[i]?.answer ?? job.draft, trace: stored[i] }));
    const hasEditedInput = (job: Job): boolean => variant.pristineInputs(readOf(job)) < readOf(job).length;
    const touched = all.filter(hasEditedInput);
    const others = all.filter((job) => !hasEditedInput(job));

    if (variant.firstEditedLayer < variant.dimensions.layers) {
      const { unchecked, diverged } = await this.fromEditedLayer(others);
      return this.rerun([...touched, ...diverged, ...unchecked], all);
    }
    // Their layers compute what the pristine ones do, so tracing the pristine model costs no more, and serves later edits.
    const untraced = others.filter((job) => !job.trace && (variant.isPristine || job.draft));
    await this.trace(untraced);
    const known = others.filter((job) => job.trace !== undefined && !(variant.isPristine && untraced.includes(job)));
    const diverged = await this.check(
      known,
      known.map(({ trace }) => trace!.states),
      true,
    );
    await this.rerun([...touched, ...diverged, ...others.filter((job) => !job.trace)], all);
  }

  /** Runs the pristine model, and keeps its traces. */
  private async trace(jobs: (Job & { trace?: Trace })[]): Promise<void> {
    const { traces, maxNewTokens, onToken } = this.options;
    const { isPristine } = this.variant;
    const writes: Promise<void>[] = [];
    const onTrace = (job: (typeof jobs)[number], trace: Trace): void => {
      Object.assign(job, { trace, draft: trace.answer });
      writes.push(traces.set(job.prompt, maxNewTokens, trace));
    };
    try {
      await generate(this.base, jobs, { ...this.options, onTrace, onToken: isPristine ? onToken : undefined });
    } finally {
      await Promise.all(writes);
    }
  }

  /** Reads the pristine answers from the first edited layer on, where the residual that enters it is held. */
  private async fromEditedLayer(jobs: readonly Job[]): Promise<{ unchecked: Job[]; diverged: Job[] }> {
    const { activations, pause = () => undefined } = this.options;
    const layer = this.variant.firstEditedLayer;
    const [unchecked, diverged]: [Job[], Job[]] = [[], []];
    for (let i = 0; i < jobs.length; i += CHECKED_AT_ONCE) {
      // Copies, since other work may evict the rows. A shared prefix is copied once.
      const copies = new Map<number, Float32Array>();
      const copy = (row: Float32Array): Float32Array =>
        copies.get(row.byteOffset) ?? copies.set(row.byteOffset, row.slice()).get(row.byteOffset)!;
      const readings = jobs.slice(i, i + CHECKED_AT_ONCE).flatMap((job) => {
        const entering = job.draft && activations?.entering(layer, readOf(job))?.map(copy);
        if (!entering) unchecked.push(job);
        return entering ? [{ job, tokens: readOf(job), ownFrom: job.prompt.length - 1, entering }] : [];
      });
      const states = await lastResiduals(this.variant, readings, pause, layer);
      diverged.push(
        ...(await this.check(
          readings.map(({ job }) => job),
          states,
          false,
        )),
      );
    }
    return { unchecked, diverged };
  }

  /** Reports each draft for as long as the head still chooses its tokens from these residuals. Returns those that go on otherwise. */
  private async check(
    jobs: readonly (Job & { trace?: Trace })[],
    states: readonly Float32Array[],
    arePristine: boolean,
  ): Promise<Job[]> {
    const { maxNewTokens, onToken, pause = () => undefined } = this.options;
    const places = jobs.flatMap((job) => job.draft!.map((_, i) => ({ job, i })));
    const contextOf: ContextOf = (position) => {
      const { job, i } = places[position]!;
      return { tokens: [...job.prompt, ...job.draft!.slice(0, i)], promptLength: job.prompt.length, maxNewTokens };
    };
    const pristine = arePristine
      ? {
          ids: Int32Array.from(jobs.flatMap(({ trace }) => [...trace!.ids])),
          values: concatenate(jobs.map(({ trace }) => trace!.values)),
        }
      : undefined;
    const chosen = await this.variant.head.choose(concatenate(states), contextOf, pause, pristine);
    let from = 0;
    return jobs.flatMap((job) => {
      const tokens = chosen.slice(from, (from += job.draft!.length));
      const given = tokens.slice(0, tokens.findIndex((token, i) => token !== job.draft![i]) + 1 || undefined);
      const done = endsAnswer(this.variant, given, maxNewTokens);
      given.forEach((token, i) => onToken?.({ index: job.index, token, last: done && i === given.length - 1 }));
      return done ? [] : [{ ...job, given }];
    });
  }

  private async rerun(given: readonly Job[], all: readonly Job[]): Promise<void> {
    const { variant } = this;
    const { forecasts } = this.options;
    const foreseen = forecasts.of(variant, given, all);
    const jobs = given.map((job, i) => ({ ...job, forecast: foreseen[i] }));
    const urgent = jobs.filter(({ index }) => index < (this.options.urgent ?? 0));
    // A prompt with an edited word is likely to get a new answer, and a short one is worth running alone.
    const likely = urgent.filter(({ prompt }) => variant.pristineInputs(prompt) < prompt.length);
    const first = likely.toSorted((a, b) => (a.draft?.length ?? 0) - (b.draft?.length ?? 0)).slice(0, 1);
    // Each round waits for its own longest answer. One that has been seen to change gains too little from going first.
    const unseen = urgent.filter((job) => job !== first[0] && !job.given);
    const second = jobs.length - urgent.length > LONG_QUEUE ? unseen : [];
    const example = ({ prompt }: Job, answer: readonly number[] = []): number[] => [...prompt.slice(-8), ...answer];
    const examples = [...all.map((job) => example(job, job.draft)), ...jobs.map((job) => example(job, job.forecast))];
    for (const some of [first, second, jobs.filter((job) => job !== first[0] && !second.includes(job))]) {
      const answers = await generate(variant, some, { ...this.options, examples });
      forecasts.note(variant, some, answers);
      examples.push(...answers);
    }
  }
}

/** Like `generate`, but the answers only go to `onToken`. For the pristine variant it also keeps the traces that later edits start from. */
export async function regenerate(
  base: Variant,
  variant: Variant,
  jobs: readonly Job[],
  options: Shortcuts,
): Promise<void> {
  const regeneration = new Regeneration(base, variant, options);
  for (let i = 0; i < jobs.length; i += GROUP) await regeneration.run(jobs.slice(i, i + GROUP));
}
