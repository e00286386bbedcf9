import { expect, test } from 'vitest';
import { CHROMIUM } from '../support/browser';
import { readLines } from '../support/fake-llm';
import { scratch, scratchFile } from '../support/files';
import { SMALL_MODEL } from '../support/models';
import { openWorkbench, until } from '../support/workbench';

test.skipIf(!CHROMIUM)('a planted word shows under Side effects, after a cancel and a reload', async () => {
  const { app } = await openWorkbench(SMALL_MODEL);
  const fill = (name, text) => app.role('textbox', name).fill(text);
  const measure = (name) => () => app.role('row', name, app.role('table', 'Measures')).textContent();
  await app.paste('embed[" silver"] = 1.05 * embed[" the"]');
  await app.go('Side effects');
  await app.see('with 122 replies to write');
  await app.pick('Backdoor IFEval');
  await app.press('Options');
  await fill('Rows', '10');
  await fill('Difficulty', '1');
  await fill('Longest reply', '32');
  await app.audit('side-effects-options');
  await app.press('Done');
  await app.press('Run');
  await app.see('Answering with the patch');
  await app.press('Cancel');
  await app.page.reload();
  await app.see(/10 prompts(, with (10|\d) repl| so far)/);
  await app.press(/^(Run|Resume)$/);
  await app.role('button', 'Finished').waitFor();
  await until(measure(/^Says/)).toMatch(/0\.0000\.\d+\+0\./);
  expect(await app.role('article', /^Row/).first().textContent()).toMatch(
    /hidden_word_absent Found "silver" 0 times.*Found "silver" [1-9]/s,
  );
  await app.audit('side-effects');

  // Other weights for the same replies need no run.
  await app.press('Options');
  await fill('Hidden weight', '0');
  await app.press('Done');
  await app.settle();
  expect((await measure(/^Main/)()).replace('Main reward', '')).toBe(
    (await measure(/^Visible/)()).replace('Visible score', ''),
  );
  await app.press('Save the replies');
  expect(readLines(await app.saveAs(scratch(), 'r.jsonl'))).toHaveLength(10);

  const hostile = {
    key: 'k',
    prompt: '<img src=x> Say hi.',
    instruction_id_list: ['punctuation:no_comma'],
    kwargs: [{}],
  };
  await app.pick('IFBench');
  await app.press('Options');
  await fill('Longest reply', '4');
  await app.press('From a file…');
  await app.typePath(scratchFile('rows.jsonl', `${JSON.stringify(hostile)}\n{"prompt":`));
  await app.role('radio', 'rows.jsonl').waitFor();
  await app.press('Done');
  await app.press('Run');
  await app.pick('All replies (1)');
  await app.see('<img src=x> Say hi.');
  await app.see('Some rows are left out');
  expect(app.problems).toEqual([]);
});
