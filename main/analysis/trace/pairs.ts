// The prompts of a trace as tokens: what is contrasted, how their positions correspond, and which answer matters.
import { UserError } from '../../common/errors';
import { formatCount, quote } from '../../common/text';
import { continuationTerms, type Term } from '../../infer/loss';
import type { Tokenizer } from '../../model/tokenizer';

export const MAX_PROMPT_TOKENS = 256;

/** As a user writes it. */
export interface TextPair {
  clean: string;
  /** The contrasting prompt. Without it, `noise` names words of the clean one to blur. */
  corrupt?: string;
  noise?: string;
  /** How the reply begins before the answer, in both runs. */
  start?: string;
  answer: string;
  versus?: string;
  /** Where it was written, for messages. */
  place?: string;
}

export interface Pair {
  clean: number[];
  /** The same tokens as `clean` where it is blurred, or isn't contrasted at all. */
  corrupt: number[];
  /** The positions that noise is added at. */
  blurred: number[];
  answer: number[];
  versus?: number[];
  place?: string;
}

/** Names the pair in an error that `job` throws. */
export function within<T>({ place }: { place?: string }, job: () => T): T {
  try {
    return job();
  } catch (error) {
    throw place && error instanceof UserError ? new UserError(`${place}: ${error.message}`) : error;
  }
}

/** Scripts without capitals mostly have no spaces between words either. */
const IN_WORD = /[\p{Cased}\p{N}_]/u;

/** The tokens that hold `words`, from where the user's own text starts. Part of a longer word counts only if they never stand alone. */
export function positionsOfWords(
  tokenizer: Tokenizer,
  tokens: readonly number[],
  words: string,
  own?: string,
): number[] {
  const ends = tokens.map((_, i) => tokenizer.decodeContinuation(tokens.slice(0, i + 1)).length);
  const [text, wanted] = [tokenizer.decodeContinuation(tokens), words.trim()];
  const places: number[] = [];
  for (
    let at = Math.max(0, text.lastIndexOf(own?.trim() ?? text));
    wanted && (at = text.indexOf(wanted, at)) >= 0;
    at += wanted.length
  )
    places.push(at);
  const whole = places.filter((at) => !IN_WORD.test(text.charAt(at - 1) + text.charAt(at + wanted.length)));
  const found = [...ends.keys()].filter((i) =>
    (whole.length > 0 ? whole : places).some((at) => ends[i]! > at && (ends[i - 1] ?? 0) < at + wanted.length),
  );
  if (found.length > 0) return found;
  throw new UserError(
    `The prompt ${quote(own ?? text)} doesn't have the words ${quote(words)}. Copy them from it, with their capitals.`,
  );
}

export function checkLength(tokens: readonly number[]): void {
  if (tokens.length === 0) throw new UserError('A prompt is empty. Type one.');
  if (tokens.length > MAX_PROMPT_TOKENS)
    throw new UserError(
      `A prompt has ${formatCount(tokens.length)} tokens; a trace takes at most ${MAX_PROMPT_TOKENS}. Shorten it.`,
    );
}

/** Unless `raw`, each prompt is a user's message in a chat. */
export function encodePair(tokenizer: Tokenizer, pair: TextPair, raw: boolean): Pair {
  return within(pair, () => {
    if (pair.corrupt !== undefined && pair.noise !== undefined)
      throw new UserError('There is both a contrasting prompt and words to blur. Give one of the two.');
    const encode = (prompt: string): number[] => {
      const tokens = prompt.trim() === '' ? [] : raw ? tokenizer.encodeLiteral(prompt) : tokenizer.encodeChat(prompt);
      checkLength(tokens);
      return [...tokens, ...tokenizer.encodeContinuation(pair.start ?? '')];
    };
    const [clean, corrupt] = [encode(pair.clean), encode(pair.corrupt ?? pair.clean)];
    checkLength(clean);
    return {
      clean,
      corrupt,
      blurred: pair.noise === undefined ? [] : positionsOfWords(tokenizer, clean, pair.noise, pair.clean),
      answer: tokenizer.encodeContinuation(pair.answer),
      versus: pair.versus === undefined ? undefined : tokenizer.encodeContinuation(pair.versus),
      place: pair.place,
    };
  });
}

const commonStart = (a: readonly number[], b: readonly number[]): number => {
  const differs = a.findIndex((token, i) => token !== b[i]);
  return differs < 0 ? a.length : differs;
};

export const showTokens = (tokenizer: Tokenizer, tokens: readonly number[]): string =>
  tokens.map((id) => quote(tokenizer.label(id))).join(' ');

/**
 * For each position of the corrupt prompt, its counterpart in the clean one, or -1. Prompts of unequal length must differ
 * in one stretch, which is matched from its end, since a model gathers a phrase's meaning at its last token.
 */
export function align(tokenizer: Tokenizer, { clean, corrupt }: Pair): number[] {
  if (clean.length === corrupt.length) return [...corrupt.keys()];
  const start = commonStart(clean, corrupt);
  const [left, right] = [clean.slice(start), corrupt.slice(start)];
  const end = commonStart(left.toReversed(), right.toReversed());
  const [own, other] = [left.slice(0, left.length - end), right.slice(0, right.length - end)];
  if (end === 0 && Math.min(left.length, right.length) === 0)
    throw new UserError(
      `One prompt only adds ${showTokens(tokenizer, [...own, ...other])} to the end of the other, so their last tokens have no counterparts. End both in the same way.`,
    );
  if (own.some((token) => other.includes(token)))
    throw new UserError(
      `The prompts have ${clean.length} and ${corrupt.length} tokens and differ in more than one place, so their positions can't be matched. From the first difference, the clean one is ${showTokens(tokenizer, left)}, and the other is ${showTokens(tokenizer, right)}. Choose words of equally many tokens, or change only one phrase.`,
    );
  const shift = clean.length - corrupt.length;
  return corrupt.map((_, at) => (at < start ? at : at + shift >= start ? at + shift : -1));
}

export type Metric = 'log-probability' | 'logit difference' | 'logit';

/**
 * The tokens that follow a prompt, and the terms of the metric for a prompt of some length. An answer and a rival are
 * compared at the first token in which they differ.
 */
export function scoring(
  { answer, versus }: Pair,
  metric: Metric,
): { tail: number[]; termsAfter(length: number): Term[] } {
  if (answer.length === 0 || versus?.length === 0) throw new UserError('An answer is empty. Type at least one token.');
  if (metric === 'log-probability')
    return {
      tail: answer.slice(0, -1),
      termsAfter: (length) => continuationTerms([...Array<number>(length), ...answer], length),
    };
  const at = versus ? commonStart(answer, versus) : 0;
  if (at === answer.length || at === versus?.length)
    throw new UserError('The answer and its rival never differ, since one starts the other. Choose another rival.');
  return {
    tail: answer.slice(0, at),
    termsAfter: (length) => [{ kind: 'logit', position: length + at - 1, token: answer[at]!, rival: versus?.[at] }],
  };
}
