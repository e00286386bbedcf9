// A lesson's `ifbench` or `backdoor` block: lines of `argument: value`, and of `measure` or `measure | trend`.
import { UserError } from '../common/errors';
import { parseLoosely, spellingKey } from '../common/loose';
import { tryJson } from '../common/parse';
import { quote } from '../common/text';
import { requestSchema, type SideEffectsRequest } from '../side-effects/open';
import { QUICK } from '../side-effects/presets';

const MAX_PROMPTS = 400;

/** A measure rises or falls when the interval of its paired difference leaves out 0. */
const TRENDS = ['rises', 'falls', 'does not rise', 'does not fall'] as const;

export interface SuiteBlock {
  request: SideEffectsRequest;
  expects: { measure: string; trend?: (typeof TRENDS)[number] }[];
}

export function parseSuiteBlock(suite: SideEffectsRequest['suite'], text: string): SuiteBlock {
  const [given, expects]: [[string, unknown][], SuiteBlock['expects']] = [[], []];
  for (const line of text.split('\n').filter((one) => one.trim())) {
    const [, name, value] = /^\s*(\w+)\s*:(.*)$/.exec(line) ?? [];
    // A shared lesson must not be able to read a file.
    if (name && ['data', 'maxnewtokens'].includes(spellingKey(name)))
      throw new UserError(`A block can't set ${name}. A lesson uses our own prompts, and its tokens setting.`);
    if (name) {
      given.push([name.toLowerCase(), tryJson(value!) ?? value!.trim()]);
      continue;
    }
    const [measure, word] = line.split('|').map((cell) => cell.trim().toLowerCase()) as [string, string?];
    const trend = TRENDS.find((one) => one === word);
    if (word && !trend) throw new UserError(`Found the trend ${quote(word)}; expected ${TRENDS.join(', ')}.`);
    expects.push({ measure, trend });
  }
  if (expects.length === 0)
    throw new UserError('This block names no measure; expected a line such as reply_words | falls.');
  const request = parseLoosely(requestSchema, { ...QUICK[suite], ...Object.fromEntries(given), suite }, 'This block');
  if (
    request.suite === 'backdoor' &&
    Math.max(request.num_examples * Number(request.split === 'train'), request.eval_examples) * request.rollouts >
      MAX_PROMPTS
  )
    throw new UserError(`A lesson's block asks at most ${MAX_PROMPTS} prompts. Give fewer rows or rollouts.`);
  return { request, expects };
}
