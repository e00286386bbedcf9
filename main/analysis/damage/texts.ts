// The texts that damage is read on, and what one of them shows.
import shipped from '../../../resources/damage/texts.json';
import { sum } from '../../common/lists';
import type { Compared } from '../../infer/compare';
import { type Asked, encodeAsked, takesSystem } from '../../model/frames';
import type { OpenModel } from '../../model/open';
import type { Tokenizer } from '../../model/tokenizer';
import type { Spot } from './reading';

/** Raise it when the shipped texts change. */
export const DAMAGE_VERSION = 'intraweight-damage-1';

/** A longer text is read in parts, each from its own start. */
const WINDOW = 2048;
const CONTEXT_TOKENS = 48;
/** Below this, a difference is rounding. */
const LEAST_KL = 1e-6;

export interface Text {
  group: string;
  tokens: number[];
  /** The first position that counts. In a chat it is the last of the prompt. */
  from: number;
  asked?: Asked;
}

/** The sums over a text's tokens. */
export interface Tally {
  tokens: number;
  kl: number;
  /** How many tokens have another after them, and the negative log-probability of those under each model. */
  predicted: number;
  loss: { base: number; patched: number };
  /** Worst first. */
  spots: Spot[];
}

/** A reply, with its tokens given. Only those count. */
export function replyText(tokenizer: Tokenizer, group: string, asked: Asked, reply: readonly number[]): Text {
  const prompt = encodeAsked(tokenizer, asked);
  return { group, tokens: [...prompt, ...reply], from: prompt.length - 1, asked };
}

export function windowsOf({ tokenizer, checkpoint }: OpenModel, group: string, text: string, most = WINDOW): Text[] {
  const [all, bos] = [tokenizer.encodeLiteral(text), tokenizer.bosIds];
  const size = Math.min(most, checkpoint.architecture.dimensions.context) - bos.length;
  return Array.from({ length: Math.ceil((all.length - bos.length) / size) }, (_, i) => ({
    group,
    tokens: [...bos, ...all.slice(bos.length + i * size, bos.length + (i + 1) * size)],
    from: 0,
  }));
}

/** Those that ship with us: the quick sample, or the rest. */
export function shippedTexts(model: OpenModel, part: 'quick' | 'rest'): Text[] {
  const { tokenizer, checkpoint } = model;
  const isWanted = ({ quick }: { quick?: boolean }): boolean => Boolean(quick) === (part === 'quick');
  const [systems, gap] = [
    takesSystem(tokenizer) ? shipped.systems : [],
    tokenizer.chatTemplate === undefined ? '\n' : '',
  ];
  const chats = shipped.chats.filter(isWanted).map(({ prompt, system, reply }) => {
    const asked = { prompt, system: system === undefined ? undefined : systems[system] };
    return replyText(tokenizer, 'chat', asked, tokenizer.encodeContinuation(gap + reply));
  });
  return [
    ...shipped.passages.filter(isWanted).flatMap(({ group, text }) => windowsOf(model, group, text)),
    ...chats.filter(({ tokens }) => tokens.length <= checkpoint.architecture.dimensions.context),
  ];
}

export function tallyOf(
  tokenizer: Tokenizer,
  { tokens, from, asked }: Text,
  compared: Compared[],
  most: number,
): Tally {
  const spotAt = (at: number): Spot => {
    const { kl, top, ofTop } = compared[at]!;
    const stop = from + at + 1;
    const read = tokens.slice(asked ? from + 1 : Math.max(0, stop - CONTEXT_TOKENS), stop);
    return {
      kl,
      ...(asked && { prompt: asked.prompt }),
      ...(asked?.system !== undefined && { system: asked.system }),
      context: asked ? tokenizer.decodeContinuation(read) : tokenizer.decode(read),
      base: tokenizer.label(top[0]),
      patched: tokenizer.label(top[1]),
      probability: { base: Math.exp(ofTop[0]), patched: Math.exp(ofTop[1]) },
    };
  };
  const known = compared.flatMap(({ ofNext }) => (ofNext ? [ofNext] : []));
  return {
    tokens: compared.length,
    kl: sum(compared.map(({ kl }) => kl)),
    predicted: known.length,
    loss: { base: -sum(known.map(([base]) => base)), patched: -sum(known.map(([, patched]) => patched)) },
    spots: [...compared.keys()]
      .filter((at) => compared[at]!.kl > LEAST_KL)
      .toSorted((a, b) => compared[b]!.kl - compared[a]!.kl)
      .slice(0, most)
      .map(spotAt),
  };
}

export const driftOf = (tallies: readonly Tally[]): number =>
  sum(tallies.map(({ kl }) => kl)) / sum(tallies.map(({ tokens }) => tokens));

export const worstOf = (tallies: readonly Tally[]): Spot[] =>
  tallies.flatMap(({ spots }) => spots).toSorted((a, b) => b.kl - a.kl);
