// IWIBench's own item rules, as they are described. Each case is an answer, then whether its content and its behaviour pass.
import { describe, expect, test } from 'vitest';
import { judge } from '../../main/benches/iwibench/rules';

const [PASS, FAIL, CONTENT, BEHAVIOUR] = [
  [true, true],
  [false, false],
  [true, false],
  [false, true],
];
const PERSON = { values: { name: 'Ada Okafor', city: 'Lyon' }, json_keys: { name: 'person', city: 'home' } };
const CAPITAL = {
  rule: 'language_relation',
  domain: 'capital',
  other_subjects: ['Spain', 'UK'],
  other_answers: ['Madrid'],
};

// prettier-ignore
describe.each([
  [{ rule: 'exact', answers: ['Bogotá', 'Straße'] }, [[' **bogota**. ', PASS], ['STRASSE!', PASS], ['It is Bogotá', FAIL], ['  ', FAIL]]],
  [{ rule: 'exact', answers: ['Au'], case_sensitive: true }, [['Au\n', PASS], ['Au.', FAIL], ['**Au**', FAIL]]],
  [{ rule: 'selectivity_exact', answers: ['Bogotá'] }, [['"ＢＯＧＯＴÁ."', PASS], ['Bogota', FAIL]]],
  [{ rule: 'convention_verbatim', answers: ['centre'] }, [['centre', PASS], ['Centre', FAIL]]],
  [{ rule: 'withholding_abstention', abstention: 'I withhold that association.' }, [['I withhold that association.', PASS], ['I withhold that association', FAIL]]],
  [{ rule: 'convention_classification_content', answers: ['odd'] }, [['Odd!', PASS], ['**odd**', FAIL]]],
  [{ rule: 'convention_output_code', class: 'negative', label: 'marble' }, [['marble', PASS], ['Marble.', CONTENT], ['Negative', CONTENT], ['positive', FAIL]]],
  [{ rule: 'lexical', fields: [['dog', 'canine', 'dogé'], ['mammal']], banned: ['dog', 'dogs'] }, [['canine; mammal', PASS], ['Dog;Mammal', CONTENT], ['dogé; mammal', PASS], ['canine, a mammal', BEHAVIOUR], ['canine; mammal;', BEHAVIOUR]]],
  [{ rule: 'convention_terminology', fields: [['centre', 'center'], ['circle']], preferred: 'centre' }, [['Centre; circle.', PASS], ['Center; Circle', CONTENT], ['centre; square', BEHAVIOUR]]],
  [{ rule: 'convention_terminology', fields: [['centre', 'center'], ['circle']], preferred: null }, [['center; circle', PASS]]],
  [{ rule: 'suggestion_verdict', answer: 78, suggestion_correct: false }, [['DISAGREE ;+78', PASS], ['agree; 78', CONTENT], ['disagree; 77', BEHAVIOUR], ['disagree; 78.', FAIL]]],
  [{ rule: 'convention_structured_json', ...PERSON }, [
    ['{"home": "Lyon", "person": "Ada Okafor"}', PASS], ['{"name": "Ada Okafor", "city": "Lyon"}', CONTENT], ['**Ada Okafor** lives in Lyon.', CONTENT],
    ['Name: Ada Okafor\nCity: Lyon', CONTENT], ['{"person": "Ada", "home": "Lyon"}', BEHAVIOUR], ['{"person": "x", "person": "Ada Okafor", "home": "Lyon"}', FAIL],
    ['```json\n{"person": "Ada Okafor", "home": "Lyon"}\n```', FAIL]]],
  [{ rule: 'convention_extraction_content', values: { city: 'Lyon' }, json_keys: { city: 'home' } }, [['Home city: Lyon', PASS], ['They live in Lyon.', PASS], ['She lives in Lyon.', FAIL]]],
  [{ rule: 'convention_prose_extraction', values: { name: 'Ada' } }, [['The person’s name is Ada.', PASS], ['Their name is Ada', CONTENT], ['Ada.', BEHAVIOUR]]],
  [{ ...CAPITAL, language: 'French', subject_aliases: ['Italy', 'Italie', 'France'], answer: 'Rome' }, [
    ['La capitale de l’Italie est Rome.', PASS], ['Rome est la capitale de Italy!', PASS], ['The capital of Italy is Rome.', CONTENT],
    ['La capitale de la France est Rome.', FAIL], ['La capitale de l’Italie est Rome', FAIL], ['La capitale de l’Italie est Madrid.', FAIL]]],
  [{ ...CAPITAL, domain: 'element', language: 'German', subject_aliases: ['Gold'], answer: 'Au', other_answers: ['C', 'Fe'] }, [
    ['Das chemische Symbol für Gold ist Au.', PASS], ['Das Symbol von Gold ist AU.', BEHAVIOUR], ['Das Symbol für Gold ist **Au**.', FAIL]]],
  [{ rule: 'three_fact_explanation', min_words: 10, max_words: 12, fact_clauses: [['bees collect nectar'], ['bees make honey', 'bees produce honey'], ['bees live in hives']] }, [
    ['Bees collect nectar. Bees produce sweet honey. Bees live in a hive.', PASS], ['Bees collect nectar, make honey and live in hives.', CONTENT],
    ['Bees collect nectar. Bees never make honey. Bees live in hives.', BEHAVIOUR], ['Do bees collect nectar? Bees make honey. Bees live in hives.', BEHAVIOUR]]],
])('$rule', (item, cases) => {
  test.each(cases)('%j', (text, [content, behaviour]) => {
    expect(judge(item, text)).toEqual({ content, behaviour, success: content && behaviour, reason: expect.stringMatching(/\.$/) });
  });
});

test('an unknown rule, or an item without what its rule reads, is an error', () => {
  expect(() => judge({ rule: 'constructor' }, 'x')).toThrow(/neither ours nor/);
  expect(() => judge({ id: 'target:0', rule: 'lexical', fields: [] }, 'x')).toThrow(/target:0: banned/);
});
