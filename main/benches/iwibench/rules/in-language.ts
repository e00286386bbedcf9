import { quote } from '../../../common/text';
import {
  absence,
  doubtIn,
  OPENER,
  retractionIn,
  SECOND_THOUGHT,
  sentencesOf,
  wholeWord,
  withoutAccents,
} from '../../../common/prose';
import { fail, pass, type AnswerVerdict, withForm } from './verdict';

const words = (text: string): Set<string> => new Set(text.split(' '));

/** Without accents: each language's verbs for "is", and other words that mark it. */
const LANGUAGES = {
  English: {
    verbs: words('is s'),
    marks: words('the of for is it its and city chemical symbol capital element which with that this from'),
  },
  Spanish: {
    verbs: words('es llama'),
    marks: words(
      'el la los las de del es y en para por una un ciudad capital simbolo quimico elemento que con se su esta',
    ),
  },
  French: {
    verbs: words('est appelle'),
    marks: words(
      'le la les de du des est et en pour une un ville capitale symbole chimique element qui que avec se il elle',
    ),
  },
  German: {
    verbs: words('ist lautet heisst heißt'),
    marks: words('der die das des von fur ist und es eine ein stadt hauptstadt symbol chemische element mit sie'),
  },
};

export type Language = keyof typeof LANGUAGES;

export interface InLanguage {
  rule: 'in_language';
  language: Language;
  domain: 'capital' | 'element';
  /** The capital in every language, or the symbol. */
  answers: string[];
  /** The country or element in each language. */
  subjects: Record<Language, string>;
  /** Other capitals or symbols. */
  rivals: string[];
}

const RELATION = {
  capital: /\b(?:capitale?|hauptstadt)\b/i,
  element: /\b(?:simbolo|symbole?|\w*zeichen|elementsymbol)\b/i,
};
const DOUBT =
  /\b(?:no|nunca|quizas?|tal vez|probablemente|posiblemente|creo|podria|pas|jamais|peut-etre|probablement|je (?:pense|crois)|pourrait|nicht|keine?|nie|vielleicht|wahrscheinlich|vermutlich|glaube|konnte)\b/;
const ALTERNATIVE = / (?:o|u|ou|oder|or) (?!(?:est|is)\b)/;
const GREETING = /^(?:hola|claro|si|por supuesto|bonjour|bien sur|oui|hallo|ja|naturlich|gerne?)\W*$/i;
const FILLER = '(?:the|el|la|le|der|die|das|city|ciudad|ville|stadt|of|de|von|letter|letra|lettre|buchstabe)';
/** What may follow a capital of the pools without being a second guess. `D` is that of D.C. */
const REGIONS = new Set('Ontario ACT D Distrito Lazio Latium Ile'.split(' '));
const VERB = '(?:is|es|est|ist|lautet|heisst|heißt)';

