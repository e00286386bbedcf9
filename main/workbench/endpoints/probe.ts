import { z } from 'zod';
import { ask } from '../../harness/workspace/ask';
import { MAX_NEW_TOKENS } from '../../benches/iwibench/episode';
import { benchOn } from '../../benches/iwibench/hosted';
import { bankItems, itemKey } from '../../benches/workspacebench/endpoints';
import { UserError } from '../../common/errors';
import { formatCount } from '../../common/text';
import { type CallContext, endpoint, patchHash } from '../../harness/host/endpoint';
import type { LoadedModel } from '../../harness/host/loaded-model';
import type { Captured } from '../../infer/capture';
import type { Patch } from '../../patch/patch-file';
import { softmax, topIndices } from '../../tensor/summary';
import { codeFor, ids, index, inVocabulary, ownFrom, prompt, promptTokens, text } from './probe-prompt';

/** Tokens, and one of them. */
const place = z.object({ patch: patchHash, tokens: ids, position: index });

const NEXT_TOKENS = 10;
const TOP_NEURONS = 30;
const LENS_POSITIONS = 8;
/** As many as WorkspaceBench reads. */
const LENS_GUESSES = 10;
const MAX_READ_CELLS = 2000;

function tokensUpTo(loaded: LoadedModel, { tokens, position }: z.output<typeof place>): number[] {
  if (position >= tokens.length)
    throw new UserError(`Found the position ${position}; the text has ${tokens.length} tokens.`);
  return inVocabulary(loaded, tokens.slice(0, position + 1));
}

/** Runs `job` on the base, and on the patch unless that is empty. */
async function bothSides<T>(loaded: LoadedModel, hash: string, job: (patch: Patch | null) => Promise<T>) {
  const patch = loaded.patch(hash);
  const base = await job(null);
  return { base, patched: patch.changes.length > 0 ? await job(patch) : base };
}

/** One capture serves the next tokens and the neurons. */
async function atPlace(loaded: LoadedModel, input: z.output<typeof place>, signal: AbortSignal) {
  const sequences = [{ tokens: tokensUpTo(loaded, input), positions: [input.position] }];
  const layers = Array.from({ length: loaded.model.checkpoint.architecture.dimensions.layers }, (_, layer) => layer);
  return bothSides(loaded, input.patch, async (patch): Promise<Captured> => {
    const request = { sequences, layers, kinds: ['mlp_hidden'] as const, logits: true };
    return (await loaded.inference.read('capture', patch, request, { signal }))[0]!;
  });
}

