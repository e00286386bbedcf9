import { UserError } from '../../common/errors';
import type { Workspace } from '../../harness/workspace/workspace';
import { neuronTensors } from '../../model/architectures/parts';
import type { ModelIdentity } from '../../model/checkpoint';
import type { OpenModel } from '../../model/open';
import { type Naming, namingOf } from '../../patch/naming';
import type { TensorInfo } from '../../tensor/weights';
import type { Breathe, ModelRows, Profile, TensorFacts, TokenFacts } from './model-rows';
import { nearestAmong, scanProfile, scanSketch, type Sketch } from './scan-rows';
import { usualStateOf } from './usual-state';

/** How Gemma, Llama and others spell the tokens that they keep spare. */
const SPARE = /^(<unused\d+>|<\|reserved[\w ]*\|>|\[unused\d+\]|<extra_id_\d+>)$/;

function factsOf({ checkpoint: { architecture, tensors, obstacle } }: OpenModel, naming: Naming): TensorFacts[] {
  const neurons = new Map<string, TensorFacts['neurons']>();
  const [reading, writing] = architecture.transposed ? (['column', 'row'] as const) : (['row', 'column'] as const);
  for (let layer = 0; !obstacle && layer < architecture.dimensions.layers; layer++) {
    const { reads, writes } = neuronTensors(architecture, layer);
    for (const { tensor, first } of reads)
      neurons.set(tensor, { layer, axis: reading, ...(first > 0 && { count: first }) });
    neurons.set(writes, { layer, axis: writing });
  }
  return tensors.map((tensor) => {
    const [input, output] = [architecture.embedding, architecture.output].map((name) => tensor.aliases.includes(name));
    return {
      ...tensor,
      short: naming.tensor(tensor.name).short,
      tokens: input && output ? 'tied' : input ? 'input' : output ? 'output' : undefined,
      neurons: neurons.get(tensor.name),
    };
  });
}

/** Rows read from a checkpoint on disk. Each tensor is scanned once. */
export class CheckpointRows implements ModelRows {
  readonly origin = 'checkpoint';
  readonly identity: ModelIdentity;
  readonly naming: Naming;
  readonly tensors: readonly TensorFacts[];
  private readonly profiles = new Map<string, Profile>();
  private readonly sketches = new Map<string, Sketch>();

  private usual: Promise<number[] | undefined> | undefined;

  constructor(
    readonly model: OpenModel,
    private readonly workspace: Workspace,
  ) {
    this.identity = model.identity;
    this.naming = namingOf(model);
    this.tensors = factsOf(model, this.naming);
  }

  readRows(tensor: TensorInfo, first: number, count: number): Uint8Array {
    return this.model.checkpoint.readRows(tensor, first, count);
  }

  token(id: number): TokenFacts {
    const { tokenizer, checkpoint } = this.model;
    const text = tokenizer.piece(id);
    const isSpare = text === '' || tokenizer.specialIds.has(id) || SPARE.test(text);
    const role = checkpoint.generation.stopIds.includes(id) ? 'stop' : isSpare ? 'reserved' : 'text';
    return { text, unique: this.naming.token(id) !== undefined, role };
  }

  /** A model that can't be run here has none. */
  usualState(): Promise<number[] | undefined> {
    return (this.usual ??= usualStateOf(this.model, this.workspace).catch((error: unknown) =>
      error instanceof UserError ? undefined : Promise.reject(error),
    ));
  }

  async profile(tensor: TensorInfo, breathe: Breathe): Promise<Profile> {
    if (!this.profiles.has(tensor.name)) this.profiles.set(tensor.name, await scanProfile(this, tensor, breathe));
    return this.profiles.get(tensor.name)!;
  }

  async nearest(
    tensor: TensorInfo,
    query: Float32Array,
    except: readonly number[],
    breathe: Breathe,
  ): Promise<number | undefined> {
    if (!this.sketches.has(tensor.name)) this.sketches.set(tensor.name, await scanSketch(this, tensor, breathe));
    const rows = await this.sketches.get(tensor.name)!.shortlist(query, breathe);
    return nearestAmong(
      this,
      tensor,
      rows.filter((row) => !except.includes(row)),
      query,
    );
  }
}
