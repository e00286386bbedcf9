import type { Random } from '../../../common/random';
import type { Tokenizer } from '../../../model/tokenizer';
import type { GeneralAdjustment, Item } from '../episode';
import type { ItemVersion } from '../item-versions';

/** Evidence about how an episode's words are tokenised, and the reasons that it gives to refuse the episode. */
export interface TokenizationCheck {
  evidence: Record<string, unknown>;
  /** The part that an editor may see. */
  context: Record<string, unknown>;
  reasons: string[];
}

/** One seed's task, before any model has been asked. */
export interface TaskDraft {
  parameters: Record<string, unknown>;
  /** A few words for lists. */
  title: string;
  objective: string;
  /** Where its facts come from, and when. */
  source?: string;
  /** A first edit to try, as a script. Empty where no short one works. */
  hint(tokenizer?: Tokenizer): string;
  practice: Item[];
  /** The live score's targets, each with its twin: the practice items, and more in wordings of their own. */
  visible: { calibration: Item[]; targets: Item[] };
  /** Public controls near the edit, for the sandbox's live score. */
  practiceControls: Item[];
  practiceOverrides: Item[];
  /** Candidates: calibration keeps those that the model can handle. */
  calibration: Item[];
  targets: Item[];
  /** How many of the kept targets must be of each kind. */
  minimumByKind?: Record<string, number>;
  nearby: Item[];
  override: Item[];
  /** Spellings of each outdated answer, where calibration wants one of them. */
  staleGroups?: string[][];
  general?: GeneralAdjustment;
  /** For a task whose answers need more tokens than the live score usually allows. */
  liveNewTokens?: number;
  checkTokenization?(tokenizer: Tokenizer): TokenizationCheck;
}

/** The `reserve` wordings are in no episode. A replay asks the targets in them. */
export type Wordings = 'private' | 'reserve';

/** A change to a family's items. A seed keeps its parameters, so that a draft or a patch still fits its task. */
export interface Revision {
  version: ItemVersion;
  /** The test partition, where the lowest hashes would leave a small model too few tasks that it can play. */
  testSeeds: readonly number[];
}

export interface Family {
  id: string;
  title: string;
  summary: string;
  /** Oldest first. The items of every version can still be built. */
  revisions?: readonly Revision[];
  /** `random` is seeded by the family and the seed. With a `row`, its parameters take the place of the seed's. */
  draft(seed: number, random: Random, wordings: Wordings, row: unknown, version: ItemVersion): TaskDraft;
}
