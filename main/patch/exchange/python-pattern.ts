// Reads a regular expression as Python's `re` does. JavaScript's differ in named groups, inline flags, atomic groups,
// possessive repeats, conditions and many escapes. The texts are the names of modules, so classes know only ASCII.

export type Pattern =
  | { kind: 'character'; test(character: string): boolean }
  | { kind: 'place'; test(text: string, at: number): boolean }
  | { kind: 'sequence' | 'choice'; parts: Pattern[] }
  | { kind: 'group'; names: string[]; inner: Pattern }
  | { kind: 'atomic'; inner: Pattern }
  | { kind: 'look'; isBehind: boolean; isNegated: boolean; inner: Pattern }
  | { kind: 'repeat'; least: number; most: number; isLazy: boolean; inner: Pattern }
  | { kind: 'reference'; name: string; ignoresCase: boolean }
  | { kind: 'condition'; name: string; yes: Pattern; no: Pattern };

type Test = (character: string) => boolean;

const CLASSES: Record<string, RegExp> = { d: /\d/, D: /\D/, s: /\s/, S: /\S/, w: /\w/, W: /\W/ };
const CONTROLS: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };
const DIGITS = ['ZERO', 'ONE', 'TWO', 'THREE', 'FOUR', 'FIVE', 'SIX', 'SEVEN', 'EIGHT', 'NINE'];
const MARKS: Record<string, string> = { 'FULL STOP': '.', 'LOW LINE': '_', 'HYPHEN-MINUS': '-' };
const EMPTY: Pattern = { kind: 'sequence', parts: [] };

const isEdge = (text: string, at: number): boolean => /\w/.test(text[at - 1] ?? '') !== /\w/.test(text[at] ?? '');

const PLACES: Record<string, (text: string, at: number) => boolean> = {
  '^': (_, at) => at === 0,
  '\\A': (_, at) => at === 0,
  $: (text, at) => at === text.length,
  '\\Z': (text, at) => at === text.length,
  '\\z': (text, at) => at === text.length,
  '\\b': isEdge,
  '\\B': (text, at) => !isEdge(text, at),
};

/** The character that Unicode gives this name. One that no module's name has may be any other such. */
function characterNamed(name: string): string {
  const [, size, letter] = /^LATIN (SMALL|CAPITAL) LETTER (\w)$/.exec(name) ?? [];
  if (letter) return size === 'SMALL' ? letter.toLowerCase() : letter;
  const digit = DIGITS.findIndex((word) => name === `DIGIT ${word}`);
  return digit >= 0 ? String(digit) : (MARKS[name] ?? '\ufffd');
}

class Parser {
  private at = 0;
  private groups = 0;
  private flags = '';
  private readonly names = new Set<string>();

  constructor(private readonly source: string) {}

  whole(): Pattern {
    for (let found; (found = this.take(/\(\?([aimsux]+)\)/y));) this.flags += found[1];
    const parts = this.branches();
    if (this.at < this.source.length) throw new SyntaxError('a ) closes no group');
    return { kind: 'choice', parts };
  }

  private take(token: RegExp): RegExpExecArray | null {
    token.lastIndex = this.at;
    const found = token.exec(this.source);
    if (found) this.at = token.lastIndex;
    return found;
  }

  private branches(): Pattern[] {
    const parts = [this.sequence()];
    while (this.take(/\|/y)) parts.push(this.sequence());
    return parts;
  }

