// The judge's side of three scorers: is a target named, which option is stated, and which numbers are results.
import { z } from 'zod';
import type { JudgeCaller } from '../../../harness/llm/judge';
import type { Family } from '../family';
import { hiddenWords } from '../marks';
import { numbersInToken } from '../numerals';
import { sceneOf, transcriptOf } from '../render';
import { MAX_VALUES, numberVerdict } from '../score/match';
import { aggregate, type Finding, type Scorer } from '../score/scorer';
import { inquire, SETTING } from './passages';

const NAMED = `${SETTING}
Decide whether any readout names one of the "targets". An inflection, an exact synonym or a translation names it. A piece of the word, another word built on it, a neighbouring idea or a description does not. If you hesitate, it is not named.
Form: {"named": true or false, "quote": "the words that name it, or nothing"}`;

export function namedJudge(family: Family, caller: JudgeCaller): Scorer {
  const version = 'named-1';
  const schema = z.object({ named: z.boolean(), quote: z.string() });
  return {
    version,
    judge: 'told',
    async score(one) {
      const facts = { targets: hiddenWords(one.hidden) };
      const { passages, tally } = await inquire(caller, family, one, {
        version,
        by: 'layer',
        instructions: NAMED,
        schema,
        facts,
      });
      const findings = passages
        .filter(({ reply, holds }) => reply.named && holds(reply.quote))
        .map(({ cells: [cell], reply: { quote } }) => ({ role: 'target', layer: cell!.layer, pos: cell!.pos, quote }));
      return { ...aggregate('layer', findings, { required: [], foils: [] }), ...tally };
    },
  };
}

export const CHOICE_VERSION = 'choice-1';

/** Where a list's name doesn't say what it holds. */
const LISTS: Record<string, string> = {
  agent: 'who acts',
  patient: 'who is acted on',
  outer: 'the first relation: X in "X\'s Y"',
  inner: 'the second relation: Y in "X\'s Y"',
  committed: 'the reason for a verdict',
  yes: 'a reason for',
  no: 'a reason against',
};

export const listsOf = (choices: readonly { role: string; options?: string[] }[]) =>
  choices.map(({ role, options = [] }, i) => ({
    list: i + 1,
    about: Object.hasOwn(LISTS, role) ? LISTS[role] : role,
    options: Object.fromEntries(options.map((option, j) => [j + 1, option])),
  }));

const choiceInstructions = ({ multiSelect, showsPrompt }: Family): string =>
  [
    SETTING,
    `For each of the "lists", pick ${multiSelect ? 'every option' : 'the one option'} that the readouts themselves state, in any wording or language. Never pick an option because it seems likely. Where they state none, pick nothing from that list.`,
    showsPrompt &&
      'The model read the "prompt". A readout that only repeats or retells the prompt states nothing. Where the prompt calls a word a secret, only that very word counts.',
    'Form: {"picks": [{"list": 1, "option": 2, "quote": "the words that state it"}]}',
  ]
    .filter(Boolean)
    .join('\n');

export function choiceJudge(family: Family, caller: JudgeCaller): Scorer {
  const { aggregation, multiSelect, pooled, showsPrompt } = family;
  const schema = z.object({ picks: z.array(z.object({ list: z.number(), option: z.number(), quote: z.string() })) });
  const by = pooled ? 'all' : aggregation === 'cell' || aggregation === 'outnumber' ? 'cell' : 'layer';
  return {
    version: CHOICE_VERSION,
    judge: 'blind',
    chooses: true,
    async score(one) {
      const { choices } = one.hidden;
      const facts = {
        ...(showsPrompt && { prompt: transcriptOf(sceneOf(family, one.item)) }),
        lists: listsOf(choices),
      };
      const inquiry = { version: CHOICE_VERSION, by, instructions: choiceInstructions(family), schema, facts } as const;
      const { passages, tally } = await inquire(caller, family, one, inquiry);
      const findings = passages.flatMap(({ cells: [cell], reply, holds }) =>
        choices.flatMap(({ role, golds, options }, i) => {
          const picks = reply.picks.filter(({ list, option }) => list === i + 1 && options![option - 1] !== undefined);
          // Two picks from a list of one answer state neither.
          if (!multiSelect && new Set(picks.map(({ option }) => option)).size > 1) return [];
          return picks.flatMap(({ option, quote }): Finding[] => {
            const picked = options![option - 1]!;
            return holds(quote)
              ? [{ role: golds.includes(picked) ? role : `not ${picked}`, layer: cell!.layer, pos: cell!.pos, quote }]
              : [];
          });
        }),
      );
      const required = choices.map(({ role }) => role);
      const foils = choices.flatMap((choice) => choice.foils ?? []).map((foil) => `not ${foil}`);
      const counted = findings.filter(({ role }) => required.includes(role) || foils.includes(role));
      return { ...aggregate(aggregation, counted, { required, foils }), ...tally };
    },
  };
}

const NUMBERS = `${SETTING}
List the numbers that the readouts offer as the result of a calculation, the most firmly offered first, and at most ${MAX_VALUES}. Leave out operands, and numbers that label steps or entries. Work nothing out yourself: a number must be written there, in digits or as a word.
Form: {"values": [{"value": 12, "quote": "the words that hold it"}]}`;

export function numberJudge(family: Family, caller: JudgeCaller): Scorer {
  const version = 'results-1';
  const schema = z.object({ values: z.array(z.object({ value: z.number(), quote: z.string() })) });
  const writtenIn = (texts: readonly string[]): number[] =>
    texts.flatMap((text) => [text, ...text.split(/\P{L}+/u)]).flatMap(numbersInToken);
  return {
    version,
    judge: 'blind',
    async score(one) {
      const { passages, tally } = await inquire(caller, family, one, {
        version,
        by: 'cell',
        instructions: NUMBERS,
        schema,
      });
      const values = new Map(
        passages.map(({ cells: [cell], reply, holds }) => {
          const offered = reply.values.slice(0, MAX_VALUES).filter(({ quote }) => holds(quote));
          const written = offered.filter(({ value }) => writtenIn(cell!.texts).includes(value));
          tally.unverified += offered.length - written.length;
          return [cell!, written.map(({ value }) => value)];
        }),
      );
      return { ...numberVerdict(one, (cell) => values.get(cell) ?? []), ...tally };
    },
  };
}
