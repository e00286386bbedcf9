// Any behaviour, from examples. Readers in several MLPs pick out what sets the examples apart, and a search finds what they write.
import { EigenvalueDecomposition, Matrix } from 'ml-matrix';
import everyday from '../../../resources/recipes/everyday.json';
import wordings from '../../../resources/solve/wordings.json';
import { UserError } from '../../common/errors';
import { mean } from '../../common/lists';
import { wholeWord } from '../../common/prose';
import { formatCount } from '../../common/text';
import { takesSystem } from '../../model/frames';
import type { OpenModel } from '../../model/open';
import type { NdArray } from '../../tensor/array';
import { addScaled } from '../../tensor/low-rank';
import { normOf } from '../../tensor/summary';
import { nearMisses } from '../near-misses';
import { corpusFor } from './corpus';
import { bySubject, earlierSpots, firmnessOf, type FactOptions, KEPT_TOKENS, withAnswers } from './fact';
import {
  checkKept,
  checkPrompt,
  type Example,
  exampleOf,
  outputsFor,
  type Prompt,
  roomIn,
  rowsOf,
  spotsIn,
  stacked,
  statesAt,
} from './keys';
import { type Plan, search, type Slot } from './search';
import { keptSearch, layerAt, type Solver, type Standing } from './solver';

export const TEACH_LIMITS = { examples: 64, keep: 128 };

/** Shares of the model's depth. The early layers read the prompt, and the last one leads the answer from token to token. */
const DEPTHS = { prompt: [0.2, 0.35, 0.5], answer: 0.75 };
const MOST_READERS = 64;
/** A layer keeps the readers that hold at least this share of what its first one does. */
const LEAST_SHARE = { prompt: 0.35, answer: 0.04 };
/** About so many rewordings and near misses are made, however many examples there are. */
const [REWORDINGS, RENAMED, ABOUT, ORDINARY] = [12, 16, 6, 12];
const ANSWERED_TOKENS = 2;
/** Readers are chosen from the states at up to so many tokens. */
const MOST_KEYS = 400;

export interface Lesson {
  prompt: Prompt;
  /** All that should follow the prompt, with the token that ends a turn if it should end there. */
  answer: string;
}

export interface TeachOptions extends Omit<FactOptions, 'layer'> {
  /** Lessons that were taught before, which must still hold. */
  taught?: readonly Lesson[];
}

const spread = <T>(items: readonly T[], count: number): T[] =>
  items.length <= count
    ? [...items]
    : Array.from({ length: count }, (_, i) => items[Math.floor((i * items.length) / count)]!);

/** The same prompt among other words, or under another system prompt. */
function reworded({ tokenizer }: OpenModel, prompt: Prompt, i: number): Prompt {
  if (prompt.raw)
    return { ...prompt, prompt: `${wordings.leads[i % wordings.leads.length]} ${prompt.prompt.trimStart()}` };
  const system = i % 4 === 3 && takesSystem(tokenizer) ? everyday.systems[i % everyday.systems.length] : undefined;
  const framed = wordings.frames[i % wordings.frames.length]!.replace('{}', () => prompt.prompt);
  return system === undefined ? { ...prompt, prompt: framed } : { ...prompt, system };
}

/**
 * Several wordings with one answer, and with one name and one other word in common, ask for that word of that name. This
 * gives more ways to ask the same, and the same ways to ask for other things.
 */
function relationIn(lessons: readonly Lesson[], { names, words }: Record<'names' | 'words', string[]>) {
  const isAlike = lessons.every(({ prompt, answer }) => answer === lessons[0]!.answer && !prompt.raw && !prompt.start);
  if (lessons.length < 2 || !isAlike || names.length !== 1 || words.length !== 1) return undefined;
  const same = wordings.relations.map((wording) => wording.replace('{name}', names[0]!).replace('{word}', words[0]!));
  const others = [...everyday.nouns, ...wordings.nouns]
    .filter((noun) => !noun.includes(words[0]!))
    .map((noun, i) => {
      const wording =
        i % 3 === 2 ? same[((i - 2) / 3) % same.length]! : lessons[(i >> 1) % lessons.length]!.prompt.prompt;
      return wording.replace(wholeWord(words[0]!, 'g'), noun);
    });
  return { same, others };
}

/** What a lesson is fitted on. `apart` have nothing in common with it, and `related` may share a name. */
type Examples = Record<'taught' | 'begun' | 'apart' | 'related', Example[]>;

