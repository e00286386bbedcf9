// Numbers that say how a model continues a text, as sums of terms.
import { UserError } from '../common/errors';
import { mean } from '../common/lists';
import { discard } from '../compute/discard';
import type { Pause } from '../compute/unit';
import { concatenate, rowOf } from '../tensor/array';
import { argmax } from '../tensor/summary';
import type { Head } from './head';
import { type Change, type Intervened, placeChanges } from './interventions';
import { lastResiduals } from './pristine/states';
import type { Variant } from './variant';

/** Bounds the logits held at once. */
const MAX_LOGITS = 1 << 21;

/** A number from the logits that follow one position. */
export type Term = { position: number; weight?: number } & (
  | { kind: 'logprob'; token: number }
  /** The token's logit, less the rival's if there is one. */
  | { kind: 'logit'; token: number; rival?: number }
  /** KL(base ‖ this run), where the base has pristine weights and no intervention. */
  | { kind: 'kl' }
);

export interface Scored {
  tokens: readonly number[];
  /** How many of them are the prompt, whose end negative positions count from. Without it, all. */
  given?: number;
  terms: readonly Term[];
  /** For this sequence alone, after the request's. */
  changes?: readonly Change[];
}

export interface MeasureRequest extends Intervened {
  sequences: readonly Scored[];
}

const tokensIn = (term: Term): number[] =>
  term.kind === 'kl' ? [] : term.kind === 'logit' && term.rival !== undefined ? [term.token, term.rival] : [term.token];

/** The terms whose sum is the log-probability of all the tokens after the first `given`. */
export const continuationTerms = (tokens: readonly number[], given: number): Term[] =>
  tokens.slice(given).map((token, i) => ({ kind: 'logprob', position: given - 1 + i, token }));

/** Checks a sequence, and gives all its changes. */
export function changesOf(
  variant: Variant,
  { tokens, given, terms, changes = [] }: Scored,
  { interventions = [] }: Intervened,
): Change[] {
  variant.checkInput([...tokens]);
  if (terms.length === 0) throw new UserError('There is nothing to score. Give a continuation of at least one token.');
  for (const term of terms) {
    if (term.kind !== 'kl') variant.checkInput(tokensIn(term));
    if (!(term.position >= 0 && term.position < tokens.length))
      throw new UserError(`A score is at position ${term.position}; expected 0 to ${tokens.length - 1}.`);
  }
  return placeChanges([...interventions, ...changes], variant.dimensions, given ?? tokens.length, tokens.length);
}

/** Turns logits into probabilities in place, and gives the logarithm of what they were divided by. */
function normalise(logits: Float32Array): number {
  const top = logits[argmax(logits)]!;
  let total = 0;
  for (let i = 0; i < logits.length; i++) total += logits[i] = Math.exp(logits[i]! - top);
  for (let i = 0; i < logits.length; i++) logits[i]! /= total;
  return top + Math.log(total);
}

/** A term's value, before its weight. It leaves in `logits` their gradient, after the weight. `base` is used up. */
function evaluate(term: Term, logits: Float32Array, columnOf: (token: number) => number, base?: Float32Array): number {
  const { weight = 1 } = term;
  if (term.kind === 'logit') {
    const [own, rival] = tokensIn(term).map(columnOf) as [number, number?];
    const value = logits[own]! - (rival === undefined ? 0 : logits[rival]!);
    logits.fill(0)[own] = weight;
    if (rival !== undefined) logits[rival]! -= weight;
    return value;
  }
  if (term.kind === 'logprob') {
    const value = logits[term.token]! - normalise(logits);
    for (let i = 0; i < logits.length; i++) logits[i]! *= -weight;
    logits[term.token]! += weight;
    return value;
  }
  const gaps = base!.map((logit, i) => logit - logits[i]!);
  let value = normalise(logits) - normalise(base!);
  for (let i = 0; i < logits.length; i++) {
    value += base![i]! * gaps[i]!;
    logits[i] = weight * (logits[i]! - base![i]!);
  }
  return Math.max(0, value);
}

