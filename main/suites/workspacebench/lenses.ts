// A lens turns the residual after a layer, at one position, into a readout.
import { UserError } from '../../common/errors';
import { sha256 } from '../../common/hash';
import type { OpenModel } from '../../engine/open';
import type { LocalInference } from '../../patch/inference';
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

export type LensEngine = Pick<LocalInference, 'capture' | 'unembed' | 'describe'>;

/** Whose weights turn a vector into a readout: those that made it, or the unpatched ones. */
type Reader = Lens['stamp']['reader'];

interface Cell {
  sequence: Sequence;
  layer: number;
  position: number;
}

/** `vectors` has a row for each cell. */
type ReadCells = (cells: readonly Cell[], vectors: Float32Array, signal?: AbortSignal) => Promise<Readout[]>;

const MAX_K = 100;
/** Bounds the residuals held at once, unless one sequence has more. */
const MAX_VALUES = 1 << 23;

/** Raise it with any change to how the prose lens reads. */
const PROSE_VERSION = 1;
const TEMPERATURE = 0.7;
const BEFORE = 'Ouagadougou: Ouagadougou\nhurdy-gurdy: hurdy-gurdy\n';
const PLACEHOLDER = 'X';
const AFTER = ':';
/** The share of the model's depth at which a vector enters. */
const DEPTH = 1 / 16;
const GAIN = 1;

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
      const captured = await engine.capture(patch, { sequences: group, layers, kinds: ['residual'] }, { signal });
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
    (await engine.unembed(reader === 'own' ? patch : null, { vectors, k }, { signal })).map(({ ids, logits }) => ({
      tokens: ids.map((id) => (pieces[id] ??= model.tokenizer.piece(id))),
      scores: logits.map((logit) => Number(logit.toFixed(4))),
    }));
  return { stamp: { name: 'logit', reader, k }, read: reading(model, engine, patch, readCells) };
}

/** What the model writes when the vector stands in for a word of a describing prompt, as in Patchscopes and SelfIE. */
export function proseLens(
  model: OpenModel,
  engine: LensEngine,
  patch: PatchBytes | null,
  { samples, maxNewTokens, reader }: { samples: number; maxNewTokens: number; reader: Reader },
): Lens {
  checkCount('samples', samples);
  checkCount('new tokens', maxNewTokens);
  const { tokenizer, checkpoint } = model;
  const layer = Math.round(DEPTH * checkpoint.architecture.dimensions.layers);
  const request = {
    prompt: tokenizer.encodeLiteral(BEFORE + PLACEHOLDER + AFTER),
    place: { positions: [tokenizer.encodeLiteral(BEFORE + PLACEHOLDER).length - 1], layer, gain: GAIN },
    maxNewTokens,
    // They only save time: the text is cut at its first line end, whichever token holds that.
    stopIds: ['\n', '\n\n', '.\n', '.\n\n'].flatMap((text) => tokenizer.find(text) ?? []),
  };
  const seedOf = ({ sequence, layer: from, position }: Cell): string =>
    `${sha256(sequence.tokens.slice(0, position + 1).join())} ${from}`;

  const readCells: ReadCells = async (cells, vectors, signal) => {
    const readouts = cells.map(() => ({ samples: [] as string[] }));
    for (let sample = 0; sample < samples; sample++) {
      const sampling =
        sample === 0
          ? undefined
          : { temperature: TEMPERATURE, topP: 1, seeds: cells.map((cell) => `${seedOf(cell)} ${sample}`) };
      const answers = await engine.describe(
        reader === 'own' ? patch : null,
        { ...request, vectors, sampling },
        { signal },
      );
      answers.forEach((answer, i) => readouts[i]!.samples.push(tokenizer.decode(answer).split('\n')[0]!.trim()));
    }
    return readouts;
  };
  return {
    stamp: { name: 'prose', reader, version: PROSE_VERSION, samples, maxNewTokens },
    read: reading(model, engine, patch, readCells),
  };
}
