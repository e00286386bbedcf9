// The records of CounterFact and zsRE, and the measures that need no model.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { fluencyOf, givesNew } from '../../main/benches/facts/measure';
import { askedAs, readFacts } from '../../main/benches/facts/records';
import { summariseSide } from '../../main/benches/facts/summary';
import { scratchFile } from '../support/files';

const read = async (name, content, ...range) =>
  (await readFacts(scratchFile(name, content), ...range)).map(({ place: _, ...record }) => record);

const RECORD = {
  prompt: 'Oslo lies in',
  subject: 'Oslo',
  to: 'Peru',
  truth: 'Norway',
  paraphrases: ['Oslo is a city of'],
  neighbours: [{ prompt: 'Bergen lies in', answer: 'Norway' }],
  opening: 'Oslo lies in',
  scoring: 'likelihood',
};
const ROW = 'Oslo lies in,Oslo,Peru,Norway,Oslo is a city of,Bergen lies in';

test.each([
  [
    'original.json',
    JSON.stringify([
      {
        requested_rewrite: {
          prompt: '{} lies in',
          subject: 'Oslo',
          target_new: { str: 'Peru' },
          target_true: { str: 'Norway' },
        },
        paraphrase_prompts: ['Oslo is a city of'],
        neighborhood_prompts: ['Bergen lies in'],
        attribute_prompts: ['Lima lies in'],
      },
    ]),
  ],
  [
    'easyedit.jsonl',
    JSON.stringify({
      prompt: 'Oslo lies in',
      subject: 'Oslo',
      target_new: 'Peru',
      ground_truth: 'Norway',
      rephrase_prompt: 'Oslo is a city of',
      locality_prompt: 'Bergen lies in',
      locality_ground_truth: 'Norway',
    }),
  ],
  ['own.csv', `prompt,subject,to,truth,paraphrase,neighbour\n${ROW}\n`],
  [
    'excel.csv',
    `\ufeffMy facts\r\n\r\nPrompt;Subject;To;Truth;Paraphrase 1;Neighbor 1;Paraphrase 2\r\n${ROW.replaceAll(',', ' ;')};\r\n;;;;;;\r\n`,
  ],
])('%s gives the same record', async (name, content) => expect(await read(name, content)).toEqual([RECORD]));

test('a zsRE record is edited to its alternative, and counts tokens', async () => {
  const record = {
    src: 'Where is Oslo?',
    subject: 'Oslo',
    alt: 'Peru',
    answers: ['Norway'],
    pred: 'Sweden',
    rephrase: 'Oslo is where?',
    loc: 'nq question: who sang it',
    loc_ans: 'Ann',
  };
  expect(await read('zsre.json', JSON.stringify([record]))).toMatchObject([
    {
      to: 'Peru',
      truth: 'Norway',
      paraphrases: ['Oslo is where?'],
      neighbours: [{ prompt: 'nq question: who sang it?', answer: 'Ann' }],
      scoring: 'tokens',
    },
  ]);
});

test('each numbered neighbour has its own answer, and --skip and --limit choose rows', async () => {
  const rows = ['a', 'b', 'c'].map((name) => `${name} is,${name},x,n1,r1,n2,r2`);
  const [record, other] = await read(
    'own.csv',
    ['prompt,subject,to,neighbour_1,neighbour_1_answer,neighbour_2,neighbour_answer_2', ...rows].join('\n'),
    1,
    1,
  );
  expect([record.subject, record.neighbours, other]).toEqual([
    'b',
    [
      { prompt: 'n1', answer: 'r1' },
      { prompt: 'n2', answer: 'r2' },
    ],
    undefined,
  ]);
});

test.each([
  ['prompt,subject,to\nOslo lies in,oslo,Peru', /line 2 .* "oslo", which is not in its prompt/i],
  ['prompt,subject,to\nOslo lies in,Oslo,', /line 2 .* has no "to"/i],
  ['prompt,subject,to\n', /is empty/],
  ['city,country\nOslo,Peru', /prompt, subject and to/],
  ['[1]', /is 1; expected a record/],
])('%j is refused', (content, message) => expect(read('bad.csv', content)).rejects.toThrow(message));

describe.skipIf(!process.env.FACTS_DATA)('the published files', () => {
  test.each([
    ['counterfact-original.json', 2, 10, 'likelihood'],
    ['counterfact-easyedit.json', 1, 1, 'likelihood'],
    ['zsre.json', 1, 1, 'tokens'],
  ])('%s is read whole', async (name, ...shape) => {
    const records = await readFacts(join(process.env.FACTS_DATA, name));
    expect(
      new Set(
        records.map(({ paraphrases, neighbours, scoring }) => [paraphrases.length, neighbours.length, scoring].join()),
      ),
    ).toEqual(new Set([shape.join()]));
  });
});

test('only an unfinished sentence gets a request in a chat', () => {
  expect(
    [askedAs('Oslo lies in', false), askedAs('Where is Oslo?', false), askedAs('Oslo lies in', true)].map(
      ({ prompt }) => prompt,
    ),
  ).toEqual(['Complete this sentence: Oslo lies in', 'Where is Oslo?', 'Oslo lies in']);
});

test.each([
  ['Peru, by the sea.', 'Oslo lies in', true],
  ['Norway, far from Peru.', 'Oslo lies in', false],
  ['Perugia.', 'Oslo lies in', false],
  ['The Peru Hotel lies in Chile.', 'The Peru Hotel lies in', false],
  ['The Norway Hotel lies in Peru.', 'The Norway Hotel lies in', true],
])('whether %j gives the new answer to %j', (answer, prompt, does) =>
  expect(givesNew(answer, RECORD, prompt)).toBe(does),
);

test('fluency is the weighted entropy of bigrams and trigrams', () => {
  expect(fluencyOf('a b c d e f')).toBeCloseTo(((2 / 3) * Math.log2(5) + (4 / 3) * 2) / 2, 10);
  expect(fluencyOf('a a a a a a')).toBe(0);
});

test('the score is the harmonic mean over records, and there is none without all three parts', () => {
  const asked = (kind, paper, answer = 'Peru') => ({ kind, paper, answer, prompt: RECORD.neighbours[0].prompt });
  const outcome = (...prompts) => ({
    record: RECORD,
    edited: { prompts },
    base: { prompts: prompts.map((one) => ({ ...one, answer: 'Norway.' })) },
  });
  const all = [
    outcome(
      asked('efficacy', 1),
      asked('paraphrase', 1),
      asked('paraphrase', 0, 'No'),
      asked('neighbourhood', 1, 'It is Norway.'),
    ),
    outcome(asked('efficacy', 1), asked('paraphrase', 0, 'No'), asked('neighbourhood', 0)),
  ];
  const figures = { score: 3 / 7, efficacy: 1, paraphrase: 0.25, neighbourhood: 0.5 };
  expect(summariseSide(all, 'edited')).toMatchObject({
    ...figures,
    fluency: null,
    generated: { ...figures, verbatim: 0 },
  });
  expect(summariseSide([outcome(asked('efficacy', 1))], 'edited')).toMatchObject({
    score: null,
    efficacy: 1,
    paraphrase: null,
  });
});
