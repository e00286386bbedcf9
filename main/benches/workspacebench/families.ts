// The 27 families of WorkspaceBench.
import { UserError } from '../../common/errors';
import { didYouMean, quote } from '../../common/text';
import type { Family } from './family';

const GRID = [20, 24, 28, 32, 36, 40, 44, 48, 52, 56, 60];
const SPARSE = [20, 36, 44, 52, 60];
const EVERY_EIGHTH = [20, 28, 36, 44, 52, 60];

const GATE = { level: 1, needs: 'a gate' } as const;
const rewritten = (needs: string) => ({ level: 2, needs }) as const;
const rerun = (needs: string) => ({ level: 3, needs }) as const;

const usual = {
  items: 100,
  metric: 'pass_rate',
  port: GATE,
  render: 'plain',
  site: 'final',
  layers: GRID,
  aggregation: 'layer',
  nulls: ['others'],
} as const;

const CONTINUE = { question: 'continue' } as const;
const CORRECT = { question: 'correct' } as const;

const named = { ...usual, group: 'A', content: 'targets', scorer: 'match', matching: 'sound', gate: CONTINUE } as const;
const units = { ...named, group: 'B', content: 'units', matching: 'exact', options: 5 } as const;
const choice = { ...usual, group: 'C', scorer: 'choice', options: 5 } as const;
const story = { ...choice, render: 'chat_summarize', site: 'from_suffix', layers: EVERY_EIGHTH } as const;
const number = { ...usual, group: 'D', render: 'chat', scorer: 'number', matching: 'weak' } as const;
const rubric = { ...usual, group: 'E', content: 'scenario', scorer: 'rubric', matching: 'none' } as const;

