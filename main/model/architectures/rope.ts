import { z } from 'zod';
import { UserError } from '../../common/errors';
import { parseWith } from '../../common/parse';
import { quote } from '../../common/text';
import type { AttentionSpec } from './types';

const positive = z.number().positive();
export const share = positive.max(1);

export const ropeParameters = z.looseObject({
  rope_type: z.string().optional(),
  type: z.string().optional(),
  rope_theta: positive.optional(),
  partial_rotary_factor: share.optional(),
});

/** transformers 4 writes `rope_theta` and `rope_scaling`; transformers 5 writes `rope_parameters`. */
export const ropeConfig = z.object({
  max_position_embeddings: z.int().positive().default(2048),
  rope_theta: positive.default(10_000),
  rope_scaling: ropeParameters.nullish(),
  rope_parameters: ropeParameters.nullish(),
});

type Config = z.output<typeof ropeConfig>;
type Rope = Required<Pick<AttentionSpec, 'frequencies'>> & Pick<AttentionSpec, 'amplitude' | 'rope'>;

/** Takes the unscaled frequencies, their base, and the longest text. */
type Scaling = (parameters: unknown, plain: Float32Array, base: number, context: number) => Rope;

const read = <Shape extends z.ZodRawShape>(shape: Shape, parameters: unknown) =>
  parseWith(z.object(shape), parameters, 'RoPE scaling in config.json');

/** Each frequency is kept by some share, and for the rest slowed by the factor. */
const blended = (plain: Float32Array, factor: number, keptShare: (frequency: number, pair: number) => number) =>
  plain.map((frequency, pair) => {
    const kept = Math.min(1, Math.max(0, keptShare(frequency, pair)));
    return kept * frequency + ((1 - kept) * frequency) / factor;
  });

const STRETCHED = {
  factor: positive.nullish(),
  attention_factor: positive.nullish(),
  original_max_position_embeddings: positive.optional(),
};

const SCALINGS: Record<string, Scaling> = {
  default: (_, frequencies) => ({ frequencies }),
  // It departs from the default only past the context.
  dynamic: (_, frequencies) => ({ frequencies }),

  linear(parameters, plain) {
    const { factor } = read({ factor: positive }, parameters);
    return { frequencies: plain.map((frequency) => frequency / factor) };
  },

  /** Only the first pairs turn, at the rates that they have in a head that turns whole. */
  proportional(parameters, plain) {
    const rope = read({ factor: positive.default(1), partial_rotary_factor: share.default(1) }, parameters);
    const turning = Math.floor(rope.partial_rotary_factor * plain.length);
    return { frequencies: plain.map((frequency, pair) => (pair < turning ? frequency / rope.factor : 0)) };
  },

  /** Long waves are slowed, short ones kept, and those between blended. */
  llama3(parameters, plain) {
    const limits = { low_freq_factor: positive, high_freq_factor: positive };
    const rope = read({ factor: positive, original_max_position_embeddings: positive, ...limits }, parameters);
    const frequencies = blended(plain, rope.factor, (frequency) => {
      const turns = (rope.original_max_position_embeddings * frequency) / (2 * Math.PI);
      return (turns - rope.low_freq_factor) / (rope.high_freq_factor - rope.low_freq_factor);
    });
    return { frequencies };
  },

  /** The same by a pair's place, and with sharper attention. */
  yarn(parameters, plain, base, context) {
    const optional = z.number().nonnegative().nullish();
    const limits = { beta_fast: optional, beta_slow: optional, truncate: z.boolean().default(true) };
    const rope = read({ ...STRETCHED, ...limits, mscale: optional, mscale_all_dim: optional }, parameters);
    const trained = rope.original_max_position_embeddings ?? context;
    const factor = rope.factor ?? context / trained;
    const pairWith = (turns: number, round: (pair: number) => number): number => {
      const pair = (plain.length * Math.log(trained / (2 * Math.PI * turns))) / Math.log(base);
      return rope.truncate ? round(pair) : pair;
    };
    const first = Math.max(0, pairWith(rope.beta_fast || 32, Math.floor));
    const last = Math.min(2 * plain.length - 1, pairWith(rope.beta_slow || 1, Math.ceil));
    const gain = (weight: number): number => (factor > 1 ? 1 + 0.1 * weight * Math.log(factor) : 1);
    const usual = rope.mscale && rope.mscale_all_dim ? gain(rope.mscale) / gain(rope.mscale_all_dim) : gain(1);
    return {
      frequencies: blended(plain, factor, (_, pair) => 1 - (pair - first) / (last - first || 0.001)),
      amplitude: rope.attention_factor ?? usual,
    };
  },

  /** For texts up to the trained length. In a longer one, transformers turns every token by other factors. */
  longrope(parameters, plain, _, context) {
    const rope = read({ ...STRETCHED, short_factor: z.array(positive).length(plain.length) }, parameters);
    const trained = rope.original_max_position_embeddings ?? context;
    const factor = Math.max(1, rope.factor ?? context / trained);
    return {
      frequencies: plain.map((frequency, pair) => frequency / rope.short_factor[pair]!),
      amplitude: rope.attention_factor ?? Math.sqrt(1 + Math.log(factor) / Math.log(trained)),
    };
  },
};

export function ropeParametersOf({ rope_parameters, rope_scaling }: Config) {
  const rope = { ...rope_parameters, ...rope_scaling };
  return { ...rope, rope_type: rope.rope_type ?? rope.type ?? 'default' };
}

/** Rounded where torch rounds, or angles drift apart at far positions. */
export const plainFrequencies = (base: number, rows: number): Float32Array =>
  Float32Array.from({ length: rows / 2 }, (_, i) => 1 / Math.fround(base ** Math.fround((2 * i) / rows)));

/** For heads of which so many rows turn. */
export function ropeOf(config: Config, rows: number): Rope {
  const rope = ropeParametersOf(config);
  if (!Object.hasOwn(SCALINGS, rope.rope_type))
    throw new UserError(
      `This checkpoint uses ${quote(rope.rope_type)} RoPE scaling; we run ${Object.keys(SCALINGS).join(', ')}. Use a checkpoint without it.`,
    );
  if (rows % 2 !== 0)
    throw new UserError(`config.json has RoPE turn ${rows} rows of each head; expected an even number.`);
  const base = rope.rope_theta ?? config.rope_theta;
  const scaled = SCALINGS[rope.rope_type]!(rope, plainFrequencies(base, rows), base, config.max_position_embeddings);
  return { ...scaled, rope: { kind: rope.rope_type, base, settings: rope } };
}
