// Paragraphs, sections and other parts of a reply.
import { escapeRegExp, plural } from '../../../common/text';
import { isBlank, lower, matches, pattern, SPACE, strip, trim } from '../text/characters';
import { simpleSentences } from '../text/simple-sentences';
import { tokens } from '../text/tokens';
import { spacedWords } from '../text/words';
import type { Constraints } from './constraint';
import { all, atLeast, counted, every, exactly, fail, shown, type Verdict, verdict } from './verdict';

/** A blank first or last piece is dropped, and any other fails. */
function inParts(text: string, divider: string, count: number): Verdict {
  const pieces = text.split(divider);
  const expected = `exactly ${count}, divided by ${shown(divider)}`;
  if (pieces.slice(1, -1).some(isBlank)) return fail('an empty part between two dividers', expected);
  const found = pieces.filter((piece) => !isBlank(piece)).length;
  return verdict(found === count, plural(found, 'part'), expected);
}

export const test: Constraints = {
  'words:paragraph_last_first': () => (text) =>
    every(text.split('\n'), 'line', 'each paragraph to end with the word that starts it', (line) => {
      const words = spacedWords(strip(lower(trim(line))));
      return words[0] !== words.at(-1) && `${shown(words[0])} first and ${shown(words.at(-1))} last`;
    }),
};

export const train: Constraints = {
  'length_constraints:number_paragraphs': (kwargs) => {
    const count = kwargs.integer('num_paragraphs');
    return (text) => inParts(text, '***', count);
  },
  'paragraphs:paragraphs': () => (text) => inParts(text, '***', 2),
  'paragraphs:paragraphs2': () => (text) => inParts(text, '\n\n', 2),
  'combination:two_responses': () => (text) => {
    const parts = inParts(text, '******', 2);
    const different = new Set(text.split('******').map(trim).filter(Boolean)).size;
    return parts.passed ? counted(different, exactly(2), 'different response') : parts;
  },
  'length_constraints:nth_paragraph_first_word': (kwargs) => {
    const count = kwargs.integer('num_paragraphs', 1);
    const nth = kwargs.integer('nth_paragraph', 1);
    const wanted = kwargs.word('first_word');
    return (text) => {
      const pieces = text.split('\n\n');
      const word = spacedWords(pieces[nth - 1] ?? '')[0]
        ?.replace(/^'*"*/, '')
        .split(/[.,?!'"]/, 1)[0];
      return all([
        counted(pieces.filter((piece) => !isBlank(piece)).length, exactly(count), 'paragraph'),
        verdict(
          nth <= count && lower(word ?? '') === lower(wanted),
          shown(word),
          `${shown(wanted)} as the first word of paragraph ${nth}`,
        ),
      ]);
    };
  },
  'detectable_format:multiple_sections': (kwargs) => {
    const word = kwargs.word('section_spliter');
    const limit = atLeast(kwargs.integer('num_sections'));
    const heading = pattern('g')`${escapeRegExp(word)}[${SPACE}]?\p{Nd}+`;
    return (text) => counted(matches(text, heading).length, limit, `numbered ${shown(word)} heading`);
  },
  'count:counting_composition': (kwargs) => {
    const [sentenceCount, wordCount] = [kwargs.integer('n_sent'), kwargs.integer('n_words')];
    const expected = `3 paragraphs divided by "***", each with ${plural(sentenceCount, 'sentence')} of ${plural(wordCount, 'token')}`;
    return (text) => {
      const paragraphs = text.split('***');
      if (paragraphs.length !== 3) return fail(plural(paragraphs.length, 'paragraph'), expected);
      return every(paragraphs, 'paragraph', expected, (paragraph) => {
        const found = simpleSentences(paragraph);
        if (found.length !== sentenceCount) return plural(found.length, 'sentence');
        const odd = found.find((sentence) => tokens(sentence).length !== wordCount);
        return odd !== undefined && `${plural(tokens(odd).length, 'token')}, punctuation included, in ${shown(odd)}`;
      });
    };
  },
};