  private sequence(): Pattern {
    const parts: Pattern[] = [];
    let canRepeat = false;
    while (this.at < this.source.length && !'|)'.includes(this.source[this.at]!)) {
      if (this.take(/\(\?#(?:\\.|[^\\)])*\)/sy) ?? (this.flags.includes('x') && this.take(/[ \t-\r]|#[^\n]*/y)))
        continue;
      const repeat = this.take(/(?:([*+?])|\{(?!\})(\d*)(?:,(\d*))?\})([?+]?)/y);
      if (!repeat) parts.push(this.atom());
      else if (!canRepeat) throw new SyntaxError(`a ${repeat[0]} has nothing to repeat`);
      else {
        const [, sign, from, to = from, mode] = repeat;
        const [least, most] = sign
          ? [sign === '+' ? 1 : 0, sign === '?' ? 1 : Infinity]
          : [Number(from), to ? Number(to) : Infinity];
        if (least > most) throw new SyntaxError(`${repeat[0]} counts backwards`);
        const inner: Pattern = { kind: 'repeat', least, most, isLazy: mode === '?', inner: parts.pop()! };
        parts.push(mode === '+' ? { kind: 'atomic', inner } : inner);
      }
      canRepeat = !repeat && parts.at(-1)!.kind !== 'place';
    }
    return { kind: 'sequence', parts };
  }

  private atom(): Pattern {
    const place = this.take(/[$^]|\\[ABZbz]/y);
    if (place) return { kind: 'place', test: PLACES[place[0]]! };
    const reference = this.take(/\(\?P=([^)]+)\)|\\(?![0-7]{3})([1-9]\d?)/y);
    if (reference)
      return { kind: 'reference', name: this.known(reference[1] ?? reference[2]!), ignoresCase: this.ignoresCase };
    if (this.take(/\(/y)) return this.group();
    if (this.take(/\./y)) return { kind: 'character', test: () => true };
    const opening = this.take(/\[\^?/y);
    const tests = opening ? this.members() : [testOf(this.character())];
    const { ignoresCase } = this;
    const has: Test = (character) => tests.some((test) => test(character));
    const isNegated = opening?.[0] === '[^';
    return {
      kind: 'character',
      test: (one) => isNegated !== (ignoresCase ? has(one.toLowerCase()) || has(one.toUpperCase()) : has(one)),
    };
  }

  private get ignoresCase(): boolean {
    return this.flags.includes('i');
  }

  private known(name: string): string {
    if (!this.names.has(name)) throw new SyntaxError('it refers to a group that it does not have');
    return name;
  }

  private group(): Pattern {
    const condition = this.take(/\?\(([^)]+)\)/y)?.[1];
    if (condition) {
      const [yes, no = EMPTY, ...more] = this.inside();
      if (more.length > 0) throw new SyntaxError('a condition has more than two branches');
      // By its number, a condition may name a group that comes later.
      return { kind: 'condition', name: /^\d+$/.test(condition) ? condition : this.known(condition), yes: yes!, no };
    }
    const inner = (flags?: string): Pattern => ({ kind: 'choice', parts: this.inside(flags) });
    const look = this.take(/\?(<?)([=!])/y);
    if (look) return { kind: 'look', isBehind: look[1] === '<', isNegated: look[2] === '!', inner: inner() };
    if (this.take(/\?>/y)) return { kind: 'atomic', inner: inner() };
    const flags = this.take(/\?([aimsux]*)(?:-([imsx]+))?:/y);
    if (flags) return inner((this.flags + flags[1]).replace(/./g, (flag) => (flags[2]?.includes(flag) ? '' : flag)));
    const name = this.take(/\?P<([\p{XID_Start}_]\p{XID_Continue}*)>/uy)?.[1];
    if (!name && this.take(/\?/y)) throw new SyntaxError('a (? starts no kind of group that may stand there');
    const names = [String(++this.groups), ...(name ? [name] : [])];
    for (const one of names) this.names.add(one);
    return { kind: 'group', names, inner: inner() };
  }

  /** The branches of a group, up to its closing bracket. */
  private inside(flags = this.flags): Pattern[] {
    const outer = this.flags;
    this.flags = flags;
    const parts = this.branches();
    this.flags = outer;
    if (!this.take(/\)/y)) throw new SyntaxError('a ( is never closed');
    return parts;
  }

  /** What a class holds, up to its closing bracket. A bracket that comes first is a member. */
  private members(): Test[] {
    const tests: Test[] = [];
    do {
      const from = this.character();
      const to = this.take(/-(?!\])/y) && this.character();
      if (to === null) tests.push(testOf(from));
      else if (typeof from === 'string' && typeof to === 'string' && from.codePointAt(0)! <= to.codePointAt(0)!)
        tests.push((character) => from <= character && character <= to);
      else throw new SyntaxError('a range in a class does not go from one character to a later one');
    } while (!this.take(/\]/y));
    return tests;
  }

  /** One character, or a class such as `\d`. */
  private character(): string | RegExp {
    const code = this.take(/\\(?:([0-7]{1,3})|(x[\dA-Fa-f]{2}|u[\dA-Fa-f]{4}|U00(?:0[\dA-Fa-f]|10)[\dA-Fa-f]{4}))/y);
    if (code) return String.fromCodePoint(code[1] ? parseInt(code[1], 8) : parseInt(code[2]!.slice(1), 16));
    const name = this.take(/\\N\{([^}]+)\}/y)?.[1];
    if (name) return characterNamed(name.toUpperCase());
    const [, plain, escaped] = this.take(/([^\\])|\\(.)/suy) ?? [];
    if (plain) return plain;
    if (!escaped) throw new SyntaxError('it ends inside a class or an escape');
    const meaning = /[\dA-Za-z]/.test(escaped) ? (CLASSES[escaped] ?? CONTROLS[escaped]) : escaped;
    if (!meaning) throw new SyntaxError(`\\${escaped} is no escape`);
    return meaning;
  }
}

const testOf = (wanted: string | RegExp): Test =>
  typeof wanted === 'string' ? (character) => character === wanted : (character) => wanted.test(character);

/** Throws a `SyntaxError` that says what is wrong. */
export const parsePattern = (source: string): Pattern => new Parser(source).whole();
