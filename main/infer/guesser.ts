// Guesses the next tokens of an answer, so that one pass can check several. A wrong guess costs time, and changes no token.

/** The lengths of context that guesses are looked up by. */
const ORDERS = [8, 4, 2];
const MAX_CONTEXTS = 200_000;
const MAX_GUESSES = 64;
/** Old evidence fades, at this rate a guess. */
const MEMORY = 0.998;

/** Where guesses come from, and how well that has done. */
class Source {
  constructor(
    private right: number,
    private wrong: number,
  ) {}

  get chance(): number {
    return this.right / (this.right + this.wrong);
  }

  score(wasRight: boolean): void {
    this.right = this.right * MEMORY + Number(wasRight);
    this.wrong = this.wrong * MEMORY + Number(!wasRight);
  }
}

interface Guess {
  token: number;
  source: Source;
}

function hashOf(tokens: readonly number[], end: number, order: number): number {
  let hash = order;
  for (let i = Math.max(0, end - order); i < end; i++) hash = Math.imul(hash ^ (hash >>> 15) ^ tokens[i]!, 0x9e3779b1);
  return hash >>> 2;
}

export class Guesser {
  /** An edit usually leaves an answer as it was, so the first drafts are checked whole. */
  private readonly drafts = new Source(60, 0.1);
  private readonly lookups = ORDERS.map((order) => new Source(order, 2));
  /** What last followed a context, in any prompt or answer of this request. */
  private readonly followers = new Map<number, number>();

  /** `passCost` is the time that a pass takes whatever is in it, in units of one token's time. */
  constructor(private readonly passCost: number) {}

  learn(tokens: readonly number[], from: number): void {
    if (this.followers.size > MAX_CONTEXTS) this.followers.clear();
    for (let end = Math.max(1, from); end < tokens.length; end++)
      for (const order of ORDERS) this.followers.set(hashOf(tokens, end, order), tokens[end]!);
  }

  /** The guesses that should repay their cost when `active` sequences share a pass. `draft` is what is left of one that has held so far. */
  guess(tokens: readonly number[], draft: readonly number[], active: number, most: number): number[] {
    // A guess costs one token's time. A right one saves that, and this sequence's share of a pass.
    const worthwhile = 1 / (1 + this.passCost / active);
    const context = tokens.slice(-ORDERS[0]!);
    const guesses: number[] = [];
    for (let chance = 1; guesses.length < Math.min(most, draft.length || MAX_GUESSES);) {
      const guess = draft.length > 0 ? { token: draft[guesses.length]!, source: this.drafts } : this.lookUp(context);
      if (!guess || (chance *= guess.source.chance) < worthwhile) break;
      guesses.push(guess.token);
      context.push(guess.token);
    }
    return guesses;
  }

  /** Scores what would have been guessed, so that a source which isn't used can still earn trust. */
  review(tokens: readonly number[], drafted: number | undefined, next: number): void {
    const guess = drafted === undefined ? this.lookUp(tokens) : { token: drafted, source: this.drafts };
    guess?.source.score(guess.token === next);
  }

  private lookUp(context: readonly number[]): Guess | undefined {
    for (const [i, order] of ORDERS.entries()) {
      const token = this.followers.get(hashOf(context, context.length, order));
      if (token !== undefined) return { token, source: this.lookups[i]! };
    }
    return undefined;
  }
}
