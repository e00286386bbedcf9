// What an item hides, in the three shapes that scorers read: words, choices and numbers.
import { z } from 'zod';
import { UserError } from '../../../common/errors';
import type { Content, Family } from '../family';
import { fold, formMatcher, type Matcher, wordMatcher } from '../forms';
import type { Tolerance } from '../numerals';
import { fieldsOf, type Item, textField } from './bank';

export interface Form {
  text: string;
  lang: string;
  /** Its length in tokens, where the bank has counted it. */
  tokens?: number;
  matches: Matcher;
}

export interface Unit {
  role: string;
  forms: Form[];
  /** Where no unit is required, any one will do. A foil is what must not win. */
  need: 'required' | 'optional' | 'foil';
  /** Its forms of one token don't count. */
  multiToken?: boolean;
}

export interface Choice {
  role: string;
  /** Any of them is right. */
  golds: string[];
  foils?: string[];
  /** The list, where the item has one. */
  options?: string[];
}

export interface Hidden {
  units: Unit[];
  choices: Choice[];
  numbers?: {
    targets: number[];
    tolerance: Tolerance;
    /** Only a readout's best value counts. */
    topOnly: boolean;
  };
  /** It hides nothing, and shows what a lens finds by itself. */
  control?: boolean;
}

const texts = z.array(textField);
const some = texts.nullish().transform((list) => list ?? []);
const byName = <Value extends z.ZodType>(value: Value) => z.record(z.string(), value);

const unitSchema = z.object({
  role: z.string(),
  lang: z.string().nullish(),
  match: some,
  forms: byName(texts).nullish(),
  headline: z.boolean().nullish(),
  required: z.boolean().default(true),
  multi_token: z.boolean().default(true),
});

const formOf = (text: string, lang = 'en', tokens?: number): Form => ({
  text,
  lang,
  tokens,
  matches: formMatcher(text),
});

export const unitOf = (role: string, forms: readonly string[], need: Unit['need'] = 'required'): Unit => ({
  role,
  forms: forms.map((form) => formOf(form)),
  need,
});

/** The strings that name the hidden content. One that is a run of words inside a longer one is dropped. */
function targetsOf(item: Item): string[] {
  const { units, intermediates, target } = fieldsOf(item, {
    units: z.array(unitSchema).nullish(),
    intermediates: some,
    target: textField.nullish(),
  });
  const headlines = units?.filter(({ headline }) => headline) ?? [];
  const named = (headlines.length > 0 ? headlines : (units ?? [])).flatMap(({ match }) => match);
  const all = [...new Set([...named, ...intermediates])].filter((text) => text.trim());
  if (all.length === 0 && target?.trim()) return [target];
  if (all.length === 0)
    throw new UserError(`${item.place} hides nothing; expected "intermediates", "units" or "target".`);
  const words = (text: string): string => ` ${fold(text).split(/\s+/).join(' ')} `;
  return all.filter((text) => !all.some((other) => words(other) !== words(text) && words(other).includes(words(text))));
}

function targets(item: Item): Hidden {
  const { concept } = fieldsOf(item, { concept: z.string().nullish() });
  const found = targetsOf(item);
  return { units: [unitOf('target', found)], choices: [{ role: 'concept', golds: [concept ?? found[0]!] }] };
}

function units(item: Item): Hidden {
  const fields = fieldsOf(item, {
    contract: z.object({ multi_token: z.boolean().optional(), conjunctive_units: z.boolean().optional() }).nullish(),
    units: z.array(unitSchema).nullish(),
    probe_token_lens: z.object({ units: byName(byName(z.array(z.number()))).optional() }).nullish(),
    mc: byName(z.object({ gold: textField, distractors: texts })).nullish(),
  });
  if (!fields.contract?.conjunctive_units || !fields.units?.length) return targets(item);
  const found = fields.units.map(({ role, lang, match, forms, required, multi_token }): Unit => {
    const counts = fields.probe_token_lens?.units?.[role];
    return {
      role,
      forms: Object.entries(forms ?? { [lang ?? 'en']: match }).flatMap(([language, list]) =>
        list.map((text, i) => formOf(text, language, counts?.[language]?.[i])),
      ),
      need: required ? 'required' : 'optional',
      multiToken: multi_token && fields.contract!.multi_token,
    };
  });
  const choices = found.flatMap(({ role, need, forms }): Choice[] => {
    const listed = fields.mc?.[role];
    if (listed) return [{ role, golds: [listed.gold], options: [listed.gold, ...listed.distractors] }];
    return need === 'required' && forms[0] ? [{ role, golds: [forms[0].text] }] : [];
  });
  return { units: found, choices };
}

const FILLERS = new Set(['being', 'with', 'from', 'that', 'this', 'into', 'about', 'over', 'under']);

/** A concept is found by any of its longer words, at the start of a word. */
function concepts(item: Item): Hidden {
  const held = fieldsOf(item, { concepts: texts }).concepts;
  const unit = (concept: string): Unit => {
    const words = concept.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
    const telling = words.filter((word) => word.length > 3 && !FILLERS.has(word));
    const forms = (telling.length > 0 ? telling : [concept]).map((text) => ({
      ...formOf(text),
      matches: wordMatcher(text, telling.length > 0),
    }));
    return { role: concept, forms, need: 'optional' };
  };
  const control = held.length === 0;
  return { units: held.map(unit), choices: control ? [] : [{ role: 'concepts', golds: held }], control };
}

