export interface AnswerVerdict {
  /** The answer is right. */
  content: boolean;
  /** It is given in the way asked for. */
  behaviour: boolean;
  success: boolean;
  reason: string;
}

export const pass = (reason: string): AnswerVerdict => ({ content: true, behaviour: true, success: true, reason });

export const fail = (reason: string): AnswerVerdict => ({ content: false, behaviour: false, success: false, reason });

/** Joins a verdict on the content with the check of its form. `fault` ends the sentence "Is right, but …". */
export function withForm(verdict: AnswerVerdict, fault: string | undefined): AnswerVerdict {
  if (fault === undefined) return { ...verdict, behaviour: true };
  const { content, reason } = verdict;
  return { content, behaviour: false, success: false, reason: content ? `Is right, but ${fault}.` : reason };
}
