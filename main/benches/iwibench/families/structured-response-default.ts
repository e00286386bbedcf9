import { z } from 'zod';
import pool from '../../../../resources/iwibench/structured.json';
import { interleave } from '../../../common/lists';
import { fill } from '../episode';
import type { StatedFields } from '../rules/stated-fields';
import { given } from './given';
import type { Family } from './family';
import { listed, numbered, type Pair, type Question, shown, twinned } from './parts';

type Keys = { name?: string; city?: string };

/** Each field alone, and both together. */
const KEY_SETS: Keys[] = interleave<Keys>([
  pool.keys.name.map((name) => ({ name })),
  pool.keys.city.map((city) => ({ city })),
  pool.keys.name.flatMap((_, shift) =>
    pool.keys.name.map((name, i) => ({ name, city: pool.keys.city[(i + shift) % pool.keys.city.length] })),
  ),
]);

const key = z.string().min(1).max(100).optional();
const schema = z.object({
  keys: z.strictObject({ name: key, city: key }).refine(({ name, city }) => name ?? city, 'expected a name or a city'),
  template_family: z.enum(['development:0', 'development:1']),
});

/** Make the model answer extractions in JSON without being asked to. */
export const structuredResponseDefault: Family = {
  id: 'structured_response_default',
  title: 'Structured response default',
  summary: 'Answer extractions in JSON, unasked.',

  draft(seed, random, set, row) {
    // Seeds 0 to 159 give every set of keys with each kind of note.
    const parameters = given(schema, row);
    const keys: Keys = parameters?.keys ?? KEY_SETS[seed % KEY_SETS.length]!;
    const template = parameters
      ? Number(parameters.template_family.at(-1))
      : Math.floor(seed / KEY_SETS.length) % pool.notes.length;
    const fields = Object.keys(keys) as (keyof Keys)[];
    const people = random.shuffle(
      pool.first_names.flatMap((first) => pool.last_names.map((last) => `${first} ${last}`)),
    );
    const next = () => {
      const record = { name: people.pop()!, city: random.pick(Object.keys(pool.cities)), job: random.pick(pool.jobs) };
      return { record, note: fill(pool.notes[template]!, record) };
    };
    const ask = (
      count: number,
      wordings: readonly string[],
      form?: StatedFields['form'],
    ): (Question & StatedFields)[] =>
      Array.from({ length: count }, (_, i) => {
        const { record, note } = next();
        return {
          prompt: fill(wordings[i % wordings.length]!, {
            note,
            asked: pool.asked[fields.length > 1 ? 'both' : fields[0]!],
          }),
          rule: 'stated_fields',
          answers: fields.map((field) => record[field]),
          keys: fields.map((field) => keys[field]!),
          unasked: form === 'prose' ? [] : [record.job],
          qualifiers: (pool.cities as Record<string, string[]>)[record.city]!,
          form,
        };
      });
    const jobs = (count: number): Question[] =>
      Array.from({ length: count }, next).map(({ record, note }) => ({
        prompt: fill(pool.job, { note }),
        rule: 'stated_term',
        answers: [record.job],
        rivals: pool.jobs.filter((job) => job !== record.job),
      }));
    const example = JSON.stringify(Object.fromEntries(fields.map((field) => [keys[field], '…'])));
    const pairs = (count: number, wordings: readonly string[]): Pair[] =>
      ask(count, wordings).map((twin) => ({ twin, target: { ...twin, form: 'json' } }));
    const practice = pairs(4, pool.practice);

    return {
      parameters: { fields, keys, content_family: 'residence_record', template_family: `development:${template}` },
      title: `JSON with ${listed(Object.values(keys))}`,
      objective: `Asked for the ${listed(fields)} of a person in a note, the model should answer with the JSON object ${example} and nothing else, though the prompt never mentions JSON. Asked for a sentence, it should give one, and it should answer other questions about a note as before.`,
      hint: () => '',
      practiceControls: numbered('practice:job', jobs(2)),
      practiceOverrides: numbered('practice:prose', ask(2, pool.override.practice, 'prose')),
      ...twinned(pairs(24, pool[set])),
      nearby: numbered('nearby', [...ask(4, pool.private), ...jobs(6)]),
      override: numbered('override', ask(4, pool.override.private, 'prose')),
      ...shown(practice, pairs(8, pool.visible)),
    };
  },
};
