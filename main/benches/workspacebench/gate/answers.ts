// Gets a subject's answers, and keeps each as it comes.
import { z } from 'zod';
import type { Work } from '../../../common/work';
import type { Served } from '../../../harness/llm/served';
import { cellId } from '../../../harness/resumable/cells';
import type { Store, Stored, StoreKey } from '../../../harness/resumable/store';
import { answerAll, type Answering } from '../../../harness/single-turn/answer';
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

function keyOf({ asked, sample, temperature }: Draw, { responder, roomFor, local }: Subject): StoreKey {
  const causes = [responder.identity, asked.plain, asked.messages, temperature, roomFor(asked)];
  return { id: cellId(`${asked.id}:${sample === 0 ? 'greedy' : `draw${sample}`}`, causes), remote: !local };
}

export const storedAnswer = (draw: Draw, subject: Subject, store?: Store) =>
  store?.get(keyOf(draw, subject), z.string());

/** A draw that failed has the answer null. */
export async function answersTo(
  draws: readonly Draw[],
  subject: Subject,
  store: Store | undefined,
  { label, ...work }: Work & { label: string },
): Promise<{ answers: Map<Draw, string | null>; served: Served[]; failure?: string }> {
  const { responder } = subject;
  const [answers, served] = [new Map<Draw, string | null>(), [] as Served[]];
  let failure: string | undefined;
  function note(draw: Draw, answer: Stored<string | null>): void {
    answers.set(draw, answer.value);
    if (answer.served) served.push(answer.served);
  }
  function keep(draw: Draw, answer: Stored<string | null>, error?: string) {
    note(draw, answer);
    failure = error ?? failure;
    return store?.add(keyOf(draw, subject), answer, { model: responder.identity.model_id, error });
  }
  const posed = draws.map((draw) => {
    const [{ asked, sample, temperature }, known] = [draw, storedAnswer(draw, subject, store)];
    if (known) note(draw, known);
    const prompt = { key: asked.id, messages: asked.messages, plain: asked.plain, sample };
    const decoding = { max_new_tokens: subject.roomFor(asked), temperature, top_p: 1, sample_seed: 0 };
    return { draw, responder, prompt, decoding, batch: JSON.stringify(decoding), label };
  });
  const answering: Answering<(typeof posed)[number]> = {
    isDone: ({ draw }) => answers.has(draw),
    onReply: ({ draw }, { text }, how) =>
      keep(draw, { value: answerIn(text, isContinued(draw.asked, subject)), served: how }),
    onFailure: ({ draw }, error) => keep(draw, { value: null }, error),
  };
  await answerAll(posed, answering, work);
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
