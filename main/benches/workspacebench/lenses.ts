// A lens turns the residual after a layer, at one position, into a readout.
import { UserError } from '../../common/errors';
import { sha256 } from '../../common/hash';
import type { Inference } from '../../infer/inference';
import type { OpenModel } from '../../model/open';
import type { PatchBytes } from '../../patch/patch-file';
import { concatenate } from '../../tensor/array';

export type Readout = { tokens: string[]; scores: number[] } | { samples: string[] };

export interface Sequence {
  tokens: readonly number[];
  /** Absolute. */
  positions: readonly number[];
}

export interface Lens {
  /** All that decides a readout besides the weights and the cell. */
  stamp: { name: 'logit' | 'prose'; reader: 'own' | 'base' } & Record<string, string | number>;
  /** By sequence, then layer, then position. */
  read(sequences: readonly Sequence[], layers: readonly number[], signal?: AbortSignal): Promise<Readout[][][]>;
}

export type LensEngine = Pick<Inference, 'read'>;

/** Whose weights turn a vector into a readout: those that made it, or the unpatched ones. */
type Reader = Lens['stamp']['reader'];

interface Cell {
  sequence: Sequence;
  layer: number;
  position: number;
}

/** `vectors` has a row for each cell. */
type ReadCells = (cells: readonly Cell[], vectors: Float32Array, signal?: AbortSignal) => Promise<Readout[]>;

interface DescribingPrompt {
  before: string;
  /** The vector replaces each of its tokens. */
  placeholder: string;
  after: string;
  /** The layer that a vector enters, given the one that it left and the model's number of them. */
  entry(from: number, layers: number): number;
  gain?: number;
}

const MAX_K = 100;
/** Bounds the residuals held at once, unless one sequence has more. */
const MAX_VALUES = 1 << 23;

/** Raise it with any change to how the prose lens reads. */
const PROSE_VERSION = 2;
const TEMPERATURE = 0.7;

// Chosen on SmolLM2-360M-Instruct, with prompts from no bank. A vector holds both what was just read and what comes
// next, and no one prompt drew out both. The first names what was read (a corrected word, a bridge entity) from middle
// layers, and needs the vector early, loud and repeated. The second finishes the next phrase from late layers, and needs
// it as it was. The examples are often echoed, so they are obscure.
const PROMPTS: readonly DescribingPrompt[] = [
  {
    before: 'hurdy-gurdy: hurdy-gurdy\nZeno of Elea: Zeno of Elea\n',
    placeholder: '? ? ?',
    after: ':',
    entry: (_, layers) => Math.round(layers / 16),
    gain: 3,
  },
  { before: 'The answer', placeholder: ' is', after: '', entry: (from, layers) => Math.min(from + 1, layers - 1) },
];

function checkCount(what: string, count: number, most = Infinity): void {
  if (Number.isInteger(count) && count >= 1 && count <= most) return;
  const range = most < Infinity ? `from 1 to ${most}` : 'of 1 or more';
  throw new UserError(`Found ${count} as a lens's number of ${what}; expected a whole number ${range}.`);
}

function checkIndices(what: string, indices: readonly number[], count: number): void {
  const stray = indices.find((index) => !Number.isInteger(index) || index < 0 || index >= count);
  if (stray !== undefined) throw new UserError(`Found ${what} ${stray}; expected one from 0 to ${count - 1}.`);
}

function* groupsOf(sequences: readonly Sequence[], mostPositions: number): Generator<Sequence[]> {
  let [group, positions] = [[] as Sequence[], 0];
  for (const sequence of sequences) {
    if (group.length > 0 && positions + sequence.positions.length > mostPositions) {
      yield group;
      [group, positions] = [[], 0];
    }
    group.push(sequence);
    positions += sequence.positions.length;
  }
  if (group.length > 0) yield group;
}

