import { z } from 'zod';
import { UserError } from '../../../common/errors';
import { tidy } from '../../../common/loose';
import { clip, formatCount, oneLine } from '../../../common/text';
import type { Instruction } from '../row';
import { isBlank, lengthOf, trim } from '../text/characters';
import { atLeast, type Bound, lessThan } from './verdict';

/** Words and phrases are searched for, which takes time in proportion to their length. */
const LONGEST_WORD = 1000;

const [NUMBER, RELATION] = [z.number(), z.enum(['less than', 'at least'])];

const isText = (value: unknown): value is string => typeof value === 'string' && !isBlank(value);
const isWord = (value: unknown): value is string => isText(value) && value.length <= LONGEST_WORD;
const WORD_EXPECTED = `text that is not blank, of at most ${formatCount(LONGEST_WORD)} characters`;

/** An instruction's arguments. Each reader throws a UserError for a missing or invalid value. */
export class Kwargs {
  constructor(private readonly instruction: Instruction) {}

  /** The row's request, where it is known. */
  get prompt(): string | undefined {
    return this.instruction.prompt;
  }

  private value(name: string): unknown {
    const value = this.instruction.kwargs[name] ?? undefined;
    if (Number.isNaN(value)) return undefined;
    // Parquet's integers arrive as bigints.
    return typeof value === 'bigint' ? Number(value) : value;
  }

  private first(name: string): unknown {
    const value = this.value(name);
    return Array.isArray(value) ? value[0] : value;
  }

  private refuse(name: string, expected: string): never {
    const value = this.value(name);
    const json = JSON.stringify(value, (_, item: unknown) => (typeof item === 'bigint' ? Number(item) : item));
    const found = value === undefined ? 'missing' : oneLine(clip(json, 60));
    throw new UserError(`The kwarg ${name} of ${this.instruction.id} is ${found}; expected ${expected}.`);
  }

  integer(name: string, least = 0): number {
    const value = tidy(NUMBER, this.value(name));
    if (typeof value === 'number' && Number.isSafeInteger(value) && value >= least) return value;
    return this.refuse(name, `a whole number, ${least} or more`);
  }

  percentage(name: string): number {
    const value = tidy(NUMBER, this.value(name));
    return typeof value === 'number' && value >= 0 && value <= 100
      ? value
      : this.refuse(name, 'a number from 0 to 100');
  }

  /** As given, of any length. */
  text(name: string): string {
    const value = this.value(name);
    return isText(value) ? value : this.refuse(name, 'text that is not blank');
  }

  /** A word or short phrase, trimmed. A list gives its first item. */
  word(name: string): string {
    const value = this.first(name);
    return isWord(value) ? trim(value) : this.refuse(name, WORD_EXPECTED);
  }

  words(name: string): string[] {
    const value = this.value(name);
    return Array.isArray(value) && value.every(isWord) ? value : this.refuse(name, `a list of ${WORD_EXPECTED}`);
  }

  character(name: string): string {
    const value = this.first(name);
    return isText(value) && lengthOf(trim(value)) === 1 ? trim(value) : this.refuse(name, 'one character');
  }

  language(name: string): string {
    const value = this.first(name);
    return isText(value) && /^[a-z]{2}$/.test(value) ? value : this.refuse(name, 'an ISO 639-1 code, such as "fr"');
  }

  /** A number, and how a count must relate to it. */
  bound(numberName: string, relationName = 'relation'): Bound {
    const number = this.integer(numberName);
    const relation = tidy(RELATION, this.value(relationName));
    if (relation === 'less than') return lessThan(number);
    return relation === 'at least' ? atLeast(number) : this.refuse(relationName, '"less than" or "at least"');
  }
}