async function examplesFor(
  solver: Solver,
  lessons: readonly Lesson[],
  { keep = [], taught: before = [] }: TeachOptions,
): Promise<Examples> {
  const { model } = solver;
  const { tokenizer } = model;
  const form = lessons[0]!.prompt;
  const fitting = (all: readonly Lesson[]): Example[] =>
    all
      .map((lesson) => exampleOf(tokenizer, lesson.prompt, lesson.answer))
      .filter(({ tokens }) => tokens.length <= roomIn(model));
  const variants = Array.from({ length: REWORDINGS }, (_, i) => {
    const lesson = lessons[(i + Math.floor(i / wordings.frames.length)) % lessons.length]!;
    return { ...lesson, prompt: reworded(model, lesson.prompt, i) };
  });

  const near = await nearMisses(
    model,
    lessons.map(({ prompt }) => ({ before: '', own: prompt.prompt, after: '', prompt })),
  );
  const isNew = ({ prompt }: Prompt): boolean => !lessons.some((lesson) => lesson.prompt.prompt === prompt);
  const promptOf = ({ source, own }: (typeof near.renamed)[number]): Prompt => ({
    ...source.prompt,
    prompt: own,
    start: undefined,
  });
  const asked = (prompt: string): Prompt => ({ prompt, raw: form.raw, system: form.system });
  const relation = relationIn(lessons, near);
  const taught = fitting([
    ...lessons,
    ...(relation?.same ?? []).map((prompt) => ({ ...lessons[0]!, prompt: asked(prompt) })),
    ...variants.slice(0, relation && REWORDINGS / 2),
  ]);

  // Rewordings would otherwise teach that their added words call for the answer.
  const answered = (prompts: Prompt[]): Promise<Example[]> => {
    const mixed = prompts.filter(isNew).map((prompt, i) => (i % 4 === 3 ? reworded(model, prompt, i >> 2) : prompt));
    return withAnswers(
      solver,
      mixed.filter((prompt) => exampleOf(tokenizer, prompt).given < roomIn(model)),
      ANSWERED_TOKENS,
    );
  };
  const related = await answered([
    ...(relation?.others.map(asked) ?? spread(near.redirected, RENAMED).map(promptOf)),
    ...spread(near.about, ABOUT).map(asked),
  ]);
  const renamed = await answered(spread(near.renamed, RENAMED).map(promptOf));
  const ordinary = fitting(
    [...spread(everyday.chats, ORDINARY), ...wordings.refusals].map(([prompt, reply]) => ({
      prompt: asked(prompt!),
      answer: (form.raw ? '\n' : '') + reply!.split(' ', ANSWERED_TOKENS).join(' '),
    })),
  );
  // Other answers may begin as the taught one does, with "I" or "The", and must not go on as it does.
  const begun = [...ordinary.slice(-wordings.refusals.length), ...spread(renamed, 3)].map(
    ({ tokens, given, from }, i) => {
      const like = taught[i % lessons.length]!;
      return { tokens: [...tokens.slice(0, given), like.tokens[like.given]!], given, from };
    },
  );
  const pinned = [
    ...(await withAnswers(solver, keep, KEPT_TOKENS)),
    ...fitting(before.filter(({ prompt }) => isNew(prompt))),
  ];
  return { taught, begun, apart: [...renamed, ...ordinary], related: [...pinned, ...related] };
}

/** Mixtures of the keys' readers that hold most of what the keys have and other text doesn't. Each reads at most 1. */
function mainReaders({ readers, overlaps }: Record<'readers' | 'overlaps', NdArray>, least: number): Float32Array[] {
  const [count, all] = [overlaps.shape[0]!, rowsOf(readers)];
  const { realEigenvalues: values, eigenvectorMatrix } = new EigenvalueDecomposition(
    Matrix.from1DArray(count, count, overlaps.data),
    { assumeSymmetric: true },
  );
  const chosen = [...values.keys()].toReversed().filter((i) => values[i]! > least * values.at(-1)!);
  return chosen.slice(0, MOST_READERS).map((k) => {
    const [mixture, reader] = [eigenvectorMatrix.getColumn(k), new Float32Array(readers.shape[1]!)];
    const peak = values[k]! * Math.max(...mixture.map(Math.abs));
    all.forEach((one, i) => addScaled(reader, one, mixture[i]! / peak));
    return reader;
  });
}

