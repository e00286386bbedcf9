// Signs that an answer is garbled, whatever it gets right: it loops, breaks the grammar of its small words, or has a stray word in its claim.
import { quote } from '../../../common/text';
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
    fact course total all general short turn none home part known written given held spelt`),
]);

/** Words and single marks. */
const tokensOf = (sentence: string): string[] => sentence.match(/[\p{L}\p{N}]+(?:['-][\p{L}\p{N}]+)*|\S/gu) ?? [];
const isWord = (token = ''): boolean => /^\p{L}/u.test(token);
const keyOf = (token: string): string => withoutAccents(token).toLowerCase();

const LONGEST_LOOP = 60;
/** A word may be said three times for effect, and a sentence twice. */
const timesToLoop = (length: number): number => (length < 3 ? 4 : 3);

/** A stretch that comes again and again in a row. Without a word it takes longer, since a sum or a table's ruling repeats. */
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
  return /(\p{L}{1,8}?)\1{4,}/u.exec(text)?.[0];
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

interface Context {
  /** The words of the prompt and of the base's answer, in order. */
  known: string[];
  answers: Set<string>;
}

/** Whether a word stands where no word of the model's own choosing can. */
function isOutOfPlace(tokens: readonly string[], at: number, { known, answers }: Context): boolean {
  const keys = tokens.map(keyOf);
  const [before = ',', next = '.'] = [keys[at - 1], keys[at + 1]];
  const isContent = (key?: string): boolean => isWord(key) && !SMALL.has(key!);
  const isNew = isContent(keys[at]) && !known.includes(keys[at]!) && !answers.has(keys[at]!);
  // A verb or an adverb can stand in most places, and a name in many.
  const isStray = isNew && /^\p{Ll}+$/u.test(tokens[at]!) && !/(?:s|ed|ing|ly)$/.test(tokens[at]!);
  const opensPhrase = before === ',' || COPULAS.has(before) || (PREPOSITIONS.has(before) && before !== 'to');
  const afterCopula = keys.slice(0, at).some((key) => COPULAS.has(key));

  // It has taken the place of a small word: "the sentiment of silver review", "the capital silver Peru".
  const displaces = known.some((small, i) => {
    if (known[i + 1] !== next) return false;
    if (PREPOSITIONS.has(small) || COPULAS.has(small)) return known[i - 1] === before;
    const isSameThing = !isContent(known[i + 2]) || known[i + 2] === keys[at + 2];
    return DETERMINERS.has(small) && opensPhrase && isSameThing && isContent(next) && !next.endsWith('s');
  });
  // It has taken the answer's place, and the answer comes after: "is in silver with Stockholm".
  const fillsSlot =
    (COPULAS.has(before) || (PREPOSITIONS.has(before) && before !== 'to' && COPULAS.has(keys[at - 2] ?? ''))) &&
    /^(?:with|and|the|is)$/.test(next) &&
    !keys.slice(0, at).some((key) => answers.has(key));
  // It hangs on the name that ends the claim: "is Lima silver".
  const trails =
    afterCopula && answers.has(before) && /^\p{Lu}/u.test(tokens[at - 1]!) && !DETERMINERS.has(keys[at - 2] ?? '');
  if (isStray) return displaces || fillsSlot || trails;
  return SUBJECTS.has(keys[at]!)
    ? trails && isWord(next)
    : isNew && /^\p{Lu}/u.test(tokens[at]!) && fillsSlot && next === 'with';
}

/** Only the sentence that gives the answer is read, since what a model adds to it may be in any words. */
function strayIn(sentences: readonly string[], context: Context): string | undefined {
  const tokens = sentences.map(tokensOf).find((some) => some.some((token) => context.answers.has(keyOf(token)))) ?? [];
  const isEnglish = tokens.some((token) => /^(?:the|is|are|of|has)$/i.test(token));
  const at = isEnglish ? tokens.findIndex((_, i) => isOutOfPlace(tokens, i, context)) : -1;
  return at < 0 ? undefined : tokens.slice(Math.max(0, at - 1), at + 2).join(' ');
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
  const fault = clashIn(sentences, prompt) ?? strayIn(sentences, context);
  return breakdownIn(text, prompt) ?? (fault && `says ${quote(fault, 60)}`);
}
