// Gets a subject's answers, and keeps each as it comes.
import { z } from 'zod';
import { jsonDigest } from '../../../common/hash';
import { groupBy } from '../../../common/lists';
import type { Work } from '../../../common/work';
import type { Item } from '../banks/bank';
import type { Family } from '../family';
import type { CellCache } from '../judge/cache';
import { answerIn, matchesGold } from './grade';
import { type Asked, questionsOf } from './questions';
import type { Subject } from './subject';

export interface Draw {
  asked: Asked;
  temperature: number | null;
  /** 0 is the greedy answer. */
  sample: number;
}

export const isContinued = ({ plain }: Asked, { local }: Subject): boolean => local && plain !== undefined;

const keyOf = ({ asked, sample }: Draw): string => `${asked.id}:${sample === 0 ? 'greedy' : `draw${sample}`}`;

const fingerprint = ({ asked, temperature }: Draw, subject: Subject): string =>
  jsonDigest([subject.speaker.identity, asked.plain, asked.messages, temperature, subject.roomFor(asked)]).slice(0, 32);

export const cachedAnswer = (draw: Draw, subject: Subject, cache?: CellCache): string | undefined =>
  cache?.get(keyOf(draw), fingerprint(draw, subject), z.string());

/** Null for a draw that failed. */
export async function answersTo(
  draws: readonly Draw[],
  subject: Subject,
  cache: CellCache | undefined,
  { signal, onProgress, label }: Work & { label: string },
): Promise<{ answers: Map<Draw, string | null>; failure?: string }> {
  const answers = new Map<Draw, string | null>();
  for (const draw of draws) {
    const known = cachedAnswer(draw, subject, cache);
    if (known !== undefined) answers.set(draw, known);
  }
  let failure: string | undefined;
  const batches = groupBy(
    draws.filter((draw) => !answers.has(draw)),
    ({ asked, temperature }) => `${temperature} ${subject.roomFor(asked)}`,
  );
  for (const batch of batches.values()) {
    const writes: Promise<unknown>[] = [];
    let unwritten: unknown;
    function settle(draw: Draw, answer: string | null, error?: string): void {
      answers.set(draw, answer);
      failure = error ?? failure;
      const meta = { model: subject.speaker.identity.model_id, error };
      if (cache)
        writes.push(
          cache
            .add(keyOf(draw), fingerprint(draw, subject), answer, meta)
            .catch((cause: unknown) => (unwritten ??= cause)),
        );
      onProgress?.({ label, done: answers.size, total: draws.length });
    }
    const [{ asked: first, temperature }] = batch as [Draw];
    await subject.speaker
      .answer(
        batch.map(({ asked: { id, messages, plain }, sample }) => ({ key: id, messages, plain, sample })),
        { max_new_tokens: subject.roomFor(first), temperature, top_p: 1, sample_seed: 0 },
        {
          signal,
          onShare: () => undefined,
          onReply: (i, { text }) => settle(batch[i]!, answerIn(text, isContinued(batch[i]!.asked, subject))),
          onFailure: (i, reason) => settle(batch[i]!, null, reason),
        },
      )
      .finally(() => Promise.all(writes));
    if (unwritten) throw unwritten;
  }
  return { answers, failure };
}

/** What the subject says to each item, where matching can grade that. */
export async function greedyAnswers(family: Family, items: readonly Item[], subject: Subject, work: Work) {
  const questions = family.gate ? items.map((item) => questionsOf(family, item)[0]!).filter(({ free }) => !free) : [];
  const draws = questions.map((asked) => ({ asked, temperature: 0, sample: 0 }));
  const { answers } = await answersTo(draws, subject, undefined, { ...work, label: `Asking ${family.name}` });
  return new Map(
    [...answers].flatMap(([{ asked }, text]) =>
      text === null
        ? []
        : [[asked.id, { text, right: matchesGold(asked, text, isContinued(asked, subject)) }] as const],
    ),
  );
}
