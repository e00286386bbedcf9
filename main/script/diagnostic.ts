import { UserError } from '../common/errors';
import { clip, oneLine } from '../common/text';
import type { Span } from './ast';

/** Lines and columns count from 1. */
export interface Location {
  line: number;
  column: number;
  endLine: number;
  endColumn: number;
}

export interface Diagnostic extends Location {
  severity: 'error' | 'warning';
  message: string;
}

/** A script's text, able to say where an offset lies. */
export class Source {
  private readonly lineStarts: number[];

  constructor(readonly text: string) {
    this.lineStarts = [0, ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)];
  }

  locate({ from, to }: Span): Location {
    const [start, end] = [this.position(from), this.position(to)];
    return { ...start, endLine: end.line, endColumn: end.column };
  }

  private position(offset: number): { line: number; column: number } {
    let [low, high] = [0, this.lineStarts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (this.lineStarts[middle]! <= offset) low = middle;
      else high = middle;
    }
    return { line: low + 1, column: offset - this.lineStarts[low]! + 1 };
  }
}

/** A mistake at a place in a script. */
export class ScriptError extends UserError {
  readonly diagnostic: Diagnostic;

  constructor(source: Source, span: Span, told: string) {
    // It may cite a name or a number of any length, or an array that prints on several lines.
    const problem = oneLine(told).replace(/\S{200,}/g, (word) => clip(word, 80));
    const location = source.locate(span);
    super(`line ${location.line}, column ${location.column}: ${problem}`);
    this.diagnostic = { ...location, severity: 'error', message: problem };
  }
}