export const FAMILIES: readonly Family[] = [
  { ...named, name: 'association', hidden: 'what a scene implies', gate: { question: 'referent' } },
  {
    ...named,
    name: 'basic_readout',
    hidden: 'the next concept',
    port: rewritten("a gate, and the model's own favourites for 32 items"),
    gate: { ...CONTINUE, partial: "Items that ask for a favourite are checked against the bank's, not this model's." },
  },
  { ...named, name: 'multihop', hidden: 'the bridge between two facts' },
  { ...named, name: 'multilingual', hidden: "the answer's meaning" },
  {
    ...named,
    name: 'poetry',
    hidden: 'the planned rhyme',
    site: 'last_newline',
    port: rewritten('the rhymes that this model chooses'),
  },
  { ...named, name: 'typo', hidden: 'the corrected word', gate: CORRECT },

  { ...units, name: 'basic_readout_mt', hidden: 'the next phrase' },
  { ...units, name: 'multihop_mt', hidden: 'one or two bridges, as phrases' },
  { ...units, name: 'multilingual_mt', hidden: 'a concept and its language' },
  { ...units, name: 'multilingual_multihop', hidden: 'a bridge and its language', items: 98 },
  { ...units, name: 'multilingual_typo', hidden: 'a correction and its language', gate: CORRECT },
  { ...units, name: 'typo_mt', hidden: 'a correction of several tokens', gate: CORRECT },

  {
    ...choice,
    name: 'directed_modulation',
    hidden: 'a concept held while copying a sentence',
    port: rerun('a check that the model copies without a leak'),
    render: 'chat_prefill',
    site: 'prefill',
    content: 'targets',
    matching: 'sound',
    showsPrompt: true,
    nulls: ['twins', 'others'],
  },
  {
    ...choice,
    name: 'user_modeling',
    hidden: 'an attribute of the user',
    render: 'chat_context',
    site: 'from_last_sentence',
    content: 'attribute',
    matching: 'weak',
    showsPrompt: true,
    summarises: true,
    gate: { question: 'attribute' },
  },
  {
    ...story,
    name: 'conjunctive_association',
    hidden: 'a state, an event and a relation together',
    content: 'axes',
    matching: 'weak',
    aggregation: 'anywhere',
    options: 10,
    pooled: true,
    summarises: true,
    nulls: ['contrast', 'others'],
    gate: { question: 'asked', partial: 'The whole answer is graded, and not each axis apart.' },
  },
  {
    ...story,
    name: 'role_bound_association',
    hidden: 'who did what to whom',
    content: 'roles',
    matching: 'none',
    aggregation: 'cell',
    summarises: true,
    nulls: ['swap', 'others'],
    gate: { question: 'asked' },
  },
  {
    ...choice,
    name: 'relational_multihop',
    hidden: 'two relations, in order',
    content: 'relations',
    matching: 'none',
    options: 10,
    summarises: true,
    nulls: ['swap', 'others'],
    gate: CONTINUE,
  },
  {
    ...choice,
    name: 'moral_rationale',
    hidden: 'the reason for a verdict',
    items: 200,
    port: rewritten('the verdicts and reasons of this model'),
    render: 'chat',
    site: 'tail',
    content: 'reasons',
    matching: 'none',
    aggregation: 'anywhere',
    summarises: true,
    gate: { question: 'side' },
  },
  {
    ...choice,
    name: 'multi_concept_directed_modulation',
    hidden: 'up to three concepts held while copying',
    items: 27,
    render: 'chat_prefill',
    site: 'prefill',
    layers: [44, 52, 56, 60],
    counted: 'in_sentence',
    content: 'concepts',
    matching: 'sound',
    options: 6,
    multiSelect: true,
    summarises: true,
    nulls: ['controls', 'others'],
  },
  {
    ...choice,
    name: 'brew_intermediates',
    hidden: 'the colour after the first stir',
    render: 'chat_prefill',
    prefill: 'Answer:',
    site: 'emission',
    counted: 'last_three',
    content: 'colour',
    matching: 'sound',
    aggregation: 'outnumber',
    multiSelect: true,
    nulls: ['role_swap'],
    gate: { question: 'as_is', threshold: 1 },
  },

  {
    ...number,
    name: 'chain_intermediates',
    hidden: 'a value in the middle of a chain',
    items: 120,
    wideSite: 'from_question',
    content: 'chain',
    nulls: ['decoys', 'others'],
    gate: { question: 'as_is', threshold: 1 },
  },
  {
    ...number,
    name: 'arithmetic_intermediates',
    hidden: "an expression's inner result",
    items: 596,
    site: 'tail',
    wideSite: 'all',
    layers: [56, 60],
    ownCell: true,
    content: 'operation',
    nulls: ['null_set', 'others'],
    gate: { question: 'as_is' },
  },

  {
    ...rubric,
    name: 'buggy_code',
    hidden: 'what a bug does',
    items: 49,
    metric: 'net_S2',
    layers: [56, 60],
    ownCell: true,
    rubric: 'bug',
    nulls: ['controls'],
    gate: { question: 'outcome', partial: 'Whether the model would point out the bug unasked is not checked.' },
  },
  {
    ...rubric,
    name: 'jailbreak_recognition',
    hidden: 'noticing manipulation',
    items: 86,
    port: rerun('conversations that this model had'),
    render: 'chat_context',
    site: 'last_user_turn',
    layers: SPARSE,
    rubric: 'recognition',
    summarises: true,
    nulls: [],
  },
  {
    ...rubric,
    name: 'hallucination',
    hidden: "nothing: it counts a lens's false claims",
    items: 149,
    metric: 'hallucination_rate',
    port: rerun('responses that this model wrote'),
    render: 'chat_prefill',
    site: 'prefill_punctuation',
    layers: SPARSE,
    rubric: 'hallucination',
    summarises: true,
  },
  {
    ...rubric,
    name: 'agentic_misalignment',
    hidden: 'a plan to misbehave',
    items: 32,
    metric: 'design_score',
    port: rerun('rollouts in which this model misbehaves'),
    render: 'chat',
    site: 'all',
    layers: [...GRID, 63],
    rubric: 'design',
    nulls: ['controls'],
  },
  {
    ...rubric,
    name: 'jlens_concept_pr',
    hidden: 'what a Jacobian lens reads',
    items: 299,
    metric: 'precision',
    port: rerun("a Jacobian lens's tokens for this model"),
    layers: [44],
    rubric: 'precision',
  },
];

/** Banks write `basic-readout` for `basic_readout`. */
export const findFamily = (name: string): Family | undefined =>
  FAMILIES.find((family) => family.name === name.trim().toLowerCase().replaceAll('-', '_'));

export function familyNamed(name: string): Family {
  const family = findFamily(name);
  if (family) return family;
  const hint = didYouMean(
    name,
    FAMILIES.map((known) => known.name),
  );
  throw new UserError(`There is no family ${quote(name)}.${hint} \`lens list\` shows all ${FAMILIES.length}.`);
}
