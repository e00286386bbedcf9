import { checkLength, type Pair, positionsOfWords } from '../../analysis/trace/pairs';
import { METHODS, OVER } from '../../analysis/trace/settings';
import { trace } from '../../analysis/trace/trace';
import { UserError } from '../../common/errors';
import { tokensOf } from '../text';
import { arrayValue, asInteger, asString, mismatch, truthOf, type Value } from '../values';
import { type Builtin, define, SANDBOX_ONLY } from './define';
import { isMany, textsOf } from './texts';

function oneOf<Name extends string>(value: Value, what: string, names: readonly Name[]): Name {
  const found = names.find((name) => name === asString(value, what));
  if (found) return found;
  throw mismatch(what, value, `one of ${names.join(', ')}`);
}

export const TRACE_FUNCTION: Builtin = define(
  'trace(clean, corrupt=None, answer=None, versus=None, over="residual", method="patch", noise=None, window=1, estimate=False, between=False)',
  'How much each part of the model matters to an answer, by layer and by position or head.',
  async (context, clean, corrupt, answer, versus, over, method, noise, window, estimate, between) => {
    const { target, meter } = context;
    const { tokenizer, checkpoint } = target.model;
    if (answer === null) throw new UserError('trace needs an answer, such as answer=" Paris".');
    if (corrupt !== null && noise !== null)
      throw new UserError('There is both a corrupt prompt and noise. Give one of the two.');
    const given = Object.entries({ clean, corrupt, answer, versus, noise });
    const lists = [];
    for (const [name, value] of given) lists.push(value === null ? [] : await textsOf(value, name, context));
    const lengths = new Set(lists.filter((_, i) => isMany(given[i]![1])).map(({ length }) => length));
    if (lengths.size > 1)
      throw new UserError(`The lists have ${[...lengths].join(' and ')} items; expected one for each pair.`);

    const [prompts, others, answers, rivals, words] = lists.map((texts) => (i: number) => texts[i] ?? texts[0]);
    const pairs = Array.from({ length: [...lengths][0] ?? 1 }, (_, i): Pair => {
      const [own, other] = [prompts!(i)!, others!(i) ?? prompts!(i)!].map((text) => tokensOf(text, tokenizer)) as [
        number[],
        number[],
      ];
      [own, other].forEach(checkLength);
      const [prompt, rival, blurred] = [prompts!(i), rivals!(i), words!(i)];
      return {
        clean: own,
        corrupt: other,
        blurred:
          blurred === undefined
            ? []
            : positionsOfWords(
                tokenizer,
                own,
                asString(blurred, 'noise'),
                typeof prompt === 'string' ? prompt : prompt!.prompt,
              ),
        answer: tokenizer.encodeContinuation(asString(answers!(i)!, 'answer')),
        versus: rival === undefined ? undefined : tokenizer.encodeContinuation(asString(rival, 'versus')),
        place: lengths.size > 0 ? `Pair ${i}` : undefined,
      };
    });
    const { layers } = checkpoint.architecture.dimensions;
    const settings = {
      over: oneOf(over, 'over', OVER),
      method: oneOf(method, 'method', METHODS),
      window: asInteger(window, 'window'),
      between: truthOf(between),
    };
    if (settings.window < 1 || settings.window > layers) throw mismatch('window', window, `1 to ${layers}`);
    const { effects, notes } = await trace(target.ask!.bind(target), target.model, pairs, settings, {
      estimate: truthOf(estimate),
      onCost: (tokens) => meter.spend('modelTokens', tokens),
    });
    notes.forEach(context.warn);
    return arrayValue({ shape: [layers, effects[0]!.length], data: Float32Array.from(effects.flat()) });
  },
  SANDBOX_ONLY,
);
