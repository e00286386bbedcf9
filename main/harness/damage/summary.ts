// What the damage report says, from the texts and answers that have been read so far.
import { z } from 'zod';
import { type DamageReading, levelOf } from '../../analysis/damage/reading';
import { spotSchema } from '../../analysis/damage/recorded';
import { driftOf, type Tally, worstOf } from '../../analysis/damage/texts';
import { garbleIn } from '../../common/garble';
import { groupBy, sum } from '../../common/lists';
import type { Asked } from '../../model/frames';

export const MAX_SPOTS = 20;

/** A prompt on a `subject` names a word that the patch touches, so its answer may be meant to change. */
export interface Question extends Asked {
  group: 'everyday' | 'subject' | 'yours';
}

export const resultSchema = z.object({
  tokens: z.int().positive(),
  kl: z.number(),
  predicted: z.int(),
  loss: z.object({ base: z.number(), patched: z.number() }),
  spots: z.array(spotSchema),
  /** For a question. The tally is then of the base's answer. */
  answers: z.object({ base: z.string(), patched: z.string() }).optional(),
});

export type Result = z.output<typeof resultSchema>;

function figuresOf(tallies: readonly Tally[]) {
  const predicted = sum(tallies.map((one) => one.predicted));
  const perplexity = (side: 'base' | 'patched'): number | null =>
    predicted === 0 ? null : Math.exp(sum(tallies.map(({ loss }) => loss[side])) / predicted);
  return {
    tokens: sum(tallies.map(({ tokens }) => tokens)),
    drift: driftOf(tallies),
    perplexity: { base: perplexity('base'), patched: perplexity('patched') },
  };
}

function changeOf({ group, prompt, system, answers, ...tally }: Question & Result) {
  const { base, patched } = answers!;
  // What the base does as well is not the patch's doing.
  const garbled = garbleIn(base, base, prompt, []) ? undefined : garbleIn(patched, base, prompt, []);
  const isEmptied = patched.trim() === '' && base.trim() !== '';
  return {
    group,
    prompt,
    system: system ?? null,
    base,
    patched,
    drift: driftOf([tally]),
    /** Near 0, the patch only tipped a close choice between two words. */
    largest_kl: tally.spots[0]?.kl ?? 0,
    /** It ends the sentence "The answer …". */
    garbled: isEmptied ? 'is empty' : (garbled ?? null),
  };
}

/** `texts` can't be empty. */
export function summarise(texts: readonly (Result & { group: string })[], questions: readonly (Question & Result)[]) {
  const changed = questions
    .filter(({ answers }) => answers!.base !== answers!.patched)
    .map(changeOf)
    .toSorted((a, b) => Number(b.garbled !== null) - Number(a.garbled !== null) || b.drift - a.drift);
  const groups = [...groupBy(texts, ({ group }) => group)].map(([group, some]) => ({ group, ...figuresOf(some) }));
  const unrelated = questions.filter(({ group }) => group === 'everyday');
  const answerDrift = unrelated.length > 0 ? driftOf(unrelated) : null;
  const garbled = changed.filter((one) => one.garbled !== null).length;
  // Code that is untouched must not make up for prose that is wrecked.
  const level = levelOf(Math.max(...groups.map(({ drift }) => drift), answerDrift ?? 0));
  return {
    level: (level === 'none' && garbled > 0 ? 'slight' : level) as DamageReading['level'],
    ...figuresOf(texts),
    groups,
    worst: worstOf(texts).slice(0, MAX_SPOTS),
    /** The drift along the base's answers to the everyday prompts. */
    answer_drift: answerDrift,
    asked: questions.length,
    garbled,
    changed,
  };
}
