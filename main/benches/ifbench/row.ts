// A row of IFBench, in one shape whatever its mode.

export interface Instruction {
  id: string;
  /** Without nulls. */
  kwargs: Record<string, unknown>;
  /** The request that states it. Two constraints are worded in more than one way, which their kwargs don't tell. */
  prompt?: string;
}

export interface IfRow {
  /** Not unique in every data set. */
  key: string;
  /** The last is the user's. */
  messages: { role: 'system' | 'user' | 'assistant'; content: string }[];
  instructions: Instruction[];
}

export interface Checked {
  /** Null where the reply was cut off, and its rest could have changed the verdict. */
  strict: boolean | null;
  loose: boolean | null;
  /** What upstream's checkers say of the text as it stands, bugs included. */
  as_published: { strict: boolean; loose: boolean };
  /** Why the strict verdict is what it is: what was found, and what was expected. */
  reason: string;
}
