import { createHash } from 'node:crypto';
import { z } from 'zod';
import { circuitsOf } from '../../benches/wspbench/open-circuits';
import { csvLine } from '../../common/csv-line';
import { UserError } from '../../common/errors';
import { formatCount, formatShape } from '../../common/text';
import { pacer } from '../../common/work';
import { endpoint, patchHash } from '../../harness/host/endpoint';
import type { Host } from '../../harness/host/host';
import { forEachChange } from '../../patch/changes';
import { hasTokenRows } from '../../patch/describe';
import { editedBlocks } from '../../patch/edited-blocks';
import { nearestRows, promotedTokens } from '../../patch/readout';
import { resolveSelection, selectionSchema } from '../../patch/selection';
import { floatText, Printer } from '../../script/print';
import { allFinite, asMatrix, rowOf, sizeOf, toNested } from '../../tensor/array';
import { type Block, indicesOf, type Side, SIDES } from '../../tensor/comparison';
import { bytesOf } from '../../tensor/dtype';
import { serializeNpy } from '../../tensor/npy';
import { histogramOf, peaksOf } from '../../tensor/profile';
import { subtractFrom } from '../../tensor/summary';
import { type TensorInfo, Weights } from '../../tensor/weights';
import { inspectorOf } from '../inspector';

const BINS = 64;
const NORM_POINTS = 256;
const LISTED_TOKENS = 10;
const MAX_COPIED_AS_TEXT = 20_000;
const MAX_EXPORT = { npy: 150e6, csv: 5e6 };

const index = z.int().nonnegative();
const side = z.enum(SIDES);

/** `patch` is null for the base alone. */
const slice = z.object({ patch: patchHash.nullable(), tensor: z.string(), selection: selectionSchema.optional() });

/** A circuit's tensors are always asked for with a patch, which says whose they are. */
const holderOf = async (host: Host, patch: string | null) => circuitsOf(host).holding(patch) ?? (await host.loaded());

async function find(host: Host, input: z.output<typeof slice>) {
  const loaded = await holderOf(host, input.patch);
  const base = new Weights(loaded.model.checkpoint);
  const patched = input.patch === null ? base : loaded.patch(input.patch).weights;
  const tensor = base.tensor(input.tensor);
  const { region, shape } = resolveSelection(tensor.shape, input.selection);
  const rowAt = (end: 0 | 1): number =>
    region.slice(0, -1).reduce((row, range, axis) => row * tensor.shape[axis]! + range[end] - end, 0);
  const block: Block = {
    rows: [rowAt(0), rowAt(1) + 1],
    columns: region.at(-1)!,
  };
  const read = (which: Side): Float32Array =>
    which === 'difference'
      ? subtractFrom(read('patched'), read('base'))
      : (which === 'base' ? base : patched).read(tensor, region);
  return { model: loaded.model, inspector: inspectorOf(loaded), base, patched, tensor, shape, block, read };
}

type Found = Awaited<ReturnType<typeof find>>;

/** Equal for two patches that give a slice equal values, and null for the base's values. */
function editsTo({ patched, tensor, block: { rows, columns } }: Found): string | null {
  const hash = createHash('sha256');
  // [row, column, value] for each change, hashed a batch at a time.
  const batch = new Float64Array(3 * 4096);
  let used = 0;
  forEachChange(patched, tensor, (row, column, _, after) => {
    if (row < rows[0] || row >= rows[1] || column < columns[0] || column >= columns[1]) return;
    if (used === batch.length) hash.update(batch);
    used %= batch.length;
    batch[used++] = row;
    batch[used++] = column;
    batch[used++] = after + 0;
  });
  return used === 0 ? null : hash.update(batch.subarray(0, used)).digest('hex');
}

/** One such value spoils the order of every token. */
async function refuseNotFinite({ inspector, patched }: Found, tensor: TensorInfo, signal: AbortSignal): Promise<void> {
  const { rows, width } = asMatrix(tensor.shape);
  const { summary } = await inspector.profile(
    patched,
    tensor,
    'base',
    { rows: [0, rows], columns: [0, width] },
    signal,
  );
  if (summary.count < rows * width)
    throw new UserError(`Tokens can't be ranked, since ${tensor.name} has NaN or infinite values in the checkpoint.`);
}

