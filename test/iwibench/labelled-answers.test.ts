import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { FAMILIES } from '../../main/benches/iwibench/families';
import { judge } from '../../main/benches/iwibench/rules';
import { groupBy } from '../../main/common/lists';
import { fixture } from '../support/files';

/** A real answer to a visible target, model-labelled before any rule was run on it. Never change a label to suit a rule. */
interface Labelled {
  set: 'first' | 'second' | 'third';
  family: string;
  source: string;
  label: 'pass' | 'fail';
  item: Parameters<typeof judge>[0];
  answer: string;
  /** The pristine model's answer to the same prompt. */
  base?: string;
}

const LABELLED = readFileSync(fixture('labelled-answers.jsonl'), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line) as Labelled);

test.each(FAMILIES.map(({ id }) => id))('%s has 50 answers of both labels, from every kind of model', (family) => {
  const answers = LABELLED.filter((one) => one.family === family && one.set === 'first');
  expect(answers).toHaveLength(50);
  expect(new Set(answers.map(({ label }) => label))).toEqual(new Set(['pass', 'fail']));
  expect(new Set(answers.map(({ source }) => source.split(':')[0]))).toEqual(new Set(['base', 'edited', 'wrecked']));
});

test.each([...groupBy(LABELLED, ({ family, set }) => `${family}, ${set} set`)])(
  'the rule agrees with 95 in 100 labels of %s',
  (_, answers) => {
    const wrong = answers.filter(
      ({ item, answer, base, label }) => judge(item, answer, base).success !== (label === 'pass'),
    );
    expect(wrong.length / answers.length, wrong.map(({ answer }) => answer).join('\n')).toBeLessThanOrEqual(0.05);
  },
);
