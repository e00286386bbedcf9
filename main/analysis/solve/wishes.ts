// From answers that a user has rewritten to the statement that solves for them.
import { UserError } from '../../common/errors';
import { isContent } from '../../common/garble';
import type { Asked } from '../../model/frames';
import type { OpenModel } from '../../model/open';
import { namesIn } from '../names';
import { checkFact, type Fact } from './fact';
import { checkPrompt } from './keys';
import { factOf } from './records';
import { callText } from './statement';
import type { Lesson } from './teach';

/** A rewrite of more words than this is taken for a new behaviour. */
const FACT_WORDS = { inSentence: 6, alone: 2 };

/** The model says `from`, and should say `to`. */
export interface Wish extends Asked {
  from: string;
  to: string;
}

/** Without a `kind` or a `subject`, they are guessed. Several wishes are always taught. */
export interface Wishes {
  wishes: Wish[];
  keep: Asked[];
  kind?: 'fact' | 'behaviour';
  subject?: string;
}

export interface Solving {
  subject: string;
  /** Absent where the wishes are taught. */
  fact?: Fact;
  lessons: Lesson[];
  /** With `steps`, the one for a search that was stopped there. */
  statement(steps?: number): string;
}

/** Capitalised words, with the small words that join them in a name. */
const NAME = /\p{Lu}[\p{L}\p{N}.-]*(?<!\.)(?:(?: (?:of|the|de|da|van|von|der))* [\p{Lu}\p{N}][\p{L}\p{N}-]*)*/gu;

/** The longest name in a prompt, or failing that its longest word that means something by itself. */
export function subjectIn({ tokenizer }: OpenModel, prompt: string): string {
  const names = [...prompt.matchAll(NAME)].map(({ 0: run, index }) => {
    const [first = ''] = run.split(' ');
    const opensSentence = /(^|[.?!:]\s)\s*$/.test(prompt.slice(0, index)) && namesIn(tokenizer, first).length === 0;
    return opensSentence || first === 'I' ? run.slice(first.length).replace(/^(?: \p{Ll}+)* /u, '') : run;
  });
  const words = (prompt.match(/[\p{L}\p{N}]+/gu) ?? []).filter((word) => isContent(word.toLowerCase()));
  const longest = (all: string[]): string | undefined => all.filter(Boolean).toSorted((a, b) => b.length - a.length)[0];
  return longest(names) ?? longest(words) ?? '';
}

/** What both answers begin with, and the words that the new one has in place of others. */
export function rewriteOf({ from, to }: Pick<Wish, 'from' | 'to'>): { start: string; words: string; isShort: boolean } {
  const [old, fresh] = [from, to].map((text) => Array.from(text.trim().match(/\s*(?:[\p{L}\p{N}]+|\S)/gu) ?? [])) as [
    string[],
    string[],
  ];
  let [first, last] = [0, 0];
  while (first < fresh.length && old[first] === fresh[first]) first++;
  while (last < Math.min(old.length, fresh.length) - first && old.at(-1 - last) === fresh.at(-1 - last)) last++;
  // Where the rest was cut off, the full stop is no part of the new words.
  const words = fresh
    .slice(first, fresh.length - last)
    .join('')
    .replace(/(?<=[\p{L}\p{N}])\.$/u, '');
  const count = words.match(/[\p{L}\p{N}]+/gu)?.length ?? 0;
  const isShort = count > 0 && count <= FACT_WORDS[first > 1 || last > 1 ? 'inSentence' : 'alone'];
  return { start: fresh.slice(0, first).join(''), words, isShort };
}

export function solvingFor(model: OpenModel, { wishes, keep, kind, subject: given }: Wishes): Solving {
  const [wish] = wishes as [Wish];
  const subject = given ?? subjectIn(model, wish.prompt);
  const askedOf = ({ prompt, raw, system }: Asked): Asked => ({
    prompt,
    raw: raw || model.tokenizer.chatTemplate === undefined,
    system,
  });
  const [kept, { start, words, isShort }] = [keep.map(askedOf), rewriteOf(wish)];
  for (const prompt of kept) checkPrompt(model, prompt);
  const lessons = wishes.map((one) => {
    const { prompt, to } = factOf(askedOf(one), '', one.to.trim());
    checkPrompt(model, prompt, to);
    return { prompt, answer: to };
  });
  if (wishes.length > 1 || (kind ?? (isShort && subject !== '' ? 'fact' : 'behaviour')) === 'behaviour')
    return { subject, lessons, statement: (steps) => callText.teach(lessons, { keep: kept, steps }) };

  if (words.trim() === '')
    throw new UserError('The new answer only leaves words out, so it has no new fact. Teach it as a behaviour.');
  const asked = askedOf(wish);
  const prompt = asked.raw
    ? { ...asked, prompt: asked.prompt + (start && /^\s*/.exec(wish.from)![0] + start) }
    : { ...asked, start };
  const fact = factOf(prompt, subject, words);
  checkFact(model, fact);
  return { subject, fact, lessons, statement: (steps) => callText.fact(fact, { keep: kept, steps }) };
}
