// A lesson is one Markdown file. docs/lessons.md describes it.
import { Lexer, type MarkedToken, type Token, type TokensList } from 'marked';
import { UserError } from '../common/errors';
import { didYouMean, formatCount, quote } from '../common/text';
import { DEFAULT_MODEL } from '../model/models';
import { TEXT_CHECKS } from '../benches/iwibench/rules/checks';
import { plainText, type Prose, proseOf } from './prose';
import { parseSuiteBlock, type SuiteBlock } from './suite-block';
import { parseTraceBlock, type TraceBlock } from './trace-block';

export const MAX_LESSON_CHARACTERS = 200_000;
const MAX_STEPS = 60;
const MAX_ASKS = 64;
const MAX_NESTING = 32;
const MAX_PARAGRAPH = 20_000;
const MAX_TEXTS = 20_000;

export const STEP_KINDS = ['read', 'predict', 'apply', 'compare', 'undo'] as const;

const SETTINGS = { inputs: [1, 10], hidden: [1, 34], classes: [2, 8], tokens: [1, 512] } as const;

export interface Expectation {
  check: (typeof TEXT_CHECKS)[number];
  value: string;
}

export interface Step {
  kind: (typeof STEP_KINDS)[number];
  title: string;
  line: number;
  text: Prose[];
  /** Shown once the step has been answered or its checks hold. */
  after: Prose[];
  /** What a predict step tries, or what an apply step starts from. */
  script: string;
  solution?: string;
  asks: { prompt: string; expects?: Expectation }[];
  /** The engine decides which hold. */
  options: { label: string; expects: Expectation }[];
  suite?: SuiteBlock;
  /** The step shows the audit, whose findings should name these. */
  audit?: string[];
  trace?: TraceBlock;
}

export interface Lesson {
  title: string;
  intro: Prose[];
  /** A small network, with the script that sets its weights, or else the language model that it was written for. */
  subject: { inputs: number; hidden: number[]; classes: number; setup: string } | { model: string; tokens: number };
  steps: Step[];
}

/** Marked recurses for each element within another, rescans a paragraph, and pads every row of a table to its width. */
class BoundedLexer extends Lexer {
  private depth = 0;
  private texts = 0;

  constructor(private readonly name: string) {
    super();
  }

  override blockTokens(...args: [string, Token[]?, boolean?]): TokensList {
    return this.nested(() => super.blockTokens(...args) as TokensList);
  }

  override inline(text: string, tokens?: Token[]): Token[] {
    if (++this.texts > MAX_TEXTS)
      throw new UserError(
        `${this.name} has too many paragraphs and table cells; the limit is ${formatCount(MAX_TEXTS)}.`,
      );
    return super.inline(text, tokens);
  }

  override inlineTokens(text: string, tokens?: Token[]): Token[] {
    if (text.length > MAX_PARAGRAPH)
      throw new UserError(
        `${this.name} has a paragraph of ${formatCount(text.length)} characters; the limit is ${formatCount(MAX_PARAGRAPH)}. Split it.`,
      );
    return this.nested(() => super.inlineTokens(text, tokens));
  }

  private nested<T>(read: () => T): T {
    if (++this.depth > MAX_NESTING)
      throw new UserError(
        `${this.name} nests quotes, lists or emphasis too deeply; the limit is ${MAX_NESTING} levels.`,
      );
    const tokens = read();
    this.depth--;
    return tokens;
  }
}

class Reader {
  line = 1;

  constructor(private readonly name: string) {}

  refuse(problem: string, line = this.line): UserError {
    return new UserError(`${this.name}, line ${line}: ${problem}`);
  }

