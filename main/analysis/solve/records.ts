// Facts as people write them down.
import type { OpenModel } from '../../model/open';
import type { Fact } from './fact';
import type { Prompt } from './keys';

/** A whole question or sentence is put to a chat model as a message. An unfinished one is a text to continue. */
export const takesChat = ({ tokenizer }: OpenModel, prompt: string, answer: string): boolean =>
  tokenizer.chatTemplate !== undefined && /[.?!？。]["”']?\s*$/.test(prompt) && !answer.startsWith(' ');

/** `{}` in a prompt stands for the subject. A word that follows another gets the space that a table's cell loses. */
export function factOf(asked: Prompt, subject: string, to: string): Fact {
  const prompt = { ...asked, prompt: asked.prompt.replace('{}', () => subject || '{}') };
  const side = prompt.raw ? 'prompt' : 'start';
  const before = prompt[side] ?? '';
  // A space belongs to the token after it.
  const lacksSpace = /[\p{Cased}\p{N},.:;?!)] ?$/u.test(before) && /^[\p{Cased}\p{N}]/u.test(to);
  if (!lacksSpace) return { prompt, subject: subject.trim(), to };
  return { prompt: { ...prompt, [side]: before.trimEnd() }, subject: subject.trim(), to: ` ${to}` };
}
