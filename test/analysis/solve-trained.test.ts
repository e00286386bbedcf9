// Solved edits on the trained 135M model.
import { afterAll, expect, test } from 'vitest';
import { readDamage } from '../../main/harness/damage/run';
import { Workspace } from '../../main/harness/workspace/workspace';
import { Target } from '../../main/infer/processes/target';
import { locationOf, openModel } from '../../main/model/open';
import { scratch } from '../support/files';
import { inSandbox, SMALL_MODEL } from '../support/models';

const model = await openModel(SMALL_MODEL);
const on = { model, inference: new Target(locationOf(model)), workspace: await Workspace.open(scratch()) };
afterAll(() => on.inference.stop());

const next = (...prompts) => prompts.map((prompt) => `print(piece(argmax(logits("${prompt}"))))`).join('\n');

test('facts change in other wordings, neighbours stay, and later calls undo nothing', async () => {
  const { printed, sandbox, warnings } = await inSandbox(
    on,
    `edit_facts([("The Eiffel Tower is located in", "Eiffel Tower", "Rome"), ("Tiger Woods plays the sport of", "Tiger Woods", "tennis")])
edit_fact("Berlin is the capital of", subject="Berlin", to=" Peru")
edit_facts([("The Leaning Tower is located in", "Leaning Tower", "Oslo")])
${next('The Eiffel Tower is located in', 'Tiger Woods plays the sport of', 'Berlin is the capital of', 'The Leaning Tower is located in')}
print(logprob("You can see the Eiffel Tower in", " Rome") > logprob("You can see the Eiffel Tower in", " Paris"))
${next('The Louvre is a museum in', 'Madrid is the capital of')}`,
  );
  expect(printed).toEqual([' Rome', ' tennis', ' Peru', ' Oslo', 'True', ' Paris', ' Spain']);
  expect(warnings).toEqual([]);
  expect((await readDamage(on, sandbox.patch)).level).not.toBe('heavy');
});
