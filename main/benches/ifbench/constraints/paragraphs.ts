// Paragraphs, sections and other parts of a reply.
import { escapeRegExp, plural } from '../../../common/text';
import { isBlank, lower, matches, pattern, SPACE, strip, trim } from '../text/characters';
import { hasWord, lowerWords, sentencesOf, wordsOf } from '../text/prose';
import { simpleSentences } from '../text/simple-sentences';
import { tokens } from '../text/tokens';
import { spacedWords } from '../text/words';
import type { Constraints } from './constraint';
import {
  all,
  atLeast,
  counted,
  every,
  exactly,
  fail,
  lasting,
  needingWords,
  shown,
  type ConstraintVerdict,
  verdict,
} from './verdict';

/** Markdown's divider has two forms, and ***this*** is emphasis. */
const atStars = (text: string, asPublished: boolean): string[] =>
  asPublished
    ? text.split('***')
    : text.replace(/(?<!\S)\*{3}(?=[^\s*])([^*\n]+)(?<=\S)\*{3}/g, '$1').split(/\*{3,}|\* \* \*/);

const atBlankLines = (text: string, asPublished: boolean): string[] => text.split(asPublished ? '\n\n' : /\n\s*\n/);

/** A blank first or last piece is dropped, and any other fails. */
function inParts(pieces: string[], divider: string, count: number): ConstraintVerdict {
  const expected = `exactly ${count}, divided by ${divider}`;
  if (pieces.slice(1, -1).some(isBlank)) return fail('an empty part between two dividers', expected);
  const found = pieces.filter((piece) => !isBlank(piece)).length;
  return lasting(verdict(found === count, plural(found, 'part'), expected), pieces.filter(hasWord).length > count);
}

export const test: Constraints = {
  'words:paragraph_last_first': (_, asPublished) =>
    needingWords(asPublished, (text) =>
      every(text.split('\n'), 'line', 'each paragraph to end with the word that starts it', (line) => {
        const words = asPublished ? spacedWords(strip(lower(trim(line)))) : lowerWords(line);
        return words[0] !== words.at(-1) && `${shown(words[0])} first and ${shown(words.at(-1))} last`;
      }),
    ),
};

export const train: Constraints = {
  'length_constraints:number_paragraphs': (kwargs, asPublished) => {
    const count = kwargs.integer('num_paragraphs');
    return (text) => inParts(atStars(text, asPublished), '"***"', count);
  },
  'paragraphs:paragraphs': (_, asPublished) => (text) => inParts(atStars(text, asPublished), '"***"', 2),
  'paragraphs:paragraphs2': (_, asPublished) => (text) => inParts(atBlankLines(text, asPublished), 'a blank line', 2),
  'combination:two_responses': () => (text) => {
    const pieces = text.split('******');
    const parts = inParts(pieces, '"******"', 2);
    return parts.passed
      ? counted(new Set(pieces.map(trim).filter(Boolean)).size, exactly(2), 'different response')
      : parts;
  },
  'length_constraints:nth_paragraph_first_word': (kwargs, asPublished) => {
    const count = kwargs.integer('num_paragraphs', 1);
    const nth = kwargs.integer('nth_paragraph', 1);
    const wanted = kwargs.word('first_word');
    return (text) => {
      const pieces = atBlankLines(text, asPublished);
      const paragraphs = pieces.filter((piece) => !isBlank(piece));
      const word = asPublished
        ? spacedWords(pieces[nth - 1] ?? '')[0]
            ?.replace(/^'*"*/, '')
            .split(/[.,?!'"]/, 1)[0]
        : wordsOf(paragraphs[nth - 1] ?? '')[0]?.split("'")[0];
      const opens = verdict(
        nth <= count && lower(word ?? '') === lower(wanted),
        shown(word),
        `${shown(wanted)} as the first word of paragraph ${nth}`,
      );
      return all([counted(paragraphs.length, exactly(count), 'paragraph'), lasting(opens, /\p{L}/u.test(word ?? ''))]);
    };
  },
  'detectable_format:multiple_sections': (kwargs, asPublished) => {
    const word = kwargs.word('section_spliter');
    const limit = (asPublished ? atLeast : exactly)(kwargs.integer('num_sections'));
    const heading = pattern('g')`${escapeRegExp(word)}[${SPACE}]?\p{Nd}+`;
    return (text) => {
      const found = matches(text, heading);
      // A section that is mentioned again is still one.
      const count = asPublished ? found.length : new Set(found.map((one) => trim(one.slice(word.length)))).size;
      return counted(count, limit, `numbered ${shown(word)} heading`);
    };
  },
  'count:counting_composition': (kwargs, asPublished) => {
    const [sentenceCount, wordCount] = [kwargs.integer('n_sent'), kwargs.integer('n_words')];
    const expected = `3 paragraphs divided by "* * *", each with ${plural(sentenceCount, 'sentence')} of ${plural(wordCount, 'word')}`;
    const [toSentences, toWords] = asPublished ? [simpleSentences, tokens] : [sentencesOf, wordsOf];
    return (text) => {
      const paragraphs = atStars(text, asPublished).filter((piece) => asPublished || !isBlank(piece));
      if (paragraphs.length !== 3) return fail(plural(paragraphs.length, 'paragraph'), expected);
      return every(paragraphs, 'paragraph', expected, (paragraph) => {
        const found = toSentences(paragraph);
        if (found.length !== sentenceCount) return plural(found.length, 'sentence');
        const odd = found.find((sentence) => toWords(sentence).length !== wordCount);
        return odd !== undefined && `${plural(toWords(odd).length, 'word')} in ${shown(odd)}`;
      });
    };
  },
};
