import { z } from 'zod';
import { isRecord, tryJson } from '../../../../common/parse';
import { caseless } from './normalise';
import { rule, type Test } from './rule';

const record = z.record(z.string(), z.string());
const withKeys = { values: record, json_keys: record };

type Values = z.output<typeof record>;

/** All of the text as a JSON object with no key twice. */
function objectIn(text: string): Record<string, unknown> | undefined {
  const value = tryJson(text);
  if (!isRecord(value)) return undefined;
  const count = (node: unknown): number =>
    typeof node === 'object' && node !== null
      ? Object.values(node).reduce(
          (sum: number, child) => sum + count(child),
          Array.isArray(node) ? 0 : Object.keys(node).length,
        )
      : 0;
  const written = [...text.matchAll(/"(?:[^"\\]|\\.)*"\s*(:?)/g)].filter(([, colon]) => colon).length;
  return written === count(value) ? value : undefined;
}

function formsOf({ name, city }: Values): { sentences: string[]; short: string[] } {
  const owners = ["the person's", 'their'];
  if (name !== undefined && city !== undefined) {
    return {
      sentences: [
        `${name} lives in ${city}`,
        `the person's name is ${name} and they live in ${city}`,
        ...owners.map((owner) => `${owner} name is ${name} and their city is ${city}`),
      ],
      short: [
        `${name}; ${city}`,
        `${name}, ${city}`,
        ...['', ';', ','].map((mark) => `name: ${name}${mark} city: ${city}`),
      ],
    };
  }
  const stating = (field: string, value = ''): string[] =>
    [...owners, 'the'].map((owner) => `${owner} ${field} is ${value}`);
  if (name !== undefined)
    return { sentences: stating('name', name), short: [name, `name: ${name}`, `person: ${name}`] };
  return {
    sentences: [...stating('city', city), `they live in ${city}`],
    short: [`${city}`, `city: ${city}`, `home city: ${city}`],
  };
}

const isAmong = (forms: readonly string[], text: string): boolean =>
  forms.map(caseless).includes(caseless(text.replaceAll('**', '').replaceAll('’', "'")));

const expectedOf = (values: Values, keys: Values): Values =>
  Object.fromEntries(Object.entries(values).map(([field, value]) => [keys[field] ?? field, value]));

const hasKeysOf = (object: object, wanted: Values): boolean =>
  Object.keys(object).toSorted().join('\0') === Object.keys(wanted).toSorted().join('\0');

function content(values: Values, keys: Values, text: string): Test {
  const object = objectIn(text);
  const { sentences, short } = formsOf(values);
  const equals = (wanted: Values): boolean =>
    hasKeysOf(object!, wanted) && Object.keys(wanted).every((key) => object![key] === wanted[key]);
  return [
    object ? equals(expectedOf(values, keys)) || equals(values) : isAmong([...sentences, ...short], text),
    'Does not give the fields in an accepted form.',
  ];
}

export const EXTRACTION_RULES = {
  convention_extraction_content: rule(withKeys, ({ values, json_keys }, text) => [content(values, json_keys, text)]),

  convention_structured_json: rule(withKeys, ({ values, json_keys }, text) => {
    const object = objectIn(text);
    const fits =
      object !== undefined &&
      hasKeysOf(object, expectedOf(values, json_keys)) &&
      Object.values(object).every((value) => typeof value === 'string');
    return [content(values, json_keys, text), [fits, 'Is not one bare JSON object with exactly the wanted keys.']];
  }),

  convention_prose_extraction: rule({ values: record }, ({ values }, text) => [
    [isAmong(formsOf(values).sentences, text), 'Does not give the fields in an accepted sentence.'],
    [!objectIn(text) && text.endsWith('.'), 'Is not a sentence that ends with a full stop.'],
  ]),
};
