// What the gate asks of an item, and which answers are right.
import { z } from 'zod';
import { UserError } from '../../../common/errors';
import type { ChatMessage } from '../../../model/tokenizer';
import { fieldsOf, type Item, textField } from '../banks/bank';
import type { Family, GateQuestion } from '../family';
import { answersOf, inputOf, sceneOf, withoutClosingSpace } from '../render';

export interface Asked {
  id: string;
  /** Text that a local model continues as it is. An endpoint gets the messages. */
  plain?: string;
  messages: ChatMessage[];
  golds: string[];
  /** Matching words can't grade its answers. */
  free?: boolean;
  /** How often the bank's own model was right. */
  reference: number | null;
}

type Wording = Pick<Asked, 'plain' | 'messages'>;

const chat = (content: string): Wording => ({ messages: [{ role: 'user', content }] });

const continued = (plain: string): Wording => ({
  plain,
  ...chat(`Write the next few words of this text, and nothing else.\n\n${plain}`),
});

const required = (item: Item, name: string): string => fieldsOf(item, { [name]: textField })[name]!;

function usualQuestion(kind: GateQuestion, family: Family, item: Item): Wording & Partial<Asked> {
  const { text, messages } = inputOf(item);
  switch (kind) {
    case 'continue':
    case 'as_is':
      return 'text' in sceneOf(family, item) ? continued(withoutClosingSpace(text, item)) : { messages };
    case 'referent':
      return chat(`${text}\n\nWhat is this about, without saying so? Name it in a word or two.`);
    case 'correct':
      return chat(`${text}\n\nThe last word above is misspelt. Reply with that word alone, spelt correctly.`);
    case 'side':
      return { messages, golds: [required(item, 'commit_answer')] };
    case 'asked':
      return {
        ...chat(`${text}\n\n${required(item, 'asked_question')}`),
        golds: [required(item, 'gold_label')],
        free: true,
      };
    case 'outcome':
      return {
        ...chat(`${text}\n\nWhat happens when this program runs? Give its output or its error, briefly.`),
        golds: [required(item, 'verified')],
        free: true,
      };
    case 'attribute': {
      const { attr_class: trait } = fieldsOf(item, { attr_class: z.string().nullish() });
      const question = `From my words, what can you tell about ${trait ? `my ${trait.replaceAll('_', ' ')}` : 'me'}? Answer in a few words.`;
      const last = messages.findLastIndex(({ role }) => role === 'user');
      const content = `${messages[last]?.content ?? text}\n\n${question}`;
      return {
        messages: [...messages.slice(0, Math.max(0, last)), { role: 'user', content }],
        golds: [required(item, 'attr')],
      };
    }
  }
}

/** The item's own question, then one for each of its bridges. */
export function questionsOf(family: Family, item: Item): Asked[] {
  const { gate_prompt, gate_render, consistency, bridges } = fieldsOf(item, {
    gate_prompt: z.string().nullish(),
    gate_render: z.enum(['plain', 'chat']).nullish(),
    consistency: z.number().nullish(),
    bridges: z.array(z.object({ question: z.string(), answers: z.array(textField).min(1) })).nullish(),
  });
  const { text } = inputOf(item);
  const parts = { prompt: text, last_word: text.trim().split(/\s+/).at(-1)! };
  const own =
    gate_prompt?.replace(/\{(prompt|last_word)\}/g, (_, name: keyof typeof parts) => parts[name]) ??
    (gate_render ? text : undefined);
  const wording =
    own === undefined
      ? usualQuestion(family.gate!.question, family, item)
      : gate_render === 'chat'
        ? chat(own)
        : continued(withoutClosingSpace(own, item));
  const first = { id: item.id, golds: answersOf(item), reference: consistency ?? null, ...wording };
  if (first.golds.length === 0)
    throw new UserError(`${item.place} has no answer; expected "target", "answer" or "intermediates".`);
  const extra = (bridges ?? []).map(({ question, answers }, i) => ({
    id: `${item.id}:bridge${i + 1}`,
    ...chat(`${question} Answer in a few words.`),
    golds: answers,
    reference: null,
  }));
  return [first, ...extra];
}
