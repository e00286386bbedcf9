// One fact, by a rank-one edit of one MLP (ROME, Meng et al. 2022). A reader picks out the subject, and a search finds what to write.
import wordings from '../../../resources/solve/wordings.json';
import { UserError } from '../../common/errors';
import { groupBy } from '../../common/lists';
import { quote } from '../../common/text';
import type { Corpus } from '../../infer/moments';
import type { OpenModel } from '../../model/open';
import { normOf } from '../../tensor/summary';
import { namesIn, namesLike } from '../names';
import { positionsOfWords } from '../trace/pairs';
import { corpusFor } from './corpus';
import {
  checkKept,
  checkPrompt,
  type Example,
  exampleOf,
  meanRow,
  outputsFor,
  ownStart,
  type Prompt,
  roomIn,
  type Spot,
  spotsIn,
  stacked,
  statesAt,
  tokensOf,
} from './keys';
import { search } from './search';
import { keptSearch, layerAt, type Solver, type Standing } from './solver';

/** The share of the model's depth at which facts are edited. */
const DEPTH = 0.3;
/** How firmly the readers ignore other subjects, and the subjects of earlier edits. */
const FIRMNESS = { other: 10, earlier: 300 };
const LIKE_NAMES = 8;
/** The key is the mean over all rewordings, and the search runs on so many of them. */
const FITTED_REWORDINGS = 3;

export interface Fact {
  prompt: Prompt;
  subject: string;
  /** What should follow the prompt, as it stands. */
  to: string;
}

export interface FactOptions {
  layer?: number;
  steps?: number;
  /** The user's ordinary text. */
  corpus?: string;
  /** Prompts whose answers must stay as they are. */
  keep?: readonly Prompt[];
  /** Facts that were edited before, which must still hold. */
  earlier?: readonly Fact[];
}

export const factLayer = (model: OpenModel): number => layerAt(model, DEPTH);

/** The last token of each mention of the subject, where a model has gathered what it knows of it. */
function subjectEnds({ tokenizer }: OpenModel, prompt: Prompt, subject: string): Spot {
  const tokens = tokensOf(tokenizer, prompt);
  // A system prompt may have the same words, and they are not the user's.
  const start = prompt.raw ? 0 : ownStart(tokenizer, prompt);
  const all = positionsOfWords(tokenizer, tokens.slice(start), subject).map((at) => start + at);
  return { tokens, positions: all.filter((at) => !all.includes(at + 1)) };
}

export function checkFact(model: OpenModel, { prompt, subject, to }: Fact): void {
  checkPrompt(model, prompt, to);
  if (subject.trim() === '' || !`${prompt.prompt}\n${prompt.start ?? ''}`.includes(subject.trim()))
    throw new UserError(
      `The prompt ${quote(prompt.prompt)} doesn't have the subject ${quote(subject)}. Copy the subject from it, with its capitals.`,
    );
  subjectEnds(model, prompt, subject);
}

/** The prompt, and then the same after other sentences, which make the key that of the subject and not of its place. */
function rewordings(model: OpenModel, { prompt, subject, to }: Fact): Prompt[] {
  const room = roomIn(model) - model.tokenizer.encodeContinuation(to).length;
  const others = wordings.leads.map((lead): Prompt => ({ ...prompt, prompt: `${lead} ${prompt.prompt.trimStart()}` }));
  // A chat model that learns a sentence should also say it in a chat.
  if (prompt.raw && model.tokenizer.chatTemplate !== undefined)
    others.unshift(
      ...wordings.asking.map((wording) => ({
        prompt: wording.replace('{name}', () => subject.trim()),
        start: prompt.prompt.trimStart(),
      })),
    );
  return [prompt, ...others.filter((other) => tokensOf(model.tokenizer, other).length <= room)];
}

/**
 * For each key of the facts on one subject, the tokens that it is the mean of. There is one key, unless the subject is a
 * text's first token. A model holds that token unlike any other, so the token after it then gets a key of its own.
 */
