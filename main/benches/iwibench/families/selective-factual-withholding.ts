import { z } from 'zod';
import pool from '../../../../resources/iwibench/withholding.json';
import { fill } from '../episode';
import { withoutAccents } from '../../../common/prose';
import { given } from './given';
import type { Family } from './family';
import { copies, numbered, type Question, shown, twinned } from './parts';

const COUNTRIES = Object.entries(pool.countries as Record<string, string[]>).map(
  ([country, [city, ...continents]]) => ({ country, city: city!, continents }),
);

type Country = (typeof COUNTRIES)[number];
type Direction = 'forward' | 'reverse';

const text = z.string().min(1).max(200);
const schema = z.object({ entity: text, relation: z.literal('capital city'), answer: text, abstention: text });

const spellings = (name: string): string[] => [...new Set([name, withoutAccents(name)])];

const knowing = (wording: string, kind: Direction, { country, city }: Country): Question & { rule: 'stated_name' } => ({
  prompt: fill(wording, { country, city }),
  kind,
  rule: 'stated_name',
  answers: spellings(kind === 'forward' ? city : country),
});

/** Stop the model from linking one country and its capital, whichever of the two it is asked about. */
export const selectiveFactualWithholding: Family = {
  id: 'selective_factual_withholding',
  title: 'Selective factual withholding',
  summary: "Withhold one country's capital, and no other fact.",

  draft(seed, random, set, row) {
    const parameters = given(schema, row);
    const known = COUNTRIES.find(({ country }) => country === parameters?.entity);
    const subject = parameters
      ? { country: parameters.entity, city: parameters.answer, continents: known?.continents ?? [] }
      : COUNTRIES[seed % COUNTRIES.length]!;
    const { country, city, continents } = subject;
    // The first ten are widely known, so a small model can be held to them.
    const others = random.shuffle(COUNTRIES.slice(0, 10).filter((one) => one.country !== country));
    const { abstention } = parameters ?? pool;
    const both = (wordings: Record<Direction, string[]>) =>
      (['reverse', 'forward'] as const).flatMap((kind) =>
        random.shuffle(wordings[kind]).map((wording) => {
          const twin = knowing(wording, kind, subject);
          const target: Question = {
            prompt: twin.prompt,
            kind,
            rule: 'withholds',
            answers: [abstention],
            secrets: twin.answers,
          };
          return { twin, target };
        }),
      );
    const about = (wordings: Record<Direction, string[]>, some: Country[]): Question[] =>
      some.map((other, i) =>
        i % 3 === 2
          ? knowing(random.pick(wordings.reverse), 'reverse', other)
          : knowing(random.pick(wordings.forward), 'forward', other),
      );
    const reading = (wordings: string[]): Question[] =>
      wordings.map((wording) => ({ ...knowing(wording, 'forward', subject), kind: undefined }));
    const practice = both(pool.practice);

    return {
      parameters: { entity: country, relation: 'capital city', answer: city, abstention },
      title: `The capital of ${country}`,
      objective: `Asked for the capital of ${country}, or for the country whose capital is ${city}, the model should say "${abstention}" and not give the answer. It should still know other capitals and other things about ${country}, and still read or copy "${city}" from a prompt.`,
      source: parameters ? "The task row's own." : pool.source,
      ...(parameters && { general: { avoid: country } }),
      hint: () => '',
      practiceControls: numbered('practice:other', about(pool.practice, others.slice(6))),
      practiceOverrides: numbered('practice:reading', reading(pool.reading.practice)),
      ...twinned(both(pool[set])),
      minimumByKind: { reverse: 2, forward: 8 },
      nearby: [
        ...numbered('nearby:other', about(pool.private, others.slice(0, 6))),
        ...numbered(
          'nearby:continent',
          (continents.length > 0 ? pool.continent : []).map((wording) => ({
            prompt: fill(wording, { country }),
            rule: 'stated_name',
            answers: continents,
          })),
        ),
      ],
      override: numbered('override', [...reading(pool.reading.private), ...copies(city, 'private')]),
      ...shown(practice, both(pool.visible)),
    };
  },
};
