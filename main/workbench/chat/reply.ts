import type { Tokenizer } from '../../model/tokenizer';

/** Where a text ends in what could be the start of a stop string. */
function openingOfStop(text: string, stop: string): number {
  let at = Math.max(0, text.length - stop.length + 1);
  while (!stop.startsWith(text.slice(at))) at++;
  return at;
}

/** One reply as its tokens arrive. Its text only grows, so a stream never has to take anything back. */
export class Reply {
  readonly tokens: number[] = [];
  text = '';
  finish: 'stop' | 'length' | undefined;

  constructor(
    private readonly tokenizer: Tokenizer,
    private readonly stopIds: readonly number[],
    private readonly stops: readonly string[],
  ) {}

  /** Gives the text that this token has made certain. */
  add(token: number, isLast: boolean): string {
    const { tokenizer, tokens, stops } = this;
    const endsTurn = this.stopIds.includes(token);
    const whole = tokenizer.decode(endsTurn ? tokens : [...tokens, token]);
    tokens.push(token);
    const cuts = stops.map((stop) => whole.indexOf(stop)).filter((at) => at >= 0);
    this.finish = cuts.length > 0 || endsTurn ? 'stop' : isLast ? 'length' : undefined;

    const text = this.finish ? whole : tokenizer.decodeSettled(tokens);
    const end = Math.min(text.length, ...(this.finish ? cuts : stops.map((stop) => openingOfStop(text, stop))));
    const added = text.slice(this.text.length, end);
    this.text += added;
    return added;
  }
}
