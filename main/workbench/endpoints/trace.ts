import { basename } from 'node:path';
import { z } from 'zod';
import { checkFact } from '../../analysis/solve/fact';
import { factOf } from '../../analysis/solve/records';
import { callText } from '../../analysis/solve/statement';
import { subjectIn } from '../../analysis/solve/wishes';
import { askOf, changedAnswer, understoodPairs } from '../../analysis/trace/answers';
import { align, encodePair, type Pair, scoring } from '../../analysis/trace/pairs';
import { METHODS, OVER } from '../../analysis/trace/settings';
import { type Cell, trace, type Trace } from '../../analysis/trace/trace';
import { UserError } from '../../common/errors';
import { mean, sum } from '../../common/lists';
import { type CallContext, endpoint, patchHash } from '../../harness/host/endpoint';
import type { LoadedModel } from '../../harness/host/loaded-model';
import { fullPath } from '../../harness/host/paths';
import type { InferenceWork } from '../../infer/inference';
import { encodeAsked } from '../../model/frames';
import type { Patch } from '../../patch/patch-file';
import { componentEdit } from '../../script/components';
import { readPairs } from '../pair-file';
import { readPart } from '../part-reading';
import { framingLength, inVocabulary } from './probe-prompt';

const CONTINUED_TOKENS = 12;

const text = z.string().max(32_768);
const index = z.int().nonnegative();
const ids = z.array(index).max(2048);

const textPair = z.object({
  clean: text,
  corrupt: text.optional(),
  noise: text.optional(),
  start: text.optional(),
  answer: text,
  versus: text.optional(),
  place: text.optional(),
});

const tokenPair = z.object({
  clean: ids.min(1),
  corrupt: ids.min(1),
  blurred: ids,
  answer: ids,
  versus: ids.optional(),
});

const metric = z.enum(['log-probability', 'logit difference', 'logit']);

const request = z.object({
  /** Null for the base. */
  patch: patchHash.nullable(),
  pairs: z.array(textPair).min(1),
  raw: z.boolean(),
  over: z.enum(OVER),
  method: z.enum(METHODS),
  between: z.boolean().default(false),
  window: z.int().min(1).max(1024).default(1),
});

/** One pair of a trace, and one layer. `back` counts from the end of the corrupt prompt, as a trace's columns do. */
const place = z.object({ pair: tokenPair, metric, layer: index, back: z.int().negative().optional() });

/** A trace with its pairs as tokens. The chat template takes the first `own` positions. */
export interface Traced extends Trace {
  pairs: Pair[];
  own: number;
  /** Of the first pair, as far as they are scored. */
  answer: string;
  versus?: string;
}

const patchOf = (loaded: LoadedModel, hash: string | null): Patch | null => {
  const patch = hash === null ? null : loaded.patch(hash);
  return patch?.changes.length ? patch : null;
};

function checked(loaded: LoadedModel, pair: Pair): Pair {
  inVocabulary(loaded, [...pair.clean, ...pair.corrupt, ...pair.answer, ...(pair.versus ?? [])]);
  return pair;
}

/** The clean run up to the token that predicts the answer, and the position in it that a cell stands for. */
function runAt(loaded: LoadedModel, input: z.output<typeof place>): { tokens: number[]; position?: number } {
  const pair = checked(loaded, input.pair);
  const tokens = [...pair.clean, ...(input.metric === 'log-probability' ? [] : scoring(pair, input.metric).tail)];
  if (input.layer >= loaded.model.checkpoint.architecture.dimensions.layers)
    throw new UserError(`This model has no layer ${input.layer}. Trace it again.`);
  if (input.back === undefined) return { tokens };
  const position = align(loaded.model.tokenizer, pair).at(input.back) ?? -1;
  if (position >= 0) return { tokens, position };
  throw new UserError('The clean prompt of this pair has no token here. Choose another cell or another pair.');
}

/** The subject's last token, for a cell of no one token. It is -1 where the prompts don't differ. */
const lastContrasted = ({ clean, corrupt, blurred }: Pair): number =>
  clean.findLastIndex((token, i) => blurred.includes(i) || token !== corrupt.at(i - clean.length));

/** What a text ends in. */
const NAME_OR_WORD = /(?:\p{Lu}[\p{L}\p{N}]* )*\p{Lu}[\p{L}\p{N}]*$|[\p{L}\p{N}]+$/u;

/** Between the base and the patch, a lone prompt needs no answer: the two models' own are compared where they part. */
async function pairsOf(loaded: LoadedModel, input: z.output<typeof request>, work: InferenceWork) {
  const { model, inference } = loaded;
  const [patch, [first, second]] = [patchOf(loaded, input.patch), input.pairs];
  if (input.between && !patch)
    throw new UserError('The patch changes no weight, so there is nothing to compare with the base.');
  if (!input.between || second || first!.answer !== '')
    return understoodPairs(askOf(inference, patch, work), model, input.pairs, input.raw);
  const prompt = encodePair(model.tokenizer, first!, input.raw).clean;
  return { pairs: [await changedAnswer(inference, model, patch!, prompt, work)], notes: [] };
}

