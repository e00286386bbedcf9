// A patch file as a script that rebuilds it, in the plainest statements that are exact.
import { pacer } from '../common/work';
import type { OpenModel } from '../model/open';
import { asMatrix } from '../tensor/array';
import { indicesOf } from '../tensor/comparison';
import { rowBytesOf, runsOf, type TensorInfo, type Weights } from '../tensor/weights';
import { forEachChange, type TensorChange } from '../patch/changes';
import { hasTokenRows } from '../patch/describe';
import type { Write } from '../patch/operation';
import type { Patch } from '../patch/patch-file';
import { resolveSelection, type Selection } from '../patch/selection';
import { type PrintedScript, Printer } from './print';

/** Up to this many rows, or columns, of a tensor get a statement each. */
const MAX_LINES = 48;

/** For each changed row that now equals an unchanged one, which one. */
async function copiesIn(weights: Weights, tensor: TensorInfo, rows: readonly number[]): Promise<Map<number, number>> {
  const size = rowBytesOf(tensor);
  const wanted = rows.map((row) => ({ row, bytes: Buffer.from(weights.readRows(tensor, row, 1)) }));
  const sources = new Map<number, number>();
  const breathe = pacer();
  for (const { first, count } of runsOf(tensor, indicesOf([0, tensor.shape[0]!]))) {
    await breathe();
    const block = weights.source.readRows(tensor, first, count);
    for (let i = 0; i < count; i++) {
      for (const { row, bytes } of wanted) {
        const same = bytes[0] === block[i * size] && bytes.equals(block.subarray(i * size, (i + 1) * size));
        if (same && !sources.has(row) && !rows.includes(first + i)) sources.set(row, first + i);
      }
    }
  }
  return sources;
}

/** Rectangles that cover every change: rows or columns where there are few, and else blocks. */
function coverOf(weights: Weights, { tensor, rows }: TensorChange): (Selection | undefined)[] {
  const columns = new Set<number>();
  forEachChange(weights, tensor, (_, column) => columns.add(column));
  const across = [...columns].toSorted((a, b) => a - b);
  const down = rows.map(({ row }) => row);
  const hull = (at: number[]): number | [number, number] => (at.length === 1 ? at[0]! : [at[0]!, at.at(-1)! + 1]);
  if (tensor.shape.length === 1) return [[hull(across)]];
  if (tensor.shape.length !== 2) return [undefined];

  // Rounding leaves a few values of an edited row as they were, which shouldn't make it look like part of a row.
  const { rows: height, width } = asMatrix(tensor.shape);
  const span = (at: number[], length: number): Selection[number] => (at.length > length / 2 ? [0, length] : hull(at));
  if (down.length <= Math.min(MAX_LINES, across.length)) return down.map((row) => [row, span(across, width)]);
  if (across.length <= MAX_LINES) return across.map((column) => [span(down, height), column]);
  const runs = [...runsOf(tensor, down)];
  if (runs.length > 40 * MAX_LINES) return [[hull(down), span(across, width)]];
  return runs.map(({ first, count }) => [hull(indicesOf([first, first + count])), span(across, width)]);
}

export async function scriptOfPatch({ weights, changes }: Patch, model: OpenModel): Promise<PrintedScript> {
  const printer = new Printer(model);
  const lines: string[] = [];
  for (const change of changes) {
    const { tensor } = change;
    const rows = change.rows.map(({ row }) => row);
    const copies =
      hasTokenRows(tensor, model) && rows.length <= MAX_LINES ? await copiesIn(weights, tensor, rows) : undefined;
    for (const selection of coverOf(weights, change)) {
      const { region, shape } = resolveSelection(tensor.shape, selection);
      const data = weights.read(tensor, region);
      const source = typeof selection?.[0] === 'number' ? copies?.get(selection[0]) : undefined;
      const place = { tensor: tensor.name, selection };
      let write: Write = { ...place, operation: 'replace', value: { values: { shape, data } } };
      if (data.every((value) => value === data[0])) write = { ...place, operation: 'fill', value: data[0]! };
      else if (source !== undefined)
        write = { ...place, operation: 'copy', source: { ...place, selection: selection!.with(0, source) } };
      lines.push(printer.write(write, String));
    }
  }
  return { script: lines.map((line) => `${line}\n`).join(''), arrays: printer.arrays };
}
