import { LRUCache } from 'lru-cache';
import { oncePer } from '../common/once';
import { pacer } from '../common/work';
import type { LoadedModel } from '../harness/host/loaded-model';
import type { OpenModel } from '../model/open';
import type { Block, Side } from '../tensor/comparison';
import { type Profile, profileOf } from '../tensor/profile';
import { reduceTile, type Tile } from '../tensor/tiles';
import type { TensorInfo, Weights } from '../tensor/weights';

/** Pictures and statistics of a model's tensors. The base's are kept, since they never change. */
export class Inspector {
  private readonly tiles = new LRUCache<string, Float32Array>({
    maxSize: 64e6,
    sizeCalculation: (tile) => tile.byteLength + 1,
  });
  private readonly profiles = new LRUCache<string, Profile>({ max: 32 });
  private pieces: Promise<string[]> | undefined;

  constructor(private readonly model: OpenModel) {}

  /** The label of every row of the embedding. */
  vocabulary(): Promise<string[]> {
    return (this.pieces ??= (async () => {
      const breathe = pacer();
      const pieces: string[] = [];
      for (let id = 0; id < this.model.checkpoint.architecture.dimensions.vocab; id++) {
        pieces.push(this.model.tokenizer.label(id));
        if (id % 256 === 0) await breathe();
      }
      return pieces;
    })());
  }

  async tile(weights: Weights, tensor: TensorInfo, tile: Tile, signal: AbortSignal): Promise<Float32Array> {
    if (tile.side === 'difference') return reduceTile(weights, tensor, tile, { signal });
    const pristine: Tile = { ...tile, side: 'base' };
    const key = JSON.stringify([tensor.name, pristine]);
    const base = this.tiles.get(key) ?? (await reduceTile(weights, tensor, pristine, { signal }));
    this.tiles.set(key, base);
    return tile.side === 'base' ? base : reduceTile(weights, tensor, tile, { base, signal });
  }

  async profile(weights: Weights, tensor: TensorInfo, side: Side, block: Block, signal: AbortSignal): Promise<Profile> {
    const edited = weights.touchedRows(tensor).some((row) => row >= block.rows[0] && row < block.rows[1]);
    if (side === 'difference' || (side === 'patched' && edited)) return profileOf(weights, tensor, side, block, signal);
    const key = JSON.stringify([tensor.name, block]);
    const profile = this.profiles.get(key) ?? (await profileOf(weights, tensor, 'base', block, signal));
    this.profiles.set(key, profile);
    return profile;
  }
}

export const inspectorOf = oncePer(({ model }: LoadedModel) => new Inspector(model));
