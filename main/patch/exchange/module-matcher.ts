// Matches the patterns in an adapter's config against the names of modules, as Python's `re.match` does.
import { UserError } from '../../common/errors';
import { quote } from '../../common/text';
import { parsePattern, type Pattern } from './python-pattern';

/** What the groups have matched, the latest first. A group's names are its number and any name that it was given. */
type Groups = { names: string[]; text: string; earlier: Groups } | undefined;
/** The rest of a match. */
type Next = (at: number, groups: Groups) => Match | undefined;

interface Match {
  at: number;
  groups: Groups;
}

/**
 * A pattern can backtrack for ever. Steps are counted in place of time, so that a busy machine refuses no more than an
 * idle one. Each match earns enough for an ordinary pattern, and all draw on one reserve, which lasts under a second.
 */
const STEPS_A_MATCH = 50_000;
const RESERVE = 3_000_000;

const stop: Next = (at, groups) => ({ at, groups });

export function textOf(groups: Groups, name: string): string | undefined {
  while (groups && !groups.names.includes(name)) groups = groups.earlier;
  return groups?.text;
}

export class ModuleMatcher {
  private readonly patterns = new Map<string, Pattern>();
  private steps = RESERVE;
  private text = '';

  /** Matches `source` at the name's start. It is PEFT's pattern around what the adapter's `field` has `given`. */
  match(field: string, given: string, source: string, module: string, { whole = false } = {}): Match | undefined {
    this.text = module;
    this.steps = Math.min(RESERVE, this.steps + STEPS_A_MATCH);
    try {
      const pattern = this.patterns.get(source) ?? parsePattern(source);
      this.patterns.set(source, pattern);
      const end: Next = (at, groups) => (whole && at < module.length ? undefined : { at, groups });
      return this.run(pattern, 0, undefined, end);
    } catch (error) {
      const found = `The adapter's ${field} has ${quote(given)}`;
      if (error instanceof SyntaxError)
        throw new UserError(
          `${found}, in which ${error.message}; expected a regular expression that Python reads. Correct it in the adapter's config.`,
        );
      // The steps have run out, or the stack has.
      if (error instanceof RangeError)
        throw new UserError(
          `${found}, which takes too long to match against ${quote(module, 200)}. Write it with fewer repeats, or give the modules' names.`,
        );
      throw error;
    }
  }

  private run(pattern: Pattern, at: number, groups: Groups, next: Next): Match | undefined {
    if (--this.steps < 0) throw new RangeError('No steps are left.');
    const { text } = this;
    switch (pattern.kind) {
      case 'character':
        return at < text.length && pattern.test(text[at]!) ? next(at + 1, groups) : undefined;
      case 'place':
        return pattern.test(text, at) ? next(at, groups) : undefined;
      case 'sequence':
        return this.sequence(pattern.parts, at, groups, next);
      case 'choice':
        for (const part of pattern.parts) {
          const found = this.run(part, at, groups, next);
          if (found) return found;
        }
        return undefined;
      case 'group':
        return this.run(pattern.inner, at, groups, (end, earlier) =>
          next(end, { names: pattern.names, text: text.slice(at, end), earlier }),
        );
      case 'atomic': {
        const found = this.run(pattern.inner, at, groups, stop);
        return found && next(found.at, found.groups);
      }
      case 'look': {
        const arrive: Next = (end, inner) => (pattern.isBehind && end !== at ? undefined : stop(end, inner));
        let found: Match | undefined;
        for (let start = pattern.isBehind ? 0 : at; !found && start <= at; start++)
          found = this.run(pattern.inner, start, groups, arrive);
        return pattern.isNegated === !found ? next(at, found?.groups ?? groups) : undefined;
      }
      case 'repeat':
        return this.repeat(pattern, 0, -1, at, groups, next);
      case 'reference': {
        const wanted = textOf(groups, pattern.name);
        if (wanted === undefined) return undefined;
        const here = text.slice(at, at + wanted.length);
        const isSame = pattern.ignoresCase ? here.toLowerCase() === wanted.toLowerCase() : here === wanted;
        return isSame ? next(at + wanted.length, groups) : undefined;
      }
      case 'condition':
        return this.run(textOf(groups, pattern.name) === undefined ? pattern.no : pattern.yes, at, groups, next);
    }
  }

  /** A repeat is not tried twice from one place, so that many in a row, as in `.*a.*b.*c`, stay cheap. */
  private sequence(parts: Pattern[], start: number, initial: Groups, next: Next): Match | undefined {
    let tried: Map<number, Groups> | undefined;
    const from = (index: number, at: number, groups: Groups): Match | undefined => {
      const part = parts[index];
      if (!part) return next(at, groups);
      if (index > 0 && part.kind === 'repeat') {
        const place = at * parts.length + index;
        if (tried?.has(place) && tried.get(place) === groups) return undefined;
        (tried ??= new Map()).set(place, groups);
      }
      return this.run(part, at, groups, (end, inner) => from(index + 1, end, inner));
    };
    return from(0, start, initial);
  }

  /** `last` is where the latest optional round began. A round that matched nothing is the final one. */
  private repeat(
    pattern: Pattern & { kind: 'repeat' },
    count: number,
    last: number,
    at: number,
    groups: Groups,
    next: Next,
  ): Match | undefined {
    const again = (start: number): Match | undefined =>
      this.run(pattern.inner, at, groups, (end, inner) => this.repeat(pattern, count + 1, start, end, inner, next));
    if (count < pattern.least) return again(last);
    if (count === pattern.most || at === last) return next(at, groups);
    return pattern.isLazy ? (next(at, groups) ?? again(at)) : (again(at) ?? next(at, groups));
  }
}
