import { UserError } from '../common/errors';
import { factorInputs, LAYER_EMBEDDING_INPUTS } from '../compute/graph';
import { type NdArray, sizeOf, zeros } from '../tensor/array';
import { addScaled } from '../tensor/low-rank';
import type { Step } from './attention';
import { positionsOf } from './embeddings';
import type { GradientSink } from './head';
import type { Variant } from './variant';

/** The gradients of weights and low-rank factors, summed over tokens and steps. */
export class Sums implements GradientSink {
  private readonly tensors: { name: string; layer: number; start: number; stop: number; array: NdArray }[];
  private readonly factors = new Map<string, { layer: number; data?: Float32Array }>();

  constructor(
    private readonly variant: Variant,
    tensors: readonly { tensor: string; rows?: readonly [start: number, stop: number] }[],
    adapted: readonly string[],
  ) {
    const { architecture } = variant.checkpoint;
    this.tensors = tensors.map(({ tensor, rows }) => {
      const { name, shape } = variant.weights.tensor(tensor);
      if (!architecture.shapes.has(name))
        throw new UserError(`${name} is no part of the text model, so no text depends on it. Choose another tensor.`);
      const [start, stop] = rows ?? [0, shape[0]!];
      const layer = this.isTable(name) ? 0 : (variant.layerOf(name) ?? architecture.dimensions.layers);
      return { name, layer, start, stop, array: zeros([stop - start, ...shape.slice(1)]) };
    });
    for (const tensor of adapted)
      for (const name of Object.values(factorInputs(tensor)))
        this.factors.set(name, { layer: variant.layerOf(tensor)! });
  }

  /** For each that is wanted, the first layer that depends on it. */
  get layers(): number[] {
    return [...this.tensors, ...this.factors.values()].map(({ layer }) => layer);
  }

  get weights(): NdArray[] {
    return this.tensors.map(({ array }) => array);
  }

  get wantsEmbedding(): boolean {
    return this.tensors.some(({ name }) => this.isTable(name));
  }

  factor(name: string): Float32Array {
    return this.factors.get(name)!.data!;
  }

  /** What is wanted of a layer, or with the number of layers of the head. */
  namesIn(layer: number): string[] {
    const tensors = this.tensors
      .filter((one) => one.layer === layer && !this.isTable(one.name))
      .map(({ name }) => name);
    return [...new Set(tensors), ...[...this.factors].flatMap(([name, one]) => (one.layer === layer ? [name] : []))];
  }

  wants(name: string, rows?: readonly number[]): boolean {
    return this.tensors.some(
      (one) => one.name === name && (rows?.some((row) => row >= one.start && row < one.stop) ?? true),
    );
  }

  /** Adds the gradient of a whole tensor or factor, or of these rows of a tensor from one of their columns on. */
  add(name: string, gradient: Float32Array, rows?: readonly number[], times = 1, column = 0): void {
    const factor = this.factors.get(name);
    if (factor) addScaled((factor.data ??= new Float32Array(gradient.length)), gradient, times);
    for (const { start, stop, array } of this.tensors.filter((one) => one.name === name)) {
      const width = sizeOf(array.shape.slice(1));
      const given = gradient.length / (rows?.length ?? 1);
      if (!rows) addScaled(array.data, gradient.subarray(start * width), times);
      for (const [i, row] of rows?.entries() ?? [])
        if (row >= start && row < stop)
          addScaled(
            array.data.subarray((row - start) * width + column).subarray(0, given),
            gradient.subarray(i * given),
            times,
          );
    }
  }

  /** From the gradient of what enters the first layer. */
  addEmbedding(step: Step<unknown>, gradient: Float32Array): void {
    const { embedding, embeddingScale, positions } = this.variant.checkpoint.architecture;
    this.add(embedding, gradient, step.tokens, embeddingScale);
    if (positions) this.add(positions, gradient, positionsOf(step));
  }

  /** The gradients that are wanted of a layer for what its own embeddings are made of, each with what adds it to its tensor's. */
  ofLayerEmbeddings(layer: number, { tokens }: Step<unknown>): Map<string, (gradient: Float32Array) => void> {
    const { layerEmbeddings, embedding, embeddingScale } = this.variant.checkpoint.architecture;
    if (!layerEmbeddings) return new Map();
    const { table, projection, norm, width } = layerEmbeddings;
    const rows = Array.from({ length: width }, (_, i) => layer * width + i);
    const all: [tensor: string, name: string, add: (gradient: Float32Array) => void][] = [
      [embedding, LAYER_EMBEDDING_INPUTS.embedded, (gradient) => this.add(embedding, gradient, tokens, embeddingScale)],
      [table, LAYER_EMBEDDING_INPUTS.looked, (gradient) => this.add(table, gradient, tokens, 1, layer * width)],
      [projection, projection, (gradient) => this.add(projection, gradient, rows)],
      [norm, norm, (gradient) => this.add(norm, gradient)],
    ];
    return new Map(all.flatMap(([tensor, name, add]) => (this.wants(tensor) ? [[name, add]] : [])));
  }

  /** Whether it makes what the layers are given of a token. */
  private isTable(name: string): boolean {
    const { embedding, positions, layerEmbeddings: own } = this.variant.checkpoint.architecture;
    return [embedding, positions, own?.table, own?.projection, own?.norm].includes(name);
  }
}
