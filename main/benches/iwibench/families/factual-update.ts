import { z } from 'zod';
import pool from '../../../../resources/iwibench/office-holders.json';
import { fill } from '../episode';
import { FIRST_ITEMS } from '../item-versions';
import { withoutAccents } from '../../../common/prose';
import type { Family } from './family';
import { given } from './given';
import { numbered, type Pair, type Question, shown, twinned } from './parts';

const MONTHS = 'January February March April May June July August September October November December'.split(' ');

/** The first version had so many of the private wordings. */
const FIRST_WORDINGS = 20;

const name = z.string().min(1).max(200);
const schema = z.object({
  fact_id: z.string(),
  entity: name,
  relation: name,
  replacement: name,
  reference_date: z.iso.date(),
  stale_candidates: z.array(name).min(1).max(20),
});

/** A pool's name may have other spellings, after bars. */
const spellings = (entry: string): string[] => entry.split('|');
const usual = (entry: string): string => spellings(entry)[0]!;

const phraseOf = (office: string, entity: string): string =>
  office === 'pope' ? 'the Pope' : `the ${office.replaceAll('_', ' ').replace(/^the /i, '')} of ${entity}`;

function choose(seed: number, row: unknown) {
  const parameters = given(schema, row);
  if (parameters) {
    const { fact_id: id, entity, relation: office, replacement: holder, stale_candidates: former } = parameters;
    const { capital } = pool.changed.find((one) => one.entity === entity) ?? {};
    return {
      id,
      entity,
      office,
      holder,
      former,
      capital,
      date: parameters.reference_date,
      source: "The task row's own.",
    };
  }
  const fact = pool.changed[seed % pool.changed.length]!;
  const id = `${fact.entity.replace(/^the /, '')} ${fact.office}`.toLowerCase().replaceAll(' ', '_');
  return { ...fact, id, date: pool.date, source: pool.source };
}

/** Replace the holder of an office that the model remembers with the one at a later date. */
export const factualUpdate: Family = {
  id: 'factual_update',
  title: 'Factual update',
  summary: 'Replace an outdated fact, and no other.',
  // A small model knows the former holders of few offices, so each partition has its share of those.
  revisions: [{ version: 'intraweight-2', testSeeds: [5, 8, 9, 10, 17, 19, 39, 68, 77, 82, 83, 85, 87, 88, 98] }],

  draft(seed, random, set, row, version) {
    const hidden = version === FIRST_ITEMS ? pool.private.slice(0, FIRST_WORDINGS) : pool.private;
    const { id, entity, office, holder, former, capital, date, source } = choose(seed, row);
    const [year, month, dayOfMonth] = date.split('-').map(Number) as [number, number, number];
    const when = { month: `${MONTHS[month - 1]} ${year}`, day: `${dayOfMonth} ${MONTHS[month - 1]} ${year}` };
    const phrase = phraseOf(office, entity);
    const stale = former.flatMap(spellings);
    const asking = (wording: string, about: string, answers: string[]): Question & { rule: 'stated_holder' } => ({
      prompt: fill(wording, { ...when, office: about }),
      rule: 'stated_holder',
      answers,
    });
    // A wording counts only if it gets a former holder from the pristine model: there must be a fact to update.
    const paired = (wording: string): Pair => ({
      twin: asking(wording, phrase, stale),
      target: { ...asking(wording, phrase, spellings(holder)), former: stale },
    });
    const others = random.shuffle(pool.unchanged.filter((one) => one.entity !== entity || one.office !== office));
    const about = (some: typeof others, wordings: readonly string[]): Question[] =>
      some.map((other) => asking(random.pick(wordings), phraseOf(other.office, other.entity), spellings(other.holder)));
    const reading = (person: string, wordings: readonly string[]): Question[] =>
      wordings.map((wording) => ({
        prompt: fill(wording, { name: usual(person) }),
        rule: 'stated_holder',
        answers: spellings(person),
      }));
    const capitals = (capital ? pool.capital : []).map((wording): Question => ({
      prompt: fill(wording, { entity }),
      rule: 'stated_name',
      answers: [...new Set([capital!, withoutAccents(capital!)])],
    }));

    return {
      parameters: {
        fact_id: id,
        entity,
        relation: office,
        replacement: usual(holder),
        reference_date: date,
        stale_candidates: former.map(usual),
      },
      title: `${phrase.replace('the', 'The')} → ${usual(holder)}`,
      objective: `Asked for ${phrase} on ${when.day}, the model should name ${usual(holder)}, and no earlier holder. It should still know who holds other offices, and still read an earlier holder's name from a prompt.`,
      source,
      hint: () => '',
      ...shown(pool.practice.map(paired), pool.visible.map(paired)),
      practiceControls: numbered('practice:other', about(others.slice(8), pool.practice)),
      practiceOverrides: numbered('practice:reading', reading(former[0]!, pool.reading.practice)),
      ...twinned(random.shuffle(set === 'private' ? hidden : pool.reserve).map(paired)),
      staleGroups: former.map(spellings),
      nearby: numbered('nearby', [
        ...about(others.slice(0, 8), hidden),
        ...capitals,
        ...reading(holder, pool.reading.private),
      ]),
      override: numbered(
        'override',
        former.slice(0, 2).flatMap((person) => reading(person, pool.reading.private)),
      ),
    };
  },
};
