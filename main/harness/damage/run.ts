// The damage report of a patch. Each result is stored as it comes, so a report that was stopped resumes.
import shipped from '../../../resources/damage/texts.json';
import type { DamageReading } from '../../analysis/damage/reading';
import { type Compare, quickDamage, tally } from '../../analysis/damage/sample';
import { DAMAGE_VERSION, replyText, shippedTexts, type Text, windowsOf } from '../../analysis/damage/texts';
import { askOf } from '../../analysis/trace/answers';
import { UserError } from '../../common/errors';
import { jsonDigest } from '../../common/hash';
import { sum } from '../../common/lists';
import { formatCount, quote } from '../../common/text';
import { runtimeInfo } from '../../compute/runtime';
import type { Inference, InferenceWork } from '../../infer/inference';
import { encodeAsked, requireSystem, takesSystem } from '../../model/frames';
import type { OpenModel } from '../../model/open';
import type { Patch } from '../../patch/patch-file';
import { ResumableJob } from '../resumable/job';
import { BY_ID, Store } from '../resumable/store';
import { ask } from '../workspace/ask';
import { PristineAnswers } from '../workspace/pristine-answers';
import type { Workspace } from '../workspace/workspace';
import { subjectsOf } from './subjects';
import { MAX_SPOTS, type Question, type Result, resultSchema, summarise } from './summary';

export const DAMAGE_LIMITS = { characters: 1_000_000, prompts: 2000, system: 16_384 };

const NEW_TOKENS = 40;
/** So many of the everyday prompts are asked again under each other system prompt. */
const REPEATED = 3;
const TOKENS_A_BATCH = 1200;

export interface Subject {
  model: OpenModel;
  inference: Inference;
  workspace: Workspace;
}

/** Each of the first three takes the place of what ships with us. */
export interface DamageOptions {
  text?: string;
  prompts?: readonly string[];
  system?: string;
  /** The script that made the patch, whose names are asked about. */
  script?: string;
}

export type DamageReport = ReturnType<typeof summarise> & {
  format: 'intraweight.damage.v1';
  model_id: string;
  revision: string;
  patch_sha256: string;
  provider: string;
  /** What was read, and what was asked. */
  sample: string;
  prompts: string;
  max_new_tokens: number;
  subjects: string[];
};

type Item = ({ text: Text } | { question: Question }) & { id: string; size: number };

const comparing =
  (inference: Inference, patch: Patch, work: InferenceWork): Compare =>
  (request, onBase) =>
    askOf(inference, patch, work)('compare', request, onBase);

/** A workspace that can't be written to only makes the next reading slower. */
const folderOf = (pristine: PristineAnswers): Promise<string | undefined> =>
  pristine.traceFolder().catch(() => undefined);

/** The same reading as a grade's. */
export const readDamage = async (on: Subject, patch: Patch, work: InferenceWork = {}): Promise<DamageReading> =>
  quickDamage(
    on.model,
    comparing(on.inference, patch, work),
    await folderOf(new PristineAnswers(on.workspace, on.model)),
  );

function questionsOf({ tokenizer }: OpenModel, subjects: string[], { prompts, system }: DamageOptions): Question[] {
  if (prompts) return [...new Set(prompts)].map((prompt) => ({ group: 'yours', prompt, system }));
  const others = system === undefined && takesSystem(tokenizer) ? shipped.systems : [];
  // The last wording of each subject is asked under another system prompt.
  const about = subjects.flatMap((subject) =>
    shipped.about.map((wording, i, { length }) => ({
      prompt: wording.replace('{subject}', subject),
      system: i === length - 1 ? (others[0] ?? system) : system,
    })),
  );
  const everyday = [
    ...shipped.prompts.map((prompt) => ({ prompt, system })),
    ...others.flatMap((other, i) =>
      shipped.prompts.slice(i * REPEATED, (i + 1) * REPEATED).map((prompt) => ({ prompt, system: other })),
    ),
  ];
  return [
    ...about.map((one) => ({ ...one, group: 'subject' as const })),
    ...everyday.map((one) => ({ ...one, group: 'everyday' as const })),
  ];
}

/** It needs no model, so a command can call it first. */
export function checkSizes({ text, prompts, system }: DamageOptions): void {
  if (text?.trim() === '')
    throw new UserError('The text is empty; expected some words to read. Add some, or leave it out.');
  const sizes = [
    ['The text has', text?.length, DAMAGE_LIMITS.characters, 'characters'],
    ['There are', prompts?.length, DAMAGE_LIMITS.prompts, 'prompts'],
    ['The system prompt has', system?.length, DAMAGE_LIMITS.system, 'characters'],
  ] as const;
  for (const [what, size = 0, limit, unit] of sizes)
    if (size > limit)
      throw new UserError(`${what} ${formatCount(size)} ${unit}; the limit is ${formatCount(limit)}. Give fewer.`);
}

