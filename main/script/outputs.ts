// The figures and files that a script makes. It only gathers them: whoever runs it decides where they go.
import { UserError } from '../common/errors';
import type { Figure } from '../common/figures';
import { formatBytes, formatCount } from '../common/text';
import type { Meter } from './meter';

export interface SavedFile {
  name: string;
  bytes: Uint8Array;
  line: number;
}

export class Outputs {
  readonly figures: (Figure & { line: number })[] = [];
  /** By name. Saving under a name again replaces the file. */
  readonly files = new Map<string, SavedFile>();
  private values = 0;

  /** Call it before making a figure of so many values. */
  makeRoom(values: number, meter: Meter): void {
    const { figures, figureValues } = meter.limits;
    if (this.figures.length >= figures || (this.values += values) > figureValues)
      throw new UserError(
        `A script draws at most ${figures} figures, of ${formatCount(figureValues)} values in all. Draw a slice, or save the array.`,
      );
    meter.retain(16 * values);
  }

  save(file: SavedFile, meter: Meter): void {
    const { files, savedBytes } = meter.limits;
    const others = [...this.files.values()].filter(({ name }) => name !== file.name);
    if (others.length >= files || others.reduce((all, { bytes }) => all + bytes.length, file.bytes.length) > savedBytes)
      throw new UserError(
        `A script saves at most ${formatCount(files)} files, of ${formatBytes(savedBytes)} in all. Save fewer or smaller arrays.`,
      );
    meter.retain(file.bytes.length - (this.files.get(file.name)?.bytes.length ?? 0));
    this.files.set(file.name, file);
  }
}
