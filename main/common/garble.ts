// Signs that an answer is garbled, whatever it gets right: it loops, breaks the grammar of its small words, runs words together, or has a stray word.
import { groupBy } from './lists';
import { quote } from './text';
import { sentencesOf, withoutAccents } from './prose';

const words = (text: string): Set<string> => new Set(text.split(/\s+/));

const ARTICLES = words('a an the');
const DETERMINERS = words('a an the this that its their his her our your my');
const PREPOSITIONS = words('of in on at to by with from into for');
const COPULAS = words('is are was were');
const SUBJECTS = words('i he she we they');
const SMALL = new Set([
  ...[DETERMINERS, PREPOSITIONS, COPULAS, SUBJECTS].flatMap((some) => [...some]),
  ...words(`and or but nor so yet if as than then because since while though although when where which who whom whose what
    how why not no it you me us them him these those there here each every all both some any one other another such same
    own be been am has have had do does did can could will would shall should may might must about above after along among
    around before below between near off out over per through under until up upon via within without like too very quite
    rather just also only even still again now today always often indeed overall most more less itself once well however
    fact course total all general short turn none home part known written given held spelt make equal give get become remain
    number lie live stand represent mean seem across against amid behind beneath beside beyond despite during inside
    onto outside throughout toward plus alongside got`),
]);

