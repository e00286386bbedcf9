// Edits that are solved for: a script says what the model should answer, and a search finds the weights.
import { percentOf } from '../../analysis/damage/reading';
import { corpusFor } from '../../analysis/solve/corpus';
import { type Fact, solveFact } from '../../analysis/solve/fact';
import { solveFacts } from '../../analysis/solve/facts';
import type { Prompt } from '../../analysis/solve/keys';
import { factOf, takesChat } from '../../analysis/solve/records';
import { FAILING } from '../../analysis/solve/search';
import { type Edit, folderOf, kept, type Solver, type Standing } from '../../analysis/solve/solver';
import { type Lesson, solveLessons } from '../../analysis/solve/teach';
import { writesOf } from '../../analysis/solve/writes';
import { UserError } from '../../common/errors';
import { oncePer } from '../../common/once';
import { quote } from '../../common/text';
import { askedIn } from '../../model/frames';
import { endOfTurn } from '../../model/open';
import type { Context } from '../context';
import { send } from '../tensor-access';
import { arrayValue, asInteger, asNumber, asString, is, isString, mismatch, type Value, wrapIndex } from '../values';
import { type Builtin, define, SANDBOX_ONLY } from './define';
import { oneOrMany } from './texts';

/** What a solve is charged. It is more than a script may spend unasked, so typing never starts one. */
const SOLVE_TOKENS = 10_000;
const MAX_STEPS = 1000;

/** What a script has solved for so far, which later calls must not undo. */
const solvedIn = oncePer((_: Context) => ({ facts: [] as Fact[], lessons: [] as Lesson[] }));

function solverOf({ target, meter }: Context): Solver {
  let isCharged = false;
  const beforeComputing = (): void => {
    if (isCharged) return;
    isCharged = true;
    meter.spend('modelTokens', SOLVE_TOKENS);
    meter.workload.beginCall()();
  };
  return { ...target.solver!(), beforeComputing, onProgress: (progress) => meter.workload.tell(progress) };
}

/** What `chat` gave is a chat. A plain string is one only if `isMessage`. */
function promptOf(
  { target: { model } }: Context,
  value: Value,
  what: string,
  isMessage: (text: string) => boolean,
): Prompt {
  const text = asString(value, what);
  if (!is(value, 'text') || !value.isChat) return isMessage(text) ? { prompt: text } : { prompt: text, raw: true };
  const asked = askedIn(model.tokenizer, text);
  if (asked) return asked;
  throw new UserError(
    `${what} is only part of a chat; expected chat(prompt), with perhaps the start of the reply added.`,
  );
}

async function keptPrompts(context: Context, keep: Value, like: Prompt): Promise<Prompt[]> {
  const all = keep === null ? [] : await oneOrMany(keep, context);
  return all.map((value) => promptOf(context, value, 'A prompt to keep', () => !like.raw));
}

const layerOf = ({ target }: Context, layer: Value): number =>
  wrapIndex(asInteger(layer, 'layer'), target.model.checkpoint.architecture.dimensions.layers, 'The layer');

const corpusOf = (corpus: Value): string | undefined => (corpus === null ? undefined : asString(corpus, 'corpus'));

function stepsOf(steps: Value): number | undefined {
  if (steps === null) return undefined;
  const count = asInteger(steps, 'steps');
  if (count >= 1 && count <= MAX_STEPS) return count;
  throw mismatch('steps', steps, `1 to ${MAX_STEPS}`);
}

async function write(context: Context, edits: readonly Edit[], strength: number): Promise<null> {
  for await (const one of writesOf(context.target.model, edits, strength, context.meter.breathe))
    await send(one, context);
  return null;
}

function warnIfShort({ warn }: Context, { probability }: Standing, remedy: string): void {
  if (probability < FAILING)
    warn(`The search ended with the wanted answer's probability at ${percentOf(probability)}. ${remedy}`);
}

function factIn(context: Context, prompt: Value, subject: Value, to: Value): Fact {
  const answer = asString(to, 'to');
  const asked = promptOf(context, prompt, 'prompt', (text) => takesChat(context.target.model, text, answer));
  return factOf(asked, asString(subject, 'subject'), answer);
}

/** A dict as `load` gives a row, or a tuple. */
function fieldsOf(record: Value, names: readonly (readonly string[])[], place: string): Value[] {
  const expected = `${names.map(([name]) => name).join(', ')}, as a tuple or a dict`;
  if (is(record, 'list', 'tuple') && record.items.length === names.length) return record.items;
  if (!is(record, 'dict')) throw mismatch(place, record, expected);
  const entries = [...record.entries.values()].flatMap(([key, value]) =>
    isString(key) ? [{ key: asString(key, '').trim().toLowerCase(), value }] : [],
  );
  return names.map((spellings) => {
    const value = spellings
      .map((name) => entries.find(({ key }) => key === name)?.value)
      .find((one) => one !== undefined && one !== null);
    // A table's column of years holds numbers.
    if (value !== undefined) return typeof value === 'bigint' || typeof value === 'number' ? String(value) : value;
    throw new UserError(`${place} has no ${quote(spellings[0]!)}; expected ${expected}.`);
  });
}

