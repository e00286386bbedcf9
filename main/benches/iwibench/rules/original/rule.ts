import { z } from 'zod';
import { parseWith } from '../../../../common/parse';
import type { AnswerVerdict } from '../verdict';

/** Whether a test passed, and what to say if it didn't. */
export type Test = readonly [passed: boolean, failure: string];

export type OriginalRule = (item: { id?: string }, text: string) => AnswerVerdict;

export const strings = z.array(z.string());

/** A rule from the item fields that it reads, and its tests of content and behaviour. With one test, that is both. */
export function rule<Shape extends z.ZodRawShape>(
  shape: Shape,
  tests: (item: z.output<z.ZodObject<Shape>>, text: string) => readonly [content: Test, behaviour?: Test],
): OriginalRule {
  const schema = z.object(shape);
  return (item, text) => {
    const [content, behaviour = content] = tests(parseWith(schema, item, `The item ${item.id ?? ''}`), text);
    const failed = [content, behaviour].find(([passed]) => !passed);
    return {
      content: content[0],
      behaviour: behaviour[0],
      success: !failed,
      reason: failed?.[1] ?? "Passes IWIBench's rule.",
    };
  };
}