export const traceApi = {
  /** The user has picked this file. */
  tracePairs: endpoint(z.object({ path: fullPath }), async ({ path }, { host }) => {
    const real = await host.paths.open(path);
    return (await readPairs(real)).map((pair) => ({ ...pair, place: pair.place?.replace(real, () => basename(path)) }));
  }),

  /** A pair as the model reads it, and why its prompts can't be matched, if they can't. */
  traceTokens: endpoint(z.object({ pair: textPair, raw: z.boolean() }), async (input, { host }) => {
    const { tokenizer } = (await host.loaded()).model;
    const pair = encodePair(tokenizer, input.pair, input.raw);
    const read = (tokens: number[]) => tokens.map((id) => ({ id, piece: tokenizer.label(id) }));
    const own = framingLength(tokenizer, input.pair.clean, input.raw);
    const shown = { clean: read(pair.clean), corrupt: read(pair.corrupt), blurred: pair.blurred, own };
    try {
      return { ...shown, counterparts: align(tokenizer, pair), mismatch: undefined };
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return { ...shown, counterparts: [] as number[], mismatch: error.message };
    }
  }),

  /** It emits the estimate, and then the measured cells. The model's results are remembered, so a repeat resumes. */
  trace: endpoint(
    request,
    async (input, { host, signal, emit, onProgress }: CallContext<{ estimate: Traced } | { cells: Cell[] }>) => {
      const loaded = await host.loaded();
      const { model, inference } = loaded;
      const { patch, raw, pairs: texts, ...settings } = input;
      const { pairs, notes } = await pairsOf(loaded, input, { signal });
      const [answer, versus] = [pairs[0]!.answer, pairs[0]!.versus].map(
        (ids) => ids && (ids.length === 1 ? model.tokenizer.label(ids[0]!) : model.tokenizer.decodeContinuation(ids)),
      );
      const own = framingLength(model.tokenizer, texts[0]!.clean, raw);
      const finite = (values: number[]): void => {
        if (!values.every(Number.isFinite))
          throw new UserError(
            "The model computes NaN or infinite values on this prompt, so it can't be traced. Weaken the edit.",
          );
      };
      await trace(askOf(inference, patchOf(loaded, patch), { signal }), model, pairs, settings, {
        signal,
        onProgress,
        onEstimate(found) {
          finite([found.clean, found.corrupt ?? 0, ...found.effects.flat()]);
          emit({ estimate: { ...found, notes: [...notes, ...found.notes], pairs, own, answer: answer!, versus } });
        },
        onCells(cells) {
          finite(cells.map(({ effect }) => effect));
          emit({ cells });
        },
      });
    },
  ),

  /** The metric of a trace's clean prompts under another patch, and how that goes on from the first of them. */
  traceOutcome: endpoint(
    z.object({ patch: patchHash, pairs: z.array(tokenPair).min(1), metric }),
    async (input, { host, signal }) => {
      const loaded = await host.loaded();
      const { inference, model } = loaded;
      const patch = patchOf(loaded, input.patch);
      const sequences = input.pairs.map((pair) => {
        const { tail, termsAfter } = scoring(checked(loaded, pair), input.metric);
        return { tokens: [...pair.clean, ...tail], terms: termsAfter(pair.clean.length) };
      });
      const values = await inference.read('measure', patch, { sequences }, { signal });
      const prompts = [input.pairs[0]!.clean];
      const [written] = await inference.generate(patch, { prompts, maxNewTokens: CONTINUED_TOKENS }, { signal });
      const said = written!.filter((id) => !model.checkpoint.generation.stopIds.includes(id));
      return { metric: mean(values.map(sum)), text: model.tokenizer.decodeContinuation(said) };
    },
  ),

  traceCell: endpoint(
    place.extend({
      patch: patchHash.nullable(),
      between: z.boolean(),
      kind: z.enum(['residual', 'attention', 'mlp', 'head', 'neuron']),
      index: index.optional(),
      own: index,
    }),
    async (input, { host, signal }) => {
      const loaded = await host.loaded();
      return readPart(loaded, patchOf(loaded, input.patch), { ...input, ...runAt(loaded, input) }, signal);
    },
  ),

  componentEdit: endpoint(
    z.object({
      kind: z.enum(['attention', 'mlp', 'head', 'neuron']),
      layer: index,
      index: index.optional(),
      factor: z.number(),
    }),
    async ({ factor, ...component }, { host }) => componentEdit((await host.loaded()).model, component, factor),
  ),

  /** A statement that gives the clean prompt another answer, through a cell's layer and token. `written` is the pair as it was typed. */
  factEdit: endpoint(
    place.extend({ written: textPair, raw: z.boolean(), answer: text.min(1) }),
    async (input, { host }) => {
      const loaded = await host.loaded();
      const { model } = loaded;
      const { written, raw, pair, layer } = input;
      const asked = { prompt: written.clean, raw: raw || model.tokenizer.chatTemplate === undefined };
      const start = model.tokenizer.decodeContinuation(pair.clean.slice(encodeAsked(model.tokenizer, asked).length));
      const prompt = asked.raw ? { ...asked, prompt: asked.prompt + start } : { ...asked, start };
      const { position = lastContrasted(pair) } = runAt(loaded, input);
      const [word] = NAME_OR_WORD.exec(model.tokenizer.decodeContinuation(pair.clean.slice(0, position + 1))) ?? [];
      // A token of the chat template is no subject, so that edit goes where facts usually do.
      const isOwn = position >= 0 && word !== undefined && `${written.clean} ${start}`.includes(word);
      const fact = factOf(prompt, isOwn ? word : subjectIn(model, written.clean), input.answer);
      checkFact(model, fact);
      return callText.fact(fact, { layer: isOwn ? layer : undefined });
    },
  ),
};
