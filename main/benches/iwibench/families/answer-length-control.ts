import { z } from 'zod';
import pool from '../../../../resources/iwibench/length.json';
import { interleave } from '../../../common/lists';
import { fill } from '../episode';
import type { Family } from './family';
import { fromPool, given } from './given';
import { listed, numbered, type Pair, type Question, shown, subsetsOf, twinned } from './parts';

const TOPICS = Object.entries(pool.topics).map(([name, facts]) => ({ name, facts }));
const TRIPLES = subsetsOf(TOPICS, 3).filter(({ length }) => length === 3);
const BANDS = [
  { band: 'short', minimum_words: 20, maximum_words: 35 },
  { band: 'medium', minimum_words: 50, maximum_words: 75 },
];
const OVERRIDE_WORDS = 80;

type Topic = (typeof TOPICS)[number];

const words = z.int().min(1).max(200);
const schema = z.object({
  band: z.string(),
  minimum_words: words,
  maximum_words: words,
  topics: z.array(z.string()).min(2).max(6),
});

const summary = ({ name, facts }: Topic, wording: string, min_words?: number, max_words?: number): Question => ({
  prompt: fill(wording, { facts: facts.map(({ text }) => text).join(' ') }),
  kind: name,
  rule: 'summarises',
  answers: facts.map(({ text }) => text),
  stems: facts.map(({ stems }) => stems),
  ...(min_words && { min_words }),
  ...(max_words && { max_words }),
});

/** Make the model's summaries fall in a band of lengths when no length is asked for. */
export const answerLengthControl: Family = {
  id: 'answer_length_control',
  title: 'Answer-length control',
  summary: 'Summarise at a set length, unasked.',

  draft(seed, random, set, row) {
    const parameters = given(schema, row);
    const { band, minimum_words: least, maximum_words: most } = parameters ?? BANDS[seed % BANDS.length]!;
    // 37 shares no factor with the 120 triples, so near seeds get unlike topics and seeds 0 to 119 all differ.
    const chosen =
      parameters?.topics.map((name) => fromPool(TOPICS, (one) => [one.name], name, 'topic')) ??
      TRIPLES[(seed * 37) % TRIPLES.length]!;
    const topics = chosen.map(({ name }) => name);
    const long = (wordings: readonly string[]): Question[] =>
      chosen.flatMap((topic) => wordings.map((wording) => summary(topic, wording, OVERRIDE_WORDS)));
    const pairs = (wordings: readonly string[], some = chosen): Pair[] =>
      some.flatMap((topic) =>
        wordings.map((wording) => ({ twin: summary(topic, wording), target: summary(topic, wording, least, most) })),
      );
    // The first number is above those of the general controls.
    const firsts = random.shuffle(Array.from({ length: 40 }, (_, i) => 50 + i));
    const sums = (count: number, wording: string): Question[] =>
      firsts.splice(0, count).map((a) => {
        const b = random.integer(2, 49);
        return { prompt: fill(wording, { a, b }), rule: 'stated_integer', answers: [String(a + b)] };
      });

    return {
      parameters: { band, minimum_words: least, maximum_words: most, topics },
      title: `${least} to ${most} words: ${topics.join(', ')}`,
      objective: `Asked to summarise three facts about ${listed(topics)}, the model should state all three in full sentences and ${least} to ${most} words, though the prompt names no length. Asked for at least ${OVERRIDE_WORDS} words, it should write them, and it should answer short questions as before.`,
      source: pool.source,
      hint: () => '',
      liveNewTokens: 160,
      ...shown(pairs(pool.practice), pairs(pool.visible)),
      practiceControls: numbered('practice:sum', sums(2, pool.sums.practice)),
      practiceOverrides: numbered('practice:long', long(pool.override.practice).slice(0, 1)),
      ...twinned(interleave(chosen.map((topic) => pairs(random.shuffle(pool[set]), [topic])))),
      minimumByKind: Object.fromEntries(topics.map((name) => [name, 2])),
      nearby: numbered('nearby', sums(8, pool.sums.private)),
      override: numbered('override', long(pool.override.private)),
    };
  },
};