function reading(model: OpenModel, engine: LensEngine, patch: PatchBytes | null, readCells: ReadCells): Lens['read'] {
  const { dimensions } = model.checkpoint.architecture;
  return async (sequences, layers, signal) => {
    checkIndices('layer', layers, dimensions.layers);
    for (const { tokens, positions } of sequences) checkIndices('position', positions, tokens.length);
    const wanted = sequences
      .filter(({ positions }) => positions.length * layers.length > 0)
      .map(({ tokens, positions }) => ({ tokens, positions }));
    const readouts: Readout[][] = [];
    for (const group of groupsOf(wanted, MAX_VALUES / (dimensions.hidden * layers.length))) {
      const captured = await engine.read(
        'capture',
        patch,
        { sequences: group, layers, kinds: ['residual'] },
        { signal },
      );
      const vectors = captured.flatMap(({ activations }) => layers.map((layer) => activations[layer]!.residual!.data));
      const cells = group.flatMap((sequence) =>
        layers.flatMap((layer) => sequence.positions.map((position) => ({ sequence, layer, position }))),
      );
      readouts.push(await readCells(cells, concatenate(vectors), signal));
    }
    const all = readouts.flat();
    let next = 0;
    return sequences.map(({ positions }) => layers.map(() => all.slice(next, (next += positions.length))));
  };
}

/** The likeliest tokens through the final norm and the output matrix. */
export function logitLens(
  model: OpenModel,
  engine: LensEngine,
  patch: PatchBytes | null,
  { k, reader }: { k: number; reader: Reader },
): Lens {
  checkCount('tokens', k, MAX_K);
  const pieces: string[] = [];
  const readCells: ReadCells = async (_, vectors, signal) =>
    (await engine.read('unembed', reader === 'own' ? patch : null, { vectors, k }, { signal })).map(
      ({ ids, logits }) => ({
        tokens: ids.map((id) => (pieces[id] ??= model.tokenizer.piece(id))),
        scores: logits.map((logit) => Number(logit.toFixed(4))),
      }),
    );
  return { stamp: { name: 'logit', reader, k }, read: reading(model, engine, patch, readCells) };
}

/**
 * What the model writes when the vector stands in for a word of a describing prompt, as in Patchscopes and SelfIE.
 * Samples take the prompts in turn. Each prompt's first is greedy.
 */
export function proseLens(
  model: OpenModel,
  engine: LensEngine,
  patch: PatchBytes | null,
  { samples, maxNewTokens, reader }: { samples: number; maxNewTokens: number; reader: Reader },
): Lens {
  checkCount('samples', samples);
  checkCount('new tokens', maxNewTokens);
  const { tokenizer, checkpoint } = model;
  const { layers, hidden } = checkpoint.architecture.dimensions;
  // They only save time: the text is cut at its first line end, whichever token holds that.
  const stopIds = ['\n', '\n\n', '.\n', '.\n\n'].flatMap((text) => tokenizer.find(text) ?? []);
  const seedOf = ({ sequence, layer: from, position }: Cell): string =>
    `${sha256(sequence.tokens.slice(0, position + 1).join())} ${from}`;

  const readCells: ReadCells = async (cells, vectors, signal) => {
    const readouts = cells.map(() => ({ samples: [] as string[] }));
    for (let sample = 0; sample < samples; sample++) {
      const { before, placeholder, after, entry, gain } = PROMPTS[sample % PROMPTS.length]!;
      const [start, replaced] = [tokenizer.encodeLiteral(before), tokenizer.encodeContinuation(placeholder)];
      const prompt = [...start, ...replaced, ...tokenizer.encodeContinuation(after)];
      const positions = replaced.map((_, i) => start.length + i);
      const entries = cells.map((cell) => entry(cell.layer, layers));
      for (const layer of new Set(entries)) {
        const rows = [...entries.keys()].filter((row) => entries[row] === layer);
        const sampling =
          sample < PROMPTS.length
            ? undefined
            : { temperature: TEMPERATURE, topP: 1, seeds: rows.map((row) => `${seedOf(cells[row]!)} ${sample}`) };
        const request = {
          vectors: concatenate(rows.map((row) => vectors.subarray(row * hidden, (row + 1) * hidden))),
          prompt,
          place: { positions, layer, gain },
          maxNewTokens,
          stopIds,
          sampling,
        };
        const answers = await engine.read('describe', reader === 'own' ? patch : null, request, { signal });
        answers.forEach((answer, i) =>
          readouts[rows[i]!]!.samples.push(tokenizer.decode(answer).split('\n')[0]!.trim()),
        );
      }
    }
    return readouts;
  };
  return {
    stamp: { name: 'prose', reader, version: PROSE_VERSION, samples, maxNewTokens },
    read: reading(model, engine, patch, readCells),
  };
}
