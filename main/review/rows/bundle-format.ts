// A file of a model's pristine rows, for a reviewer who lacks the checkpoint. The layout is in docs/formats.md.
import { z } from 'zod';
import { sha256 } from '../../common/hash';
import { bytesOf } from '../../tensor/dtype';
import type { TensorInfo } from '../../tensor/weights';

export const ROWS_FORMAT = 'intraweight.rows.v1';
/** What Node can read into one buffer. */
export const MAX_BUNDLE_BYTES = 2 ** 31 - 1;

const natural = z.int().nonnegative();

/** The metadata's `contents`. */
export const contentsSchema = z.object({
  tensors: z.array(
    z.object({
      name: z.string(),
      aliases: z.array(z.string()),
      spellings: z.array(z.string()).optional(),
      shape: z.array(z.int().positive()),
      dtype: z.enum(['BF16', 'F16', 'F32']),
      writable: z.boolean(),
      short: z.string(),
      tokens: z.enum(['input', 'output', 'tied']).optional(),
      neurons: z
        .object({ layer: natural, axis: z.enum(['row', 'column']), count: z.int().positive().optional() })
        .optional(),
    }),
  ),
  tokens: z.array(
    z.tuple([natural, z.object({ text: z.string(), unique: z.boolean(), role: z.enum(['text', 'stop', 'reserved']) })]),
  ),
  profiles: z.array(z.tuple([z.string(), z.object({ l2: z.number(), rowNorm: z.number() })])),
  /** What each search of the whole tensor found. */
  searches: z.array(z.tuple([z.string(), natural])),
  /** The mean of what the output matrix reads, where an audit needed it. */
  usual_state: z.array(z.number()).optional(),
});

export const searchKey = (tensor: TensorInfo, query: Float32Array, except: readonly number[]): string =>
  sha256(`${tensor.name} ${except.join()} ${sha256(bytesOf(query))}`).slice(0, 24);
