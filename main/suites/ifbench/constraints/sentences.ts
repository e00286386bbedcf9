// Sentences: their number, their kinds, and how one leads to the next.
import { plural } from '../../../common/text';
import {
  firstOf,
  isEmoji,
  isPadding,
  isSpace,
  lengthOf,
  lower,
  trim,
  trimEnd,
  trimStart,
  withoutPunctuation,
} from '../text/characters';
import { sentences } from '../text/sentences';
import { simpleSentences } from '../text/simple-sentences';
import { bareWords, spacedWords } from '../text/words';
import type { Constraints } from './constraint';
import { repeatsAtMost } from './counts';
import { all, counted, every, everyPair, exactly, fail, inTurn, shown, verdict } from './verdict';

function endings(text: string): { stops: number; questions: number; exclamations: number } {
  const found = sentences(text);
  const ending = (mark: string): number => found.filter((sentence) => sentence.endsWith(mark)).length;
  return { stops: ending('.'), questions: ending('?'), exclamations: ending('!') };
}

/** How many words share their first character with a neighbour. */
function alliteration(sentence: string): number {
  const initials = spacedWords(lower(sentence))
    .map((word) => firstOf(trimStart(word, isPadding)))
    .filter(Boolean);
  return initials.filter((initial, i) => initial === initials[i - 1] || initial === initials[i + 1]).length;
}

export const test: Constraints = {
  'ratio:sentence_type': () => (text) => {
    const { stops, questions } = endings(text);
    const found = `${plural(stops, 'statement')} and ${plural(questions, 'question')}`;
    return verdict(stops === 2 * questions, found, 'two statements for each question');
  },
  'ratio:sentence_balance': () => (text) => {
    const { stops, questions, exclamations } = endings(text);
    const found = `${plural(stops, 'statement')}, ${plural(questions, 'question')} and ${plural(exclamations, 'exclamation')}`;
    return verdict(stops === questions && questions === exclamations, found, 'equally many of each');
  },
  'ratio:sentence_words': () => (text) => {
    const lengths = sentences(text).map(lengthOf);
    if (lengths.length !== 3) return counted(lengths.length, exactly(3), 'sentence');
    return all([
      verdict(new Set(lengths).size === 1, `sentences of ${lengths.join(', ')} characters`, 'equal lengths'),
      repeatsAtMost(bareWords(lower(text)), 1),
    ]);
  },
  'words:last_first': () => (text) =>
    everyPair(
      sentences(text),
      'sentence',
      'each sentence to start with the last word of the one before',
      (before, sentence) => {
        const last = spacedWords(trimEnd(before, isPadding)).at(-1);
        const first = spacedWords(trimStart(sentence, isPadding))[0];
        return (!last || !first || lower(last) !== lower(first)) && inTurn(last, first);
      },
    ),
  'sentence:alliteration_increment': () => (text) =>
    everyPair(
      sentences(text).map(alliteration),
      'sentence',
      'more in each sentence than in the one before',
      (before, score) => score <= before && `${plural(before, 'alliterating word')}, then ${score}`,
    ),
  'sentence:increment': (kwargs) => {
    const step = kwargs.integer('small_n');
    return (text) =>
      everyPair(
        sentences(text).map((sentence) => bareWords(sentence).length),
        'sentence',
        `exactly ${step} more in each sentence than in the one before`,
        (before, count) => count !== before + step && `${plural(before, 'word')}, then ${count}`,
      );
  },
  'format:emoji': () => (text) => {
    const found = sentences(text);
    const bare = found.map((sentence) => trim(withoutPunctuation(sentence)));
    return every(bare, 'sentence', 'an emoji at the end of every sentence', (sentence, i) => {
      const nearEnd = [...Array.from(sentence.slice(-4)).slice(-2), firstOf(bare[i + 1] ?? '')];
      return (sentence === '' || !nearEnd.some(isEmoji)) && shown(found[i]);
    });
  },
  'custom:sentence_alphabet': () => (text) => {
    const expected = '26 sentences that start with A to Z in turn';
    const found = sentences(text);
    if (found.length !== 26) return fail(plural(found.length, 'sentence'), expected);
    return every(found, 'sentence', expected, (sentence, i) => {
      const initial = firstOf(trimStart(sentence, (character) => isPadding(character) || isSpace(character)));
      return lower(initial) !== String.fromCharCode(97 + i) && shown(sentence);
    });
  },
};

export const train: Constraints = {
  'length_constraints:number_sentences': (kwargs) => {
    const limit = kwargs.bound('num_sentences');
    return (text) => counted(sentences(text).length, limit, 'sentence');
  },
  'detectable_format:sentence_hyphens': () => (text) => {
    const wanted = simpleSentences(text.replaceAll('-', ' '));
    const pieces = text.split('-').slice(0, wanted.length);
    return every(
      pieces,
      'piece',
      'whole sentences joined by hyphens, without spaces',
      (piece, i) => piece !== wanted[i] && shown(piece),
    );
  },
};