export const weightsApi = {
  /** How a script names a slice. */
  sliceCode: endpoint(slice, async (input, { host }) =>
    new Printer((await holderOf(host, input.patch)).model).target(input.tensor, input.selection),
  ),

  sliceEdits: endpoint(slice, async (input, { host }) => editsTo(await find(host, input))),

  editedBlocks: endpoint(slice, async (input, { host }) => {
    const { patched, tensor } = await find(host, input);
    return editedBlocks(patched, tensor);
  }),

  /** `text` is for the clipboard: the slice's name where that means the values on show, or else those values. */
  copySlice: endpoint(slice.extend({ side }), async (input, { host }) => {
    const found = await find(host, input);
    const { model, shape, read } = found;
    const [code, edits] = [new Printer(model).target(input.tensor, input.selection), editsTo(found)];
    if (input.side === 'patched' || (input.side === 'base' && edits === null)) return { code, edits, text: code };
    const print = (item: unknown): string =>
      Array.isArray(item) ? `[${item.map(print).join(', ')}]` : floatText(item as number);
    const text = sizeOf(shape) > MAX_COPIED_AS_TEXT ? '' : print(toNested({ shape, data: read(input.side) }));
    return { code, edits, text };
  }),

  profile: endpoint(slice, async (input, { host, signal }) => {
    const { inspector, patched: weights, tensor, shape, block } = await find(host, input);
    const base = await inspector.profile(weights, tensor, 'base', block, signal);
    const patched = await inspector.profile(weights, tensor, 'patched', block, signal);
    const difference = await inspector.profile(weights, tensor, 'difference', block, signal);
    const shared = {
      low: Math.min(base.summary.min, patched.summary.min),
      high: Math.max(base.summary.max, patched.summary.max),
    };
    const describe = (profile: typeof base, { low, high }: typeof shared) => ({
      ...profile.summary,
      notFinite: profile.notFinite,
      // With no finite value, there are no ends.
      histogram: {
        ...(low <= high ? { low, high } : { low: 0, high: 0 }),
        counts: histogramOf(profile, low, high, BINS),
      },
      rowNorms: peaksOf(profile.rowNorms, NORM_POINTS).map((point) => ({
        ...point,
        index: point.index + block.rows[0],
      })),
      columnNorms: peaksOf(profile.columnNorms, NORM_POINTS).map((point) => ({
        ...point,
        index: point.index + block.columns[0],
      })),
    });
    const { min: low, max: high } = difference.summary;
    return {
      size: sizeOf(shape),
      isEdited: difference.summary.l2 > 0 || difference.summary.count < sizeOf(shape),
      base: describe(base, shared),
      patched: describe(patched, shared),
      difference: describe(difference, { low, high }),
    };
  }),

  neighbours: endpoint(slice.extend({ row: index }), async (input, { host, signal }) => {
    const found = await find(host, input);
    const { base, patched, tensor } = found;
    if (tensor.shape.length !== 2 || input.row >= tensor.shape[0]!)
      throw new UserError(`Found the row ${input.row} of ${formatShape(tensor.shape)}; expected a row of a matrix.`);
    await refuseNotFinite(found, tensor, signal);
    const before = await nearestRows(base, tensor, input.row, LISTED_TOKENS, signal);
    const edited = patched.touched.includes(tensor);
    return {
      base: before,
      patched: edited ? await nearestRows(patched, tensor, input.row, LISTED_TOKENS, signal) : before,
    };
  }),

  words: endpoint(slice.extend({ side }), async (input, { host, signal }) => {
    const found = await find(host, input);
    const { model, base, patched, shape, read } = found;
    if (shape.length !== 1) throw new UserError(`Found a slice of ${formatShape(shape)}; select one row or column.`);
    const [vector, { architecture, obstacle }] = [read(input.side), model.checkpoint];
    if (!allFinite(vector))
      throw new UserError("This vector has NaN or infinite values, so it can't be read as words.");
    for (const name of obstacle ? [] : [architecture.finalGain, architecture.output])
      await refuseNotFinite(found, base.tensor(name), signal);
    return promotedTokens(model, input.side === 'base' ? base : patched, vector, LISTED_TOKENS, signal);
  }),
};

const step = z
  .int()
  .min(1)
  .max(1 << 24);

export const weightsBytesApi = {
  tile: endpoint(
    slice.extend({
      tile: z.object({
        side,
        row: index,
        column: index,
        rowStep: step,
        columnStep: step,
        size: z.int().min(1).max(512),
        reduce: z.enum(['mean', 'peak']),
        sampled: z.boolean(),
      }),
    }),
    async (input, { host, signal }) => {
      const { inspector, patched, tensor } = await find(host, input);
      return bytesOf(await inspector.tile(patched, tensor, input.tile, signal));
    },
  ),

  exportSlice: endpoint(slice.extend({ side, format: z.enum(['npy', 'csv']) }), async (input, { host, signal }) => {
    const { model, tensor, shape, block, read } = await find(host, input);
    const most = MAX_EXPORT[input.format];
    if (sizeOf(shape) > most) {
      throw new UserError(
        `The slice has ${formatCount(sizeOf(shape))} values; the limit for .${input.format} is ${formatCount(most)}. Select less${input.format === 'csv' ? ', or export .npy' : ''}.`,
      );
    }
    const data = read(input.side);
    if (input.format === 'npy') return serializeNpy({ shape, data });
    const [rows, columns] = [indicesOf(block.rows), indicesOf(block.columns)];
    const named = hasTokenRows(tensor, model);
    // The mark tells a spreadsheet that the tokens are UTF-8.
    const lines = [`\uFEFF${csvLine(['row', ...(named ? ['token'] : []), ...columns])}`];
    const breathe = pacer(signal);
    for (const [i, row] of rows.entries()) {
      const values = Array.from(rowOf({ shape: [rows.length, columns.length], data }, i), (value) =>
        Number(floatText(value)),
      );
      lines.push(csvLine([row, ...(named ? [model.tokenizer.piece(row)] : []), ...values]));
      await breathe();
    }
    return Buffer.from(lines.join(''));
  }),
};
