// A single-turn suite: prompts out, and a score for each reply.
import type { z } from 'zod';
import type { Work } from '../../common/work';
import type { ChatMessage } from '../../model/tokenizer';
import type { Workspace } from '../workspace/workspace';
import type { SuiteRequest } from './decoding';
import type { Figure } from './undecided';

export interface Prompt {
  key: string;
  messages: ChatMessage[];
  /** For a model that can continue bare text: this, in place of the messages. */
  plain?: string;
  /** Tells apart the samples of one prompt. */
  sample: number;
}

export interface Reply {
  text: string;
  /** Null where an endpoint didn't say. */
  tokens: number | null;
  /** By the token limit. */
  cut: boolean;
}

export interface CheckResult {
  id: string;
  /** Null where the reply was cut off, and its rest could have changed the verdict. */
  strict: boolean | null;
  /** IFBench only. */
  loose?: boolean | null;
  /** IFBench only: the verdicts of upstream's checkers. */
  as_published?: { strict: boolean; loose: boolean };
  reason: string;
}

export interface Scored {
  /** By measure. A list is pooled with those of the other rows. */
  values: Record<string, Figure | Figure[]>;
  checks: CheckResult[];
}

export interface Measure {
  name: string;
  title: string;
  /** One plain sentence. */
  meaning: string;
  /** Whether a rise is good news, if it is either. */
  better?: 'higher' | 'lower';
  /** It is by upstream's verdicts. */
  as_published?: true;
}

export interface Suite {
  request: SuiteRequest;
  /** Its checks have ids such as `count:words`, and are also tallied by the part before the colon. */
  hasPrefixes?: boolean;
  /** Raise it with any change that can alter a score. */
  scorer: string;
  source: { name: string; revision?: string };
  /** Each is between 0 and 1. The first is the headline. */
  measures: Measure[];
  prompts: Prompt[];
  /** What a reader of the scores should know. */
  notes: string[];
  /** Rows that were left out, and why. */
  problems: string[];
  score(index: number, reply: Reply): Scored | Promise<Scored>;
}

/** How a benchmark turns the arguments of a command or of the page into a suite. */
export interface SuiteDefinition<Request extends SuiteRequest> {
  title: string;
  schema: z.ZodType<Request> & { shape: object };
  defaults: Request;
  quick: Request;
  /** The defaults that differ when an endpoint answers. */
  remote?: Partial<Request>;
  open(request: Request, workspace: Workspace, work: Work): Promise<Suite>;
}
