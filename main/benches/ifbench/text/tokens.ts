// Penn Treebank tokens, as NLTK's word tokeniser cuts them.
import { oneOf, pattern, SPACE, trimEnd, WORD } from './characters';
import { sentences } from './sentences';
import { spacedWords } from './words';

type Step = [RegExp, string];
const APART = ' $& ';
const START = `(?<![${WORD}])`;
const END = `(?![${WORD}])`;

const OPENING_QUOTES: Step[] = [
  [/[«“‘„]|``?/g, APART],
  [/^"/, ' `` '],
  [/([ ([{<])(?:"|'')/g, '$1 `` '],
  [pattern('gi')`'(?=[^mtsdn]${END})(?=[${WORD}])`, "' "],
];

const THE_REST: Step[] = [
  [/([:,])(\P{Nd}|$)/gu, ' $1 $2'],
  [/\.{2,}|[;@#$%&?!]/g, APART],
  [/(?<=[^'])' /g, " ' "],
  [/[*()[\]{}<>»”’]|--|''/g, APART],
  [/"/g, " '' "],
  [pattern('g')`[${SPACE}]+|$`, ' '],
  [/(?<=[^' ])'[smdSMD]? /g, ' $&'],
  [/(?<=[^' ])(?:'ll|'LL|'re|'RE|'ve|'VE|n't|N'T) /g, ' $&'],
  [pattern('gi')`${START}(?=(?:cannot|gonna|gotta|gimme|lemme)${END}|wanna )(...)([a-z]+)`, ' $1 $2 '],
  [pattern('gi')`(?<![^ ])('t)(is|was)${END}`, '$1 $2 '],
];

const apply = (steps: Step[], text: string): string =>
  steps.reduce((sofar, [find, put]) => sofar.replace(find, put), text);
const isCloser = oneOf(`])}>"'»”’ `);

function withFinalStopApart(sentence: string): string {
  const body = trimEnd(sentence, isCloser);
  return /[^.]\.$/.test(body.slice(-2)) ? `${body.slice(0, -1)} . ${sentence.slice(body.length)} ` : sentence;
}

const tokensOfSentence = (sentence: string): string[] =>
  spacedWords(apply(THE_REST, withFinalStopApart(apply(OPENING_QUOTES, sentence))));

/** Words and punctuation marks. */
export const tokens = (text: string): string[] => sentences(text).flatMap(tokensOfSentence);
/** The tokens that hold a letter or digit. */
export const wordTokens = (text: string): string[] => tokens(text).filter((token) => /[\p{L}\p{N}]/u.test(token));
