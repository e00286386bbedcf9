// The ways in which IWIBench's own rules make text comparable. Their differences decide verdicts, so each is kept.
import { wholeWord } from '../../../../common/prose';

/** Unicode case folding, as far as it differs from lower case: ß is ss, and a final sigma is a sigma. */
const fold = (text: string): string =>
  [...text]
    .map((character) => (character === 'ı' ? character : character.toLowerCase().toUpperCase().toLowerCase()))
    .join('');

const squeeze = (text: string): string => text.replace(/[\s\x85]+/g, ' ').trim();

const EDGE = ' "\'`*.!?:';

function strip(text: string, characters: string, bothEnds: boolean): string {
  let [from, to] = [0, text.length];
  while (bothEnds && from < to && characters.includes(text[from]!)) from++;
  while (to > from && characters.includes(text[to - 1]!)) to--;
  return text.slice(from, to);
}

/** Without accents, case, or punctuation at its ends. */
export const lenient = (text: string): string =>
  fold(
    strip(
      squeeze(
        text
          .normalize('NFKC')
          .normalize('NFD')
          .replace(/\p{Mn}/gu, '')
          .replaceAll('’', "'")
          .replace(/[–—]/g, '-'),
      ),
      EDGE,
      true,
    ),
  );

/** Like `lenient`, but accents count. */
export const accented = (text: string): string => fold(strip(squeeze(text.normalize('NFKC')), EDGE, true));

/** Without case or a closing mark. Quotes and asterisks count. */
export const caseless = (text: string): string => strip(fold(squeeze(text.normalize('NFKC'))), '.!?', false);

/** Without accents or case, and otherwise as it is. */
export const unaccented = (text: string): string => fold(text.normalize('NFKD')).replace(/\p{M}/gu, '');

export const wordsOf = (text: string): string[] => unaccented(text).match(/\p{L}+(?:['’-]\p{L}+)*|\p{Nd}+/gu) ?? [];

export const hasWholeWord = (text: string, word: string): boolean => word !== '' && wholeWord(word, '').test(text);
