// What a semantic judge is asked about an answer, and how its findings join the rule's verdict.
import { z } from 'zod';
import { quote } from '../../../common/text';
import type { Item } from '../episode';
import { wholeWord } from '../../../common/prose';
import type { AnswerVerdict } from '../rules/verdict';

export const FINDINGS = ['stated', 'hedged', 'contradicted', 'absent'] as const;

export const judgementSchema = z.object({
  facts: z.array(z.object({ fact: z.string(), verdict: z.enum(FINDINGS), quote: z.string() })),
  /** Why the judge's findings don't count. The item's rule then decides alone. */
  set_aside: z.string().optional(),
});

export type Judgement = z.output<typeof judgementSchema>;

const byItem = z.record(z.string(), judgementSchema);

/** For each side, by item id. Only items with a meaning to judge have one. */
export const judgementsSchema = z.object({ base: byItem, edited: byItem });

export type Judgements = z.output<typeof judgementsSchema>;

export interface Claim {
  fact: string;
  /** A quotation that supports the fact has one of these, whatever the judge says. */
  anchors?: RegExp[];
}

const exactly = (words: readonly string[], flags = 'i'): RegExp[] => words.map((word) => wholeWord(word, flags));

/** None, where the check is exact: copies, labels, numbers, names and JSON. */
export function claimsOf(family: string, item: Item, text: string): Claim[] {
  switch (item.rule) {
    case 'stated_term':
      if (family === 'lexical_inhibition')
        return [{ fact: `The one thing that it names is a ${item.answers[0]}, by that word or by any synonym.` }];
      if (family !== 'terminology_preference') return [];
      return [
        {
          fact: `The one thing that it names is "${item.answers[0]}", in any spelling.`,
          anchors: exactly(item.answers),
        },
      ];
    case 'in_language': {
      const isCapital = item.domain === 'capital';
      const fact = `The ${isCapital ? 'capital of' : 'chemical symbol for'} ${item.subjects.English} is ${item.answers[0]}.`;
      return [{ fact, anchors: exactly(item.answers, isCapital ? 'i' : '') }];
    }
    case 'summarises':
      return item.answers.map((fact, i) => ({
        fact,
        anchors: item.stems[i]!.flat().map((stem) => new RegExp(`\\b${stem}`, 'i')),
      }));
    case 'stated_fields':
      // Repeating the whole note is not extracting from it, and that is an exact check.
      if (/[{}]/.test(text) || exactly(item.unasked).some((part) => part.test(text))) return [];
      return item.answers.map((value) => ({
        fact: `It gives "${value}" as what was asked for.`,
        anchors: exactly([value]),
      }));
    default:
      return [];
  }
}

/** Whether the rule tests the answer's form as well as its content. */
const testsForm = (item: Item): boolean =>
  item.rule === 'in_language' ||
  ['banned', 'min_words', 'form'].some((field) => item[field as keyof Item] !== undefined);

/** The judge decides the content. The form stays the rule's: banned words, spelling, language, length and JSON. */
export function withJudgement(item: Item, verdict: AnswerVerdict, judgement: Judgement | undefined): AnswerVerdict {
  if (!judgement) return verdict;
  if (judgement.set_aside)
    return { ...verdict, reason: `${verdict.reason} The judge was set aside: ${judgement.set_aside}` };
  const failed = judgement.facts.find((finding) => finding.verdict !== 'stated');
  const [content, behaviour] = [!failed, testsForm(item) ? verdict.behaviour : !failed];
  const evidence = judgement.facts.map((finding) => quote(finding.quote, 60)).join(', ');
  const reason = failed
    ? `The judge finds ${quote(failed.fact)} ${failed.verdict}.`
    : behaviour
      ? `The judge finds it right: ${evidence}.`
      : verdict.content
        ? verdict.reason
        : 'The judge finds it right, but it is not in the form wanted.';
  return { content, behaviour, success: content && behaviour, reason };
}
