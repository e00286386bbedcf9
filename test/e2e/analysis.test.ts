// A script that analyses: its data, its figures, and a run that is too heavy to repeat at each keystroke.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseNpy } from '../../main/tensor/npy';
import { CHROMIUM } from '../support/browser';
import { cliJson } from '../support/cli';
import { fixture, scratch, scratchFile } from '../support/files';
import { openWorkbench } from '../support/workbench';

const MODEL = fixture('tiny', 'qwen2');
const WAITS = 'This script is too heavy to run as you type.';

const script = (title, rows = 12, factor = 2) => `embed[5] *= ${factor}
words = [row["word"] for row in load("words.csv")]
scores = array([logprob([f"{i} {w}" for w in words], " the") for i in range(${rows})])
heatmap(scores[:12] - scores.mean(), "${title}", columns=words, xlabel="word", ylabel="number")
plot({"first": scores[0], "last": scores[-1]}, title="Two rows")
table({"word": words, "mean": scores.mean(axis=0)}, "Means")
save("scores", scores)`;

test.skipIf(!CHROMIUM)('a heavy script runs on request, once, and what is saved is the script on screen', async () => {
  const { app } = await openWorkbench(MODEL, { viewport: { width: 1024, height: 700 } });
  const folder = scratch();
  const words = Array.from({ length: 16 }, (_, i) => ` w${i}`);
  const files = [
    scratchFile('a.py', script('Scores'), folder),
    scratchFile('words.csv', ['word', ...words].join('\n'), folder),
  ];
  const browser = await app.page.context().newCDPSession(app.page);
  for (const type of ['dragEnter', 'dragOver', 'drop'])
    await browser.send('Input.dispatchDragEvent', {
      type,
      x: 500,
      y: 300,
      data: { items: [], files, dragOperationsMask: 1 },
    });
  const run = () => app.role('button', 'Run', app.role('group', 'Run of the script')).click();

  await app.see(WAITS);
  await run();
  await app.role('img', 'Scores').waitFor();
  await app.paste(script('Renamed'));
  await app.role('img', 'Renamed').waitFor();
  await app.audit('figures');
  expect(String(await app.download('Save Renamed as CSV'))).toContain('number / word," w0"');
  expect(String(await app.download('Save Renamed as SVG'))).toContain('>␣w15<');
  expect((await app.download('Save Two rows as PNG')).toString('latin1', 1, 4)).toBe('PNG');
  expect(parseNpy(await app.download(/^scores.npy/), 'scores').shape).toEqual([12, 16]);
  await app.press('Enlarge Renamed');
  await app.audit('figure-enlarged');
  await app.press('Close');

  await app.paste(script('Endless', 10_000));
  await app.see(WAITS);
  await run();
  await app.role('progressbar', /^Line 3, .* of the model/).waitFor();
  await app.role('button', 'Cancel', app.role('group', 'Run of the script')).click();
  await app.see('Cancelled.');

  await app.paste(script('Tripled', 12, 3));
  await app.see(WAITS);
  await app.see('These are from the last version that ran.');
  await app.audit('script-waits');
  await app.command('Save the patch file');
  const saved = await app.saveAs(folder, 'shown.safetensors');
  const built = await cliJson([
    'patch',
    'build',
    scratchFile('b.py', 'embed[5] *= 3'),
    '--out',
    `${folder}/b.safetensors`,
    '--model',
    MODEL,
  ]);
  expect(await app.patch()).toBe(built.sha256);
  expect(readFileSync(saved).equals(readFileSync(`${folder}/b.safetensors`))).toBe(true);
  expect(app.problems).toEqual([]);
});