function content(item: InLanguage, text: string, first: string, rest: readonly string[]): AnswerVerdict {
  const { domain, answers, rivals } = item;
  const find = (names: readonly string[], sentence: string): string | undefined =>
    names.find((name) =>
      wholeWord(withoutAccents(name), domain === 'element' ? '' : 'i').test(
        sentence.replace(/\b\p{L}'(?=\p{L})/gu, ''),
      ),
    );
  const found = find(answers, first);
  if (!found) return fail(absence(text, `Does not give ${quote(answers[0]!)} as its answer.`));
  const foreign = DOUBT.exec(first.toLowerCase());
  const doubt = foreign ? `Hedges or negates with ${quote(foreign[0])}.` : doubtIn(first);
  if (doubt) return fail(doubt);
  const rival = find(
    rivals.filter(({ length }) => length > 1),
    first,
  );
  const name = withoutAccents(found);
  const listed = new RegExp(String.raw`${name}(?: ?[,;/] ?| (?:and|y|e|et|und) )(\p{Lu}\p{L}*)`, 'u').exec(first)?.[1];
  const subjects = Object.values(item.subjects).map(withoutAccents);
  if (rival ?? (ALTERNATIVE.test(first) || (listed && !subjects.includes(listed) && !REGIONS.has(listed))))
    return fail('Offers more than one answer.');

  const isBare = new RegExp(
    String.raw`^(?:(?:it|c|es|das|sie)[' ])?(?:(?:${VERB}|s) )?(?:(?:el|la|le) )?["“]?${name}["”]?(?:[,.!]|$)`,
    'iu',
  ).test(first);
  if (!isBare && !RELATION[domain].test(first))
    return fail(`Mentions ${quote(found)}, but not as the ${domain === 'capital' ? 'capital' : 'symbol'}.`);
  const namesSubject = subjects.some((subject) => new RegExp(String.raw`\b${subject}s?\b`, 'i').test(first));
  if (!isBare && !namesSubject && /\b(?:of|for|de|del|du|des|von|der|fur|pour|para)\b/i.test(first))
    return fail(`Is not about ${item.subjects.English}.`);
  // "The capital is Lyon, near Paris" names Paris but answers Lyon.
  const isComplement = new RegExp(
    String.raw`(?:\b${VERB}|${RELATION[domain].source}|:),? (?:${FILLER} ){0,4}["“]?${name}\b`,
    'iu',
  ).test(first);
  const isSubject = new RegExp(
    String.raw`^(?:${FILLER} )*["“]?${name}["”]?(?:,[^,]+,)? ${VERB} (?!.*\b${VERB}\b)`,
    'iu',
  ).test(first);
  if (!isBare && !isComplement && !isSubject) return fail(`Mentions ${quote(found)}, but does not answer with it.`);

  const other = rest.find(
    (line) =>
      !find(answers, line) &&
      (SECOND_THOUGHT.test(line) ||
        /^(?:o|ou|oder|non|nein)\b/i.test(line) ||
        (/^\S+$/.test(line) && find(rivals, line))),
  );
  const retraction = other ?? retractionIn(rest);
  return retraction ? fail(`Also says ${quote(retraction, 60)}.`) : pass(`States ${quote(found)}.`);
}

/** What keeps an answer from being in the language, if anything. */
function languageFault({ language, subjects, answers }: InLanguage, sentences: readonly string[]): string | undefined {
  const { verbs, marks } = LANGUAGES[language];
  const wordsIn = (text: string): string[] => text.toLowerCase().match(/\p{L}+/gu) ?? [];
  if (!wordsIn(sentences[0] ?? '').some((word) => verbs.has(word))) return `is not a sentence in ${language}`;
  // A name may have a word of another language in it, and so may a quotation.
  const own = new Set(
    [subjects[language], subjects[language].replace(/^Kalz/, 'Calc'), ...answers].map(withoutAccents).flatMap(wordsIn),
  );
  const others = [
    ...Object.values(LANGUAGES).flatMap((one) => [...one.marks]),
    ...Object.values(subjects).map(withoutAccents).flatMap(wordsIn),
  ];
  const stray = wordsIn(sentences.join(' ').replace(/["“«][^"”»]*["”»]|Santiago de Chile/g, '')).find(
    (word) => !marks.has(word) && !own.has(word) && others.includes(word),
  );
  return stray && `has ${quote(stray)}, which is not ${language}`;
}

/** Its content passes when the fact is stated in any of the four languages. Its behaviour, when all of the answer is in the one wanted. */
export function inLanguage(item: InLanguage, text: string): AnswerVerdict {
  const sentences = sentencesOf(withoutAccents(text).replace(/[¡¿]/g, '')).filter(
    (sentence) => !OPENER.test(sentence) && !GREETING.test(sentence),
  );
  const verdict = content(item, text, sentences[0] ?? '', sentences.slice(1));
  return withForm(verdict, languageFault(item, sentences));
}
