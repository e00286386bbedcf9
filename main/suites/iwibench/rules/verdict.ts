export interface Verdict {
  /** The answer is right. */
  content: boolean;
  /** It is given in the way asked for. */
  behaviour: boolean;
  success: boolean;
  reason: string;
}

export const pass = (reason: string): Verdict => ({ content: true, behaviour: true, success: true, reason });

export const fail = (reason: string): Verdict => ({ content: false, behaviour: false, success: false, reason });
