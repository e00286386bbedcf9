// Where a tensor was edited, as a few rectangles that someone can look at in turn.
import { sum } from '../common/lists';
import { asMatrix } from '../tensor/array';
import type { Block } from '../tensor/comparison';
import type { TensorInfo, Weights } from '../tensor/weights';
import { forEachChange } from './changes';

type Range = [start: number, stop: number];

const MAX_BLOCKS = 512;

/** Joins neighbouring lines whose changes overlap. `spans` has, for each line, the part of it that changed. */
function runsAlong(spans: readonly (Range | undefined)[]): { lines: Range; span: Range }[] {
  const runs: { lines: Range; span: Range }[] = [];
  for (const [line, span] of spans.entries()) {
    if (!span) continue;
    const last = runs.at(-1);
    if (last?.lines[1] === line && span[0] < last.span[1] && last.span[0] < span[1]) {
      last.lines[1]++;
      last.span = [Math.min(span[0], last.span[0]), Math.max(span[1], last.span[1])];
    } else runs.push({ lines: [line, line + 1], span });
  }
  return runs;
}

const areaOf = (blocks: readonly Block[]): number =>
  sum(blocks.map(({ rows, columns }) => (rows[1] - rows[0]) * (columns[1] - columns[0])));

/** Runs of rows or runs of columns. A few values that kept their old bits must not break a row into its columns. */
export function editedBlocks(weights: Weights, tensor: TensorInfo): Block[] {
  const { rows, width } = asMatrix(tensor.shape);
  const [inRow, inColumn] = [rows, width].map((length) => Array.from<Range | undefined>({ length }));
  forEachChange(weights, tensor, (row, column) => {
    (inRow![row] ??= [column, 0])[1] = column + 1;
    (inColumn![column] ??= [row, 0])[1] = row + 1;
  });
  const byRows = runsAlong(inRow!).map(({ lines, span }) => ({ rows: lines, columns: span }));
  const byColumns = runsAlong(inColumn!).map(({ lines, span }) => ({ rows: span, columns: lines }));
  const [few, many] = byColumns.length < byRows.length ? [byColumns, byRows] : [byRows, byColumns];
  return (2 * areaOf(many) < areaOf(few) ? many : few).slice(0, MAX_BLOCKS);
}
