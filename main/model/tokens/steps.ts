// Each stage of a tokenizer.json is a step, a sequence of steps, or null.
import { z } from 'zod';
import { UserError } from '../../common/errors';
import { parseWith } from '../../common/parse';
import { quote } from '../../common/text';

export type Step = { type: string } & Record<string, unknown>;

/** Makes what runs a step. `what` names the step in a message. */
export type Builder<Result> = (step: unknown, what: string) => Result;

/** A stage as a flat list. `key` is where its sequences keep their members. */
export function stage(key: string): z.ZodType<Step[]> {
  const one: z.ZodType<Step[]> = z
    .looseObject({ type: z.string(), [key]: z.array(z.lazy(() => one)).optional() })
    .transform((found) => (found.type === 'Sequence' ? ((found[key] ?? []) as Step[][]).flat() : [found as Step]));
  return one.nullish().transform((steps) => steps ?? []);
}

export const withOptions =
  <Shape extends z.ZodRawShape, Result>(
    shape: Shape,
    make: (options: z.output<z.ZodObject<Shape>>) => Result,
  ): Builder<Result> =>
  (step, what) =>
    make(parseWith(z.object(shape), step, what));

/** For a setting that would change the tokens, and that we don't follow. */
export const unsupported = (file: string, setting: string, advice: string): UserError =>
  new UserError(`${file} has ${setting}, which is not supported, so its tokens would be wrong. ${advice}.`);

export function build<Result>(builders: Record<string, Builder<Result>>, noun: string, step: Step): Result {
  if (Object.hasOwn(builders, step.type)) return builders[step.type]!(step, `tokenizer.json's ${step.type} ${noun}`);
  throw unsupported(
    'tokenizer.json',
    `the ${noun} ${quote(step.type)}`,
    `Use a checkpoint with one of ${Object.keys(builders).join(', ')}`,
  );
}
