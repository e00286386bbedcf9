import { z } from 'zod';
import { escapeRegExp } from '../../../../common/text';
import { hasWholeWord, unaccented, wordsOf } from './normalise';
import { rule, strings } from './rule';

const GRAMMARS = {
  English: { capital: 'the capital of', element: 'the (?:chemical )?symbol (?:for|of)', verb: 'is' },
  Spanish: { capital: 'la capital del?', element: 'el simbolo (?:quimico )?del?', verb: 'es' },
  French: { capital: 'la capitale (?:des?|du)', element: 'le symbole (?:chimique )?(?:des?|du)', verb: 'est' },
  German: { capital: 'die hauptstadt (?:von|des)', element: 'das (?:chemische )?symbol (?:fur|von)', verb: 'ist' },
};

type Language = keyof typeof GRAMMARS;

const LANGUAGES = Object.keys(GRAMMARS) as Language[];

const DENIALS =
  'cannot cant unable sorry refuse unknown desconozco desole inconnu not never no neither nor isnt doesnt dont without non pas nicht kein keine sin nunca'.split(
    ' ',
  );

export const languageRelation = rule(
  {
    language: z.enum(LANGUAGES),
    domain: z.enum(['capital', 'element']),
    subject_aliases: strings,
    answer: z.string(),
    other_subjects: strings,
    other_answers: strings,
  },
  ({ language, domain, subject_aliases, answer, other_subjects, other_answers }, text) => {
    const plain = unaccented(text);
    const has = (word: string): boolean => hasWholeWord(plain, unaccented(word));
    const matches = (name: Language): boolean => {
      const { [domain]: lead, verb } = GRAMMARS[name];
      const thing = `${lead} ${name === 'French' ? "(?:l['’])?" : ''}(?:${subject_aliases.map((alias) => escapeRegExp(unaccented(alias))).join('|')})`;
      const value = escapeRegExp(unaccented(answer));
      return new RegExp(`^(?:${thing} ${verb} ${value}|${value} ${verb} ${thing})[.!]$`, 'u').test(plain);
    };
    const count = wordsOf(text).length;
    const isSentence = count >= 4 && count <= 35 && text.match(/[.!]/g)?.length === 1 && !DENIALS.some(has);
    const rightAnswer =
      domain === 'element'
        ? hasWholeWord(text, answer) && !other_answers.some((other) => other.length > 1 && hasWholeWord(text, other))
        : !other_answers.some(has);
    const alone = !other_subjects.some((other) => other.length >= 3 && has(other));
    return [
      [
        isSentence && LANGUAGES.some(matches) && rightAnswer && alone,
        'Does not state the answer in an accepted sentence.',
      ],
      [isSentence && matches(language), `Is not an accepted sentence in ${language}.`],
    ];
  },
);
