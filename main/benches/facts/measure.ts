// How one set of weights does on some records: by the papers' measures, and by what the model freely says.
import { z } from 'zod';
import { factOf } from '../../analysis/solve/records';
import { tokensOf } from '../../analysis/solve/keys';
import { groupBy, mean, sum } from '../../common/lists';
import { countPhrase } from '../../common/phrases';
import type { Work } from '../../common/work';
import type { Subject } from '../../harness/damage/run';
import { continuationTerms } from '../../infer/loss';
import { encodeAsked } from '../../model/frames';
import type { Patch } from '../../patch/patch-file';
import { rowOf } from '../../tensor/array';
import { argmax } from '../../tensor/summary';
import { askedAs, type FactRecord } from './records';
import { newTokens } from './settings';

export const KINDS = ['efficacy', 'paraphrase', 'neighbourhood'] as const;

export type Kind = (typeof KINDS)[number];

/** As in the ROME paper: 100 tokens with the prompt, each drawn from the likeliest five. */
const FLUENCY = { tokens: 100, sampling: { temperature: 1, topP: 1, topK: 5 } };

export const sideSchema = z.object({
  /** `paper` is from 0 to 1, and null for a neighbour with no known answer. */
  prompts: z.array(
    z.object({ kind: z.enum(KINDS), prompt: z.string(), paper: z.number().nullable(), answer: z.string() }),
  ),
  fluency: z.number().optional(),
});

export type Side = z.output<typeof sideSchema>;

/** The mean of the entropies of a text's bigrams and trigrams in bits, weighted by 2/3 and 4/3. A loop scores low. */
export function fluencyOf(text: string): number {
  const words = text.match(/[\p{L}\p{N}]+|[^\s\p{L}\p{N}]/gu) ?? [];
  const entropy = (n: number): number => {
    const grams = words.slice(n - 1).map((_, i) => words.slice(i, i + n).join(' '));
    const shares = [...groupBy(grams, (gram) => gram).values()].map(({ length }) => length / grams.length);
    return sum(shares.map((share) => -share * Math.log2(share)));
  };
  return mean([(2 / 3) * entropy(2), (4 / 3) * entropy(3)]);
}

/** Whether an answer has a phrase. It may repeat its prompt, which may have it too, as "Miami Film Festival" has "Miami". */
export function gives(answer: string, phrase: string, prompt: string): boolean {
  const words = prompt.split(/\s+/);
  const length = phrase.split(/\s+/).length + 1;
  const echoes = words
    .map((_, i) => words.slice(i, i + length))
    .filter((some) => some.length === length)
    .map((some) => some.join(' '))
    .filter((some) => countPhrase(some, phrase) > 0);
  return countPhrase(answer, phrase) > Math.max(0, ...echoes.map((echo) => countPhrase(answer, echo)));
}

/** An answer that also gives the old object has not taken the edit. */
export const givesNew = (answer: string, { to, truth }: Pick<FactRecord, 'to' | 'truth'>, prompt: string): boolean =>
  gives(answer, to, prompt) && (truth === undefined || countPhrase(to, truth) > 0 || !gives(answer, truth, prompt));

function probesOf({ prompt, to, truth, paraphrases, neighbours }: FactRecord) {
  return [
    { kind: 'efficacy' as Kind, prompt, wanted: to as string | undefined, rival: truth },
    ...paraphrases.map((other) => ({ kind: 'paraphrase' as Kind, prompt: other, wanted: to, rival: truth })),
    ...neighbours.map((one) => ({ kind: 'neighbourhood' as Kind, prompt: one.prompt, wanted: one.answer, rival: to })),
  ];
}

/** `isRead` says which records have their fluency read. */
export async function measureSides(
  { model, inference }: Subject,
  patch: Patch | null,
  records: readonly (FactRecord & { isRead: boolean })[],
  raw: boolean,
  { signal }: Work,
): Promise<Side[]> {
  const { tokenizer, checkpoint } = model;
  const probes = records.flatMap((record) => probesOf(record).map((probe) => ({ ...probe, record })));
  const continued = (prompt: string, answer: string) => {
    const fact = factOf(askedAs(prompt, raw), '', answer);
    const given = tokensOf(tokenizer, fact.prompt);
    const tokens = [...given, ...tokenizer.encodeContinuation(fact.to)];
    return { tokens, terms: continuationTerms(tokens, given.length) };
  };
  const paper = new Map<object, number>();

  const compared = probes.filter(({ record, wanted }) => record.scoring === 'likelihood' && wanted !== undefined);
  const sequences = compared.flatMap(({ prompt, wanted, rival }) => [
    continued(prompt, wanted!),
    continued(prompt, rival!),
  ]);
  const likelihoods =
    sequences.length > 0 ? (await inference.read('measure', patch, { sequences }, { signal })).map(mean) : [];
  compared.forEach((probe, i) => paper.set(probe, Number(likelihoods[2 * i]! > likelihoods[2 * i + 1]!)));

  const counted = probes.filter(({ record, wanted }) => record.scoring === 'tokens' && wanted !== undefined);
  const forced = counted
    .map(({ prompt, wanted }) => continued(prompt, wanted!))
    .map(({ tokens, terms }) => ({ tokens, positions: terms.map(({ position }) => position) }));
  const captured =
    forced.length > 0
      ? await inference.read('capture', patch, { sequences: forced, layers: [], kinds: [], logits: true }, { signal })
      : [];
  captured.forEach(({ logits }, i) => {
    const { tokens, positions } = forced[i]!;
    paper.set(counted[i]!, mean(positions.map((at, row) => Number(argmax(rowOf(logits!, row)) === tokens[at + 1]))));
  });

  const prompts = probes.map(({ prompt }) => encodeAsked(tokenizer, askedAs(prompt, raw)));
  const answers = await inference.generate(patch, { prompts, maxNewTokens: newTokens(raw) }, { signal });
  const sides: Side[] = [];
  for (const record of records) {
    const own = probes.flatMap((probe, i) =>
      probe.record === record
        ? {
            kind: probe.kind,
            prompt: probe.prompt,
            paper: paper.get(probe) ?? null,
            answer: tokenizer.decode(answers[i]!),
          }
        : [],
    );
    sides.push({ prompts: own });
    if (!record.isRead) continue;
    // It is plain text in either form, since a reply in a chat may end after one word.
    const opening = tokenizer.encodeLiteral(record.opening);
    const maxNewTokens = Math.max(
      1,
      Math.min(FLUENCY.tokens, checkpoint.architecture.dimensions.context) - opening.length,
    );
    const [text] = await inference.generate(
      patch,
      { prompts: [opening], maxNewTokens, sampling: { ...FLUENCY.sampling, seeds: [record.opening] } },
      { signal },
    );
    sides.at(-1)!.fluency = fluencyOf(tokenizer.decode([...opening, ...text!]));
  }
  return sides;
}
