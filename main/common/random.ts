import { createHash } from 'node:crypto';

/** A stream of random numbers that is the same on every machine and in every release: SHA-256 of a key and a counter. */
export class Random {
  private counter = 0;

  constructor(private readonly key: string) {}

  /** Uniform in [0, 1). */
  next(): number {
    return createHash('sha256').update(`${this.key}#${this.counter++}`).digest().readUIntBE(0, 6) / 2 ** 48;
  }

  /** Uniform from `low` to `high`, both included. */
  integer(low: number, high: number): number {
    return low + Math.floor(this.next() * (high - low + 1));
  }

  pick<T>(items: readonly T[]): T {
    return items[this.integer(0, items.length - 1)]!;
  }

  shuffle<T>(items: readonly T[]): T[] {
    const result = [...items];
    for (let i = result.length - 1; i > 0; i--) {
      const j = this.integer(0, i);
      [result[i], result[j]] = [result[j]!, result[i]!];
    }
    return result;
  }
}