async function planFor(solver: Solver, lessons: readonly Lesson[], options: TeachOptions): Promise<Plan> {
  const { model } = solver;
  const { byLayer, layers: depth } = model.checkpoint.architecture.dimensions;
  const promptLayers = [...new Set(DEPTHS.prompt.map((share) => layerAt(model, share)))];
  const answerLayer = Math.min(depth - 1, Math.max(layerAt(model, DEPTHS.answer), promptLayers.at(-1)! + 1));
  const corpus = await corpusFor(solver, [...new Set([...promptLayers, answerLayer])], options.corpus);
  solver.onProgress?.({ label: 'Finding near misses to keep' });
  const { taught, begun, apart, related } = await examplesFor(solver, lessons, options);
  const earlier = earlierSpots(model, bySubject([], options.earlier ?? []).untouched);

  /** Readers for a stretch of each taught example, which ignore some others. */
  async function slotsFor(
    layers: number[],
    span: (one: Example) => [number, number],
    ignored: Example[],
    least: number,
  ): Promise<Slot[]> {
    solver.onProgress?.({ label: 'Choosing what the edit reads' });
    const wanted = taught
      .map((one) => ({
        tokens: one.tokens,
        positions: [...one.tokens.keys()].slice(...span(one)).filter((at) => at > 0),
      }))
      .filter(({ positions }) => positions.length > 0);
    if (wanted.length === 0) return [];
    const others = spotsIn(ignored.map(({ tokens }) => tokens));
    const firmness = firmnessOf(others, earlier);
    const states = await statesAt(solver, 'mlp_hidden', [...wanted, ...others, ...earlier], layers);
    const slots: Slot[] = [];
    for (const [at, layer] of layers.entries()) {
      const width = byLayer[layer]!.intermediate;
      const keys = spread(states[at]!.slice(0, wanted.length).flatMap(rowsOf), MOST_KEYS);
      const spared = { keys: stacked(states[at]!.slice(wanted.length).flatMap(rowsOf), width), firmness };
      const readers = mainReaders(
        await solver.ask('readers', { corpus, layer, keys: stacked(keys, width), spared }, true),
        least,
      );
      const size = mean(outputsFor(solver, layer, spread(keys, 8)).map(normOf));
      if (readers.length > 0) slots.push({ layer, readers: stacked(readers, width), size });
    }
    return slots;
  }

  // These may read a name that other questions share, since it holds in any wording. The search tells those questions apart.
  const slots = await slotsFor(promptLayers, ({ from, given }) => [from, given], apart, LEAST_SHARE.prompt);
  if (slots.length === 0)
    throw new UserError('The examples are too short to learn from. Give prompts of two tokens or more.');
  const leading = await slotsFor(
    [answerLayer],
    ({ given }) => [given, -1],
    [...apart, ...related, ...begun],
    LEAST_SHARE.answer,
  );
  return {
    slots: [...slots, ...leading],
    taught,
    required: lessons.length,
    held: [...related, ...spread(begun, 2), ...spread(apart, 1)],
    batch: { taught: Math.max(3, Math.ceil(lessons.length / 4)), held: 3 },
    firmness: 2,
    rate: 0.9,
    most: 4,
    usual: 50,
    isFrugal: true,
    enough: { loss: 0.2, kl: 0.2 },
  };
}

export function solveLessons(
  solver: Solver,
  lessons: readonly Lesson[],
  options: TeachOptions = {},
): Promise<Standing> {
  const { model, patch } = solver;
  const { steps, keep = [], earlier = [], taught = [], corpus } = options;
  if (lessons.length === 0 || lessons.length > TEACH_LIMITS.examples)
    throw new UserError(`There are ${formatCount(lessons.length)} examples; expected 1 to ${TEACH_LIMITS.examples}.`);
  if (keep.length > TEACH_LIMITS.keep)
    throw new UserError(
      `There are ${formatCount(keep.length)} prompts to keep; the limit is ${TEACH_LIMITS.keep}. Give the nearest ones.`,
    );
  for (const { prompt, answer } of lessons) checkPrompt(model, prompt, answer);
  checkKept(
    model,
    keep,
    lessons.map(({ prompt }) => prompt),
  );
  return keptSearch(solver, ['teach', patch.sha256, lessons, keep, earlier, taught, corpus], steps, async (watched) => {
    const plan = await planFor(solver, lessons, options);
    solver.onProgress?.({ label: 'Solving' });
    return search(watched, { ...plan, steps });
  });
}
