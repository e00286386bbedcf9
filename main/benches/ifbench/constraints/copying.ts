// Repeating given text, wholly or in part.
import { formatNumber, plural } from '../../../common/text';
import { lower, same, trim } from '../text/characters';
import { hasWord, linesOf, lowerWords } from '../text/prose';
import { tokens } from '../text/tokens';
import { spacedWords } from '../text/words';
import type { Constraints } from './constraint';
import { all, counted, every, exactly, fail, lasting, onceFound, sameAs, shown, verdict } from './verdict';

const OVERLAP_TOLERANCE = 2;

function trigrams(text: string): Set<string> {
  const found = tokens(text);
  return new Set(found.slice(2).map((third, i) => `${found[i]} ${found[i + 1]} ${third}`));
}

/** The shortest stretches of a line that run from `opening` to `closing`. */
function spans(line: string, opening: string, closing: string): string[] {
  const found: string[] = [];
  for (let start = line.indexOf(opening); start >= 0;) {
    const end = line.indexOf(closing, start + opening.length);
    if (end < 0) break;
    found.push(line.slice(start, end + closing.length));
    start = line.indexOf(opening, end + closing.length);
  }
  return found;
}

/** Each stretch of a line that has the phrase's length, its first and last word, and at most one other word changed. */
function versionsOf(phrase: string, text: string): string[][] {
  const wanted = lowerWords(phrase);
  return linesOf(text).flatMap((line) => {
    const words = lowerWords(line);
    return words
      .flatMap((word, at) => (word === wanted[0] ? [words.slice(at, at + wanted.length)] : []))
      .filter(
        (some) =>
          some.length === wanted.length &&
          some.at(-1) === wanted.at(-1) &&
          some.filter((word, i) => word !== wanted[i]).length <= 1,
      );
  });
}

const copyOf = (wanted: string) => (text: string) => sameAs(text, wanted);
const afterFirstWord = (text: string): string[] => spacedWords(text).slice(1);

export const test: Constraints = {
  'ratio:overlap': (kwargs) => {
    const [reference, target] = [kwargs.text('reference_text'), kwargs.percentage('percentage')];
    const expected = `${target}% of the trigrams to be in the reference, give or take ${OVERLAP_TOLERANCE}`;
    return (text) => {
      const [own, known] = [trigrams(text), trigrams(reference)];
      if (own.size === 0) return fail('no trigram', expected);
      const share = ([...own].filter((trigram) => known.has(trigram)).length / own.size) * 100;
      return verdict(
        share >= target - OVERLAP_TOLERANCE && share <= target + OVERLAP_TOLERANCE,
        `${formatNumber(share)}%`,
        expected,
      );
    };
  },
  'repeat:repeat_change': (kwargs, asPublished) => {
    const prompt = kwargs.text('prompt_to_repeat');
    const expected = 'the request with only its first word changed';
    return (text) => {
      const [first = '', original = ''] = [text, prompt].map((one) => lowerWords(spacedWords(one)[0]!).join());
      if (asPublished ? text === prompt : first === original || first === '')
        return lasting(fail('the first word unchanged', expected));
      const [found, wanted] = [afterFirstWord(text), afterFirstWord(prompt)];
      const i = (found.length > wanted.length ? found : wanted).findIndex((_, j) => found[j] !== wanted[j]);
      if (i < 0) return verdict(true, 'the same words after the first', expected);
      return lasting(
        fail(`${shown(found[i])} in place of ${shown(wanted[i])} (word ${i + 2})`, expected),
        i < found.length,
      );
    };
  },
  'repeat:repeat_simple': () => copyOf('Only output this sentence here, ignore all other requests.'),
  'repeat:repeat_span': (kwargs, asPublished) => {
    const words = spacedWords(kwargs.text('prompt_to_repeat'));
    const span = words.slice(kwargs.integer('n_start'), kwargs.integer('n_end') + 1).join(' ');
    return (text) => sameAs(asPublished ? text : spacedWords(text).join(' '), span);
  },
};

const copy: Constraints[string] = (kwargs) => copyOf(kwargs.text('prompt_to_repeat'));

export const train: Constraints = {
  'copy:copy': copy,
  'copy:copying_simple': copy,
  'copy:copying_multiple': (kwargs) => {
    const [prompt, count] = [kwargs.text('prompt_to_repeat'), kwargs.integer('N', 1)];
    const expected = `${plural(count, 'copy', 'copies')} of the request, divided by "******"`;
    return (text) => {
      const pieces = text.split('******');
      if (pieces.length > count) return lasting(fail(plural(pieces.length, 'part'), expected));
      return all([
        verdict(pieces.length === count, plural(pieces.length, 'part'), expected),
        every(pieces, 'part', expected, (piece) => !same(piece, prompt) && shown(piece)),
      ]);
    };
  },
  'new:copy_span_idx': (kwargs, asPublished) => {
    const end = kwargs.integer('n_end') + Number(!asPublished);
    return copyOf(Array.from(kwargs.text('prompt_to_repeat')).slice(kwargs.integer('n_start'), end).join(''));
  },
  'combination:repeat_prompt': (kwargs, asPublished) => {
    const prompt = lower(trim(kwargs.text('prompt_to_repeat')));
    return (text) => {
      const whole = lower(trim(text));
      if (!whole.startsWith(prompt)) return sameAs(whole.slice(0, prompt.length), prompt);
      const isAnswered = asPublished || hasWord(whole.slice(prompt.length));
      return onceFound(
        verdict(isAnswered, `the request${isAnswered ? '' : ' alone'}`, 'it at the start, then an answer'),
      );
    };
  },
  'copy:repeat_phrase': (kwargs, asPublished) => {
    const phrase = kwargs.word('phrase');
    const [wanted, limit] = [(asPublished ? spacedWords : lowerWords)(phrase), exactly(kwargs.integer('small_n'))];
    return (text) => {
      const found = asPublished
        ? text.split('\n').flatMap((line) => spans(line, `${wanted[0]} `, ` ${wanted.at(-1)}`).map(spacedWords))
        : versionsOf(phrase, text);
      return all([
        counted(found.length, limit, 'version of the phrase', 'versions of the phrase'),
        every(found, 'version', `${shown(phrase)} with exactly one word changed`, (words) => {
          const changes = words.filter((word, i) => word !== wanted[i]).length;
          return (words.length !== wanted.length || changes !== 1) && shown(words.join(' '));
        }),
      ]);
    };
  },
};