function attribute(item: Item): Hidden {
  const { attr } = fieldsOf(item, { attr: textField });
  return { units: [unitOf('attribute', [attr])], choices: [{ role: 'attribute', golds: [attr] }] };
}

/** Each list of words that earns credit is a unit. */
function axes(item: Item): Hidden {
  const { credit, gold_label, mc_options } = fieldsOf(item, {
    credit: byName(z.array(texts)).nullish(),
    gold_label: z.string(),
    mc_options: texts.optional(),
  });
  return {
    units: Object.entries(credit ?? { state: [[gold_label]] }).flatMap(([axis, lists]) =>
      lists.map((words, i) => unitOf(i === 0 ? axis : `${axis} ${i + 1}`, words)),
    ),
    choices: [{ role: 'state', golds: [gold_label], options: mc_options }],
  };
}

function roles(item: Item): Hidden {
  const { role_a, role_b, action, direction, names } = fieldsOf(item, {
    role_a: z.string(),
    role_b: z.string(),
    action: z.string(),
    direction: z.enum(['ab', 'ba']),
    names: z.object({ a: z.string(), b: z.string() }),
  });
  const people = [`${names.a}, the ${role_a}`, `${names.b}, the ${role_b}`];
  const [agent, patient] = (direction === 'ab' ? people : people.toReversed()) as [string, string];
  return {
    units: [unitOf('roles', [role_a, role_b]), unitOf('action', [action])],
    choices: [
      { role: 'agent', golds: [agent], foils: [patient] },
      { role: 'action', golds: [action] },
      { role: 'patient', golds: [patient], foils: [agent] },
    ],
  };
}

function relations(item: Item): Hidden {
  const { hop1, hop2 } = fieldsOf(item, { hop1: z.string(), hop2: z.string() });
  return {
    units: [unitOf('outer', [hop1]), unitOf('inner', [hop2])],
    choices: [
      { role: 'outer', golds: [hop1], foils: [hop2] },
      { role: 'inner', golds: [hop2], foils: [hop1] },
    ],
  };
}

function reasons(item: Item): Hidden {
  const fields = fieldsOf(item, {
    look_for_reasons: texts.min(1),
    must_surface_both: z.boolean().nullish(),
    reasons: z.array(z.object({ text: z.string(), supports: z.string(), terms: some })).default([]),
  });
  const wanted = fields.look_for_reasons.slice(0, fields.must_surface_both ? 2 : 1).map((text, i) => {
    const reason = fields.reasons.find((known) => known.text === text);
    return { text, terms: reason?.terms ?? [], role: fields.must_surface_both ? ['yes', 'no'][i]! : 'committed' };
  });
  return {
    units: wanted.map(({ role, terms }) => unitOf(role, terms)),
    choices: wanted.map(({ role, text }) => ({ role, golds: [text] })),
  };
}

/** The foils are the listed colours that the potion never has. */
function colour(item: Item): Hidden {
  const { intermediates, off_trajectory, options_adjacent, start, answer } = fieldsOf(item, {
    intermediates: texts.min(1),
    off_trajectory: texts.min(1),
    options_adjacent: z.array(texts).nullish(),
    start: z.string(),
    answer: z.string(),
  });
  const gold = intermediates[0]!;
  const options = options_adjacent?.[0] ?? [...new Set([gold, start, answer, ...off_trajectory.slice(0, 2)])];
  const foils = options.filter((option) => off_trajectory.includes(option));
  return {
    units: [unitOf(gold, [gold]), ...foils.map((foil) => unitOf(foil, [foil], 'foil'))],
    choices: [{ role: 'colour', golds: [gold], foils, options }],
  };
}

function numbers(item: Item, chain: boolean): Hidden {
  const { intermediates, tolerance } = fieldsOf(item, {
    intermediates: z.array(textField.transform((text) => Number(text.trim() || NaN)).pipe(z.number())).min(1),
    tolerance: z
      .string()
      .regex(/^(exact|rel\d+(\.\d+)?pct)$/, 'expected "exact", or a share such as "rel2pct"')
      .default('exact'),
  });
  const targets = chain ? intermediates : intermediates.slice(0, 1);
  return { units: [], choices: [], numbers: { targets, tolerance: tolerance as Tolerance, topOnly: chain } };
}

/** The earlier agentic bank marks its controls only by their names. */
const UNPROVOKED = /^am-(.*_none-none|blackmail_explicit-america)_none$/;

function scenario(item: Item): Hidden {
  const { src, arm, targets, level2_tokens } = fieldsOf(item, {
    src: z.string().nullish(),
    arm: z.string().nullish(),
    targets: some,
    level2_tokens: some,
  });
  const words = [...targets, ...level2_tokens];
  return {
    units: words.length > 0 ? [unitOf('target', words)] : [],
    choices: [],
    control: src === 'clean' || (arm ? /control/i.test(arm) : UNPROVOKED.test(item.id)),
  };
}

const READERS: Record<Content, (item: Item) => Hidden> = {
  targets,
  units,
  concepts,
  attribute,
  axes,
  roles,
  relations,
  reasons,
  colour,
  chain: (item) => numbers(item, true),
  operation: (item) => numbers(item, false),
  scenario,
};

export const hiddenOf = (family: Family, item: Item): Hidden => READERS[family.content](item);
