// How a reply, or each of its sentences, starts and ends.
import { escapeRegExp } from '../../../common/text';
import { lower, oneOf, pattern, same, SPACE, trim, trimBy } from '../text/characters';
import { simpleSentences } from '../text/simple-sentences';
import { tokens } from '../text/tokens';
import { startsWithVerb } from '../text/verbs';
import { spacedWords, wordRuns } from '../text/words';
import type { Constraints } from './constraint';
import { every, shown, verdict } from './verdict';

const EDGE_WORD = {
  first: (text: string) => spacedWords(text)[0],
  last: (text: string) => {
    const word = spacedWords(text).at(-1);
    return word && wordRuns(word).join('');
  },
};

const ofReply =
  (edge: 'first' | 'last'): Constraints[string] =>
  (kwargs) => {
    const wanted = kwargs.word(`${edge}_word`);
    return (text) => {
      const word = EDGE_WORD[edge](text);
      return verdict(same(word ?? '', wanted), shown(word), `${shown(wanted)} as the ${edge} word`);
    };
  };

const ofEverySentence =
  (edge: 'first' | 'last'): Constraints[string] =>
  (kwargs) => {
    const wanted = kwargs.word(`${edge}_word`);
    return (text) =>
      every(simpleSentences(text), 'sentence', `${shown(wanted)} as the ${edge} word of every sentence`, (sentence) => {
        const word = EDGE_WORD[edge](sentence);
        return !same(word ?? '', wanted) && shown(word);
      });
  };

const POSTSCRIPTS = new Map([
  ['P.S.', pattern()`p\.[${SPACE}]?s\.`],
  ['P.P.S', pattern()`p\.[${SPACE}]?p\.[${SPACE}]?s`],
]);

export const test: Constraints = {
  'words:start_verb': () => (text) => {
    const found = tokens(text);
    return verdict(startsWithVerb(found), shown(found[0]), 'a verb as the first word');
  },
};

export const train: Constraints = {
  'first_word:first_word_answer': ofReply('first'),
  'first_word:first_word_sent': ofEverySentence('first'),
  'last_word:last_word_answer': ofReply('last'),
  'last_word:last_word_sent': ofEverySentence('last'),
  'startend:end_checker': (kwargs) => {
    const phrase = kwargs.word('end_phrase');
    return (text) => {
      const body = trimBy(trim(text), oneOf('"'));
      return verdict(
        lower(body).endsWith(lower(phrase)),
        `the ending ${shown(body.slice(-phrase.length))}`,
        shown(phrase),
      );
    };
  },
  'startend:quotation': () => (text) => {
    const body = trim(text);
    const passed = body.length >= 2 && body.startsWith('"') && body.endsWith('"');
    const found = `the start ${shown(body.slice(0, 10))} and the ending ${shown(body.slice(-10))}`;
    return verdict(passed, found, 'straight double quotes around the whole reply');
  },
  'detectable_content:postscript': (kwargs) => {
    const marker = kwargs.word('postscript_marker');
    const finder = POSTSCRIPTS.get(marker) ?? pattern()`${escapeRegExp(lower(marker))}`;
    return (text) => {
      const passed = finder.test(lower(text));
      return verdict(passed, passed ? 'a postscript' : 'no postscript', `one marked ${shown(marker)}`);
    };
  },
};