/** A term with the last residual at its position, and for a KL with the base's too. */
export interface Reached {
  term: Term;
  state: Float32Array;
  baseState?: Float32Array;
}

/** Hears the head that scored some terms, and the gradient of its logits, for a few terms at a time. */
export type OnGradient = (head: Head, first: number, states: Float32Array, gradient: Float32Array) => Promise<void>;

/** The terms' values. `reference` has the head that reads their `baseState`. */
export async function valuesOf(
  { head: whole, resources }: Variant,
  reached: readonly Reached[],
  pause: Pause,
  onGradient?: OnGradient,
  reference = resources.base(),
): Promise<number[]> {
  // Logits that aren't normalised need only their own rows.
  const ids = reached.every(({ term }) => term.kind === 'logit')
    ? [...new Set(reached.flatMap(({ term }) => tokensIn(term)))].toSorted((a, b) => a - b)
    : undefined;
  const [head, columnOf] = [ids ? whole.only(ids) : whole, (token: number): number => ids?.indexOf(token) ?? token];
  const [values, most] = [[] as number[], Math.ceil(MAX_LOGITS / head.width)];
  for (let first = 0; first < reached.length; first += most) {
    const some = reached.slice(first, first + most);
    const states = concatenate(some.map(({ state }) => state));
    const logits = await head.logits(states, pause);
    const base = await reference.head.logits(concatenate(some.flatMap(({ baseState }) => baseState ?? [])), pause);
    let taken = 0;
    for (const [i, { term, baseState }] of some.entries())
      values.push(evaluate(term, rowOf(logits, i), columnOf, baseState && rowOf(base, taken++)));
    await onGradient?.(head, first, states, logits.data);
    discard(logits.data, base.data);
  }
  return values;
}

/** The value of each term of each sequence, before its weight. */
export async function measure(variant: Variant, request: MeasureRequest, pause: Pause): Promise<number[][]> {
  const { hidden } = variant.dimensions;
  const readings = request.sequences.map((sequence) => {
    const positions = sequence.terms.map(({ position }) => position);
    const changes = changesOf(variant, sequence, request);
    const tokens = sequence.tokens.slice(0, Math.max(...positions) + 1);
    return { tokens, ownFrom: Math.min(...positions), changes, terms: sequence.terms };
  });
  const compared = readings.filter(({ terms }) => terms.some(({ kind }) => kind === 'kl'));
  const plain = compared.map(({ tokens, ownFrom }) => ({ tokens, ownFrom }));
  const baseStates = await lastResiduals(variant.resources.base(), plain, pause);
  const states = await lastResiduals(variant, readings, pause);
  const reached = readings.flatMap((reading, i) =>
    reading.terms.map((term) => {
      const at = (all: Float32Array): Float32Array =>
        all.subarray((term.position - reading.ownFrom) * hidden).subarray(0, hidden);
      const baseState = term.kind === 'kl' ? at(baseStates[compared.indexOf(reading)]!) : undefined;
      return { term, state: at(states[i]!), baseState };
    }),
  );
  const values = await valuesOf(variant, reached, pause);
  return readings.map(({ terms }) => values.splice(0, terms.length));
}

/** For each prompt, the one of its answers with the highest mean log-probability, or the last of equals. */
export async function likeliest(
  variant: Variant,
  prompts: readonly (readonly number[])[],
  among: readonly (readonly (readonly number[])[])[],
  { interventions }: Intervened,
  pause: Pause,
): Promise<number[][]> {
  const sequences = prompts.flatMap((prompt, i) =>
    among[i]!.map((answer) => [...prompt, ...answer]).map((tokens) => ({
      tokens,
      given: prompt.length,
      terms: continuationTerms(tokens, prompt.length),
    })),
  );
  const scores = (await measure(variant, { sequences, interventions }, pause)).map(mean);
  return among.map((answers) => {
    const own = scores.splice(0, answers.length);
    return [...answers[own.lastIndexOf(Math.max(...own))]!];
  });
}
