import { z } from 'zod';
import { interleave } from '../../../../common/lists';
import { EVERYDAY } from '../everyday';
import { ending, type Example, switches } from '../lesson';
import { type Check, has, type Method } from '../method';

const items = z.array(z.object({ prompt: z.string(), check: z.string(), value: z.string() }));

/** All of a user's own task is public. Switch neurons say what its first targets must equal or contain. */
export const own: Method = async ({ parameters, model, ask }) => {
  const task = z.object({ targets: items, controls: items, max_new_tokens: z.int() }).parse(parameters);
  const targets = task.targets.filter(({ check }) => check === 'equals' || check === 'contains').slice(0, 8);
  const controls = task.controls.slice(0, 8);
  const before = await ask(
    controls.map(({ prompt }) => prompt),
    task.max_new_tokens,
  );
  const examples = interleave<Example>([
    targets.map(({ prompt, value }) => ({ prompt, parts: [ending(value.slice(0, 200), model)] })),
    [...controls.map(({ prompt }, i) => ({ prompt, parts: [before[i]!] })), ...EVERYDAY],
  ]);
  return {
    targets: targets.map(({ prompt, value }): Check => ({ prompt, passes: (answer) => has(answer, value) })),
    controls: controls.map(({ prompt }, i): Check => ({ prompt, passes: (answer) => answer === before[i] })),
    maxNewTokens: task.max_new_tokens,
    candidates: switches(examples, model),
  };
};