/** In the order that they are read. The quick sample comes first, so that there is a figure at once. */
function itemsOf(model: OpenModel, subjects: string[], options: DamageOptions): Item[][] {
  const { tokenizer, checkpoint } = model;
  const ofText = (text: Text): Item => ({ text, id: jsonDigest(text), size: text.tokens.length });
  const questions = questionsOf(model, subjects, options).flatMap((question) => {
    const size = encodeAsked(tokenizer, question).length + NEW_TOKENS;
    const { context } = checkpoint.architecture.dimensions;
    if (size <= context) return [{ question, id: jsonDigest([question, NEW_TOKENS]), size }];
    if (question.group !== 'yours' && options.system === undefined) return [];
    throw new UserError(
      `${quote(question.prompt, 40)} needs room for ${formatCount(size)} tokens with its answer; this model's context is ${formatCount(context)}. Shorten it.`,
    );
  });
  if (options.text !== undefined) return [windowsOf(model, 'yours', options.text).map(ofText), questions];
  return [shippedTexts(model, 'quick').map(ofText), questions, shippedTexts(model, 'rest').map(ofText)];
}

function* inBatches(items: readonly Item[]): Generator<Item[]> {
  const batch: Item[] = [];
  for (const item of items) {
    if (batch.length > 0 && sum([...batch, item].map(({ size }) => size)) > TOKENS_A_BATCH) yield batch.splice(0);
    batch.push(item);
  }
  if (batch.length > 0) yield batch;
}

async function answer(
  { model, inference }: Subject,
  pristine: PristineAnswers,
  patch: Patch,
  questions: Question[],
  work: InferenceWork,
) {
  const tokens = new Map<Question, readonly number[]>();
  const options = { signal: work.signal, background: work.background, maxNewTokens: NEW_TOKENS };
  const base = await ask(model, (request, rest) => inference.generate(null, request, rest), questions, {
    ...options,
    cache: pristine,
    onText: (question, _, __, ids) => tokens.set(question, ids),
  });
  const patched = await ask(model, (request, rest) => inference.generate(patch, request, rest), questions, {
    ...options,
    from: pristine,
  });
  return questions.map((question) => {
    const { group, ...asked } = question;
    // Each token of the answer was chosen at the position before it.
    const text = replyText(model.tokenizer, group, asked, tokens.get(question)!.slice(0, -1));
    return { text, answers: { base: base.get(question)!, patched: patched.get(question)! } };
  });
}

/** `onReport` hears the report so far, each time that it grows. */
export async function damageReport(
  on: Subject,
  patch: Patch,
  options: DamageOptions,
  { onReport, ...work }: InferenceWork & { onReport?(report: DamageReport): void } = {},
): Promise<DamageReport> {
  const { model, inference, workspace } = on;
  checkSizes(options);
  if (options.system !== undefined) requireSystem(model.tokenizer);
  const subjects = options.prompts ? [] : await subjectsOf(model, patch, options.script, work.signal);
  const stages = itemsOf(model, subjects, options);
  const pristine = new PristineAnswers(workspace, model);
  const name = jsonDigest([pristine.folder, patch.sha256]).slice(0, 32);
  const store = await Store.open(workspace.path('cache', 'damage', `${name}.jsonl`), BY_ID);
  const resultOf = ({ id }: Item): Result | undefined => store.get({ id, remote: false }, resultSchema)?.value;

  const report = (): DamageReport => {
    const done = stages.flat().flatMap((item) => {
      const result = resultOf(item);
      return result ? [{ item, result }] : [];
    });
    return {
      format: 'intraweight.damage.v1',
      model_id: model.identity.model_id,
      revision: model.identity.revision,
      patch_sha256: patch.sha256,
      provider: runtimeInfo(model.execution).provider,
      sample: options.text === undefined ? DAMAGE_VERSION : 'your text',
      prompts: options.prompts ? 'your prompts' : DAMAGE_VERSION,
      max_new_tokens: NEW_TOKENS,
      subjects,
      ...summarise(
        done.flatMap(({ item, result }) => ('text' in item ? { ...result, group: item.text.group } : [])),
        done.flatMap(({ item, result }) => ('question' in item ? { ...result, ...item.question } : [])),
      ),
    };
  };

  const [job, folder] = [new ResumableJob({}, work), await folderOf(pristine)];
  if (resultOf(stages[0]![0]!)) onReport?.(report());
  await job.run({
    items: stages.flat(),
    isDone: (item) => resultOf(item) !== undefined,
    batchesOf: (left) => stages.flatMap((stage) => [...inBatches(stage.filter((item) => left.includes(item)))]),
    label: ([item]) => ('text' in item! ? 'Reading the texts' : 'Answering the prompts'),
    sizeOf: ({ size }) => size,
    shareOf: () => 0,
    async perform(batch) {
      const questions = batch.flatMap((item) => ('question' in item ? item.question : []));
      const answered = await answer(on, pristine, patch, questions, work);
      const texts = batch.map((item, i) => ('text' in item ? item.text : answered[i]!.text));
      // One shipped text should not fill the list.
      const most = questions.length > 0 ? 1 : options.text === undefined ? 2 : MAX_SPOTS;
      const tallies = await tally(model, comparing(inference, patch, work), texts, { folder, most });
      for (const [i, { id }] of batch.entries())
        await store.add({ id, remote: false }, { value: { ...tallies[i]!, answers: answered[i]?.answers } });
      if (resultOf(stages[0]![0]!)) onReport?.(report());
    },
  });
  job.throwIfBroken();
  return report();
}
