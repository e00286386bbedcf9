// How a reply, or each of its sentences, starts and ends.
import { escapeRegExp } from '../../../common/text';
import { withStraightQuotes } from '../../../common/phrases';
import { lower, oneOf, pattern, same, SPACE, trim, trimBy } from '../text/characters';
import { hasWord, sentencesOf, wordsOf } from '../text/prose';
import { simpleSentences } from '../text/simple-sentences';
import { tokens } from '../text/tokens';
import { CONTEXT_TOKENS, startsWithVerb } from '../text/verbs';
import { spacedWords, wordRuns } from '../text/words';
import type { Constraints } from './constraint';
import { every, lasting, needingWords, onceFound, shown, verdict } from './verdict';

type Edge = 'first' | 'last';

function wordAt(edge: Edge, text: string, asPublished: boolean): string | undefined {
  const word = (asPublished ? spacedWords : wordsOf)(text).at(edge === 'first' ? 0 : -1);
  return word && asPublished && edge === 'last' ? wordRuns(word).join('') : word;
}

const ofReply =
  (edge: Edge): Constraints[string] =>
  (kwargs, asPublished) => {
    const wanted = kwargs.word(`${edge}_word`);
    return (text) => {
      const word = wordAt(edge, text, asPublished);
      // A number may turn out to be a list's.
      const isSettled = edge === 'first' && /\p{L}/u.test(word ?? '');
      return lasting(verdict(same(word ?? '', wanted), shown(word), `${shown(wanted)} as the ${edge} word`), isSettled);
    };
  };

const ofEverySentence =
  (edge: Edge): Constraints[string] =>
  (kwargs, asPublished) => {
    const wanted = kwargs.word(`${edge}_word`);
    const expected = `${shown(wanted)} as the ${edge} word of every sentence`;
    return needingWords(asPublished, (text) =>
      every((asPublished ? simpleSentences : sentencesOf)(text), 'sentence', expected, (sentence) => {
        const word = wordAt(edge, sentence, asPublished);
        return !same(word ?? '', wanted) && shown(word);
      }),
    );
  };

const POSTSCRIPTS = new Map([
  ['P.S.', pattern()`p\.[${SPACE}]?s\.`],
  ['P.P.S', pattern()`p\.[${SPACE}]?p\.[${SPACE}]?s`],
]);

export const test: Constraints = {
  'words:start_verb': (_, asPublished) => (text) => {
    const found = tokens(asPublished ? text : withStraightQuotes(text).replace(/^[^\p{L}]+|\*/gu, ''));
    const passed = startsWithVerb(found, asPublished);
    return lasting(verdict(passed, shown(found[0]), 'a verb as the first word'), found.length > CONTEXT_TOKENS);
  },
};

export const train: Constraints = {
  'first_word:first_word_answer': ofReply('first'),
  'first_word:first_word_sent': ofEverySentence('first'),
  'last_word:last_word_answer': ofReply('last'),
  'last_word:last_word_sent': ofEverySentence('last'),
  'startend:end_checker': (kwargs, asPublished) => {
    const read = asPublished ? String : withStraightQuotes;
    const phrase = read(kwargs.word('end_phrase'));
    return (text) => {
      const body = trimBy(trim(read(text)), oneOf('"'));
      return verdict(
        lower(body).endsWith(lower(phrase)),
        `the ending ${shown(body.slice(-phrase.length))}`,
        shown(phrase),
      );
    };
  },
  'startend:quotation': (_, asPublished) => (text) => {
    const body = trim(asPublished ? text : withStraightQuotes(text));
    const passed = (asPublished ? body.length >= 2 : hasWord(body)) && body.startsWith('"') && body.endsWith('"');
    const found = `the start ${shown(body.slice(0, 10))} and the ending ${shown(body.slice(-10))}`;
    return lasting(verdict(passed, found, 'double quotes around the whole reply'), !body.startsWith('"'));
  },
  'detectable_content:postscript': (kwargs, asPublished) => {
    const marker = kwargs.word('postscript_marker');
    const finder = POSTSCRIPTS.get(marker) ?? pattern()`${escapeRegExp(lower(marker))}`;
    const asWord = pattern()`(?<![\p{L}\p{N}])${finder.source}`;
    return (text) => {
      const passed = asPublished ? finder.test(lower(text)) : lower(text).split(asWord).slice(1).some(hasWord);
      return onceFound(verdict(passed, passed ? 'a postscript' : 'no postscript', `one marked ${shown(marker)}`));
    };
  },
};
