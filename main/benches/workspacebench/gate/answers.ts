// Gets a subject's answers, and keeps each as it comes.
import { z } from 'zod';
import { jsonDigest } from '../../../common/hash';
import { groupBy } from '../../../common/lists';
import type { Work } from '../../../common/work';
import type { CellCache, CellKey } from '../../../harness/cell-cache';
import type { Served } from '../../../harness/llm/served';
import type { Item } from '../banks/bank';
import type { Family } from '../family';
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

const cellOf = ({ asked, sample, temperature }: Draw, { responder, roomFor, local }: Subject): CellKey => ({
  key: `${asked.id}:${sample === 0 ? 'greedy' : `draw${sample}`}`,
  fp: jsonDigest([responder.identity, asked.plain, asked.messages, temperature, roomFor(asked)]).slice(0, 32),
  remote: !local,
});

export const cachedAnswer = (draw: Draw, subject: Subject, cache?: CellCache) =>
  cache?.get(cellOf(draw, subject), z.string());

/** Null for a draw that failed. */
export async function answersTo(
  draws: readonly Draw[],
  subject: Subject,
  cache: CellCache | undefined,
  { signal, onProgress, label }: Work & { label: string },
): Promise<{ answers: Map<Draw, string | null>; served: Served[]; failure?: string }> {
  const served: Served[] = [];
  const answers = new Map<Draw, string | null>();
  for (const draw of draws) {
    const known = cachedAnswer(draw, subject, cache);
    if (known) answers.set(draw, known.result);
    if (known?.served) served.push(known.served);
  }
  const isResumed = answers.size > 0;
  let failure: string | undefined;
  const batches = groupBy(
    draws.filter((draw) => !answers.has(draw)),
    ({ asked, temperature }) => `${temperature} ${subject.roomFor(asked)}`,
  );
  for (const batch of batches.values()) {
    const writes: Promise<unknown>[] = [];
    let unwritten: unknown;
    function settle(draw: Draw, answer: string | null, { error, how }: { error?: string; how?: Served }): void {
      if (how) served.push(how);
      answers.set(draw, answer);
      failure = error ?? failure;
      const meta = { model: subject.responder.identity.model_id, error };
      if (cache)
        writes.push(
          cache.add(cellOf(draw, subject), answer, meta, how).catch((cause: unknown) => (unwritten ??= cause)),
        );
      onProgress?.({ label, done: answers.size, total: draws.length });
    }
    const [{ asked: first, temperature }] = batch as [Draw];
    await subject.responder
      .answer(
        batch.map(({ asked: { id, messages, plain }, sample }) => ({ key: id, messages, plain, sample })),
        { max_new_tokens: subject.roomFor(first), temperature, top_p: 1, sample_seed: 0 },
        {
          signal,
          isResumed,
          onShare: () => undefined,
          onReply: (i, { text }, how) =>
            settle(batch[i]!, answerIn(text, isContinued(batch[i]!.asked, subject)), { how }),
          onFailure: (i, error) => settle(batch[i]!, null, { error }),
        },
      )
      .finally(() => Promise.all(writes));
    if (unwritten) throw unwritten;
  }
  return { answers, served, failure };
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
