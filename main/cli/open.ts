// No command: the workbench in a window, or in the browser where no window can open.
import { messageOf } from '../common/errors';
import { openBrowser } from './browser';
import { openNamedModel } from '../harness/commands/context';
import { findElectron, NoWindow, runShell, windowObstacle } from './electron-launch';
import { offerLinks, type ServeOptions, startHost } from './serve';
import { terminal } from '../harness/commands/terminal';
import { hubSettingsWith, readSettings } from '../harness/workspace/settings';
import { Workspace } from '../harness/workspace/workspace';

/** Why the window could not open, or nothing once it has been closed. */
async function tryWindow({ model, workspace, port, device, lowMemory }: ServeOptions): Promise<NoWindow | undefined> {
  // A wrong model is better reported here than from behind a window.
  if (model !== undefined) await openNamedModel(model, { workspace, device, lowMemory }, { browse: true });
  const flags = Object.entries({ model, workspace, port, device }).flatMap(([name, value]) =>
    value === undefined ? [] : `--${name}=${value}`,
  );
  if (lowMemory) flags.push('--low-memory');
  // The host reports a workspace that can't be read.
  const settings = await Workspace.open(workspace)
    .then(readSettings)
    .catch(() => ({}));
  const slow = setTimeout(() => terminal.note('Fetching Electron, which happens once…'), 2000);
  try {
    const binary = await findElectron(hubSettingsWith(settings).proxy).finally(() => clearTimeout(slow));
    process.exitCode = await runShell([binary], flags);
    return undefined;
  } catch (error) {
    return error instanceof NoWindow ? error : new NoWindow(messageOf(error));
  }
}

export async function run(options: ServeOptions): Promise<void> {
  const headless = windowObstacle();
  const obstacle = headless ? new NoWindow(headless) : await tryWindow(options);
  if (obstacle === undefined) return;
  const { server } = await startHost(options);
  terminal.note(`The window can't open here (${obstacle.message}), so the workbench is served as a page.`);
  if (obstacle.remedy) terminal.note(obstacle.remedy);
  const link = server.loginUrl();
  terminal.result(options.json, { url: server.url, login_url: link }, () => [
    `Workbench: ${link}`,
    'The link works once: press Enter for another. Ctrl-C stops the host.',
  ]);
  offerLinks(server);
  if (!headless) openBrowser(server.loginUrl());
}
