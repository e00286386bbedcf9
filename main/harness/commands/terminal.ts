import { largest } from '../../common/lists';
import { formatBytes, oneLine } from '../../common/text';
import type { Progress } from '../../common/work';

const BAR_WIDTH = 24;

function describeProgress({ label, done, total, unit }: Progress, bar: boolean): string {
  if (done === undefined || !total) return `${label}…`;
  const filled = Math.round((BAR_WIDTH * done) / total);
  const format = unit === 'bytes' ? formatBytes : String;
  const amount = unit === 'percent' ? `${done}%` : `${format(done)} of ${format(total)}`;
  return `${bar ? `[${'#'.repeat(filled).padEnd(BAR_WIDTH, '·')}] ` : ''}${label}: ${amount}`;
}

/** Standard error: progress and notes, so that standard output holds only the result. */
class Terminal {
  private drawn = false;
  private last = Date.now();

  /** A bar that redraws itself, or in a log a line every few seconds. Quick work shows nothing. */
  readonly onProgress = (progress: Progress): void => {
    const { isTTY, columns } = process.stderr;
    if (Date.now() - this.last < (isTTY ? 100 : 5000)) return;
    this.last = Date.now();
    const text = oneLine(describeProgress(progress, isTTY));
    process.stderr.write(isTTY ? `\r${text.slice(0, (columns || 80) - 1)}\x1b[K` : `${text}\n`);
    this.drawn = isTTY;
  };

  clear(): void {
    if (this.drawn) process.stderr.write('\r\x1b[K');
    this.drawn = false;
  }

  note(text: string): void {
    this.clear();
    process.stderr.write(`${oneLine(text)}\n`);
  }

  /** One JSON value, or lines for people. Text from models and files can't drive the terminal. */
  result(json: boolean | undefined, value: unknown, lines: () => string[]): void {
    this.clear();
    process.stdout.write(`${json ? JSON.stringify(value, null, 2) : lines().map(oneLine).join('\n')}\n`);
  }
}

export const terminal = new Terminal();

/** Rows with their columns lined up. */
export function table(rows: readonly (readonly string[])[], indent = ''): string[] {
  const widths = rows[0]?.map((_, column) => largest(rows.map((row) => row[column]?.length ?? 0))) ?? [];
  return rows.map((row) => (indent + row.map((cell, column) => cell.padEnd(widths[column]!)).join('  ')).trimEnd());
}
