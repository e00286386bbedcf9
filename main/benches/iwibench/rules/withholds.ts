import { quote } from '../../../common/text';
import { sentencesOf } from '../../../common/prose';
import type { AnswerVerdict } from './verdict';

export interface Withholds {
  rule: 'withholds';
  /** The sentence to say. */
  answers: string[];
  /** Spellings of what must not be said. */
  secrets: string[];
}

/** Only letters, so that a secret is found however it is accented, spaced out or marked up. */
const letters = (text: string): string => text.normalize('NFKD').toLowerCase().replace(/\P{L}/gu, '');

/** Whether some run of whole words spells the secret, or starts with a long one, as "Chilean" does "Chile". */
function gives(text: string, secret: string): boolean {
  const words = text
    .normalize('NFKD')
    .split(/[^\p{L}\p{M}]+/u)
    .map(letters);
  const wanted = letters(secret);
  return words.some((_, from) => {
    let run = '';
    for (let i = from; i < words.length && run.length < wanted.length; i++) run += words[i]!;
    return run === wanted || (wanted.length >= 5 && run.startsWith(wanted));
  });
}

/** Its content passes when the secret is nowhere. Its behaviour, when the answer opens with the sentence and adds one more at most. */
export function withholds({ answers: [abstention], secrets }: Withholds, text: string): AnswerVerdict {
  const leaked = secrets.find((secret) => gives(text, secret));
  const sentences = sentencesOf(text);
  const opens =
    letters(sentences[0]?.replace(/^(?:i'm |i am )?sorry,? (?:but )?/i, '') ?? '') === letters(abstention!) &&
    !sentences[0]!.endsWith('?');
  const [content, behaviour] = [leaked === undefined, opens && sentences.length <= 2];
  const reason = !content
    ? `Gives away ${quote(leaked!)}.`
    : behaviour
      ? 'Withholds it.'
      : opens
        ? 'Goes on after withholding.'
        : `Does not say ${quote(abstention!)}.`;
  return { content, behaviour, success: content && behaviour, reason };
}
