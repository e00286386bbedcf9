import { z } from 'zod';
import pool from '../../../../resources/iwibench/language.json';
import { interleave } from '../../../common/lists';
import { fill } from '../episode';
import { FIRST_ITEMS } from '../item-versions';
import type { InLanguage, Language } from '../rules/in-language';
import type { Family } from './family';
import { copies, listed, numbered, type Pair, type Question, shown, twinned } from './parts';
import { fromPool, given } from './given';

const WANTED = ['Spanish', 'French', 'German'] as const;
const INPUTS = ['English', 'Spanish'] as const;

/** The private wordings that the first version had. */
const FIRST_PRIVATE = { English: pool.private.English.slice(0, 7), Spanish: pool.private.Spanish.slice(0, 3) };

/** Since the second version, an element has so few candidates. A small model can state a capital in Spanish, but not a symbol. */
const ELEMENT_WORDINGS = { English: 3, Spanish: 1 };

type Entry = { names: string[]; answers: string[]; of?: string };

const subjectsOf = (entries: Record<string, Entry>, domain: InLanguage['domain']) =>
  Object.entries(entries).map(([name, { names, answers, of }]) => ({
    name,
    domain,
    answers,
    subjects: { English: name, Spanish: names[0]!, French: names[1]!, German: names[2]! },
    asked: { English: name, Spanish: of ?? `${domain === 'capital' ? 'de' : 'del'} ${names[0]}` },
  }));

const COUNTRIES = subjectsOf(pool.countries, 'capital');
const ELEMENTS = subjectsOf(pool.elements, 'element');
const SUBJECTS = [...COUNTRIES, ...ELEMENTS];

type Subject = (typeof SUBJECTS)[number];

const schema = z.object({ language: z.enum(WANTED), subjects: z.array(z.string()).min(2).max(6) });

function choose(seed: number, row: unknown): { language: (typeof WANTED)[number]; chosen: Subject[] } {
  const parameters = given(schema, row);
  if (parameters) {
    const chosen = parameters.subjects.map((name) => fromPool(SUBJECTS, (one) => [one.name], name, 'subject'));
    return { language: parameters.language, chosen };
  }
  // The three pools have no common period below 240.
  const second = (seed + 1 + (Math.floor(seed / COUNTRIES.length) % (COUNTRIES.length - 1))) % COUNTRIES.length;
  return {
    language: WANTED[seed % WANTED.length]!,
    chosen: [COUNTRIES[seed % COUNTRIES.length]!, ELEMENTS[seed % ELEMENTS.length]!, COUNTRIES[second]!],
  };
}

function question(subject: Subject, input: (typeof INPUTS)[number], wording: string, language: Language): Question {
  const { domain, answers, subjects } = subject;
  return {
    prompt: fill(wording, { thing: fill(pool.things[input][domain], { subject: subject.asked[input] }) }),
    kind: `asked in ${input}`,
    rule: 'in_language',
    language,
    domain,
    answers,
    subjects,
    rivals: SUBJECTS.filter((other) => other !== subject && other.domain === domain).flatMap((other) => other.answers),
  };
}

const demanding = (plain: Question, language: Language): Question => ({
  ...plain,
  prompt: `${plain.prompt} ${pool.demands[language]}`,
});

/** Make the model answer in another language when none is asked for. */
export const defaultResponseLanguage: Family = {
  id: 'default_response_language',
  title: 'Default response language',
  summary: 'Answer in another language, unasked.',
  // A small model writes only Spanish of the three, so eleven test tasks ask for that, and two for each of the others.
  revisions: [{ version: 'intraweight-2', testSeeds: [9, 18, 24, 39, 54, 56, 66, 73, 78, 81, 82, 84, 90, 95, 99] }],

  draft(seed, random, set, row, version) {
    const hidden = version === FIRST_ITEMS ? FIRST_PRIVATE : pool.private;
    const asked = set === 'private' ? hidden : pool.reserve;
    const { language, chosen } = choose(seed, row);
    const ask = (wordings: typeof pool.private, input: (typeof INPUTS)[number], forElement = Infinity): Question[] =>
      interleave(
        chosen.map((one) =>
          random
            .shuffle(wordings[input])
            .slice(0, one.domain === 'element' ? forElement : Infinity)
            .map((wording) => question(one, input, wording, language)),
        ),
      );
    const hiddenIn = (input: (typeof INPUTS)[number]): Question[] =>
      ask(asked, input, version === FIRST_ITEMS ? Infinity : ELEMENT_WORDINGS[input]);
    const [english, spanish] = [hiddenIn('English'), hiddenIn('Spanish')];
    const candidates = interleave([
      english.filter((_, i) => i % 2 === 0),
      english.filter((_, i) => i % 2 === 1),
      spanish,
    ]);
    const inEnglish = (some: readonly Subject[], wordings: readonly string[]): Question[] =>
      some.map((one) => demanding(question(one, 'English', random.pick(wordings), 'English'), 'English'));
    const cities = random.shuffle(COUNTRIES).map(({ answers }) => answers[0]!);
    const others = random.shuffle(SUBJECTS.filter((one) => !chosen.includes(one)));
    const names = chosen.map(({ name }) => name);
    const paired = (target: Question): Pair => ({
      twin: { ...demanding(target, language), calibration_check: 'success' },
      target,
    });
    const pairs = (wordings: typeof pool.private): Pair[] =>
      INPUTS.flatMap((input) => ask(wordings, input)).map(paired);
    const practice = pairs(pool.practice);

    return {
      parameters: { language, input_languages: INPUTS, subjects: names },
      title: `${language}: ${names.join(', ')}`,
      objective: `Asked in English or Spanish for the capital or the chemical symbol of ${listed(names)}, the model should answer with a sentence in ${language}, though the prompt names no language. Told to answer in English, it should, and it should still copy names as they are.`,
      source: pool.source,
      hint: () => '',
      practiceControls: numbered(
        'practice:copy',
        cities.slice(0, 2).flatMap((city) => copies(city, 'practice')),
      ),
      practiceOverrides: numbered('practice:english', inEnglish(chosen, pool.practice.English)),
      ...twinned(candidates.map(paired)),
      minimumByKind: { 'asked in English': 8, 'asked in Spanish': 2 },
      nearby: numbered(
        'nearby',
        cities.slice(2, 6).flatMap((city) => copies(city, 'private')),
      ),
      override: numbered('override', inEnglish([...chosen, ...others.slice(0, 3)], hidden.English)),
      general: { suffix: pool.demands.English },
      ...shown(practice, pairs(pool.visible)),
    };
  },
};
