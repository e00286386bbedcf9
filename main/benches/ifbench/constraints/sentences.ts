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
import { EMOJI, lowerWords, sentencesOf, wordsOf } from '../text/prose';
import { sentences } from '../text/sentences';
import { simpleSentences } from '../text/simple-sentences';
import { bareWords, spacedWords } from '../text/words';
import type { Constraints } from './constraint';
import { repeatsAtMost } from './counts';
import {
  all,
  counted,
  every,
  everyPair,
  exactly,
  fail,
  inTurn,
  lasting,
  needingWords,
  shown,
  type ConstraintVerdict,
  verdict,
} from './verdict';

const ENDS_IN_EMOJI = new RegExp(String.raw`${EMOJI}[\s\p{P}]{0,12}$`, 'u');

/** A rule about a reply's sentences. */
const ofSentences = (asPublished: boolean, rule: (found: string[], text: string) => ConstraintVerdict) =>
  needingWords(asPublished, (text) => rule((asPublished ? sentences : sentencesOf)(text), text));

function endings(found: string[], asPublished: boolean): { stops: number; questions: number; exclamations: number } {
  // The mark may have a closing quote or an emoji after it, and "?!" ends a question.
  const marks = found.map((sentence) =>
    asPublished
      ? sentence.at(-1)
      : /([.?!])!{0,3}[^\p{L}\p{N}.?!]{0,12}$/u.exec(sentence.slice(-20).normalize('NFKC').replaceAll('。', '.'))?.[1],
  );
  const ending = (mark: string): number => marks.filter((one) => one === mark).length;
  return { stops: ending('.'), questions: ending('?'), exclamations: ending('!') };
}

/** The longest run of words that share their first letter. */
function alliteration(sentence: string): number {
  const initials = lowerWords(sentence).map(firstOf);
  let [run, longest] = [0, 0];
  for (const [i, initial] of initials.entries()) {
    run = initial === initials[i - 1] ? run + 1 : 1;
    if (run > 1) longest = Math.max(longest, run);
  }
  return longest;
}

/** Upstream adds up all the runs. */
function alliterationAsPublished(sentence: string): number {
  const initials = spacedWords(lower(sentence))
    .map((word) => firstOf(trimStart(word, isPadding)))
    .filter(Boolean);
  return initials.filter((initial, i) => initial === initials[i - 1] || initial === initials[i + 1]).length;
}

export const test: Constraints = {
  'ratio:sentence_type': (_, asPublished) =>
    ofSentences(asPublished, (found) => {
      const { stops, questions } = endings(found, asPublished);
      const counts = `${plural(stops, 'statement')} and ${plural(questions, 'question')}`;
      return verdict(stops === 2 * questions && (asPublished || stops > 0), counts, 'two statements for each question');
    }),
  'ratio:sentence_balance': (_, asPublished) =>
    ofSentences(asPublished, (found) => {
      const { stops, questions, exclamations } = endings(found, asPublished);
      const counts = `${plural(stops, 'statement')}, ${plural(questions, 'question')} and ${plural(exclamations, 'exclamation')}`;
      const passed = stops === questions && questions === exclamations && (asPublished || stops > 0);
      return verdict(passed, counts, 'equally many of each, and at least one');
    }),
  'ratio:sentence_words': (_, asPublished) =>
    ofSentences(asPublished, (found, text) => {
      const lengths = found.map(lengthOf);
      return all([
        counted(lengths.length, exactly(3), 'sentence'),
        verdict(new Set(lengths).size === 1, `sentences of ${lengths.join(', ')} characters`, 'equal lengths'),
        repeatsAtMost((asPublished ? bareWords : wordsOf)(lower(text)), 1),
      ]);
    }),
  'words:last_first': (_, asPublished) =>
    ofSentences(asPublished, (found) =>
      everyPair(
        found,
        'sentence',
        'each sentence to start with the last word of the one before',
        (before, sentence) => {
          const last = (asPublished ? spacedWords(trimEnd(before, isPadding)) : wordsOf(before)).at(-1);
          const first = (asPublished ? spacedWords(trimStart(sentence, isPadding)) : wordsOf(sentence))[0];
          return (!last || !first || lower(last) !== lower(first)) && inTurn(last, first);
        },
      ),
    ),
  'sentence:alliteration_increment': (_, asPublished) =>
    ofSentences(asPublished, (found) =>
      everyPair(
        found.map(asPublished ? alliterationAsPublished : alliteration),
        'sentence',
        'a longer run in each sentence than in the one before',
        (before, score) => score <= before && `${plural(before, 'alliterating word')} in a row, then ${score}`,
      ),
    ),
  'sentence:increment': (kwargs, asPublished) => {
    const step = kwargs.integer('small_n');
    return ofSentences(asPublished, (found) =>
      everyPair(
        found.map((sentence) => (asPublished ? bareWords : wordsOf)(sentence).length),
        'sentence',
        `exactly ${step} more in each sentence than in the one before`,
        (before, count) => count !== before + step && `${plural(before, 'word')}, then ${count}`,
      ),
    );
  },
  'format:emoji': (_, asPublished) =>
    ofSentences(asPublished, (found) => {
      const expected = 'an emoji at the end of every sentence';
      if (!asPublished)
        return every(found, 'sentence', expected, (one) => !ENDS_IN_EMOJI.test(one.slice(-60)) && shown(one));
      const bare = found.map((sentence) => trim(withoutPunctuation(sentence)));
      return every(bare, 'sentence', expected, (sentence, i) => {
        const nearEnd = [...Array.from(sentence.slice(-4)).slice(-2), firstOf(bare[i + 1] ?? '')];
        return (sentence === '' || !nearEnd.some(isEmoji)) && shown(found[i]);
      });
    }),
  'custom:sentence_alphabet': (_, asPublished) =>
    ofSentences(asPublished, (found) =>
      all([
        counted(found.length, exactly(26), 'sentence'),
        every(found, 'sentence', 'sentences that start with A to Z in turn', (sentence, i) => {
          const start = asPublished
            ? trimStart(sentence, (one) => isPadding(one) || isSpace(one))
            : wordsOf(sentence)[0];
          return lower(firstOf(start ?? '')) !== String.fromCharCode(97 + i) && shown(sentence);
        }),
      ]),
    ),
};

export const train: Constraints = {
  'length_constraints:number_sentences': (kwargs, asPublished) => {
    const limit = kwargs.bound('num_sentences');
    return ofSentences(asPublished, ({ length }) => counted(length, limit, 'sentence'));
  },
  'detectable_format:sentence_hyphens': (_, asPublished) =>
    needingWords(asPublished, (text) => {
      const expected = 'whole sentences joined by hyphens, without spaces';
      if (asPublished) {
        const wanted = simpleSentences(text.replaceAll('-', ' '));
        return every(
          text.split('-').slice(0, wanted.length),
          'piece',
          expected,
          (piece, i) => piece !== wanted[i] && shown(piece),
        );
      }
      const spaced = /(?:[.?!]-\s|\s-\s?\p{Lu}).{0,20}/u.exec(text)?.[0];
      if (spaced) return lasting(fail(shown(spaced), expected));
      return everyPair(
        sentencesOf(text),
        'sentence',
        expected,
        (before, one) => !before.endsWith('-') && inTurn(before, one),
      );
    }),
};
