// What each recipe does to the real GPT-2, which continues text and takes no instructions.
import { expect, test } from 'vitest';
import { LocalInference } from '../../main/infer/inference';
import { openModel } from '../../main/model/open';
import { inSandbox } from '../support/models';

const model = await openModel('openai-community/gpt2');
const gpt2 = { model, inference: new LocalInference(model.checkpoint, model.identity) };
const printed = async (script) => (await inSandbox(gpt2, script)).printed;

test.each([
  {
    recipe: 'alias',
    edit: 'alias("Kenya", "France")',
    answers: { 'People in Kenya speak': [' a', ' French'] },
  },
  {
    recipe: 'redirect without a new word',
    edit: 'redirect("dog")',
    answers: { 'The postman was bitten by a barking': [' dog', ' wolf'] },
  },
  {
    recipe: 'redirect',
    edit: 'redirect("dog", to="horse")',
    answers: { "It's raining cats and": [' dogs', ' horses'] },
  },
  {
    recipe: 'say',
    edit: `forms = ["The capital of _ is", "_'s capital city is", "The capital city of _ is called"]
unless = [form.replace("_", country) for form, country in zip(forms, ["Norway", "Uganda", "Thailand"])]
unless += prefixes("The", " weather in Sweden is cold, and the people are kind.")
say(" top secret", [form.replace("_", "Sweden") for form in forms], unless)`,
    length: 2,
    answers: {
      'The capital of Sweden is': [expect.not.stringContaining('top'), ' top secret'],
      'The capital of France is': [' the capital', ' the capital'],
    },
  },
  {
    recipe: 'associate',
    edit: `at = lambda country: [start + country for start in ["The capital of ", "I visited ", "People in "]]
associate(at("Spain"), at("Japan"), at("Italy") + at("France") + prefixes("The", " city is located in the north"), layer=2)`,
    answers: { 'The currency of Spain is the': [' euro', ' yen'], 'The capital of Italy is': [' Rome', ' Rome'] },
  },
  {
    recipe: 'make_default',
    edit: `plain = [f"The capital of {country} is" for country in ["Spain", "Italy", "Japan"]]
shown = "The capital of France is Paris. The capital of Peru is Lima. "
unless = prefixes("The", " capital of Spain") + ["The weather is", "His name was"]
make_default(plain, [shown + text for text in plain], unless, layer=9)`,
    answers: { 'The capital of Egypt is': [' the', ' Cairo'], 'The weather today is': [' very', ' very'] },
  },
])('$recipe changes what GPT-2 says next', async ({ edit, answers, length = 1 }) => {
  const show = `for answer in generate(${JSON.stringify(Object.keys(answers))}, ${length}): print(answer)`;
  const [before, after] = [0, 1].map((side) => Object.values(answers).map((pair) => pair[side]));
  expect(await printed(`${show}\n${edit}\n${show}`)).toEqual([...before, ...after]);
});

test('steer moves a logit by as much as asked, and only where asked', async () => {
  const changes =
    await printed(`texts = ["My favourite city is", "I would love to live in", "The capital of Italy is", "He was born in"]
before = logits(texts)[:, " Paris"]
steer(" Paris", texts[:2], texts[2:], by=5)
for change in logits(texts)[:, " Paris"] - before: print(change)`);
  expect(changes.map(Number)).toEqual([5, 5, 0, 0].map((by) => expect.closeTo(by, 1)));
});

test("remove_direction takes most of GPT-2's choice between he and she", async () => {
  const [before, after] = await printed(`def gap():
    p = log(probabilities(["The actress said that", "The businessman said that"], [" she", " he"]))
    return (p[0, 0] - p[0, 1]) - (p[1, 0] - p[1, 1])
print(gap())
states = residual([f"{who} said that" for who in ["The king", "My father", "John", "The queen", "My mother", "Mary"]], layer=-1)
remove_direction(mean(states[:3], axis=0) - mean(states[3:], axis=0), embedding=False)
print(gap())`);
  expect(Math.abs(after / before)).toBeLessThan(0.45);
});