export const probeApi = {
  /** `patch` is null for the base. */
  answer: endpoint(
    prompt.extend({ patch: patchHash.nullable(), maxNewTokens: z.int().min(1).max(MAX_NEW_TOKENS) }),
    async (input, { host, signal, emit }: CallContext<string>) => {
      const loaded = await host.loaded();
      const patch = input.patch === null ? null : loaded.patch(input.patch);
      const asked = { ...input, tokens: promptTokens(loaded, input) };
      let tokens: number[] = [];
      const answers = await ask(
        loaded.model,
        (request, work) => loaded.inference.generate(patch, request, work),
        [asked],
        {
          signal,
          maxNewTokens: input.maxNewTokens,
          cache: patch ? undefined : benchOn(loaded, host).pristine,
          onText(_, soFar, __, written) {
            tokens = [...written];
            emit(soFar);
          },
        },
      );
      if (loaded.model.checkpoint.generation.stopIds.includes(tokens.at(-1)!)) tokens.pop();
      return { text: answers.get(asked)!, tokens };
    },
  ),

  /** A prompt and the start of an answer as the model reads them. `own` is where the user's words begin. */
  tokens: endpoint(prompt.extend({ answer: ids }), async (input, { host }) => {
    const loaded = await host.loaded();
    const { tokenizer } = loaded.model;
    const [read, answer] = [promptTokens(loaded, input), inVocabulary(loaded, input.answer)];
    return {
      pieces: [...read, ...answer].map((id) => ({ id, piece: tokenizer.label(id) })),
      own: ownFrom(tokenizer, input),
      promptLength: read.length,
      code: { prompt: codeFor(loaded, input, []), whole: codeFor(loaded, input, answer) },
    };
  }),

  /** How a word is read after a space. */
  pieces: endpoint(z.object({ word: text }), async ({ word }, { host }) => {
    const { tokenizer } = (await host.loaded()).model;
    return tokenizer.encodeContinuation(` ${word.trim()}`).map((id) => tokenizer.label(id));
  }),

  nextTokens: endpoint(place, async (input, { host, signal }) => {
    const loaded = await host.loaded();
    const captured = await atPlace(loaded, input, signal);
    const [base, patched] = [softmax(captured.base.logits!.data), softmax(captured.patched.logits!.data)];
    return topIndices(
      base.map((value, id) => Math.max(value, patched[id]!)),
      NEXT_TOKENS,
    ).map((id) => ({
      id,
      piece: loaded.model.tokenizer.label(id),
      base: base[id]!,
      patched: patched[id]!,
    }));
  }),

  neurons: endpoint(
    place.extend({ by: z.enum(['activation', 'change']), layer: index.optional() }),
    async (input, { host, signal }) => {
      const { base, patched } = await atPlace(await host.loaded(), input, signal);
      const layers = Object.keys(base.activations)
        .map(Number)
        .filter((layer) => layer === (input.layer ?? layer));
      const neurons = layers.flatMap((layer) => {
        const [before, after] = [base, patched].map(({ activations }) => activations[layer]!.mlp_hidden!.data) as [
          Float32Array,
          Float32Array,
        ];
        const sizes = before.map((value, i) =>
          input.by === 'change' ? Math.abs(after[i]! - value) : Math.max(Math.abs(value), Math.abs(after[i]!)),
        );
        return topIndices(sizes, TOP_NEURONS).map((neuron) => ({
          layer,
          neuron,
          size: sizes[neuron]!,
          base: before[neuron]!,
          patched: after[neuron]!,
        }));
      });
      return neurons
        .filter(({ size }) => size > 0)
        .toSorted((a, b) => b.size - a.size)
        .slice(0, TOP_NEURONS);
    },
  ),

  /** For the few positions that end at `position`. A cell's `rank` is that of the item's hidden content, or 0. */
  lens: endpoint(place.extend({ item: itemKey.optional() }), async (input, { host, signal }) => {
    const item = input.item && (await (await bankItems()).openItem(host, input.item));
    const loaded = await host.loaded();
    const tokens = tokensUpTo(loaded, input);
    const positions = tokens.map((_, position) => position).slice(-LENS_POSITIONS);
    const sides = await bothSides(loaded, input.patch, async (patch) => {
      const layers = await loaded.inference.read(
        'lens',
        patch,
        { tokens, positions, guesses: LENS_GUESSES },
        { signal },
      );
      return layers.map((cells) =>
        cells.map((guesses) => ({
          guesses: guesses.map(({ id, probability }) => ({ piece: loaded.model.tokenizer.label(id), probability })),
          rank: item?.rankIn(guesses) ?? 0,
        })),
      );
    });
    return { positions, ...sides };
  }),

  /** Of the cells that WorkspaceBench reads, those that name the item's hidden content, the lowest layer first. */
  hiddenCells: endpoint(z.object({ patch: patchHash, item: itemKey }), async (input, { host, signal }) => {
    const loaded = await host.loaded();
    const { plan, rankIn } = await (await bankItems()).openItem(host, input.item);
    const { positions, layers } = plan;
    const count = positions.length * layers.length;
    if (count > MAX_READ_CELLS)
      throw new UserError(
        `The benchmark reads ${formatCount(count)} cells of this item; the probe sums up at most ${formatCount(MAX_READ_CELLS)}. The grid is marked all the same.`,
      );
    const request = { tokens: plan.tokens.slice(0, positions.at(-1)! + 1), positions, layers, guesses: LENS_GUESSES };
    return bothSides(loaded, input.patch, async (patch) => {
      const read = await loaded.inference.read('lens', patch, request, { signal });
      return layers
        .flatMap((layer, i) => positions.map((position, j) => ({ layer, position, rank: rankIn(read[i]![j]!) })))
        .filter(({ rank }) => rank > 0)
        .toSorted((a, b) => a.layer - b.layer || a.rank - b.rank);
    });
  }),

  /** One head's pattern, or the mean of all: [queries × keys], in thousandths. And each head's row for the last query. */
  attention: endpoint(place.extend({ layer: index, head: index.optional() }), async (input, { host, signal }) => {
    const loaded = await host.loaded();
    const { layers, byLayer } = loaded.model.checkpoint.architecture.dimensions;
    const { layer, head } = input;
    const { heads } = byLayer[Math.min(layer, layers - 1)]!;
    if (layer >= layers || (head ?? 0) >= heads)
      throw new UserError(`This model has ${layers} layers, and this one ${heads} heads. Choose another.`);
    const tokens = tokensUpTo(loaded, input);
    const cells = tokens.length ** 2;
    return bothSides(loaded, input.patch, async (patch) => {
      const { data } = await loaded.inference.read('attention', patch, { tokens, layer }, { signal });
      const all = Array.from({ length: heads }, (_, i) => data.subarray(i * cells, (i + 1) * cells));
      const chosen = head === undefined ? all : [all[head]!];
      return {
        pattern: Array.from({ length: cells }, (_, i) =>
          Math.round((1000 * chosen.reduce((sum, one) => sum + one[i]!, 0)) / chosen.length),
        ),
        byHead: all.flatMap((one) =>
          Array.from(one.subarray(cells - tokens.length), (weight) => Math.round(1000 * weight)),
        ),
      };
    });
  }),
};
