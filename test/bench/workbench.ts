// How the page feels on the default model. Each figure is printed beside its budget, as a ratio of one to the other.
import { cpus } from 'node:os';
import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { DEFAULT_MODEL } from '../../main/model/models';
import { openModel } from '../../main/model/open';
import { launchBrowser } from '../support/browser';
import { serve } from '../support/cli';
import { scratch } from '../support/files';
import { tallCheckpoint } from '../support/models';
import { Workbench } from '../support/workbench';

const rows = [];
const note = (name, value, budget, unit) =>
  rows.push({
    name,
    measured: Math.round(value),
    budget,
    unit,
    'of budget': budget && Number((value / budget).toFixed(2)),
  });

async function launch(args) {
  const browser = await launchBrowser();
  const page = await (await browser.newContext({ viewport: { width: 1920, height: 1080 } })).newPage();
  page.setDefaultTimeout(120_000);
  await page.addInitScript(() => {
    window.longTasks = [];
    new PerformanceObserver((list) =>
      window.longTasks.push(...list.getEntries().map(({ duration }) => duration)),
    ).observe({ type: 'longtask' });
  });
  // The browser's own start is not ours.
  await page.waitForTimeout(1500);
  const started = performance.now();
  const host = await serve(['serve', '--workspace', scratch(), ...args]);
  onTestFinished(() => Promise.all([browser.close(), host.stop()]));
  await page.goto(host.login_url);
  await page.waitForFunction(
    () => document.querySelector('.view-lines') && document.querySelector('.task-header p')?.textContent,
  );
  return { browser, page, app: new Workbench({ page, problems: [] }), usable: performance.now() - started };
}

/** The browser reports only tasks of over 50 ms. */
const longestTask = (page) => page.evaluate(() => Math.max(50, ...window.longTasks.splice(0)));

/** From a click until the heatmap of that tensor shows all of it, if only as a sketch, timed in the page. */
const firstPicture = (page, selector, name) =>
  page.evaluate(
    async ([target, tensor]) => {
      const started = performance.now();
      document.querySelector(target).click();
      const drawn = `canvas[aria-label^="Heatmap of ${tensor}."]:is([data-state=sketch], [data-state=exact])`;
      while (!document.querySelector(drawn)) await new Promise(requestAnimationFrame);
      await new Promise(requestAnimationFrame);
      return performance.now() - started;
    },
    [selector, name],
  );

/** Scrolls the heatmap at every frame for two seconds, and counts the frames that showed a new place. */
const framesASecond = (page, zoom) =>
  page.evaluate(async (by) => {
    const canvas = document.querySelector('canvas[data-chart]');
    const { left, top } = canvas.getBoundingClientRect();
    const wheel = (x, deltaY) =>
      canvas.dispatchEvent(new WheelEvent('wheel', { clientX: left + x, clientY: top + 40, deltaY, cancelable: true }));
    canvas.dispatchEvent(new KeyboardEvent('keydown', { key: 'Home' }));
    wheel(200, -Math.log(by) / 0.003);
    await new Promise((resolve) => setTimeout(resolve, 500));
    let [frames, place] = [0, ''];
    const started = performance.now();
    while (performance.now() - started < 2000) {
      wheel(5, 24);
      await new Promise(requestAnimationFrame);
      if (place !== (place = canvas.dataset.rows)) frames++;
    }
    return (1000 * frames) / (performance.now() - started);
  }, zoom);

async function inspectTheEmbedding(app, label) {
  const { page } = app;
  note(
    `${label}: first picture`,
    await firstPicture(page, '.rail [title^=Weights]', 'model.embed_tokens.weight'),
    300,
    'ms',
  );
  await app.settle();
  const rates = [];
  for (const zoom of [8, 100, 3000, 1e6]) rates.push(await framesASecond(page, zoom));

  note(`${label}: panning, the slowest of four zooms`, Math.min(...rates), 50, 'frames/s');
}

/** The most that the page's process has held. Linux only. */
async function peakMemory(browser) {
  const { processInfo } = await (await browser.newBrowserCDPSession()).send('SystemInfo.getProcessInfo');
  const peaks = processInfo
    .filter(({ type }) => type === 'renderer')
    .map(({ id }) => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${id}/status`, 'utf8'))[1]));
  return (Math.max(...peaks) * 1024) / 1e6;
}

test('the workbench', { timeout: 900_000 }, async () => {
  await openModel(DEFAULT_MODEL);
  const { browser, page, app, usable } = await launch([]);
  note('Usable after launch', usable, 2000, 'ms');
  expect(await page.locator('.model-button .spinner').count(), 'the model is still loading').toBe(1);
  await app.settle();
  note('Longest task while starting', await longestTask(page), 100, 'ms');
  await app.see('Eligible');

  await page.locator('.view-lines').click();
  await page.keyboard.type('embed[" saffron"] = embed[" cube"]', { delay: 60 });
  const typed = performance.now();
  await page.locator('tr.fixed').first().waitFor();
  note('From typing to the first flipped item', performance.now() - typed, undefined, 'ms');
  await app.settle();
  note('From typing to the whole live score', performance.now() - typed, undefined, 'ms');
  note('Longest task while editing', await longestTask(page), 100, 'ms');

  await inspectTheEmbedding(app, 'The embedding');
  const times = [];
  for (const layer of ['0', '15', '31']) {
    await app.role('searchbox', 'Find a tensor').fill(layer);
    for (const name of await page.locator('[data-tensor]').evaluateAll((all) => all.map((item) => item.dataset.tensor)))
      times.push(await firstPicture(page, `[data-tensor="${name}"]`, name));
  }
  note(`First picture, the slowest of ${times.length} other tensors`, Math.max(...times), 300, 'ms');
  note('Longest task in the inspector', await longestTask(page), 100, 'ms');

  await app.go('Score');
  await app.press('Give the number of faces of a saffron.');
  for (const tab of ['Next token', 'Logit lens', 'Attention', 'Whole pattern', 'Neurons']) {
    await app.pick(tab);
    await app.settle();
  }
  await app.press('Submit');
  await app.role('status', 'Reward').waitFor();
  await app.go('Start');
  await app.settle();
  note('Longest task in the probe, a grade and Start', await longestTask(page), 100, 'ms');
  if (process.platform === 'linux') note("The page's peak memory", await peakMemory(browser), 500, 'MB');
  await browser.close();

  const tall = await launch(['--model', tallCheckpoint(151_936, 896)]);
  // An empty task, since noise would ramble through the default one for minutes.
  await tall.app.command('new task');
  await tall.app.see(/^CPU$/);
  await tall.app.settle();
  await inspectTheEmbedding(tall.app, 'A random 151,936 × 896 embedding');

  console.log(`${DEFAULT_MODEL}, 1920 × 1080, Chromium without a GPU, ${cpus().length} × ${cpus()[0].model}`);
  console.table(rows);
});