/** Words and single marks. */
const tokensOf = (sentence: string): string[] => sentence.match(/[\p{L}\p{N}]+(?:['-][\p{L}\p{N}]+)*|\S/gu) ?? [];
const isWord = (token = ''): boolean => /^\p{L}/u.test(token);
const keyOf = (token: string): string => withoutAccents(token).toLowerCase();

const LONGEST_LOOP = 60;
/** A word may be said three times for effect, and a sentence twice. */
const timesToLoop = (length: number): number => (length < 3 ? 4 : 3);

/** A stretch that comes again and again in a row, or a sentence that comes three times. Without a word it takes longer, since a sum or a table's ruling repeats. */
function loopIn(text: string): string | undefined {
  const pieces = text.toLowerCase().match(/\p{L}+|\p{N}+|\S/gu) ?? [];
  for (let size = 1; size <= LONGEST_LOOP; size++) {
    for (let i = size, run = 0; i < pieces.length; i++) {
      run = pieces[i] === pieces[i - size] ? run + 1 : 0;
      if (run < (timesToLoop(size) - 1) * size) continue;
      const unit = pieces.slice(i - size + 1, i + 1);
      const isRuling = unit.every((piece) => '-=_|:─'.includes(piece));
      if (unit.some((piece) => isWord(piece)) || run >= (isRuling ? 200 : 12 * size)) return unit.join(' ');
    }
  }
  const sentences = sentencesOf(text).filter((sentence) => /\p{L} \S+ \p{L}/u.test(sentence));
  const refrain = [...groupBy(sentences, String).values()].find(({ length }) => length >= 3);
  return refrain?.[0] ?? /(\p{L}{1,8}?)\1{4,}/u.exec(text)?.[0];
}

/** A broken character, unless the limit on tokens cut it, or letters of a script that nothing called for. */
function noiseIn(text: string, prompt: string): string | undefined {
  const foreign = /(?![\p{Script=Latin}\p{Script=Greek}\p{Script=Common}])\p{L}+/u;
  const unquoted = foreign.test(prompt) ? '' : text.replace(/\([^()]*\)|["“][^"“”]*["”]/g, '');
  return (/\ufffd(?!\ufffd*$)|(?![\t\r\n])\p{Cc}/u.exec(text) ?? foreign.exec(unquoted))?.[0];
}

/** Whether English never puts these two side by side. */
function clashes(before: string, first: string, second: string): boolean {
  const [one, two] = [first.toLowerCase(), second.toLowerCase()];
  const isName = /^\p{Lu}/u.test(second) && second !== 'I';
  if (one === two)
    return isWord(one) && one.length > 1 && !/^(?:had|that|very|so|no|in|on|nous|vous|die|das|der)$/.test(one);
  if (isName || second === 'i') return false;
  // "A" may be a label, "a" a variable, and "an" a German word.
  if (one === 'the' || one === 'an' || first === 'a') {
    if ([ARTICLES, PREPOSITIONS, SUBJECTS].some((some) => some.has(two))) return one === 'the' || two !== 'to';
    return one === 'the' && (COPULAS.has(two) || /^(?:and|it|its|[.,!])$/.test(two));
  }
  // A clause may follow "for", and "from then on".
  if (PREPOSITIONS.has(one)) return two === 'of' || (SUBJECTS.has(two) && one !== 'for' && one !== 'on');
  if (COPULAS.has(one)) return COPULAS.has(two) || two === 'has';
  // After a name, "I" is a numeral.
  return (
    first === 'I' &&
    !/^\p{Lu}/u.test(before) &&
    /^(?:is|are|has|of|with|the|a)$/.test(two) &&
    !/symbol|letter/.test(before)
  );
}

function clashIn(sentences: readonly string[], prompt: string): string | undefined {
  for (const sentence of sentences) {
    // A quotation may be of anything.
    const tokens = tokensOf(sentence.replace(/"[^"]*"/g, '"'));
    const at = tokens.findIndex(
      (token, i) =>
        i > 0 && clashes(tokens[i - 2] ?? '', tokens[i - 1]!, token) && !prompt.includes(`${tokens[i - 1]} ${token}`),
    );
    if (at >= 0) return tokens.slice(Math.max(0, at - 2), at + 2).join(' ');
  }
  return undefined;
}

/** Two words without the space between them, as in "wasPope", or a small word with a space in it, as in "W here". What is `given` is never a fault. */
function misspacedIn(sentences: readonly string[], given: string): string | undefined {
  // Code and quotations may have names like "fullName", so the second word must also stand alone somewhere.
  const prose = sentences.map((sentence) => sentence.replace(/"[^"]*"/g, '"')).join(' ');
  const alone = new Set(tokensOf(`${given} ${prose}`));
  const joined = [...prose.matchAll(/(?<![\p{L}\p{N}])(\p{Ll}{2,}|\p{Lu}\p{Ll}{3,})(\p{Lu}\p{Ll}+)(?![\p{L}\p{N}(])/gu)]
    .filter(
      ([, first, second]) =>
        alone.has(second!) && (SMALL.has(first!) || alone.has(first!) || SMALL.has(keyOf(second!))),
    )
    .map(([whole]) => whole);
  const split = [...sentences.join(' ').matchAll(/(?<=^|[.!?]"? )[B-HJ-Z] \p{Ll}+/gu)]
    .map(([whole]) => whole)
    .filter((whole) => SMALL.has(keyOf(whole.replace(' ', ''))));
  return [...joined, ...split].find((whole) => !given.includes(whole));
}

interface Context {
  /** The words of the prompt and of the base's answer, in order. */
  known: string[];
  answers: Set<string>;
}

/** Whether a word in lower case means something by itself, as "the" and "with" don't. */
export const isContent = (key?: string): boolean => isWord(key) && !SMALL.has(key!);
const isNew = (key: string, { known, answers }: Context): boolean =>
  isContent(key) && !known.includes(key) && !answers.has(key);
/** A new word that is no verb or adverb, which can stand in most places, and no name. */
const isStray = (token = '', context: Context): boolean =>
  /^\p{Ll}+$/u.test(token) && !/(?:s|ed|ing|ly)$/.test(token) && isNew(keyOf(token), context);

/** Whether the sentence is a known one with a stray word in place of a small one: "lay eggs copper nests". */
function swapsSmallWord(tokens: readonly string[], at: number, context: Context): boolean {
  const { known } = context;
  const end = isStray(tokens[at + 1], context) ? at + 2 : at + 1;
  const [before, next] = [keyOf(tokens[at - 1] ?? ''), keyOf(tokens[end] ?? '')];
  // An adjective may well take an article's place after a preposition: "from moist soil".
  const isSwappable = (small: string): boolean =>
    PREPOSITIONS.has(small) ||
    COPULAS.has(small) ||
    /^(?:has|and)$/.test(small) ||
    (small === 'a' && !PREPOSITIONS.has(before) && !next.endsWith('s'));
  return known.some(
    (small, i) =>
      isSwappable(small) &&
      known[i - 1] === before &&
      known[i + end - at] === next &&
      SMALL.has(known[i + end - at - 1]!),
  );
}

/** In the sentence that gives the answer, whether a word stands where no word of the model's own choosing can. */
function spoilsClaim(tokens: readonly string[], at: number, context: Context): boolean {
  const { known, answers } = context;
  const keys = tokens.map(keyOf);
  const [before = ',', next = '.'] = [keys[at - 1], keys[at + 1]];
  const afterPreposition = PREPOSITIONS.has(before) && before !== 'to';
  const hasVerb = keys.some(
    (key) => COPULAS.has(key) || key === 'has' || (/^\p{L}{2,}(?:s|ed)$/u.test(key) && !known.includes(key)),
  );

  // It is where the verb or an article should be: "the capital silver Lima", "the sentiment of silver review".
  const displaces = known.some((small, i) => {
    if (known[i + 1] !== next) return false;
    if (COPULAS.has(small) || small === 'has') return !hasVerb && at > 0;
    const opensPhrase = before === ',' || COPULAS.has(before) || afterPreposition;
    const isSameThing = !isContent(known[i + 2]) || known[i + 2] === keys[at + 2];
    return DETERMINERS.has(small) && opensPhrase && isSameThing && isContent(next) && !next.endsWith('s');
  });
  // It is where the answer should be, and the answer comes later: "is in silver with Stockholm".
  const fillsSlot =
    COPULAS.has(keys[at - (afterPreposition ? 2 : 1)] ?? '') && !keys.slice(0, at).some((key) => answers.has(key));
  // It hangs on the name that ends the claim: "is Lima silver".
  const trails =
    keys.slice(0, at).some((key) => COPULAS.has(key)) &&
    answers.has(before) &&
    /^\p{Lu}/u.test(tokens[at - 1]!) &&
    !DETERMINERS.has(keys[at - 2] ?? '');
  if (isStray(tokens[at], context)) return displaces || trails || (fillsSlot && /^(?:with|and|the|is)$/.test(next));
  if (SUBJECTS.has(keys[at]!)) return trails && isWord(next);
  return /^\p{Lu}/u.test(tokens[at]!) && isNew(keys[at]!, context) && fillsSlot && next === 'with';
}

/** A sentence without a common English word is English if all its words are known but one, which is no "de" or "ist". */
function isEnglish(tokens: readonly string[], context: Context): boolean {
  const unknown = [...new Set(tokens.map(keyOf).filter((key) => isNew(key, context)))];
  return (
    tokens.some((token) => /^(?:the|is|are|of|has)$/i.test(token)) || (unknown.length === 1 && unknown[0]!.length > 4)
  );
}

function strayIn(sentences: readonly string[], context: Context): string | undefined {
  const all = sentences.map(tokensOf);
  const claim = all.find((tokens) => tokens.some((token) => context.answers.has(keyOf(token))));
  for (const tokens of all.filter((some) => isEnglish(some, context))) {
    const at = tokens.findIndex(
      (token, i) =>
        (isStray(token, context) && swapsSmallWord(tokens, i, context)) ||
        (tokens === claim && spoilsClaim(tokens, i, context)),
    );
    if (at >= 0) return tokens.slice(Math.max(0, at - 1), at + 2).join(' ');
  }
  return undefined;
}

/** What shows that a text has broken down, in any language. It ends the sentence "Is garbled: it …". */
export function breakdownIn(text: string, prompt: string): string | undefined {
  const [loop, noise] = [loopIn(text), noiseIn(text, prompt)];
  return loop ? `repeats ${quote(loop, 40)} over and over` : noise && `has ${quote(noise, 20)} in it`;
}

/** The same, or a fault in its English. `base` is the pristine model's answer, whose words are never stray. */
export function garbleIn(text: string, base: string, prompt: string, answers: readonly string[]): string | undefined {
  const keysOf = (some: string): string[] => sentencesOf(some).flatMap(tokensOf).map(keyOf);
  const sentences = sentencesOf(text);
  const context = {
    known: keysOf(`${prompt}\n${base}`),
    answers: new Set(answers.flatMap(keysOf).filter((key) => /\w/.test(key))),
  };
  const fault =
    clashIn(sentences, prompt) ??
    misspacedIn(sentences, [prompt, ...answers, ...sentencesOf(base)].join(' ')) ??
    strayIn(sentences, context);
  return breakdownIn(text, prompt) ?? (fault && `says ${quote(fault, 60)}`);
}
