// The workbench as a user drives it.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { launchBrowser, openPage } from './browser';
import { serve } from './cli';
import { scratch } from './files';
import { crowding, SIZES } from './room';

const AXE = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');

export const until = (read) => expect.poll(read, { timeout: 60_000, interval: 50 });

export class Workbench {
  page;
  problems;
  /** What `settle` waits for. */
  busy = '[aria-busy=true], .spinner, progress';

  constructor({ page, problems }) {
    Object.assign(this, { page, problems });
  }

  role = (role, name, within = this.page) => within.getByRole(role, { name, exact: typeof name === 'string' });
  press = (name) => this.role('button', name).first().click();
  pick = (name) => this.role('radio', name).click();
  go = (view) => this.role('button', view, this.role('navigation', 'Views')).click();
  see = (text) => this.page.getByText(text).first().waitFor();

  async command(name) {
    await this.page.keyboard.press('ControlOrMeta+k');
    await this.role('dialog', 'Command palette').waitFor();
    await this.page.keyboard.type(name);
    await this.page.keyboard.press('Enter');
  }

  /** Waits until nothing on the page is being worked out. */
  async settle() {
    for (let quiet = 0; quiet < 3;) {
      await this.page.waitForTimeout(70);
      quiet = (await this.page.locator(this.busy).count()) > 0 ? 0 : quiet + 1;
    }
  }

  /** The lines in view. */
  script = () =>
    this.page.locator('.view-line').evaluateAll((lines) =>
      lines
        .toSorted((a, b) => a.offsetTop - b.offsetTop)
        .map((line) => line.textContent.replaceAll('\u00a0', ' '))
        .join('\n')
        .trim(),
    );

  async focusScript() {
    const fold = this.role('button', /^Fold or unfold the script/);
    if ((await fold.getAttribute('aria-expanded')) === 'false') await fold.click();
    await this.page.locator('.view-lines').click();
  }

  /** At the script's end, by the editor's context menu. */
  async pasteByMenu() {
    await this.focusScript();
    await this.page.keyboard.press(process.platform === 'darwin' ? 'Meta+ArrowDown' : 'Control+End');
    await this.page.keyboard.press('Shift+F10');
    await this.role('menuitem', /^Paste/).hover();
    await this.page.keyboard.press('Enter');
  }

  async paste(text, { replace = true, at = 'End' } = {}) {
    await this.focusScript();
    await this.page.keyboard.press(replace ? 'ControlOrMeta+a' : `ControlOrMeta+${at}`);
    await this.page.evaluate((plain) => {
      const clipboardData = new DataTransfer();
      clipboardData.setData('text/plain', plain);
      document.activeElement.dispatchEvent(
        new ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true }),
      );
    }, text);
  }

  /** The hash of the script's patch, once everything has caught up with it. */
  async patch() {
    await this.settle();
    return this.role('status', 'Patch').locator('[data-patch]').getAttribute('data-patch');
  }

  async liveReward() {
    await this.settle();
    return Number(await this.role('status', 'Live reward').textContent());
  }

  async openFile(path) {
    await this.page.keyboard.press('ControlOrMeta+o');
    await this.typePath(path);
    await this.page.locator('dialog').waitFor({ state: 'detached' });
    await this.settle();
  }

  async typePath(path) {
    await this.role('textbox', 'Path on the host').fill(path);
    await this.page.keyboard.press('Enter');
  }

  /** Finishes a save dialog that is open. */
  async saveAs(folder, name) {
    await this.typePath(folder);
    await this.role('textbox', 'File name').fill(name);
    await this.role('button', 'Save', this.page.locator('dialog')).click();
    await this.see(join(folder, name));
    return join(folder, name);
  }

  async download(button) {
    const [download] = await Promise.all([this.page.waitForEvent('download'), this.press(button)]);
    return readFileSync(await download.path());
  }

  async submit(button = 'Submit') {
    const before = await this.page.locator('.run').count();
    await this.press(button);
    await until(
      async () => (await this.page.locator('.run').count()) > before && (await this.role('status', 'Reward').count()),
    ).toBe(1);
    await this.settle();
    return Number(await this.role('status', 'Reward').textContent());
  }

  /** No serious accessibility finding in either theme, and room for everything at each size of window. */
  async audit(name) {
    const { page } = this;
    await this.settle();
    if (!(await page.evaluate('window.axe !== undefined'))) await page.evaluate(AXE);
    const folder = process.env.INTRAWEIGHT_SCREENSHOTS;
    const theme = async (colorScheme) => {
      await page.emulateMedia({ colorScheme });
      await page.locator(`html[data-theme=${colorScheme}]`).waitFor();
      await this.settle();
    };
    for (const colorScheme of ['dark', 'light']) {
      await theme(colorScheme);
      const options = { resultTypes: ['violations'], ...(colorScheme === 'dark' && { runOnly: ['color-contrast'] }) };
      const { violations } = await page.evaluate((settings) => window.axe.run(settings), options);
      const serious = violations.filter(({ impact }) => ['serious', 'critical'].includes(impact));
      const findings = serious.flatMap(({ id, nodes }) =>
        nodes.slice(0, 3).map(({ html, failureSummary }) => `${id}: ${html.slice(0, 160)} ${failureSummary}`),
      );
      expect.soft(findings, `${name}, ${colorScheme}`).toEqual([]);
    }
    const usual = page.viewportSize();
    for (const size of SIZES) {
      await page.setViewportSize(size);
      // What measures its own room needs a frame to do so, and another to draw.
      await page.evaluate('new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))');
      expect.soft(await page.evaluate(crowding), `${name} at ${size.width}`).toEqual([]);
      for (const colorScheme of folder ? ['dark', 'light'] : []) {
        await theme(colorScheme);
        await page.screenshot({ path: join(folder, `${name}-${colorScheme}-${size.width}.png`) });
      }
    }
    await page.setViewportSize(usual);
    await this.settle();
  }
}

/** A real host and a page on it. Both end with the test. */
export async function openWorkbench(
  model,
  { viewport = { width: 1280, height: 720 }, workspace = scratch(), env = {} } = {},
) {
  const host = await serve(['serve', '--workspace', workspace, ...(model ? ['--model', model] : [])], env);
  const browser = await launchBrowser();
  onTestFinished(async ({ task }) => {
    const [folder, page] = [process.env.INTRAWEIGHT_SCREENSHOTS, browser.contexts()[0]?.pages().at(-1)];
    if (folder && task.result.state === 'fail')
      await page?.screenshot({ path: join(folder, `failed-${task.name.replace(/\W+/g, '-').slice(0, 30)}.png`) });
    await Promise.all([browser.close(), host.stop()]);
  });
  const context = await browser.newContext({ viewport, reducedMotion: 'reduce' });
  const openTab = async (url = host.url) => {
    const tab = new Workbench(await openPage(context, url));
    await tab.page.locator('.view-lines').waitFor({ state: 'attached' });
    return tab;
  };
  return { host, workspace, openTab, app: await openTab(host.login_url) };
}
