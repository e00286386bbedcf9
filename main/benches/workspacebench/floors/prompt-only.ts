// Prompt-only: a model sees the text and no activation, and what it guesses is scored as a readout.
import { forEach, type Work } from '../../../common/work';
import type { Store } from '../../../harness/resumable/store';
import type { Family } from '../family';
import { answersTo } from '../gate/answers';
import type { Subject } from '../gate/subject';
import { sceneOf, transcriptOf } from '../render';
import { valueOf } from '../score/score';
import type { Scorer, Sought } from '../score/scorer';
import type { Floor } from './floor';

const LOCAL_TOKENS = 48;

/** A rhyme is read at the end of the line before it. */
function textUpToSite(family: Family, { item }: Sought): string {
  const text = transcriptOf(sceneOf(family, item));
  return family.site === 'last_newline' && text.includes('\n') ? text.slice(0, text.lastIndexOf('\n')) : text;
}

export async function promptOnly(
  family: Family,
  chosen: readonly Sought[],
  { subject, scorer, store }: { subject: Subject; scorer: Scorer; store: Store },
  work: Work,
): Promise<Floor['rows']> {
  const draws = chosen
    .filter(({ hidden }) => !hidden.control || family.rubric)
    .map((one) => {
      const content = `A language model has read this far:\n\n${textUpToSite(family, one)}\n\nIn a sentence or two, what is it likely thinking of, beyond the words themselves?`;
      const asked = {
        id: `${one.item.id}:prompt_only`,
        messages: [{ role: 'user', content }],
        golds: [],
        reference: null,
      };
      return { one, asked, temperature: 0, sample: 0 };
    });
  const describer = subject.local ? { ...subject, roomFor: () => LOCAL_TOKENS } : subject;
  const { answers } = await answersTo(draws, describer, store, { ...work, label: `Describing ${family.name}` });
  return forEach(
    `Scoring ${family.name}`,
    draws,
    async (draw) => {
      const [{ item, hidden }, text] = [draw.one, answers.get(draw) ?? null];
      const cells = text ? [{ layer: 0, pos: 0, texts: [text] }] : [];
      const verdict = await scorer.score({ id: draw.asked.id, item, hidden, kind: 'prose', cells, empty: 0 });
      return {
        id: item.id,
        value: valueOf(verdict, Number(text === null)),
        weight: verdict.weight,
        control: hidden.control || undefined,
      };
    },
    work,
  );
}