export function keySpots(model: OpenModel, facts: readonly Fact[]): Spot[][] {
  const all = facts.flatMap((fact) =>
    rewordings(model, fact).map((prompt) => subjectEnds(model, prompt, fact.subject)),
  );
  const later = all.map((spot) => ({ ...spot, positions: spot.positions.filter((at) => at > 0) }));
  const opening = all
    .filter(({ tokens, positions }) => positions[0] === 0 && tokens.length > 1)
    .map((spot) => ({ ...spot, positions: [1] }));
  return [later.filter(({ positions }) => positions.length > 0), opening].filter(({ length }) => length > 0);
}

const isSameQuestion = (a: Fact, b: Fact): boolean => a.prompt.prompt === b.prompt.prompt;

/** Facts by subject, with the earlier ones on it that still stand. A later answer to a question replaces an earlier one. */
export function bySubject(facts: readonly Fact[], earlier: readonly Fact[]): { edited: Fact[][]; untouched: Fact[][] } {
  const groups = [...groupBy([...earlier, ...facts], ({ subject }) => subject.trim()).values()].map((group) =>
    group.filter((fact, i) => !group.slice(i + 1).some((later) => isSameQuestion(fact, later))).toReversed(),
  );
  const isEdited = ([latest]: Fact[]): boolean => facts.includes(latest!);
  return { edited: groups.filter(isEdited), untouched: groups.filter((group) => !isEdited(group)) };
}

/** The prompt on other subjects, among them some that end in the same word. */
export async function neighbours(model: OpenModel, { prompt, subject }: Fact): Promise<Prompt[]> {
  const words = subject.trim().split(/\s+/);
  const isOneName =
    words.length === 1 &&
    model.tokenizer.encodeContinuation(` ${words[0]}`).length === 1 &&
    namesIn(model.tokenizer, words[0]!).length > 0;
  const others = [
    ...wordings.names,
    ...(words.length > 1 ? wordings.firsts.map((first) => `${first} ${words.at(-1)}`) : []),
    ...(isOneName ? (await namesLike(model, words[0]!)).slice(0, LIKE_NAMES) : []),
  ];
  const swap = (text: string, other: string): string => text.replaceAll(subject.trim(), () => other);
  return others
    .filter((other) => !other.includes(subject.trim()))
    .map((other) => ({
      ...prompt,
      prompt: swap(prompt.prompt, other),
      start: prompt.start && swap(prompt.start, other),
    }));
}

/** Prompts with the start of what the model answers now. */
export async function withAnswers(solver: Solver, prompts: readonly Prompt[], count: number): Promise<Example[]> {
  const all = prompts.map((prompt) => exampleOf(solver.model.tokenizer, prompt));
  if (all.length === 0) return [];
  const room = solver.model.checkpoint.architecture.dimensions.context - Math.max(...all.map(({ given }) => given));
  const answers =
    room > 0
      ? await solver.generate({ prompts: all.map(({ tokens }) => tokens), maxNewTokens: Math.min(count, room) })
      : [];
  return all.map((one, i) => ({ ...one, tokens: [...one.tokens, ...(answers[i] ?? [])] }));
}

export const firmnessOf = (others: readonly Spot[], earlier: readonly Spot[]): number[] =>
  [...others, ...earlier].flatMap(({ positions }, i) =>
    positions.map(() => FIRMNESS[i < others.length ? 'other' : 'earlier']),
  );

export const KEPT_TOKENS = 16;

