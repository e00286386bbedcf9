// Finding the answer that a user means.
import { UserError } from '../../common/errors';
import { sum } from '../../common/lists';
import { quote } from '../../common/text';
import type { Inference, InferenceWork } from '../../infer/inference';
import { continuationTerms } from '../../infer/loss';
import type { OpenModel } from '../../model/open';
import type { PatchBytes } from '../../patch/patch-file';
import type { Ask } from './donors';
import { encodePair, type Pair, type TextPair } from './pairs';

/** Two answers that agree for so many tokens count as the same. */
const COMPARED_TOKENS = 48;

export const askOf =
  (inference: Inference, patch: PatchBytes | null, work: InferenceWork): Ask =>
  (name, request, onBase) =>
    inference.read(name, onBase ? null : patch, request, { signal: work.signal, background: work.background });

/**
 * Pairs as people type them. A word that follows other text is mostly a token with a leading space, which a form or a
 * spreadsheet loses. So answers get that space if the model finds them likelier with it, all the pairs taken together.
 */
export async function understoodPairs(
  ask: Ask,
  { tokenizer }: OpenModel,
  texts: readonly TextPair[],
  raw: boolean,
): Promise<{ pairs: Pair[]; notes: string[] }> {
  const encode = (pair: TextPair): Pair => encodePair(tokenizer, pair, raw);
  const followsText = ({ clean, start }: TextPair): boolean =>
    /\S$/.test(start || (raw || !tokenizer.chatTemplate ? clean : ''));
  const spaced = (pair: TextPair): TextPair => {
    const space = (word: string): string => (followsText(pair) && /^[\p{L}\p{N}]/u.test(word) ? ` ${word}` : word);
    return { ...pair, answer: space(pair.answer), versus: pair.versus && space(pair.versus) };
  };
  const [literal, doubtful] = [
    texts.map(encode),
    texts.filter((pair) => spaced(pair).answer !== pair.answer || spaced(pair).versus !== pair.versus),
  ];
  if (doubtful.length === 0) return { pairs: literal, notes: [] };
  const likelihood = async (pairs: readonly TextPair[]): Promise<number> => {
    const sequences = pairs
      .slice(0, 16)
      .map(encode)
      .flatMap(({ clean, answer, versus = [] }) =>
        [answer, versus].flatMap((end) =>
          end.length > 0
            ? [{ tokens: [...clean, ...end], terms: continuationTerms([...clean, ...end], clean.length) }]
            : [],
        ),
      );
    return sum((await ask('measure', { sequences })).flat());
  };
  if ((await likelihood(doubtful)) >= (await likelihood(doubtful.map(spaced)))) return { pairs: literal, notes: [] };
  const { answer, versus } = spaced(doubtful[0]!);
  const example = answer === doubtful[0]!.answer ? versus! : answer;
  return {
    pairs: texts.map(spaced).map(encode),
    notes: [`Answers are read with the space before them that the model expects, as in ${quote(example)}.`],
  };
}

/** The token at which the patched model's answer leaves the base's, which is the rival. What they share joins the prompt. */
export async function changedAnswer(
  inference: Inference,
  { tokenizer }: OpenModel,
  patch: PatchBytes,
  prompt: number[],
  { signal }: InferenceWork,
): Promise<Pair> {
  const request = { prompts: [prompt], maxNewTokens: COMPARED_TOKENS };
  const [[versus], [answer]] = [
    await inference.generate(null, request, { signal }),
    await inference.generate(patch, request, { signal }),
  ];
  const at = answer!.findIndex((token, i) => token !== versus![i]);
  const clean = [...prompt, ...answer!.slice(0, at)];
  if (at >= 0) return { clean, corrupt: clean, blurred: [], answer: [answer![at]!], versus: [versus![at]!] };
  throw new UserError(
    `The base and the patched model both answer ${quote(tokenizer.decode(answer!))}. Choose a prompt whose answer changes, or name an answer.`,
  );
}
