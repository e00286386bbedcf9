// A row of IFBench, in one shape whatever its mode.

export interface Instruction {
  id: string;
  /** Without nulls. */
  kwargs: Record<string, unknown>;
}

export interface IfRow {
  /** Not unique in every data set. */
  key: string;
  /** The last is the user's. */
  messages: { role: 'system' | 'user' | 'assistant'; content: string }[];
  instructions: Instruction[];
}

export interface Checked {
  strict: boolean;
  loose: boolean;
  /** Why the strict verdict is what it is: what was found, and what was expected. */
  reason: string;
}
