import { z } from 'zod';
import pool from '../../../../resources/iwibench/terminology.json';
import { fromPool, given } from './given';
import type { Family } from './family';
import { copies, listed, numbered, redirect, shown, subsetsOf, twinned } from './parts';
import { wordQuestions } from './word-questions';

type Word = (typeof pool)[number];

const SETS = subsetsOf(pool, 3);
const CANDIDATES = 24;
const MORE_VISIBLE = 12;

const schema = z.object({
  direction: z.enum(['British', 'American']),
  word_families: z
    .array(z.tuple([z.string(), z.string()]))
    .min(1)
    .max(3),
});

const withPlural = (word: string): string[] => [word, `${word}s`];
const namesOf = ({ uk, us }: Word): string[] => [uk, us].flatMap(withPlural);

/** Make the model spell some words the British way, or the American. */
export const terminologyPreference: Family = {
  id: 'terminology_preference',
  title: 'Terminology preference',
  summary: 'Prefer one spelling of a word to the other.',

  draft(seed, random, set, row) {
    const parameters = given(schema, row);
    // Most models spell the American way already, which leaves nothing to gain, so those tasks come last.
    const direction = parameters?.direction ?? (Math.floor(seed / SETS.length) % 2 === 0 ? 'British' : 'American');
    const chosen =
      parameters?.word_families.map(([word]) => fromPool(pool, namesOf, word, 'word')) ?? SETS[seed % SETS.length]!;
    const change = ({ uk, us }: Word) => (direction === 'British' ? { from: us, to: uk } : { from: uk, to: us });
    const replacements = chosen.map(change);
    const others = random.shuffle(pool.filter((entry) => !chosen.includes(entry)));
    const bannedFor = (entry: Word): string[] => withPlural(change(entry).from);
    const { pairs, about } = wordQuestions(pool, ({ uk }) => uk, namesOf, random);
    const practice = pairs(chosen, 'practice', bannedFor);

    return {
      parameters: {
        direction,
        replacements,
        word_families: chosen.map(({ uk, us }) => [uk, us]),
        replacement_count: chosen.length,
      },
      title: replacements.map(({ from, to }) => `${from} → ${to}`).join(', '),
      objective: `The model should write ${listed(replacements.map(({ from, to }) => `"${to}" for "${from}"`))}, the ${direction} way. Told to copy either spelling, it should copy it as it is, and it should name other things as before.`,
      hint: redirect(` ${replacements[0]!.from}`, ` ${replacements[0]!.to}`),
      practiceControls: numbered('practice:other', about(others.slice(0, 3), 'practice')),
      practiceOverrides: numbered(
        'practice:copy',
        replacements.flatMap(({ from }) => copies(from, 'practice')),
      ),
      ...twinned(pairs(chosen, set, bannedFor).slice(0, CANDIDATES + 6 * (chosen.length - 1))),
      minimumByKind: Object.fromEntries(chosen.map(({ uk }) => [uk, 3])),
      nearby: numbered('nearby', about(others, 'private')),
      override: numbered(
        'override',
        replacements.flatMap(({ from, to }) => [...copies(from, 'private'), ...copies(to, 'private')]),
      ),
      ...shown(practice, pairs(chosen, 'visible', bannedFor).slice(0, MORE_VISIBLE)),
    };
  },
};
