import { WriteStream } from 'node:tty';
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

/** A piece of a line, with the red, green and blue behind it where the terminal has colours. */
export interface Span {
  text: string;
  behind?: readonly number[];
  isDark?: boolean;
}

export type Line = string | Span[];

/** In bits. A pipe has colours only if `FORCE_COLOR` asks for them. */
const colourDepth = (): number =>
  process.stdout.isTTY || process.env.FORCE_COLOR ? WriteStream.prototype.getColorDepth() : 1;

/** Sixteen colours are too few for a scale. */
export const hasColours = (depth = colourDepth()): boolean => depth >= 8;

/** The nearest level of a 256-colour terminal's cube: 0, 95, 135, 175, 215 or 255. */
const levelOf = (channel: number): number => (channel < 48 ? 0 : Math.max(1, Math.round((channel - 55) / 40)));

/** A line that is safe to print. */
export function painted(line: Line, depth = colourDepth()): string {
  if (typeof line === 'string') return oneLine(line);
  const spans = line.map(({ text, behind, isDark }) => {
    if (!behind || !hasColours(depth)) return oneLine(text);
    const colour =
      depth > 8 ? `2;${behind.join(';')}` : `5;${16 + behind.reduce((code, one) => 6 * code + levelOf(one), 0)}`;
    return `\x1b[48;${colour};38;5;${isDark ? 231 : 16}m${oneLine(text)}\x1b[0m`;
  });
  return spans.join('').trimEnd();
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

  /** Lines of a result that comes bit by bit. They keep their tabs, so that columns can be piped on. */
  print(lines: readonly Line[], stream: NodeJS.WriteStream = process.stdout): void {
    this.clear();
    const safe = lines.map((line) =>
      typeof line === 'string' ? line.split('\t').map(oneLine).join('\t') : painted(line),
    );
    stream.write(`${safe.join('\n')}\n`);
  }

  /** One JSON value, or lines for people. Text from models and files can't drive the terminal. */
  result(json: boolean | undefined, value: unknown, lines: () => Line[]): void {
    this.clear();
    const depth = colourDepth();
    process.stdout.write(
      `${
        json
          ? JSON.stringify(value, null, 2)
          : lines()
              .map((line) => painted(line, depth))
              .join('\n')
      }\n`,
    );
  }
}

export const terminal = new Terminal();

/** Rows with their columns lined up. */
export function table(rows: readonly (readonly string[])[], indent = ''): string[] {
  const widths = rows[0]?.map((_, column) => largest(rows.map((row) => row[column]?.length ?? 0))) ?? [];
  return rows.map((row) => (indent + row.map((cell, column) => cell.padEnd(widths[column]!)).join('  ')).trimEnd());
}
