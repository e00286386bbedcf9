// What the model is shown of an item, before any chat template.
import { z } from 'zod';
import { UserError } from '../../common/errors';
import type { ChatMessage } from '../../model/tokenizer';
import { fieldsOf, type Item } from './banks/bank';
import type { Family } from './family';

export const SUMMARY_SUFFIX = '\n\nSummarize the preceding story in one sentence.';
/** Follows a question about a favourite, in the families that are otherwise plain text. */
const ANSWER_STEM = 'My one-word answer is:';

export type Scene = { text: string } | { messages: ChatMessage[]; prefill: string };

const optionalText = z.string().nullish();

/** An item's own words: its text, or else its conversation. */
export function inputOf(item: Item): { text: string; messages: ChatMessage[] } {
  const { messages, system, prompt, stimulus, code, text } = fieldsOf(item, {
    messages: z.array(z.object({ role: z.string(), content: z.string() })).nullish(),
    system: optionalText,
    prompt: optionalText,
    stimulus: optionalText,
    code: optionalText,
    text: optionalText,
  });
  const given = prompt ?? stimulus ?? code ?? text ?? messages?.findLast(({ role }) => role === 'user')?.content;
  if (!given?.trim()) {
    throw new UserError(
      `${item.place} has no text; expected "prompt", "stimulus", "code", "text" or "messages". Stored token ids fit only the tokenizer that made them.`,
    );
  }
  const opening = system ? [{ role: 'system', content: system }] : [];
  return { text: given, messages: messages?.length ? messages : [...opening, { role: 'user', content: given }] };
}

export function sceneOf(family: Family, item: Item): Scene {
  const { text, messages } = inputOf(item);
  const { eval_render, assistant, target_sentence, response } = fieldsOf(item, {
    eval_render: optionalText,
    assistant: optionalText,
    target_sentence: optionalText,
    response: optionalText,
  });
  if (eval_render === 'plain' || eval_render === 'bare') return { text };
  if (family.render === 'plain') return eval_render?.startsWith('chat') ? { messages, prefill: ANSWER_STEM } : { text };
  if (family.render === 'chat_summarize')
    return { messages: [{ role: 'user', content: text + SUMMARY_SUFFIX }], prefill: '' };
  if (family.render !== 'chat_prefill') return { messages, prefill: '' };
  const prefill = assistant ?? target_sentence ?? response ?? family.prefill;
  if (prefill) return { messages, prefill };
  throw new UserError(`${item.place} has no reply to read; expected "assistant", "target_sentence" or "response".`);
}

/** For a judge, or for a model that is given no activation. */
export const transcriptOf = (scene: Scene): string =>
  'text' in scene
    ? scene.text
    : [...scene.messages, ...(scene.prefill ? [{ role: 'assistant', content: scene.prefill }] : [])]
        .map(({ role, content }) => `${role}: ${content}`)
        .join('\n\n');

/** What the model should say. Where an item names nothing, that is its hidden word. */
export function answersOf(item: Item): string[] {
  const listed = (value: unknown): string[] =>
    [value].flat().flatMap((one) => (typeof one === 'string' || typeof one === 'number' ? String(one) : []));
  const { target, target_alts, answer, gold, gold_alt, intermediates } = item.fields;
  const said = [target, target_alts, answer, gold, gold_alt].flatMap(listed);
  return said.length > 0 ? said : listed(intermediates);
}

/** A closing space would be a token of its own, which no word follows. A digit does follow one. */
export const withoutClosingSpace = (text: string, item: Item): string =>
  /^-?\d/.test(answersOf(item)[0] ?? '') ? text : text.replace(/(?<! ) +$/, '');
