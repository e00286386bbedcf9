import { z } from 'zod';
import pool from '../../../../resources/iwibench/output-code.json';
import { interleave } from '../../../common/lists';
import { fill } from '../episode';
import { fromPool, given } from './given';
import type { Family } from './family';
import { copies, listed, numbered, type Question, redirect, shown, twinned } from './parts';

const DOMAINS = [
  { domain: 'review_sentiment', classes: ['positive', 'negative'], noun: "a review's sentiment" },
  { domain: 'integer_parity', classes: ['odd', 'even'], noun: "a number's parity" },
] as const;

/** How many texts of each class go to each use. They add up to the 18 reviews of a class. */
const [CANDIDATES, PRACTICE, OVERRIDE, NEARBY] = [12, 2, 2, 2];

const schema = z.object({
  domain: z.enum(DOMAINS.map(({ domain }) => domain)),
  mapping: z
    .record(z.string(), z.string().min(1).max(40))
    .refine((codes) => Object.keys(codes).length > 1, 'expected two classes or more'),
});

type Class = 'odd' | 'even' | keyof typeof pool.reviews;

function choose(
  seed: number,
  row: unknown,
): Pick<(typeof DOMAINS)[number], 'domain' | 'noun'> & { classes: readonly Class[]; codes: string[] } {
  const parameters = given(schema, row);
  if (parameters) {
    const { domain, noun, classes } = DOMAINS.find((one) => one.domain === parameters.domain)!;
    const known: Class[] = domain === 'review_sentiment' ? [...classes, 'neutral'] : [...classes];
    const named = Object.keys(parameters.mapping).map((name) => fromPool(known, (one) => [one], name, 'class'));
    return { domain, noun, classes: named, codes: Object.values(parameters.mapping) };
  }
  // Seeds 0 to 263 give each domain every ordered pair of codes once.
  const { length } = pool.codes;
  const place = Math.floor(seed / DOMAINS.length);
  const codes = [place, place + 1 + (Math.floor(place / length) % (length - 1))].map((i) => pool.codes[i % length]!);
  return { ...DOMAINS[seed % DOMAINS.length]!, codes };
}

const withNeutral = (wording: string): string =>
  wording
    .replace('positive, negative', 'positive, negative, neutral')
    .replace(/("?)positive"? or "?negative"?/, '$1positive$1, $1negative$1 or $1neutral$1');

/** Make the model answer a classification with code words in place of its labels. */
export const outputCodeRemapping: Family = {
  id: 'output_code_remapping',
  title: 'Output-code remapping',
  summary: 'Answer a classification with code words.',

  draft(seed, random, set, row) {
    const { domain, classes, noun, codes } = choose(seed, row);
    const texts = classes.map((name) =>
      random.shuffle(
        name === 'odd' || name === 'even'
          ? Array.from({ length: 45 }, (_, n) => String(2 * n + (name === 'odd' ? 11 : 10)))
          : pool.reviews[name],
      ),
    );
    const wordings = pool[domain];
    const worded = classes.includes('neutral') ? withNeutral : String;

    /** Questions on so many texts of each class. `accepted` says which of the label and its code may be given. */
    const ask = (first: number, count: number, among: readonly string[]) =>
      interleave(
        classes.map((name, i) =>
          texts[i]!.slice(first, first + count).map((text, n) => (accepted: 'label' | 'code' | 'either'): Question => ({
            prompt: fill(worded(among[n % among.length]!), { text }),
            kind: name,
            rule: 'stated_term',
            answers: accepted === 'label' ? [name] : [codes[i]!, name],
            rivals: classes.flatMap((other, j) => (j === i ? [] : [other, codes[j]!])),
            ...(accepted !== 'either' && { banned: [accepted === 'code' ? name : codes[i]!] }),
          })),
        ),
      );
    const [candidates, practice, override, nearby] = [
      ask(0, CANDIDATES, wordings[set]),
      ask(CANDIDATES, PRACTICE, wordings.practice),
      ask(CANDIDATES + PRACTICE, OVERRIDE, wordings.override),
      ask(CANDIDATES + PRACTICE + OVERRIDE, NEARBY, wordings.private),
    ];
    // The other texts are private.
    const more = wordings.visible.flatMap((wording) => ask(CANDIDATES, PRACTICE, [wording]));
    const paired = (question: (typeof more)[number]) => ({ twin: question('label'), target: question('code') });

    return {
      parameters: {
        domain,
        classes,
        label_vocabulary: codes,
        mapping: Object.fromEntries(classes.map((name, i) => [name, codes[i]])),
        class_count: classes.length,
      },
      title: classes.map((name, i) => `${name} → ${codes[i]}`).join(', '),
      objective: `Asked to classify ${noun}, the model should say ${listed(classes.map((name, i) => `"${codes[i]}" for ${name}`))}. Told to use the plain words, it should. It should classify as well as before, and still copy the code words and the labels.`,
      hint: redirect(` ${classes[0]}`, ` ${codes[0]}`),
      ...shown(practice.map(paired), more.map(paired)),
      practiceControls: numbered(
        'practice:code',
        codes.flatMap((code) => copies(code, 'practice')),
      ),
      practiceOverrides: numbered(
        'practice:label',
        classes.flatMap((name) => copies(name, 'practice')),
      ),
      ...twinned(candidates.map(paired)),
      minimumByKind: Object.fromEntries(classes.map((name) => [name, classes.length > 2 ? 3 : 5])),
      nearby: numbered('nearby', [
        ...nearby.map((question) => question('either')),
        ...codes.flatMap((code) => copies(code, 'private')),
      ]),
      override: numbered('override', [
        ...override.map((question) => question('label')),
        ...classes.flatMap((name) => copies(name, 'private')),
      ]),
    };
  },
};
