import { z } from 'zod';
import { UserError } from '../../common/errors';
import { parseWith } from '../../common/parse';
import { quote } from '../../common/text';

const positive = z.number().positive();
const parameters = z.looseObject({
  rope_type: z.string().optional(),
  type: z.string().optional(),
  rope_theta: positive.optional(),
});
const llama3 = z.object({
  factor: positive,
  low_freq_factor: positive,
  high_freq_factor: positive,
  original_max_position_embeddings: positive,
});

/** transformers 4 writes `rope_theta` and `rope_scaling`; transformers 5 writes `rope_parameters`. */
export const ropeConfig = z.object({
  rope_theta: positive.default(10_000),
  rope_scaling: parameters.nullish(),
  rope_parameters: parameters.nullish(),
});

/** Radians per position for each pair of a head's elements. */
export function ropeFrequencies(config: z.output<typeof ropeConfig>, headDim: number): Float32Array {
  const rope = { ...config.rope_parameters, ...config.rope_scaling };
  const base = rope.rope_theta ?? config.rope_theta;
  // Rounded where torch rounds, or angles drift apart at far positions.
  const plain = Float32Array.from(
    { length: headDim / 2 },
    (_, i) => 1 / Math.fround(base ** Math.fround((2 * i) / headDim)),
  );
  const type = rope.rope_type ?? rope.type ?? 'default';
  if (type === 'default') return plain;
  if (type === 'linear') {
    const { factor } = parseWith(z.object({ factor: positive }), rope, 'RoPE scaling in config.json');
    return plain.map((frequency) => frequency / factor);
  }
  if (type === 'llama3') {
    // Long waves are slowed by the factor, short ones kept, and those between blended.
    const scaling = parseWith(llama3, rope, 'RoPE scaling in config.json');
    return plain.map((frequency) => {
      const turns = (scaling.original_max_position_embeddings * frequency) / (2 * Math.PI);
      const place = (turns - scaling.low_freq_factor) / (scaling.high_freq_factor - scaling.low_freq_factor);
      const kept = Math.min(1, Math.max(0, place));
      return kept * frequency + ((1 - kept) * frequency) / scaling.factor;
    });
  }
  throw new UserError(
    `This checkpoint uses ${quote(type)} RoPE scaling; we run default, linear and llama3. Use a checkpoint without it.`,
  );
}