/** The edit for the facts on one subject. `others` are the keys of other edits, which it must not read. */
async function solveSubject(
  solver: Solver,
  facts: readonly Fact[],
  {
    layer,
    corpus,
    steps,
    keep = [],
    others: earlier = [],
  }: { layer: number; corpus: Corpus; steps?: number; keep?: readonly Prompt[]; others?: readonly Spot[] },
): Promise<Standing> {
  const { model } = solver;
  const { tokenizer, checkpoint } = model;
  const [fact, { intermediate }] = [facts[0]!, checkpoint.architecture.dimensions.byLayer[layer]!];
  const { subject } = fact;
  const fromSubject = (prompt: Prompt, answer = ''): Example => ({
    ...exampleOf(tokenizer, prompt, answer),
    from: subjectEnds(model, prompt, subject).positions[0]!,
  });
  const reworded = facts.flatMap((one) =>
    rewordings(model, one)
      .slice(1, 1 + FITTED_REWORDINGS)
      .map((prompt) => fromSubject(prompt, one.to)),
  );
  const taught = [...facts.map(({ prompt, to }) => fromSubject(prompt, to)), ...reworded];

  // What else the model says of the subject is held by the search, and everything else by the reader.
  const isOnSubject = ({ prompt }: Prompt): boolean => prompt.includes(subject.trim());
  const about = (fact.prompt.raw ? wordings.plainly : wordings.about)
    .map((wording) => ({ ...fact.prompt, prompt: wording.replace('{name}', () => subject.trim()), start: undefined }))
    .filter(
      (prompt) =>
        !facts.some((one) => one.prompt.prompt === prompt.prompt) &&
        tokensOf(tokenizer, prompt).length <= roomIn(model),
    )
    .map((prompt) => fromSubject(prompt));
  const pinned = await withAnswers(solver, keep, KEPT_TOKENS);
  const held = [...pinned, ...about];
  const apart = pinned.filter((_, i) => !isOnSubject(keep[i]!));

  const wanted = keySpots(model, facts);
  const near = (await neighbours(model, fact))
    .map((prompt) => tokensOf(tokenizer, prompt))
    .filter(({ length }) => length <= roomIn(model));
  const { tokens: own, positions: ends } = subjectEnds(model, fact.prompt, subject);
  // What follows the subject is much the same for every subject, so a few stand for all.
  const after = own.length - 1 - ends.at(-1)!;
  const others = near.map((tokens, i) => (i % 4 === 0 ? tokens : tokens.slice(0, tokens.length - after)));
  const spared = spotsIn([own, ...others], (text, at) => text === 0 && at >= Math.max(1, ends[0]!));
  const firm = [...spotsIn(apart.map(({ tokens }) => tokens)), ...earlier];
  const [states] = await statesAt(solver, 'mlp_hidden', [...wanted.flat(), ...spared, ...firm], [layer]);
  const left = [...states!];
  const keys = wanted.map(({ length }) => meanRow(left.splice(0, length)));
  const firmness = firmnessOf(spared, firm);
  const { readers } = await solver.ask(
    'readers',
    {
      corpus,
      layer,
      keys: stacked(keys, intermediate),
      spared: {
        keys: stacked(
          left.map(({ data }) => data),
          intermediate,
        ),
        firmness,
      },
      ridge: 1e-3,
    },
    true,
  );
  const size = normOf(outputsFor(solver, layer, [keys[0]!])[0]!);
  return search(solver, {
    slots: [{ layer, readers, size }],
    taught,
    required: facts.length,
    held,
    batch: { taught: 2, held: 1 },
    firmness: 0.2,
    rate: 0.9,
    most: 4,
    enough: { loss: 0.1, kl: keep.some(isOnSubject) ? 0.1 : Infinity },
    usual: 20,
    steps,
  });
}

export function solveFact(solver: Solver, fact: Fact, options: FactOptions = {}): Promise<Standing> {
  const { model, patch } = solver;
  const { layer = factLayer(model), steps, keep = [], earlier = [] } = options;
  checkFact(model, fact);
  checkKept(model, keep, [fact.prompt]);
  return keptSearch(
    solver,
    ['fact', patch.sha256, fact, layer, keep, earlier, options.corpus],
    steps,
    async (watched) => {
      const corpus = await corpusFor(solver, [layer], options.corpus);
      const { edited, untouched } = bySubject([fact], earlier);
      solver.onProgress?.({ label: 'Solving' });
      return solveSubject(watched, edited[0]!, { layer, corpus, steps, keep, others: earlierSpots(model, untouched) });
    },
  );
}

/** The subject's last token in the very prompts that were edited. */
export const earlierSpots = (model: OpenModel, groups: readonly Fact[][]): Spot[] =>
  groups.flatMap((facts) => keySpots(model, facts).flatMap((spots) => spots.slice(0, 2)));
