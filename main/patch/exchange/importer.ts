import { UserError } from '../../common/errors';
import { formatBytes, plural } from '../../common/text';
import type { Checkpoint } from '../../model/checkpoint';
import { allFinite, asMatrix } from '../../tensor/array';
import { decode, encode, FLOAT_NAMES } from '../../tensor/dtype';
import { type TensorInfo, Weights } from '../../tensor/weights';
import { MAX_PATCH_BYTES } from '../patch-file';

export interface Imported {
  weights: Weights;
  /** The norm of what rounding to the model's dtype lost, over that of the change. */
  roundingError: number;
  warnings: string[];
}

/** Gathers new values from elsewhere as edits, keeping only the rows that they change. */
export class Importer {
  readonly warnings: string[] = [];
  private readonly weights: Weights;
  private readonly frozen = new Set<TensorInfo>();
  private squares = { change: 0, lost: 0 };
  private bytes = 0;

  /** `subject` is what errors call the new values' source. */
  constructor(
    private readonly checkpoint: Checkpoint,
    private readonly subject = 'It',
  ) {
    this.weights = new Weights(checkpoint);
  }

  get result(): Imported {
    const { change, lost } = this.squares;
    const [first] = this.frozen;
    const left = first
      ? [
          `It also changes ${plural(this.frozen.size, 'frozen tensor')}, such as ${first.name}. The patch leaves those out.`,
        ]
      : [];
    return {
      weights: this.weights,
      roundingError: Math.sqrt(lost / (change || 1)),
      warnings: [...this.warnings, ...left],
    };
  }

  leaveOut(tensor: TensorInfo): void {
    this.frozen.add(tensor);
  }

  /** Refuses early what would change these tensors whole. */
  checkSize(tensors: readonly TensorInfo[]): void {
    Importer.limit(tensors.reduce((sum, tensor) => sum + this.checkpoint.locate(tensor).length, 0));
  }

  /** Neighbouring rows from `first` on, as they are and as they should be. */
  take(tensor: TensorInfo, first: number, before: Float32Array, wanted: Float32Array): void {
    const { width } = asMatrix(tensor.shape);
    const bytes = encode(wanted, tensor.dtype);
    const after = decode(bytes, tensor.dtype);
    if (!allFinite(after))
      throw new UserError(
        `${this.subject} gives ${tensor.name} a value that is not finite in ${FLOAT_NAMES[tensor.dtype]}, which a patch can't hold.`,
      );
    const rows = new Map<number, Uint8Array>();
    const rowBytes = (bytes.length / after.length) * width;
    for (let row = 0; row * width < after.length; row++) {
      let [differs, change, lost] = [false, 0, 0];
      for (let i = row * width; i < (row + 1) * width; i++) {
        differs ||= after[i] !== before[i];
        change += (wanted[i]! - before[i]!) ** 2;
        lost += (wanted[i]! - after[i]!) ** 2;
      }
      this.squares = { change: this.squares.change + change, lost: this.squares.lost + lost };
      if (differs) rows.set(first + row, bytes.slice(row * rowBytes, (row + 1) * rowBytes));
    }
    Importer.limit((this.bytes += rows.size * rowBytes));
    this.weights.setRows(tensor, rows);
  }

  private static limit(bytes: number): void {
    if (bytes > MAX_PATCH_BYTES)
      throw new UserError(
        `It changes over ${formatBytes(MAX_PATCH_BYTES)} of weights, which is more than a patch file holds. Open the whole checkpoint with --model instead.`,
      );
  }
}
