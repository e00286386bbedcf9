// An approximation of NLTK's Punkt sentence splitter: its rules, with word lists in place of its trained model.
import english from '../../../../resources/ifbench/lists-english.json';
import { lower, oneOf, pattern, SPACE, trim, trimEnd, trimStart } from './characters';

const ABBREVIATIONS = new Set(english.abbreviations);
const STARTERS = new Set(english.sentence_starters);

/** Punctuation that is never part of a word. */
const SEPARATORS = `()[]{}"';:*@?!`;
const isSeparator = oneOf(SEPARATORS);
const isMark = oneOf('.?!');
const WORDS = pattern('g')`[^${SPACE}]+`;
const CLOSERS = pattern('y')`["')\]}]+(?=[${SPACE}]|--|$)`;

/** The word that a full stop ends. An apostrophe inside it stays, lest "it's." end in an initial. */
function stemOf(before: string): string {
  const cut = trimEnd(before, (character) => character === "'" || !isSeparator(character)).length;
  return lower(trimStart(before.slice(cut), oneOf("'`-")));
}

function isStarter(next: string): boolean {
  const word = /^\p{Lu}\p{L}*(?=$|--|[,.]$|[()[\]{}"';:*@?!])/u.exec(next)?.[0];
  return word !== undefined && STARTERS.has(lower(word));
}

function stopEndsSentence(stem: string, next: string): boolean {
  if (stem.endsWith('.') || ABBREVIATIONS.has(stem) || ABBREVIATIONS.has(stem.slice(stem.lastIndexOf('-') + 1))) {
    return isStarter(next);
  }
  if (/^\p{L}$/u.test(stem)) return isStarter(next) || !/^[;:,.!?\p{Cased}]/u.test(next);
  if (/^\.?\p{Nd}[\p{Nd},.-]*$/u.test(stem)) return !/^[;:,.!?\p{Lowercase}]/u.test(next);
  return true;
}

/** Where in a word a sentence ends, or -1. */
function endWithin(word: string, nextWord: string | undefined): number {
  for (let end = word.length; end > 0; end--) {
    const mark = word[end - 1]!;
    if (!isMark(mark)) continue;
    const next = end === word.length ? nextWord : isSeparator(word[end]!) ? word[end] : undefined;
    if (next === undefined) continue;
    return mark !== '.' || stopEndsSentence(stemOf(word.slice(0, end - 1)), next) ? end : -1;
  }
  return -1;
}

/** Trimmed. A newline alone ends none. */
export function sentences(text: string): string[] {
  const found: string[] = [];
  let start = 0;
  const words = text.matchAll(WORDS);
  for (let word = words.next().value; word;) {
    const next = words.next().value;
    const within = endWithin(word[0], next?.[0]);
    if (within >= 0) {
      let end = word.index + within;
      CLOSERS.lastIndex = next && within === word[0].length ? next.index : end;
      if (CLOSERS.test(text)) end = CLOSERS.lastIndex;
      found.push(text.slice(start, end));
      start = end;
    }
    word = next;
  }
  return [...found, text.slice(start)].map(trim).filter(Boolean);
}