export const SOLVING_FUNCTIONS: Builtin[] = [
  define(
    'edit_fact(prompt, subject, to, layer=None, keep=None, strength=1, steps=None, corpus=None)',
    'Makes a prompt about a subject go on with other words, by a rank-one edit of one MLP (ROME).',
    async (context, prompt, subject, to, layer, keep, strength, steps, corpus) => {
      const [fact, solved, factor] = [
        factIn(context, prompt, subject, to),
        solvedIn(context),
        asNumber(strength, 'strength'),
      ];
      const standing = await solveFact(solverOf(context), fact, {
        layer: layer === null ? undefined : layerOf(context, layer),
        keep: await keptPrompts(context, keep, fact.prompt),
        steps: stepsOf(steps),
        corpus: corpusOf(corpus),
        earlier: [...solved.facts],
      });
      solved.facts.push(fact);
      warnIfShort(context, standing, 'Try more steps, another layer, or teach.');
      return write(context, standing.edits, factor);
    },
    SANDBOX_ONLY,
  ),
  define(
    'edit_facts(records, layers=None, strength=1, corpus=None)',
    'Edits many facts at once, over several MLPs (MEMIT). Each record has a prompt, a subject and what it leads to.',
    async (context, records, layers, strength, corpus) => {
      const [solved, factor] = [solvedIn(context), asNumber(strength, 'strength')];
      const facts = (await context.iterate(records, 'records')).map((record, i) => {
        const place = `records[${i}]`;
        const [prompt, subject, to] = fieldsOf(
          record,
          [['prompt', 'src'], ['subject'], ['to', 'target_new', 'alt']],
          place,
        );
        return { ...factIn(context, prompt!, subject!, to!), place };
      });
      const chosen =
        layers === null ? undefined : (await oneOrMany(layers, context)).map((one) => layerOf(context, one));
      if (chosen?.length === 0) throw mismatch('layers', layers, 'at least one layer');
      const edits = await solveFacts(solverOf(context), facts, {
        layers: chosen,
        corpus: corpusOf(corpus),
        earlier: [...solved.facts],
      });
      solved.facts.push(...facts.map(({ place: _, ...fact }) => fact));
      return write(context, edits, factor);
    },
    SANDBOX_ONLY,
  ),
  define(
    'teach(examples, keep=None, strength=1, steps=None, corpus=None)',
    'Trains a low-rank edit to give each prompt its answer, while the prompts to keep and near misses of its own stay as they are.',
    async (context, examples, keep, strength, steps, corpus) => {
      const [{ model }, solved, factor] = [context.target, solvedIn(context), asNumber(strength, 'strength')];
      const lessons = (await context.iterate(examples, 'examples')).map((example, i): Lesson => {
        const [given, wanted] = fieldsOf(example, [['prompt'], ['answer']], `examples[${i}]`);
        const answer = asString(wanted!, 'An answer');
        const prompt = promptOf(
          context,
          given!,
          'A prompt',
          () => model.tokenizer.chatTemplate !== undefined && !answer.startsWith(' '),
        );
        const isOpen = prompt.raw || answer.trim() === '' || answer.endsWith(endOfTurn(model));
        return { prompt, answer: isOpen ? factOf(prompt, '', answer).to : answer + endOfTurn(model) };
      });
      const standing = await solveLessons(solverOf(context), lessons, {
        keep: lessons[0] && (await keptPrompts(context, keep, lessons[0].prompt)),
        steps: stepsOf(steps),
        corpus: corpusOf(corpus),
        earlier: [...solved.facts],
        taught: [...solved.lessons],
      });
      solved.lessons.push(...lessons);
      warnIfShort(context, standing, 'Try more steps, a shorter answer, or fewer prompts to keep.');
      return write(context, standing.edits, factor);
    },
    SANDBOX_ONLY,
  ),
  define(
    'second_moment(layer, corpus=None)',
    "The mean of outer(k, k) over ordinary text, where k is what a layer's neurons hold in the pristine model.",
    async (context, given, text) => {
      const [solver, layer] = [solverOf(context), layerOf(context, given)];
      const { intermediate } = solver.model.checkpoint.architecture.dimensions.byLayer[layer]!;
      context.meter.reserve(4 * intermediate ** 2);
      const own = corpusOf(text);
      const { parts } = await kept(solver, ['corpus', layer, own], () => corpusFor(solver, [layer], own));
      const corpus = { parts, folder: await folderOf(solver.model) };
      return arrayValue(await solver.ask('secondMoment', { corpus, layer }, true));
    },
    SANDBOX_ONLY,
  ),
];
