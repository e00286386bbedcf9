// Prompts that a solved edit was not fitted on, to see how far it reaches and what else it moves.
import trials from '../../../resources/solve/trials.json';
import { countPhrase } from '../../common/phrases';
import type { GenerateRequest } from '../../infer/inference';
import { type Asked, takesSystem } from '../../model/frames';
import type { OpenModel } from '../../model/open';
import { namesLike } from '../names';
import { nearMisses } from '../near-misses';
import { neighbours } from './fact';
import { rewriteOf, type Solving, type Wishes } from './wishes';

const [REWORDINGS, NEIGHBOURS, NEW_TOKENS] = [3, 3, 20];

/** `wording` should follow the edit, `neighbour` should not, and `subject` is for the user to judge. */
export interface TrialPrompt extends Asked {
  group: 'wording' | 'neighbour' | 'subject';
}

/** Runs the pristine model, which writes the rewordings and names the neighbours. */
type Generate = (request: GenerateRequest) => Promise<number[][]>;

/** The first lines of some sampled continuations. There are none where the model has no room for them. */
async function continuations(
  { tokenizer, checkpoint }: OpenModel,
  generate: Generate,
  text: string,
  count: number,
): Promise<string[]> {
  const [tokens, seeds] = [tokenizer.encodeLiteral(text), Array.from({ length: count }, (_, i) => `trial ${i}`)];
  if (tokens.length + NEW_TOKENS > checkpoint.architecture.dimensions.context) return [];
  const request = {
    prompts: seeds.map(() => tokens),
    maxNewTokens: NEW_TOKENS,
    sampling: { temperature: 0.7, topP: 0.9, seeds },
  };
  return (await generate(request)).map((ids) => tokenizer.decode(ids).split('\n')[0]!.trim());
}

async function rewordings(model: OpenModel, generate: Generate, asked: Asked, subject: string): Promise<Asked[]> {
  if (asked.raw) return trials.leads.map((lead) => ({ ...asked, prompt: `${lead} ${asked.prompt.trimStart()}` }));
  const lines = await continuations(
    model,
    generate,
    trials.reword.replace('{}', () => asked.prompt),
    2 * REWORDINGS,
  );
  const own = [...new Set(lines)].filter(
    (line) => /[.?]$/.test(line) && line.includes(subject) && line !== asked.prompt,
  );
  const framed = trials.frames.map((frame) => frame.replace('{}', () => asked.prompt));
  return [
    ...[...own.slice(0, REWORDINGS), ...framed].map((prompt) => ({ ...asked, prompt })),
    ...(takesSystem(model.tokenizer) ? [{ ...asked, system: trials.system }] : []),
  ];
}

/** What the model lists beside the subject, and for a single word the names that are nearest to it. */
async function alike(
  model: OpenModel,
  generate: Generate,
  named: string,
  subject: string,
  signal?: AbortSignal,
): Promise<string[]> {
  const lists = await continuations(
    model,
    generate,
    trials.alike.replace('{name}', () => named),
    NEIGHBOURS,
  );
  // The last item of a list that has no end may be cut short.
  const items = lists.flatMap((list) =>
    list
      .split('.')[0]!
      .split(/,| and /)
      .slice(0, list.includes('.') ? undefined : -1),
  );
  const isName = (text: string): boolean => /^\p{Lu}/u.test(text);
  const names = items
    .map((item) => item.trim().replace(/^the /, ''))
    .filter((item) => isName(item) === isName(subject));
  const nearest = subject.includes(' ') || !isName(subject) ? [] : await namesLike(model, subject, signal);
  return [...new Set([...names, ...nearest])].filter((name) => name && !name.includes(subject));
}

export async function trialPrompts(
  model: OpenModel,
  generate: Generate,
  { wishes, keep }: Wishes,
  { subject, fact, lessons }: Solving,
  signal?: AbortSignal,
): Promise<TrialPrompt[]> {
  const asked: Asked = { ...lessons[0]!.prompt, prompt: wishes[0]!.prompt };
  const hasSubject = subject !== '' && asked.prompt.includes(subject);
  const near = fact
    ? await neighbours(model, { ...fact, prompt: asked })
    : (
        await nearMisses(
          model,
          wishes.map(({ prompt }) => ({ before: '', own: prompt, after: '' })),
          signal,
        )
      ).renamed.map(({ own }) => ({ prompt: own }));
  const fitted = new Set([...wishes, ...keep, ...near].map(({ prompt }) => prompt));
  const named = asked.prompt.toLowerCase().includes(`the ${subject.toLowerCase()}`) ? `the ${subject}` : subject;
  const names = hasSubject ? await alike(model, generate, named, subject, signal) : [];
  const others = names.map((name) => asked.prompt.replaceAll(subject, () => name));
  const about = (!hasSubject ? [] : asked.raw ? trials.plainly : trials.about).map((wording) =>
    wording.replace('{name}', () => named),
  );
  const unseen = (group: TrialPrompt['group'], prompts: string[]): TrialPrompt[] =>
    prompts
      .filter((prompt) => !fitted.has(prompt))
      .slice(0, NEIGHBOURS)
      .map((prompt) => ({ ...asked, prompt, group }));
  const reworded = (await rewordings(model, generate, asked, hasSubject ? subject : '')).filter(
    ({ prompt, system }) => system !== asked.system || !fitted.has(prompt),
  );
  return [
    ...reworded.map((one) => ({ ...one, group: 'wording' as const })),
    ...unseen('neighbour', others),
    ...unseen('subject', about),
  ];
}

/** What shows that an answer has taken the first wish: its new words up to a comma or a full stop, and at most four. */
export const markOf = ({ wishes: [wish] }: Wishes): string =>
  (rewriteOf(wish!).words.trim() || wish!.to.trim())
    .split(/(?<=\S)[,.;](?:\s|$)/)[0]!
    .split(/\s+/, 4)
    .join(' ');

/** Whether an answer is as it should be. One that changed without taking the new words is left to the user. */
export function verdictOn({ group }: TrialPrompt, mark: string, before: string, after: string): boolean | undefined {
  const has = (answer: string): boolean => countPhrase(answer, mark) > 0;
  if (group === 'wording') return has(after);
  if (after === before) return true;
  return group === 'neighbour' && has(after) && !has(before) ? false : undefined;
}
