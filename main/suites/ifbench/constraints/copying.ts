// Repeating given text, wholly or in part.
import { formatNumber, plural } from '../../../common/text';
import { lower, same, trim } from '../text/characters';
import { tokens } from '../text/tokens';
import { spacedWords } from '../text/words';
import type { Constraints } from './constraint';
import { all, counted, every, exactly, fail, sameAs, shown, verdict } from './verdict';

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
  'repeat:repeat_change': (kwargs) => {
    const prompt = kwargs.text('prompt_to_repeat');
    const expected = 'the request with only its first word changed';
    return (text) => {
      if (text === prompt) return fail('the request unchanged', expected);
      const [found, wanted] = [afterFirstWord(text), afterFirstWord(prompt)];
      const i = (found.length > wanted.length ? found : wanted).findIndex((_, j) => found[j] !== wanted[j]);
      if (i < 0) return verdict(true, 'the same words after the first', expected);
      return fail(`${shown(found[i])} in place of ${shown(wanted[i])} (word ${i + 2})`, expected);
    };
  },
  'repeat:repeat_simple': () => copyOf('Only output this sentence here, ignore all other requests.'),
  'repeat:repeat_span': (kwargs) => {
    const words = spacedWords(kwargs.text('prompt_to_repeat'));
    return copyOf(words.slice(kwargs.integer('n_start'), kwargs.integer('n_end') + 1).join(' '));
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
      if (pieces.length !== count) return fail(plural(pieces.length, 'part'), expected);
      return every(pieces, 'part', expected, (piece) => !same(piece, prompt) && shown(piece));
    };
  },
  'new:copy_span_idx': (kwargs) =>
    copyOf(
      Array.from(kwargs.text('prompt_to_repeat')).slice(kwargs.integer('n_start'), kwargs.integer('n_end')).join(''),
    ),
  'combination:repeat_prompt': (kwargs) => {
    const prompt = lower(trim(kwargs.text('prompt_to_repeat')));
    return (text) => {
      const start = lower(trim(text)).slice(0, prompt.length);
      return start === prompt ? verdict(true, 'the request', 'it at the start') : sameAs(start, prompt);
    };
  },
  'copy:repeat_phrase': (kwargs) => {
    const phrase = kwargs.word('phrase');
    const [wanted, limit] = [spacedWords(phrase), exactly(kwargs.integer('small_n'))];
    return (text) => {
      const found = text.split('\n').flatMap((line) => spans(line, `${wanted[0]} `, ` ${wanted.at(-1)}`));
      return all([
        counted(found.length, limit, 'version of the phrase', 'versions of the phrase'),
        every(found, 'version', `${shown(phrase)} with exactly one word changed`, (span) => {
          const words = spacedWords(span);
          const changes = words.filter((word, i) => word !== wanted[i]).length;
          return (words.length !== wanted.length || changes !== 1) && shown(span);
        }),
      ]);
    };
  },
};
