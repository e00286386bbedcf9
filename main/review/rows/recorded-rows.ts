import { UserError } from '../../common/errors';
import { formatBytes } from '../../common/text';
import type { ModelIdentity } from '../../model/checkpoint';
import type { Naming } from '../../patch/naming';
import { asMatrix } from '../../tensor/array';
import { bytesOf } from '../../tensor/dtype';
import { serializeSafetensors, type TensorToStore } from '../../tensor/safetensors';
import { rowBytesOf, type TensorInfo } from '../../tensor/weights';
import { MAX_BUNDLE_BYTES, ROWS_FORMAT, searchKey } from './bundle-format';
import type { Breathe, ModelRows, Profile, TensorFacts, TokenFacts } from './model-rows';

/** Notes all that is asked of a model's rows, so that a bundle can answer the same questions. */
export class RecordedRows implements ModelRows {
  readonly origin: ModelRows['origin'];
  readonly identity: ModelIdentity;
  readonly tensors: readonly TensorFacts[];
  private readonly rows = new Map<TensorInfo, Set<number>>();
  private readonly tokens = new Map<number, TokenFacts>();
  private readonly profiles = new Map<string, Profile>();
  private readonly searches = new Map<string, number>();
  private usual: number[] | undefined;

  readonly naming: Naming = {
    tensor: (name) => this.source.naming.tensor(name),
    token: (id) => (this.token(id)?.unique ? this.token(id)!.text : undefined),
  };

  constructor(private readonly source: ModelRows) {
    ({ origin: this.origin, identity: this.identity, tensors: this.tensors } = source);
  }

  readRows(tensor: TensorInfo, first: number, count: number): Uint8Array {
    const bytes = this.source.readRows(tensor, first, count);
    const rows = this.rows.get(tensor) ?? new Set();
    for (let i = 0; i < count; i++) rows.add(first + i);
    this.rows.set(tensor, rows);
    return bytes;
  }

  token(id: number): TokenFacts | undefined {
    const token = this.tokens.get(id) ?? this.source.token(id);
    if (token) this.tokens.set(id, token);
    return token;
  }

  async usualState(): Promise<number[] | undefined> {
    return (this.usual = await this.source.usualState());
  }

  async profile(tensor: TensorInfo, breathe: Breathe): Promise<Profile> {
    const profile = await this.source.profile(tensor, breathe);
    this.profiles.set(tensor.name, profile);
    return profile;
  }

  async nearest(
    tensor: TensorInfo,
    query: Float32Array,
    except: readonly number[],
    breathe: Breathe,
  ): Promise<number | undefined> {
    const row = await this.source.nearest(tensor, query, except, breathe);
    if (row !== undefined) this.searches.set(searchKey(tensor, query, except), row);
    return row;
  }

  async serialize(breathe: Breathe): Promise<Uint8Array> {
    const size = [...this.rows].reduce((sum, [tensor, rows]) => sum + rows.size * (4 + rowBytesOf(tensor)), 0);
    if (size > 0.95 * MAX_BUNDLE_BYTES)
      throw new UserError(
        `These rollouts need ${formatBytes(size)} of ${this.identity.model_id}'s rows; a bundle holds about 2 GB. Export fewer at once.`,
      );
    const stored: TensorToStore[] = [];
    for (const [tensor, noted] of this.rows) {
      const rows = Uint32Array.from(noted).toSorted();
      const bytes = new Uint8Array(rows.length * rowBytesOf(tensor));
      for (const [i, row] of rows.entries()) {
        bytes.set(this.source.readRows(tensor, row, 1), i * rowBytesOf(tensor));
        await breathe();
      }
      stored.push(
        { name: `rows:${tensor.name}`, dtype: 'U32', shape: [rows.length], bytes: bytesOf(rows) },
        {
          name: `values:${tensor.name}`,
          dtype: tensor.dtype,
          shape: [rows.length, asMatrix(tensor.shape).width],
          bytes,
        },
      );
    }
    const { tensors, tokens, profiles, searches } = this;
    const contents = JSON.stringify({
      tensors,
      tokens: [...tokens],
      profiles: [...profiles],
      searches: [...searches],
      usual_state: this.usual,
    });
    const { model_id, revision } = this.identity;
    return serializeSafetensors(stored, { format: ROWS_FORMAT, model_id, revision, contents });
  }
}
