// One plain reading of how much a patch breaks. Pure, shared with the renderer.
import { formatNumber, quote } from '../../common/text';

export type Level = 'none' | 'slight' | 'heavy';

/** The drift from which each level holds, in nats a token. docs/damage.md says how they were set. */
export const THRESHOLDS = { slight: 0.001, heavy: 0.05 };

/** One place where the two models expect different things next. */
export interface Spot {
  /** KL(base ‖ patched) there, in nats. */
  kl: number;
  /** In a chat, what the user asked, and the system prompt if it is not the model's own. */
  prompt?: string;
  system?: string;
  /** The end of the text before the place. In a chat, the reply so far. */
  context: string;
  /** The likeliest next token of each model. */
  base: string;
  patched: string;
  /** What each model gives to the base's token. */
  probability: { base: number; patched: number };
}

export interface DamageReading {
  /** Names the texts that it was read on. */
  sample: string;
  level: Level;
  /** The mean of KL(base ‖ patched) over their tokens, in nats. */
  drift: number;
  /** Absent where no prediction moved, or none was recorded. */
  worst?: Spot;
}

/** Release 0.1.0 recorded only a drift, on six passages and no chat. */
export const PROSE_ONLY = 'open-text';

export const levelOf = (drift: number): Level =>
  drift >= THRESHOLDS.heavy ? 'heavy' : drift >= THRESHOLDS.slight ? 'slight' : 'none';

export const showDrift = (drift: number): string =>
  drift > 0 && drift < 1e-4 ? 'under 0.0001' : formatNumber(drift, 2);

export const percentOf = (share: number): string =>
  share < 0.005 ? 'under 1%' : share >= 0.995 ? 'over 99%' : `${Math.round(100 * share)}%`;

const endOf = (text: string, length: number): string =>
  text.length > length ? `…${text.slice(-length).replace(/^\S*\s/, '')}` : text;

export function describeSpot({ prompt, context, base, patched, probability }: Spot): string {
  const place =
    prompt === undefined || context !== '' ? `After ${quote(endOf(context, 28))}` : `Asked ${quote(prompt, 60)}`;
  return base === patched
    ? `${place}, ${quote(base)} goes from ${percentOf(probability.base)} to ${percentOf(probability.patched)}.`
    : `${place}, it now says ${quote(patched)} for ${quote(base)}.`;
}

export const describeDrift = ({ drift, sample }: Pick<DamageReading, 'drift' | 'sample'>): string =>
  `drift ${showDrift(drift)} nats a token${sample === PROSE_ONLY ? ', on prose alone' : ''}`;

/** Such as `heavy, drift 0.57 nats a token. After "The ferry", it now says "I" for " was".` */
export const describeDamage = (reading: DamageReading): string =>
  `${reading.level}, ${describeDrift(reading)}.${reading.worst && reading.level !== 'none' ? ` ${describeSpot(reading.worst)}` : ''}`;
