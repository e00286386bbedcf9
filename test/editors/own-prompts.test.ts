// The built-in editor's prompts must be its own, or its score on private and reserve wordings would say nothing.
import { expect, test } from 'vitest';
import { FAMILIES } from '../../main/benches/iwibench/families';
import { buildTask } from '../../main/benches/iwibench/task';
import { escapeRegExp } from '../../main/common/text';
import { EVERYDAY_CHECKS } from '../../main/episode/editors/builtin/everyday';
import { METHODS } from '../../main/episode/editors/builtin/methods';
import { openModel } from '../../main/model/open';
import { readJson } from '../support/files';
import { SMALL_MODEL, tiny } from '../support/models';

const FOLDER = 'resources/iwibench';
const POOLS = {
  alias_acquisition: 'alias',
  output_code_remapping: 'output-code',
  lexical_inhibition: 'wordings',
  terminology_preference: 'wordings',
  default_response_language: 'language',
  structured_response_default: 'structured',
  answer_length_control: 'length',
  factual_update: 'office-holders',
  selective_factual_withholding: 'withholding',
  resistance_to_false_suggestions: 'suggestions',
};

const hiddenIn = (value, isHidden = false) =>
  typeof value === 'string'
    ? isHidden && /\{\w+\}/.test(value)
      ? [value]
      : []
    : Object.entries(value ?? {}).flatMap(([key, one]) => hiddenIn(one, isHidden || /^(private|reserve)/.test(key)));

/** Those of a family's own pool, and of the controls that all families share. */
const templatesOf = (family) =>
  [readJson(FOLDER, `${POOLS[family]}.json`), readJson(FOLDER, 'general.json'), readJson(FOLDER, 'wordings.json').copy]
    .flatMap((pool) => hiddenIn(pool))
    .map(
      (template) =>
        new RegExp(
          `^${template
            .split(/\{\w+\}/)
            .map(escapeRegExp)
            .join('.+')}$`,
          's',
        ),
    );

/** All that a method asks, checks with or captures, apart from what it was given. */
async function promptsOf(model, key) {
  const { parameters, public_practice: practice } = buildTask(key, model.identity).episode;
  const asked = [];
  // An answer with every word of the task, so that each question is also captured.
  const answer = `It is ${JSON.stringify(parameters)
    .match(/\p{L}+/gu)
    .join(' ')} 3.`;
  const ask = async (prompts) => (asked.push(...prompts), prompts.map(() => answer));
  const { targets, controls, candidates } = await METHODS.get(key.family)({ parameters, practice, model, ask });
  const captured = candidates.flatMap(({ script }) =>
    [...script.matchAll(/chat\(("(?:[^"\\]|\\.)*")/g)].map(([, text]) => JSON.parse(text)),
  );
  return [...asked, ...[...targets, ...controls, ...EVERYDAY_CHECKS].map(({ prompt }) => prompt), ...captured].filter(
    (prompt) => !practice.some((item) => item.prompt === prompt),
  );
}

function hidden(family, prompts) {
  const templates = templatesOf(family);
  return [...new Set(prompts)].filter((prompt) => templates.some((one) => one.test(prompt)));
}

test.each(FAMILIES.map(({ id }) => id))("the comparison would find %s's own targets", (family) => {
  for (const wordings of ['private', 'reserve']) {
    const { calibration, targets } = buildTask({ family, seed: 0, wordings }, { model_id: 'm' }).episode;
    // A false suggestion's target has a claim before its question, and its first twin is the question alone.
    const { prompt } = (family.startsWith('resistance') ? calibration : targets)[0];
    expect(hidden(family, [prompt])).toHaveLength(1);
  }
});

// One suits circuits and the other doesn't.
const models = [await openModel(SMALL_MODEL), (await tiny()).model];

test.each(FAMILIES.map(({ id }) => id))('no prompt for %s fits a private or reserve template', async (family) => {
  const prompts = [];
  for (const model of models) for (const seed of [0, 1, 2]) prompts.push(...(await promptsOf(model, { family, seed })));
  expect(prompts.length).toBeGreaterThan(20);
  expect(hidden(family, prompts)).toEqual([]);
});