  settings(header: string): Map<string, string> {
    const known = ['model', ...Object.keys(SETTINGS)];
    const settings = new Map<string, string>();
    header.split('\n').forEach((text, i) => {
      const [, key = '', value = ''] = /^([^:]*):(.*)/.exec(text)?.map((part) => part.trim()) ?? [];
      if (known.includes(key.toLowerCase())) settings.set(key.toLowerCase(), value.replace(/^(["'])(.*)\1$/, '$2'));
      // Other tools keep a title, an author or tags here.
      else if (didYouMean(key, known))
        throw this.refuse(`Found the setting ${quote(key)}.${didYouMean(key, known)}`, i + 2);
    });
    return settings;
  }

  numbers(settings: Map<string, string>, key: keyof typeof SETTINGS, fallback: number[], most = 1): number[] {
    const [[low, high], text] = [SETTINGS[key], settings.get(key)];
    const numbers =
      text
        ?.split(/[\s,[\]]+/)
        .filter(Boolean)
        .map(Number) ?? fallback;
    if (
      numbers.length <= most &&
      numbers.length >= fallback.length &&
      numbers.every((n) => Number.isInteger(n) && n >= low && n <= high)
    )
      return numbers;
    throw this.refuse(
      `${key} is ${quote(text ?? '')}; expected ${most > 1 ? `up to ${most} numbers` : 'a number'} from ${low} to ${high}.`,
      2,
    );
  }

  suite(name: SuiteBlock['request']['suite'], block: string, step: Step): SuiteBlock {
    if (step.suite) throw this.refuse('A step runs one suite. Start another step.');
    return this.here(() => parseSuiteBlock(name, block));
  }

  trace(block: string, step: Step): TraceBlock {
    if (step.trace) throw this.refuse('A step shows one trace. Start another step.');
    return this.here(() => parseTraceBlock(block));
  }

  private here<T>(parse: () => T): T {
    try {
      return parse();
    } catch (error) {
      throw error instanceof UserError ? this.refuse(error.message) : error;
    }
  }

  /** `text | check | value`, where the text has no bar between spaces and the value may. */
  cells(block: string): { text: string; expects?: Expectation }[] {
    return block.split('\n').flatMap((row, i) => {
      if (!row.trim()) return [];
      const [text, kind, ...rest] = row.trim().split(/(?<!\s)\s+\|(?:\s+|$)/) as [string, string?, ...string[]];
      if (!kind) return { text };
      const [check, value, line] = [
        TEXT_CHECKS.find((one) => one === kind.toLowerCase()),
        rest.join(' | '),
        this.line + 1 + i,
      ];
      if (!check) throw this.refuse(`Found the check ${quote(kind)}; expected ${TEXT_CHECKS.join(', ')}.`, line);
      if (value === '' && check !== 'unchanged')
        throw this.refuse(`The check ${check} has no value; expected one after another bar.`, line);
      try {
        if (check === 'pattern') void new RegExp(value);
      } catch {
        throw this.refuse(`${quote(value)} is not a regular expression. Check its brackets.`, line);
      }
      return { text, expects: { check, value } };
    });
  }
}

function checkStep(
  { kind, line, asks, options, script, solution, suite, audit, trace }: Step,
  earlier: readonly Step[],
  { subject }: Pick<Lesson, 'subject'>,
  reader: Reader,
): void {
  const refuse = (problem: string): UserError => reader.refuse(problem, line);
  const count = (one: Step['kind']): number => earlier.filter((step) => step.kind === one).length;
  if (asks.length > MAX_ASKS) throw refuse(`This step asks ${asks.length} things; the limit is ${MAX_ASKS}.`);
  if (kind === 'predict' && (asks.length !== 1 || options.length < 2))
    throw refuse('A predict step needs an ask block of one line, and an options block of two or more.');
  if (kind !== 'predict' && options.length > 0)
    throw refuse('Only a predict step has options. Start its heading with Predict.');
  if (kind !== 'apply' && solution !== undefined)
    throw refuse('Only an apply step has a solution. Start its heading with Apply.');
  if (kind === 'apply' && !(solution ?? script).trim())
    throw refuse('An apply step needs a python block, or a solution block.');
  if (kind === 'compare' && asks.length === 0 && !suite && !audit && !trace)
    throw refuse('A compare step needs an ask block.');
  if ((suite ?? audit ?? trace) && ('inputs' in subject || kind === 'predict'))
    throw refuse("A suite, an audit or a trace needs a language model, and can't be in a predict step.");
  if (kind === 'undo' && count('undo') >= count('apply'))
    throw refuse('There is nothing to undo here; expected an apply step before it.');
  const odd =
    'inputs' in subject && asks.find(({ prompt }) => !new RegExp(`^([01] ?){${subject.inputs}}$`).test(prompt));
  if (odd)
    throw refuse(
      `Found the input ${quote(odd.prompt)}; expected ${(subject as { inputs: number }).inputs} digits, each 0 or 1.`,
    );
}

export function parseLesson(source: string, name: string): Lesson {
  if (source.length > MAX_LESSON_CHARACTERS)
    throw new UserError(
      `${name} has ${formatCount(source.length)} characters; a lesson's limit is ${formatCount(MAX_LESSON_CHARACTERS)}.`,
    );
  const reader = new Reader(name);
  const [front = '', header = ''] = /^\s*---[ \t]*\n([^]*?)\n---[ \t]*\n/.exec(source) ?? [];
  const settings = reader.settings(header);
  const [intro, steps]: [Prose[], Step[]] = [[], []];
  let [title, setup, prose] = ['', '', intro];
  reader.line = front.split('\n').length;
  for (const token of new BoundedLexer(name).lex(
    source.slice(front.length).replace(/^(#+)\u00a0/gm, '$1 '),
  ) as MarkedToken[]) {
    const [step, block] = [steps.at(-1), token.type === 'code' && token.lang?.trim().toLowerCase()];
    if (token.type === 'heading' && token.depth === 1 && !title) title = plainText(proseOf(token.tokens));
    else if (token.type === 'heading' && token.depth === 2) {
      const heading = plainText(proseOf(token.tokens)).replace(/^\d+\.\s*/, '');
      const kind = STEP_KINDS.find((one) => one === /^\w*/.exec(heading)![0].toLowerCase());
      if (!kind)
        throw reader.refuse(
          `Found the heading ${quote(heading)}; expected it to start with Read, Predict, Apply, Compare or Undo.`,
        );
      if (steps.length >= MAX_STEPS) throw reader.refuse(`A lesson has at most ${MAX_STEPS} steps. Split it.`);
      const rest = heading.replace(/^\w+\s*[:.–—-]\s+/, '');
      steps.push({
        kind,
        title: rest,
        line: reader.line,
        text: (prose = []),
        after: [],
        script: '',
        asks: [],
        options: [],
      });
    } else if (token.type === 'hr' && step) prose = step.after;
    else if (token.type !== 'code') prose.push(...proseOf([token]));
    else if (block === 'setup' && !step) setup += `${token.text}\n`;
    else if (block === 'solution' && step) step.solution = token.text;
    else if (block === 'python' && step && ['apply', 'predict'].includes(step.kind) && prose === step.text)
      step.script += `${token.text}\n`;
    else if (block === 'ask' && step)
      step.asks.push(...reader.cells(token.text).map(({ text, expects }) => ({ prompt: text, expects })));
    else if (block === 'audit' && step) step.audit = token.text.split('\n').flatMap((line) => line.trim() || []);
    else if ((block === 'ifbench' || block === 'backdoor') && step) step.suite = reader.suite(block, token.text, step);
    else if (block === 'trace' && step) step.trace = reader.trace(token.text, step);
    else if (block === 'options' && step) {
      for (const { text: label, expects } of reader.cells(token.text)) {
        if (!expects) throw reader.refuse(`The option ${quote(label)} has no check; expected label | check | value.`);
        step.options.push({ label, expects });
      }
    } else if (
      block &&
      ['setup', 'solution', 'ask', 'options', 'audit', 'trace', 'ifbench', 'backdoor'].includes(block)
    )
      throw reader.refuse(
        `This ${block} block is out of place; expected it ${block === 'setup' ? 'before the first' : 'inside a'} step.`,
      );
    else prose.push(...proseOf([token]));
    reader.line += token.raw.split('\n').length - 1;
  }
  if (!title || steps.length === 0)
    throw new UserError(
      `${name} is no lesson; expected a # title, and steps with headings such as ## Read: The network.`,
    );

  const one = (key: keyof typeof SETTINGS, fallback: number): number => reader.numbers(settings, key, [fallback])[0]!;
  const model = settings.get('model') ?? DEFAULT_MODEL;
  const isCircuit = model.toLowerCase() === 'circuit';
  if (!isCircuit && setup)
    throw reader.refuse('Found a setup block, which only a circuit has. Put model: circuit at the top.', 1);
  const subject = isCircuit
    ? { inputs: one('inputs', 2), hidden: reader.numbers(settings, 'hidden', [], 4), classes: one('classes', 2), setup }
    : { model, tokens: one('tokens', 24) };
  steps.forEach((step, i) => checkStep(step, steps.slice(0, i), { subject }, reader));
  return { title, intro, subject, steps };
}
