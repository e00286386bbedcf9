import { z } from 'zod';
import { UserError } from '../../common/errors';
import { parseWith } from '../../common/parse';
import { checkSize, heldArray, withoutNulls } from '../../patch/expression';
import { resolveSelection, selectionSchema } from '../../patch/selection';
import { concatenate, type Region, sizeOf, sliceArray } from '../../tensor/array';
import { summarize, type Summary } from '../../tensor/summary';
import { type Manifest, manifestOf } from './manifest';
import { type HeldArray, holder, type PreparedCall, type ToolState } from './tool';

const schema = z.strictObject({
  tensor: z.string().optional(),
  handle: z.string().optional(),
  selection: selectionSchema.optional(),
  summary: z.boolean().default(false),
});

const SUMMARY_COST = 6;

type SliceSummary = Omit<Summary, 'std'> & { shape: number[] };

export function readWeights(input: unknown, state: ToolState): PreparedCall<Manifest | HeldArray | SliceSummary> {
  const { tensor: name, handle, selection, summary } = parseWith(schema, withoutNulls(input), 'read_weights');
  if (name !== undefined && handle !== undefined)
    throw new UserError('read_weights got both tensor and handle; expected one, or neither for the manifest.');
  if (name === undefined && handle === undefined) return { cost: {}, run: () => manifestOf(state.model) };

  const source = name === undefined ? heldArray(state, handle!) : state.weights.tensor(name);
  const { region, shape } = resolveSelection(source.shape, selection);
  const blocks = (part: Region): Iterable<Float32Array> =>
    'data' in source ? [sliceArray(source, part)] : state.weights.blocks(source, part);
  if (summary) {
    const run = (): SliceSummary => {
      const { count, mean, l2, min, max } = summarize(blocks(region));
      return { shape, count, mean, l2, min, max };
    };
    return { cost: { weight_scalars: SUMMARY_COST }, run };
  }
  checkSize(shape, state.maxElements);
  return {
    cost: { weight_scalars: sizeOf(shape) },
    run: () => holder(state)({ shape, data: concatenate([...blocks(region)]) }),
  };
}
