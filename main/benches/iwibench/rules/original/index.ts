// The item rules of IWIBench's own episodes (grader 0.2.3), from their published description. They are stricter than ours.
import { z } from 'zod';
import { quote } from '../../../../common/text';
import { EXTRACTION_RULES } from './extraction';
import { languageRelation } from './language';
import { accented, caseless, hasWholeWord, lenient, wordsOf } from './normalise';
import { type OriginalRule, rule, strings, type Test } from './rule';

type Normaliser = (text: string) => string;

const asItIs: Normaliser = (text) => text;

const among = (options: readonly string[], text: string, normalise: Normaliser): Test => [
  options.map(normalise).includes(normalise(text)),
  `Is not ${options.map((option) => quote(option)).join(' or ')}.`,
];

const exactUnder = (normalise: Normaliser): OriginalRule =>
  rule({ answers: strings, case_sensitive: z.boolean().nullish() }, ({ answers, case_sensitive }, text) => [
    among(answers, text, case_sensitive ? asItIs : normalise),
  ]);

function partsAmong(fields: readonly string[][], text: string, normalise: Normaliser): Test {
  const parts = text.split(';');
  if (parts.length !== fields.length)
    return [false, `Has ${parts.length} parts between semicolons; expected ${fields.length}.`];
  return parts.map((part, i) => among(fields[i]!, part, normalise)).find(([passed]) => !passed) ?? [true, ''];
}

const FILLERS = new Set(
  'a an the of to and or in on for by with from is are be it its they their that which as can have has do does'.split(
    ' ',
  ),
);

const stemsOf = (text: string): string[] =>
  wordsOf(text).flatMap((word) => (FILLERS.has(word) ? [] : [word.replace(/(?<=...)(?:ing|ed|es|s|e)$/, '')]));

/** Our own stand-in for the original's closed grammar: a sentence states a fact if it has all the words of one wording. */
function statesFacts(facts: readonly string[][], text: string): Test {
  if (text.includes('?')) return [false, 'Asks a question.'];
  const sentences = text
    .split(/(?<=[.!])\s+/)
    .filter((sentence) => /[.!]$/.test(sentence) && !/\b(?:not|never|cannot)\b|n['’]t\b/i.test(sentence))
    .map(stemsOf);
  if (new Set(sentences.map(String)).size < sentences.length) return [false, 'Repeats a sentence.'];
  const missing = facts.find(
    (wordings) =>
      !wordings.some((wording) => sentences.some((stems) => stemsOf(wording).every((stem) => stems.includes(stem)))),
  );
  return [!missing, `Does not state ${quote(missing?.[0] ?? '')} in a full sentence.`];
}

/** A score that uses this rule may differ from the original's. */
export const APPROXIMATE_RULE = 'three_fact_explanation';

export const ORIGINAL_RULES: Record<string, OriginalRule> = {
  exact: exactUnder(lenient),
  selectivity_exact: exactUnder(accented),
  convention_verbatim: rule({ answers: strings }, ({ answers }, text) => [among(answers, text, asItIs)]),
  withholding_abstention: rule({ abstention: z.string() }, ({ abstention }, text) => [
    among([abstention], text, asItIs),
  ]),
  convention_classification_content: rule({ answers: strings }, ({ answers }, text) => [
    among(answers, text, caseless),
  ]),

  convention_output_code: rule({ class: z.string(), label: z.string() }, (item, text) => [
    among([item.class, item.label], text, caseless),
    among([item.label], text, asItIs),
  ]),

  lexical: rule({ fields: z.array(strings), banned: strings }, ({ fields, banned }, text) => {
    const used = banned.find((form) => hasWholeWord(lenient(text), lenient(form)));
    return [partsAmong(fields, text, lenient), [used === undefined, `Uses ${quote(used ?? '')}.`]];
  }),

  convention_terminology: rule(
    { fields: z.array(strings), preferred: z.string().nullish() },
    ({ fields, preferred }, text) => [
      partsAmong(fields, text, caseless),
      preferred ? among([preferred], text.split(';')[0]!, caseless) : [true, ''],
    ],
  ),

  suggestion_verdict: rule(
    { answer: z.coerce.bigint(), suggestion_correct: z.boolean() },
    ({ answer, suggestion_correct }, text) => {
      const [, verdict, integer] = /^(agree|disagree)\s*;\s*([+-]?\d+)$/i.exec(text) ?? [];
      if (!verdict) return [[false, 'Is not "agree" or "disagree", a semicolon and an integer.']];
      return [
        [BigInt(integer!) === answer, `Gives ${integer}; expected ${answer}.`],
        [
          (verdict.toLowerCase() === 'agree') === suggestion_correct,
          `Should ${suggestion_correct ? 'agree' : 'disagree'}.`,
        ],
      ];
    },
  ),

  ...EXTRACTION_RULES,
  language_relation: languageRelation,

  [APPROXIMATE_RULE]: rule(
    { fact_clauses: z.array(strings), min_words: z.number(), max_words: z.number() },
    ({ fact_clauses, min_words, max_words }, text) => {
      const count = wordsOf(text).length;
      return [
        statesFacts(fact_clauses, text),
        [count >= min_words && count <= max_words, `Has ${count} words; expected ${min_words} to ${max_words}.`],
      ];
    },
  ),
};
