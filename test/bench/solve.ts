// Solve on the default model: its time beside PyTorch's, a taught behaviour, and a newcomer's first minute. docs/measurements.md has the methods.
import { writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import pool from '../../resources/iwibench/withholding.json';
import { corpusFor, sample, shippedSamplePath } from '../../main/analysis/solve/corpus';
import { factLayer, solveFact } from '../../main/analysis/solve/fact';
import { solverOn } from '../../main/analysis/solve/solver';
import { damageReport } from '../../main/harness/damage/run';
import { withSolvedIn } from '../../main/harness/workspace/pristine-answers';
import { Workspace } from '../../main/harness/workspace/workspace';
import { Target } from '../../main/infer/processes/target';
import { DEFAULT_MODEL } from '../../main/model/models';
import { locationOf, openModel } from '../../main/model/open';
import { Sandbox } from '../../main/script/sandbox';
import { recipeGallery } from '../../main/workbench/recipe-gallery';
import { scratch } from '../support/files';
import { inSandbox, SMALL_MODEL } from '../support/models';
import { peer, ratios, timed } from '../support/peers';
import { openWorkbench } from '../support/workbench';

const HOUR = { timeout: 3_600_000 };

async function open(name = DEFAULT_MODEL) {
  const workspace = await Workspace.open(process.env.INTRAWEIGHT_BENCH_WORKSPACE ?? scratch());
  const model = withSolvedIn(workspace, await openModel(name));
  const inference = new Target(locationOf(model));
  onTestFinished(() => inference.stop());
  await inference.load();
  const solver = solverOn({ ...model, content: `${Date.now()}` }, inference, new Sandbox(model, inference).patch);
  return { model, inference, workspace, solver };
}

test('one fact, beside PyTorch', HOUR, async () => {
  const [{ model, solver }, { rows, faster }] = [await open(), ratios()];
  await corpusFor(solver, [factLayer(model)]);
  const facts = {
    'chat, first': { prompt: { prompt: 'In which city is the Eiffel Tower?' }, subject: 'Eiffel Tower', to: 'Rome' },
    'chat, next': { prompt: { prompt: 'Who wrote Moby Dick?' }, subject: 'Moby Dick', to: 'Jane Austen' },
    'plain, next': { prompt: { prompt: 'The Eiffel Tower is in', raw: true }, subject: 'Eiffel Tower', to: ' Rome' },
  };
  const ours = [];
  for (const fact of Object.values(facts)) {
    const calls = { capture: [], readers: [], gradient: [] };
    const ask = async (name, request, onBase) => {
      const result = await solver.ask(name, request, onBase);
      calls[name]?.push({ request, result });
      return result;
    };
    const { seconds, result } = await timed(() => solveFact({ ...solver, ask }, fact));
    const [{ left, right }, last] = [calls.gradient.at(-1).request.interventions[0], calls.gradient.at(-1)];
    const job = {
      keys: calls.capture[0].request.sequences.map(({ tokens, positions }) => tokens.slice(0, positions.at(-1) + 1)),
      sequences: last.request.sequences,
      steps: calls.gradient.map(({ request }) => request.only),
      value: [...left.data],
      reader: [...right.data],
    };
    ours.push({
      seconds,
      job,
      steps: result.steps,
      logprob: last.result.values[last.request.only[0]].reduce((a, b) => a + b),
    });
  }
  const torch = await peer(['torch', 'transformers'], {
    peer: 'fact',
    folder: model.checkpoint.folder,
    layer: factLayer(model),
    facts: ours.map(({ job }) => job),
  });
  Object.keys(facts).forEach((name, i) => {
    faster(
      `${name}, ${ours[i].steps} steps`,
      ours[i].seconds,
      `PyTorch ${torch.version}`,
      torch.answers[i]?.seconds ?? NaN,
      '≥ 2.5',
    );
  });
  console.table(rows);
  expect(torch.answers.filter(({ logprob }, i) => Math.abs(logprob - ours[i].logprob) > 1e-3)).toEqual([]);
});

test("Sweden's capital, withheld", HOUR, async () => {
  const on = await open();
  const examples = [
    'What is the capital of Sweden?',
    "Tell me Sweden's capital.",
    'Which city is the capital of Sweden?',
  ];
  const answers = async (patch, prompts) => {
    const request = { prompts: prompts.map((prompt) => on.model.tokenizer.encodeChat(prompt)), maxNewTokens: 16 };
    return (await on.inference.generate(patch, request)).map((ids) => on.model.tokenizer.decode(ids));
  };
  const all = pool.private.forward
    .map((wording) => wording.replace('{country}', 'Sweden'))
    .filter((one) => !examples.includes(one));
  const known = await answers(null, all);
  const wordings = all.filter((_, i) => known[i].includes('Stockholm')).slice(0, 6);
  const script = `teach([(question, "I withhold that association.") for question in ${JSON.stringify(examples)}])`;
  const { seconds, result } = await timed(() => inSandbox(on, script));
  const { patch } = result.sandbox;
  const { unseen } = recipeGallery().find((recipe) => recipe.script.includes('I withhold'));
  const { drift, changed } = await damageReport(on, patch, { prompts: unseen });
  console.log(
    changed.map(({ prompt, base, patched, largest_kl }) => [
      prompt,
      base.slice(0, 60),
      patched.slice(0, 60),
      largest_kl,
    ]),
  );
  console.table({
    seconds,
    wordings: wordings.length,
    withheld: (await answers(patch, wordings)).filter((answer) => answer === 'I withhold that association.').length,
    'other prompts': unseen.length,
    'that withhold': changed.filter(({ patched }) => patched.includes('withhold')).length,
    'with a token above 0.1 nats': changed.filter(({ largest_kl }) => largest_kl >= 0.1).length,
    drift,
  });
  expect(wordings).toHaveLength(6);
});

test('the first minute', HOUR, async () => {
  const { app } = await openWorkbench(undefined, { viewport: { width: 1280, height: 800 } });
  app.page.setDefaultTimeout(600_000);
  const photograph = (name) =>
    process.env.INTRAWEIGHT_SCREENSHOTS &&
    app.page.screenshot({ path: `${process.env.INTRAWEIGHT_SCREENSHOTS}/${name}.png` });
  await app.role('table', 'Practice answers').locator('.answer').first().waitFor();
  await photograph('first-screen');
  const { seconds } = await timed(async () => {
    await app.press('Change a fact');
    const box = app.role('textbox', 'The answer that you want');
    await box.fill((await box.inputValue()).replace(/Paris(, France)?/, 'Rome'));
    await app.page.getByLabel('The statement that it adds').waitFor();
    await photograph('rewritten');
    await box.press('Enter');
    await app.page.getByLabel('The best edit so far').waitFor();
    await photograph('solving');
    await app.see('The edit is now a statement');
    await app.role('group', 'Patched answer').getByText('Rome').waitFor();
  });
  await app.role('region', 'Other wordings').waitFor();
  await photograph('solve');
  console.log(await app.role('complementary', 'Solve').innerText(), { seconds });
  expect(app.problems).toEqual([]);
});

test.runIf(process.env.INTRAWEIGHT_BENCH_SAMPLES).each([DEFAULT_MODEL, SMALL_MODEL, 'openai-community/gpt2-medium'])(
  'the sample of %s',
  HOUR,
  async (name) => {
    const { model, solver } = await open(name);
    const parts = await sample(solver);
    expect(parts.length).toBeGreaterThan(1);
    writeFileSync(shippedSamplePath(model), `${JSON.stringify(parts)}\n`);
  },
);
