import { UserError } from '../../common/errors';
import { readBytes } from '../../common/files';
import { parseJson, parseWith } from '../../common/parse';
import { didYouMean, quote } from '../../common/text';
import type { ModelIdentity } from '../../model/checkpoint';
import type { Naming } from '../../patch/naming';
import { asMatrix } from '../../tensor/array';
import { parseSafetensors } from '../../tensor/safetensors';
import { rowBytesOf, type TensorInfo } from '../../tensor/weights';
import { contentsSchema, MAX_BUNDLE_BYTES, searchKey } from './bundle-format';
import { MissingRows, type ModelRows, type Profile, type TensorFacts, type TokenFacts } from './model-rows';
import { nearestAmong } from './scan-rows';
import { shippedState } from './usual-state';

/** The rows that one model's bundles hold between them. */
export class BundleRows implements ModelRows {
  readonly origin = 'bundle';
  tensors: readonly TensorFacts[] = [];
  private readonly rows = new Map<string, Map<number, Uint8Array>>();
  private readonly tokens = new Map<number, TokenFacts>();
  private readonly profiles = new Map<string, Profile>();
  private readonly searches = new Map<string, number>();
  private usual: number[] | undefined;

  readonly naming: Naming = {
    tensor: (name) => {
      const tensor = this.tensors.find(({ aliases, spellings }) => aliases.includes(name) || spellings?.includes(name));
      if (tensor) return { short: tensor.short, shape: tensor.shape, hasTokenRows: tensor.tokens !== undefined };
      const names = this.tensors.map((one) => one.name);
      throw new UserError(`This model has no tensor ${quote(name)}.${didYouMean(name, names)}`);
    },
    token: (id) => (this.tokens.get(id)?.unique ? this.tokens.get(id)!.text : undefined),
  };

  constructor(readonly identity: ModelIdentity) {}

  /** A damaged file is refused whole. */
  async add(path: string): Promise<void> {
    const bytes = await readBytes(path, 'bundle of rows', MAX_BUNDLE_BYTES);
    const { tensors: stored, metadata } = parseSafetensors(bytes, path);
    const what = `The contents of ${path}`;
    const contents = parseWith(contentsSchema, parseJson(metadata.contents ?? '', what), what);
    const found = contents.tensors.flatMap((tensor) => {
      const [numbers, values] = [stored.get(`rows:${tensor.name}`), stored.get(`values:${tensor.name}`)];
      if (!numbers && !values) return [];
      const size = rowBytesOf(tensor);
      if (numbers?.dtype !== 'U32' || values?.dtype !== tensor.dtype || values.length !== (numbers.length / 4) * size)
        throw new UserError(`${path} has rows of ${quote(tensor.name)} that don't fit its shape. Export it again.`);
      return Array.from({ length: numbers.length / 4 }, (_, i) => ({
        name: tensor.name,
        row: bytes.readUInt32LE(numbers.offset + 4 * i),
        data: bytes.subarray(values.offset + i * size, values.offset + (i + 1) * size),
      }));
    });
    const layout = (tensors: readonly TensorInfo[]): string =>
      tensors.map((one) => [one.name, one.dtype, one.shape]).join();
    if (this.tensors.length === 0) this.tensors = contents.tensors;
    else if (layout(this.tensors) !== layout(contents.tensors))
      throw new UserError(`${path} lists other tensors than an earlier bundle of the same model. Export it again.`);
    for (const { name, row, data } of found) this.rows.set(name, (this.rows.get(name) ?? new Map()).set(row, data));
    for (const [id, token] of contents.tokens) this.tokens.set(id, token);
    for (const [name, profile] of contents.profiles) this.profiles.set(name, profile);
    for (const [key, row] of contents.searches) this.searches.set(key, row);
    this.usual ??= contents.usual_state;
  }

  async usualState(): Promise<number[] | undefined> {
    return this.usual ?? shippedState(this.identity);
  }

  readRows(tensor: TensorInfo, first: number, count: number): Uint8Array {
    const rows = Array.from({ length: count }, (_, i) => {
      const row = this.rows.get(tensor.name)?.get(first + i);
      if (!row) throw new MissingRows(`row ${first + i} of ${tensor.name}`);
      return row;
    });
    return new Uint8Array(Buffer.concat(rows));
  }

  token(id: number): TokenFacts | undefined {
    return this.tokens.get(id);
  }

  async profile(tensor: TensorInfo): Promise<Profile> {
    const profile = this.profiles.get(tensor.name);
    if (!profile) throw new MissingRows(`the sizes of ${tensor.name}`);
    return profile;
  }

  /** What the checkpoint gave when the bundle was made. For another patch, the best of the rows at hand. */
  async nearest(tensor: TensorInfo, query: Float32Array, except: readonly number[]): Promise<number | undefined> {
    const held = (): number[] =>
      [...(this.rows.get(tensor.name)?.keys() ?? [])].filter(
        (row) => row < asMatrix(tensor.shape).rows && !except.includes(row),
      );
    return this.searches.get(searchKey(tensor, query, except)) ?? nearestAmong(this, tensor, held(), query);
  }
}
