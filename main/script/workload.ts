// How much a script has asked of the model, how much of that was new, and how far it has come.
import { plural } from '../common/text';
import type { Progress } from '../common/work';

/** What a run that nobody asked for may spend. Only tokens whose results are not remembered count. */
export interface Allowance {
  modelTokens: number;
  steps: number;
  arithmetic: number;
}

/** The script is heavier than its allowance. That is no mistake: it runs when it is asked to. */
export class TooHeavy extends Error {
  constructor(readonly line: number) {
    super(`Line ${line} needs more work than a run is allowed unasked.`);
  }
}

/** For a call that its function didn't charge for, having charged for several at once. */
const LEAST_TOKENS_A_CALL = 64;
const PROGRESS_MS = 100;

export class Workload {
  /** Through the model, whether or not their results were remembered. */
  tokens = 0;
  /** Gives the line of the statement that is running. */
  line: () => number = () => 1;
  private readonly used: Allowance = { modelTokens: 0, steps: 0, arithmetic: 0 };
  /** The latest charge. It may be for several calls, and falls on the first of them that has to be computed. */
  private charge = { tokens: 0, hasCall: false };
  private calls = 0;
  private readonly loops: { done: number; total: number }[] = [];
  private reported = performance.now();

  constructor(private readonly options: { allowance?: Allowance; onProgress?: (progress: Progress) => void } = {}) {}

  /** Hears all that the meter is charged. */
  spend(resource: keyof Allowance, amount: number): void {
    if (resource !== 'modelTokens') return this.use(resource, amount);
    this.tokens += amount;
    if (this.charge.hasCall) this.charge = { tokens: 0, hasCall: false };
    this.charge.tokens += amount;
  }

  /** A call of the model begins. Call what this returns if its result has to be computed. */
  beginCall(): () => void {
    const { charge } = this;
    charge.hasCall = true;
    this.calls++;
    this.report();
    return () => {
      this.use('modelTokens', Math.max(charge.tokens, LEAST_TOKENS_A_CALL));
      charge.tokens = 0;
    };
  }

  /** For a function that knows how far it has come. */
  tell({ label, ...amounts }: Progress): void {
    this.options.onProgress?.({
      label: `Line ${this.line()}: ${label[0]!.toLowerCase()}${label.slice(1)}`,
      ...amounts,
    });
  }

  /** `job` runs a loop of `total` turns, and says when each begins. */
  async inLoop<T>(total: number, job: (onTurn: (index: number) => void) => Promise<T>): Promise<T> {
    const loop = { done: 0, total };
    this.loops.push(loop);
    const result = await job((index) => {
      loop.done = index;
      this.report();
    });
    this.loops.pop();
    return result;
  }

  private use(resource: keyof Allowance, amount: number): void {
    if ((this.used[resource] += amount) > (this.options.allowance?.[resource] ?? Infinity))
      throw new TooHeavy(this.line());
  }

  /** The share is that of the loops that are running. What comes after them is not known. */
  private report(): void {
    const { onProgress } = this.options;
    if (!onProgress || performance.now() - this.reported < PROGRESS_MS) return;
    this.reported = performance.now();
    const label = `Line ${this.line()}${this.calls > 0 ? `, ${plural(this.calls, 'call')} of the model` : ''}`;
    const share = this.loops.reduceRight((inner, { done, total }) => Math.min(1, (done + inner) / (total || 1)), 0);
    onProgress({ label, ...(this.loops.length > 0 && { done: Math.floor(100 * share), total: 100, unit: 'percent' }) });
  }
}
