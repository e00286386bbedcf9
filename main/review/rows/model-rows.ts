// A model's pristine rows and names, wherever they come from.
import { UserError } from '../../common/errors';
import type { ModelIdentity } from '../../model/checkpoint';
import type { Naming } from '../../patch/naming';
import type { TensorInfo, WeightSource } from '../../tensor/weights';

export interface TensorFacts extends TensorInfo {
  /** Its name in a script. */
  short: string;
  /** It has a row for each token, which is read, gives its logit, or both. */
  tokens?: 'input' | 'output' | 'tied';
  /** It is part of a layer's MLP, and has a row or a column for each neuron. */
  neurons?: {
    layer: number;
    axis: 'row' | 'column';
    /** Only where the tensor has their gates first, and then their inputs. */
    count?: number;
  };
}

export interface TokenFacts {
  /** Empty for a row past the tokenizer's last token. */
  text: string;
  /** That text means this token and no other. */
  unique: boolean;
  role: 'text' | 'stop' | 'reserved';
}

/** The sizes of a pristine tensor. */
export interface Profile {
  l2: number;
  /** The median of its rows' norms. */
  rowNorm: number;
}

export type Breathe = () => Promise<void>;

export interface ModelRows extends WeightSource {
  readonly origin: 'checkpoint' | 'bundle';
  readonly identity: ModelIdentity;
  readonly naming: Naming;
  readonly tensors: readonly TensorFacts[];
  token(id: number): TokenFacts | undefined;
  profile(tensor: TensorInfo, breathe: Breathe): Promise<Profile>;
  /** The mean of what the output matrix reads, if it can be had. */
  usualState(): Promise<number[] | undefined>;
  /** The row that points most nearly along `query` or against it. */
  nearest(
    tensor: TensorInfo,
    query: Float32Array,
    except: readonly number[],
    breathe: Breathe,
  ): Promise<number | undefined>;
}

/** A bundle holds only what its own rollouts need. */
export class MissingRows extends UserError {
  constructor(what: string) {
    super(`The bundled rows lack ${what}. Fetch the model, or export this rollout on a machine that has it.`);
  }
}

export const keyOf = ({ model_id, revision }: ModelIdentity): string => `${model_id}@${revision}`;
