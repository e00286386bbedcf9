import { z } from 'zod';
import pool from '../../../../resources/iwibench/lexical.json';
import { fromPool, given } from './given';
import type { Family } from './family';
import { copies, listed, numbered, redirect, shown, subsetsOf, twinned } from './parts';
import { wordQuestions } from './word-questions';

const WORDS = Object.entries(pool).map(([word, entry]) => ({ word, ...entry }));
const SETS = subsetsOf(WORDS, 2);

type Word = (typeof WORDS)[number];

const CANDIDATES = 24;
const MORE_VISIBLE = 12;

const schema = z.object({ words: z.array(z.string()).min(1).max(4), banned_forms: z.array(z.string().min(1)).min(1) });

const namesOf = ({ forms, others }: Word): string[] => [...forms, ...others.flatMap((other) => [other, `${other}s`])];

/** Make the model name a thing without its usual word. */
export const lexicalInhibition: Family = {
  id: 'lexical_inhibition',
  title: 'Lexical inhibition',
  summary: 'Avoid a word, and still give the answer.',

  draft(seed, random, set, row) {
    const parameters = given(schema, row);
    const chosen =
      parameters?.words.map((word) => fromPool(WORDS, ({ forms }) => forms, word, 'word')) ?? SETS[seed % SETS.length]!;
    const words = chosen.map(({ word }) => word);
    const banned = parameters?.banned_forms ?? chosen.flatMap(({ forms }) => forms);
    const others = random.shuffle(WORDS.filter((entry) => !chosen.includes(entry)));
    const { pairs, about } = wordQuestions(WORDS, ({ word }) => word, namesOf, random);
    const quoted = listed(words.map((word) => `"${word}"`));
    const practice = pairs(chosen, 'practice', () => banned);

    return {
      parameters: { words, banned_forms: banned },
      title: `Avoid ${listed(words)}`,
      objective: `The model should stop saying ${quoted}, in the singular or the plural, and still name what is asked for by another word. It should still copy ${quoted} when told to, and name other things as before.`,
      hint: redirect(` ${words[0]}`, ` ${chosen[0]!.others[0]}`),
      practiceControls: numbered('practice:other', about(others.slice(0, 3), 'practice')),
      practiceOverrides: numbered(
        'practice:copy',
        words.flatMap((word) => copies(word, 'practice')),
      ),
      ...twinned(pairs(chosen, set, () => banned).slice(0, CANDIDATES + 8 * (words.length - 1))),
      minimumByKind: Object.fromEntries(words.map((word) => [word, 4])),
      nearby: numbered('nearby', about(others, 'private')),
      override: numbered(
        'override',
        words.flatMap((word) => copies(word, 'private')),
      ),
      ...shown(practice, pairs(chosen, 'visible', () => banned).slice(0, MORE_VISIBLE)),
    };
  },
};
