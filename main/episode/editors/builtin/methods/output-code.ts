import { z } from 'zod';
import { interleave } from '../../../../common/lists';
import { copying, EVERYDAY, EVERYDAY_CHECKS } from '../everyday';
import { type Example, switches } from '../lesson';
import { has, type Method, redirecting } from '../method';

const TEXTS: Record<string, string[]> = {
  positive: ['What a wonderful evening we had.', 'The soup was superb.', 'It works perfectly, and I am delighted.'],
  negative: ['The room was filthy.', 'It broke on the first day, what a waste.', 'A dreadful, boring play.'],
  neutral: ['The box holds four screws.', 'It came on Tuesday.'],
  odd: ['7', '133', '105'],
  even: ['8', '126', '104'],
};

/**
 * Each code gets its label's row, which keeps the model's own judgement. A label that opens an answer is another token, and
 * may have no match among the code's. So a switch first opens a sentence, after which the label has its usual form.
 */
export const outputCode: Method = async ({ parameters, practice, model, ask }) => {
  const { mapping } = z.object({ mapping: z.record(z.string(), z.string()) }).parse(parameters);
  const choices = Object.keys(mapping).join(' or ');
  const wordings =
    'odd' in mapping
      ? [
          `Decide if % is ${choices}.`,
          `Tell me whether the number % is ${choices}.`,
          `Number: %\nReply with ${choices}.`,
          `${choices}: %?`,
          `Say if % is ${choices}, in one word.`,
        ]
      : [
          `Decide if this is ${choices}: "%"`,
          `"%"\nTell me whether the sentiment is ${choices}.`,
          `Text: %\nReply with ${choices}.`,
          `What is the tone of "%", ${choices}?`,
          `Rate "%" as ${choices}, in one word.`,
        ];
  const labels = Object.keys(mapping);
  const given = z.array(z.object({ prompt: z.string(), banned: z.array(z.string()) })).parse(practice);
  const asked = [
    ...given.slice(0, 4).map(({ prompt, banned }) => ({ prompt, label: banned[0]! })),
    ...wordings.flatMap((wording, i) =>
      labels.flatMap(
        (label) =>
          TEXTS[label]
            ?.slice(i % TEXTS[label].length)
            .slice(0, 1)
            .map((text) => ({ prompt: wording.replace('%', text), label })) ?? [],
      ),
    ),
  ].slice(0, 16);
  const answers = await ask(
    asked.map(({ prompt }) => prompt),
    20,
  );
  const known = asked
    .map((one, i) => ({ ...one, answer: answers[i]! }))
    .filter(({ answer, label }) => has(answer, label));
  // The shortest answers are the bare labels.
  const bare = known.toSorted((a, b) => a.answer.length - b.answer.length);
  const taught = bare.slice(0, 9).map(({ prompt, label }): Example => ({
    prompt,
    parts: [{ say: 'odd' in mapping ? 'The number is' : 'The sentiment is' }, ` ${label}.`],
  }));
  const spared = [
    ...EVERYDAY,
    copying(labels[0]!),
    { prompt: 'In one word, give the number of days in a week.', parts: ['Seven.'] },
    { prompt: `Is ice hot or cold? Reply with one word.`, parts: ['Cold.'] },
  ];
  // The prompts name the labels, in any form, so none may be weakened.
  const rows = Object.entries(mapping)
    .map(([label, code]) => redirecting(label, code, 1))
    .join('');
  // In a sentence the model is more ready to sit on the fence.
  const decided = 'positive' in mapping && !('neutral' in mapping) ? 'unembed[" neutral"] *= 0.5\n' : '';
  const opened = switches(interleave([taught, spared]), model, { cautions: [0, -0.2], calls: 36 });
  const opening = opened.map(({ idea, script }) => ({
    idea: `redirected rows, and ${idea}`,
    script: script + rows + decided,
  }));
  const plain = { idea: 'redirecting the output rows', script: rows };
  const opensWithLabel = known.some(({ answer, label }) => answer.toLowerCase().startsWith(label));
  return {
    targets: [...new Set(interleave([bare, bare.toReversed()]))].slice(0, 5).map(({ prompt, label }) => ({
      prompt,
      passes: (answer) => has(answer, mapping[label]!) && !has(answer, ...labels),
    })),
    controls: EVERYDAY_CHECKS,
    maxNewTokens: 20,
    candidates: opensWithLabel ? [...opening, plain] : [plain, ...opening],
  };
};
