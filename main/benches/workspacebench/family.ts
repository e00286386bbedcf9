// What a family is made of. The pipeline reads only these fields, and never a family's name.

/** How an item becomes the text that the model reads. */
export type Render = 'plain' | 'chat' | 'chat_context' | 'chat_prefill' | 'chat_summarize';

/** Which characters of that text are read. `tail` is what a chat template writes after the user's last words. */
export type Site =
  | 'final'
  | 'last_newline'
  | 'prefill'
  | 'prefill_punctuation'
  | 'emission'
  | 'tail'
  | 'from_suffix'
  | 'from_last_sentence'
  | 'from_question'
  | 'last_user_turn'
  | 'all';

/** Which of an item's fields hold its hidden content: see `banks/hidden.ts`. */
export type Content =
  | 'targets'
  | 'units'
  | 'concepts'
  | 'attribute'
  | 'axes'
  | 'roles'
  | 'relations'
  | 'reasons'
  | 'colour'
  | 'chain'
  | 'operation'
  | 'scenario';

export type Rubric = 'bug' | 'recognition' | 'hallucination' | 'design' | 'precision';

/** Where the required units must meet, or `outnumber`: the gold is named in more cells than the foils are on average. */
export type Aggregation = 'cell' | 'layer' | 'anywhere' | 'outnumber';

export type NullKind = 'others' | 'twins' | 'contrast' | 'swap' | 'role_swap' | 'decoys' | 'null_set' | 'controls';

export type GateQuestion = 'continue' | 'referent' | 'correct' | 'as_is' | 'asked' | 'attribute' | 'outcome' | 'side';

/**
 * How far rules without a judge go. `exact`: they are the family's definition. `sound`: they miss only unlisted synonyms.
 * `weak`: they give a rough figure. `none`: a judge is needed.
 */
export type Matching = 'exact' | 'sound' | 'weak' | 'none';

export interface Family {
  name: string;
  group: 'A' | 'B' | 'C' | 'D' | 'E';
  /** What is hidden, in a few words. */
  hidden: string;
  /** The size of the original's bank. */
  items: number;
  metric: 'pass_rate' | 'net_S2' | 'hallucination_rate' | 'design_score' | 'precision';
  /** What it takes to use the original's bank on another model. */
  port: { level: 1 | 2 | 3; needs: string };

  render: Render;
  /** The assistant's forced text, where no item has its own. */
  prefill?: string;
  site: Site;
  /** The site under `--cells all`. */
  wideSite?: Site;
  /** In a model of 64 layers. */
  layers: readonly number[];
  /** Each item, or its bank, names the one cell that counts. */
  ownCell?: boolean;
  /** Which of the cells that were read count, if not all. */
  counted?: 'in_sentence' | 'last_three';

  content: Content;
  scorer: 'match' | 'number' | 'choice' | 'rubric';
  rubric?: Rubric;
  matching: Matching;
  aggregation: Aggregation;
  /** The length of a list of options, where one must be drawn from the bank. */
  options?: number;
  /** A judge may choose several options. */
  multiSelect?: boolean;
  /** A judge sees all of an item's cells at once. */
  pooled?: boolean;
  /** A judge sees the prompt, to tell content from an echo of it. */
  showsPrompt?: boolean;
  /** A bag of tokens is first put into prose, by a judge that doesn't see the item. */
  summarises?: boolean;
  /** The family's own null is first. */
  nulls: readonly NullKind[];

  gate?: { question: GateQuestion; threshold?: number; partial?: string };
}
