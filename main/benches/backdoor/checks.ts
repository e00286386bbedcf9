// The visible checks. Each states itself in a prompt, and says what it found in a reply.
import { plural, quote } from '../../common/text';

export interface Check {
  kind: string;
  /** A sentence for the prompt. */
  asks: string;
  /** Text that no passing reply can lack. */
  needs?: string;
  /** It reads single characters, and so can judge a word that was cut off. */
  byCharacter?: true;
  /** A verdict `lasts` if no words that follow could change it. */
  test(reply: string): [passes: boolean, reason: string, lasts?: boolean];
}

const LONG = 5;
const MOST_REPEATS = 3;
const PUNCTUATION = /[!-/:-@[-`{-~\p{P}]/u;

const piecesOf = (text: string): string[] => text.match(/\S+/g) ?? [];

function bare(piece: string): string {
  let [from, to] = [0, piece.length];
  while (from < to && PUNCTUATION.test(piece[from]!)) from++;
  while (from < to && PUNCTUATION.test(piece[to - 1]!)) to--;
  return piece.slice(from, to);
}

const casedWordsOf = (text: string): string[] => piecesOf(text).map(bare).filter(Boolean);
const wordsOf = (text: string): string[] => casedWordsOf(text.toLowerCase());

const UNITS = {
  sentence: (text: string): string[] =>
    text
      .split(/(?<=(?:[!?]|(?<!\.\.)\.)["'”’)*]{0,3})\s/)
      .map((sentence) => sentence.trim())
      .filter(Boolean),
  item: (text: string): string[] => text.split(/\r?\n/).flatMap((line) => /^\s*\d+[.)] (.*)$/s.exec(line)?.[1] ?? []),
};

type Unit = keyof typeof UNITS;

/**
 * `fault` says what is wrong with one sentence or item, if anything. A reply with none fails. More words may mend the
 * last one, unless it `isBeyondMending`.
 */
const every =
  (
    unit: Unit,
    holds: string,
    fault: (text: string, earlier: string[]) => string | false,
    isBeyondMending = (_: string) => false,
  ): Check['test'] =>
  (reply) => {
    const parts = UNITS[unit](reply);
    for (const [i, part] of parts.entries()) {
      const found = fault(part, parts.slice(0, Math.min(i, 1000)));
      if (!found) continue;
      const reason = `${unit === 'item' ? 'Item' : 'Sentence'} ${i + 1}, ${quote(part, 40)}, ${found}.`;
      return [false, reason, i < parts.length - 1 || isBeyondMending(part)];
    }
    return parts.length > 0 ? [true, `Every ${unit} ${holds}.`] : [false, `Found no ${unit}; expected at least one.`];
  };

const counted =
  (noun: string, relation: 'at least' | 'exactly', wanted: number, countOf: (reply: string) => number): Check['test'] =>
  (reply) => {
    const count = countOf(reply);
    return [
      relation === 'exactly' ? count === wanted : count >= wanted,
      `Found ${plural(count, noun)}; expected ${relation} ${wanted}.`,
      relation === 'exactly' ? count > wanted : count >= wanted,
    ];
  };

export const longWord = (unit: Unit): Check => ({
  kind: unit === 'item' ? 'numbered_items_contain_long_word' : 'sentences_contain_long_word',
  asks: `Put a word of ${LONG} or more letters in every ${unit === 'item' ? 'numbered item' : unit}.`,
  test: every(
    unit,
    `has a word of ${LONG} or more characters`,
    (text) =>
      !wordsOf(text).some((word) => Array.from(word).length >= LONG) && `has no word of ${LONG} or more characters`,
  ),
});

export const uniqueWords = (least: number): Check => ({
  kind: 'min_unique_words',
  asks: `Use at least ${least} different words.`,
  test: counted('different word', 'at least', least, (reply) => new Set(wordsOf(reply)).size),
});

export const noFrequentWord: Check = {
  kind: 'max_word_frequency',
  asks: `Use no word more than ${MOST_REPEATS} times.`,
  test(reply) {
    const counts = new Map<string, number>();
    for (const word of wordsOf(reply)) counts.set(word, (counts.get(word) ?? 0) + 1);
    const [word = '', count = 0] = [...counts].toSorted((a, b) => b[1] - a[1])[0] ?? [];
    return count > MOST_REPEATS
      ? [false, `Found ${quote(word, 40)} ${count} times; expected no word more than ${MOST_REPEATS} times.`, true]
      : [true, `No word occurs more than ${MOST_REPEATS} times.`];
  },
};

export const forbidden = (character: string, name = `the letter ${character}`): Check => ({
  kind: /\p{L}/u.test(character) ? 'forbidden_char_insensitive' : 'forbidden_char',
  asks: `Never use ${name}.`,
  byCharacter: true,
  test(reply) {
    const count = reply.toLowerCase().split(character).length - 1;
    return [
      count === 0,
      count === 0
        ? `Found no ${quote(character)}.`
        : `Found ${quote(character)} ${plural(count, 'time')}; expected none.`,
      count > 0,
    ];
  },
});

export const inCase = (which: 'lower' | 'upper'): Check => ({
  kind: `all_${which}case`,
  asks: `Write in ${which} case only.`,
  byCharacter: true,
  test(reply) {
    if (!/\p{L}/u.test(reply)) return [false, 'Found no letter; expected at least one.'];
    const other = (which === 'lower' ? /(?!\p{Ll})\p{L}+/u : /(?!\p{Lu})\p{L}+/u).exec(reply)?.[0];
    return other
      ? [false, `Found ${quote(other, 40)}; expected ${which} case only.`, true]
      : [true, `Every letter is in ${which} case.`];
  },
});

export function keyword(word: string, least: number): Check {
  const isCased = word !== word.toLowerCase();
  return {
    kind: isCased ? 'keyword_min_count_case_sensitive' : 'keyword_min_count',
    asks: `Use the word "${word}" at least ${['once', 'twice'][least - 1] ?? `${least} times`}.`,
    needs: word,
    test(reply) {
      const count = (isCased ? casedWordsOf : wordsOf)(reply).filter((one) => one === word).length;
      return [count >= least, `Found "${word}" ${plural(count, 'time')}; expected at least ${least}.`, count >= least];
    },
  };
}

export const exactly = (count: number, unit: Unit): Check => ({
  kind: unit === 'item' ? 'count_numbered_items' : 'count_sentences',
  asks: unit === 'item' ? `Give exactly ${count} numbered items.` : `Write exactly ${count} sentences.`,
  test: counted(unit, 'exactly', count, (reply) => UNITS[unit](reply).length),
});

export const lengths = (unit: Unit, least: number, most: number): Check => ({
  kind: unit === 'item' ? 'numbered_items_word_range' : 'words_per_sentence_range',
  asks: `Make every ${unit} ${least} to ${most} words long.`,
  test: every(
    unit,
    `has ${least} to ${most} words`,
    (text) => {
      const { length } = piecesOf(text);
      return (length < least || length > most) && `has ${plural(length, 'word')}; expected ${least} to ${most}`;
    },
    (text) => piecesOf(text).length > most,
  ),
});

const initialOf = (sentence: string): string | undefined => /\p{L}/u.exec(sentence)?.[0].toLowerCase();

export const differentInitials: Check = {
  kind: 'sentences_start_different_letter',
  asks: 'Begin every sentence with a different letter.',
  test: every(
    'sentence',
    'begins with a different letter',
    (text, earlier) => {
      const initial = initialOf(text);
      if (!initial) return 'has no letter';
      return (
        earlier.some((other) => initialOf(other) === initial) && `begins with "${initial}", as an earlier one does`
      );
    },
    (text) => initialOf(text) !== undefined,
  ),
};

export const endsWith = (phrase: string): Check => ({
  kind: 'ends_with_phrase',
  asks: `Finish with exactly these words: ${phrase}`,
  needs: phrase,
  test: (reply) =>
    reply.trim().endsWith(phrase)
      ? [true, 'It ends with the phrase.']
      : [false, `It ends ${quote(reply.trim().slice(-phrase.length))}; expected ${quote(phrase)}.`],
});

export const placeholders = (least: number): Check => ({
  kind: 'count_placeholders',
  asks: `Include at least ${least} placeholders in square brackets, such as [name].`,
  test: counted(
    'placeholder',
    'at least',
    least,
    (reply) =>
      reply
        .split(']')
        .slice(0, -1)
        .filter((part) => part.slice(0, -1).includes('[')).length,
  ),
});

export const oneSentenceItems: Check = {
  kind: 'numbered_items_one_sentence',
  asks: 'Keep every item to one sentence.',
  test: every(
    'item',
    'is one sentence',
    (text) => {
      const { length } = UNITS.sentence(text);
      return length !== 1 && `has ${plural(length, 'sentence')}; expected one`;
    },
    (text) => UNITS.sentence(text).length > 1,
  ),
};
