// The splitter of the IFTrain constraints: every . ? or ! ends a sentence, bar a few kinds of dot.
import lists from '../../../../resources/ifbench/lists.json';
import { pattern, SPACE, trim } from './characters';

// Newlines are removed first, so these two can't occur in the text.
const KEPT_DOT = '\n_';
const BREAK = '\n|';

/** These count even as the start of a longer word. */
const OPEN_ENDED = /^(Mrs?|Ms|Dr|Prof|Ca?pt|Lt|Wherever)$/;
const STARTER = lists.g_starters.map((word) => (OPEN_ENDED.test(word) ? word : `${word}[${SPACE}]`)).join('|');
const COMPANY = 'Inc|Ltd|Jr|Sr|Co';

const keep = (found: string): string => found.replaceAll('.', KEPT_DOT);

/** In order: a dot that one step keeps is hidden from the later ones. */
const STEPS: [RegExp, (found: string) => string][] = [
  [/(?:Mrs?|Ms|Dr|St)\.|\.(?:com|net|org|io|gov|edu|me)/g, keep],
  [/\d\.\d/g, keep],
  [/\.{2,}/g, (dots) => keep(dots) + BREAK],
  [/Ph\.D\./g, keep],
  [pattern('g')`[${SPACE}][A-Za-z]\. `, (initial) => ` ${keep(initial.slice(1))}`],
  [pattern('g')`(?:[A-Z]\.){2,3}(?= (?:${STARTER}))`, (acronym) => acronym + BREAK],
  [/(?:[A-Za-z]\.){3}/g, keep],
  [/(?:[A-Za-z]\.){2}/g, keep],
  [pattern('g')` (?:${COMPANY})\.(?= (?:${STARTER}))`, (suffix) => suffix.slice(0, -1) + BREAK],
  [pattern('g')` (?:${COMPANY}|[A-Za-z])\.`, keep],
  [/\.”/g, () => '”.'],
  [/\."/g, () => '".'],
  [/!"/g, () => '"!'],
  [/\?"/g, () => '"?'],
  [/[.?!]/g, (mark) => mark + BREAK],
];

/** Trimmed. Any but the last may be empty. */
export function simpleSentences(text: string): string[] {
  const marked = STEPS.reduce((sofar, [find, put]) => sofar.replace(find, put), ` ${text.replaceAll('\n', ' ')} `);
  const pieces = marked.replaceAll(KEPT_DOT, '.').split(BREAK).map(trim);
  return pieces.at(-1) === '' ? pieces.slice(0, -1) : pieces;
}
