import { createInterface } from 'node:readline';
import { chooseJudge } from '../benches/iwibench/judge/choose';
import { openQueue } from '../benches/iwibench/queue/open';
import { isAbort, messageOf } from '../common/errors';
import { openNamedModel } from '../harness/commands/context';
import type { CommonOptions } from '../harness/commands/options';
import { terminal } from '../harness/commands/terminal';
import { Host } from '../harness/host/host';
import type { JudgeChoice } from '../harness/llm/choose-judge';
import { Workspace } from '../harness/workspace/workspace';
import { DEFAULT_MODEL } from '../model/models';
import { Access } from '../server/access';
import { type Server, startServer } from '../server/server';

export type ServeOptions = CommonOptions &
  JudgeChoice & { host?: string; port?: number; sessionHours?: number; tasks?: string };

const PAGE_START_MS = 2000;

/** A model that the user named must open before anything starts. The default one arrives behind the page. */
export async function startHost(options: ServeOptions): Promise<{ host: Host; access: Access; server: Server }> {
  const access = new Access(process.env, options.host);
  const workspace = await Workspace.open(options.workspace);
  // A mistake in the judge's flags is found now, and not at the first grade.
  if (options.judge || options.judgeUrl || options.judgeApi) await chooseJudge(workspace, options);
  const rows =
    options.tasks === undefined
      ? []
      : await (await import('../benches/iwibench/commands/task-key')).tasksFrom(options.tasks, {}, options);
  const host = new Host(workspace, {
    ...options,
    rows,
    workersFor: (await openQueue(options.queue))?.workersFor,
  });
  const model =
    options.model === undefined ? undefined : await openNamedModel(options.model, options, { browse: true });
  const server = await startServer(host, access, options.port);
  host.holdBack(PAGE_START_MS);
  if (model) {
    await host.paths.open(model.checkpoint.folder);
    await host.adopt(model);
  } else {
    host.open(DEFAULT_MODEL, terminal.onProgress).then(
      () => terminal.clear(),
      (error: unknown) => isAbort(error) || terminal.note(`intraweight: ${messageOf(error)}`),
    );
  }
  let isStopping = false;
  const stop = (): void => {
    isStopping = true;
    void server.close().finally(() => process.exit(0));
  };
  // These stay listeners, since a file lock's own would otherwise end the process. A second signal ends it at once.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGBREAK'])
    process.on(signal, () => (isStopping ? process.exit(130) : stop()));
  process.once('disconnect', stop);
  return { host, access, server };
}

/** Each link works once, so another browser needs another. */
export function offerLinks(server: Server): void {
  if (!process.stdin.isTTY) return;
  createInterface({ input: process.stdin, terminal: false }).on('line', () =>
    terminal.note(`Workbench: ${server.loginUrl()}`),
  );
}

export async function run(options: ServeOptions): Promise<void> {
  const { access, server } = await startHost(options);
  const link = server.loginUrl();
  if (server.isExposed)
    terminal.note(
      `Warning: listening on ${access.address} with no TLS. Whoever can read this traffic gets the tokens, and with the link your files. Use a network that you trust, or a tunnel.`,
    );
  // Tokens that the user chose are theirs to keep out of logs.
  const made = Object.entries({ admin: access.admin, editor: access.editor }).filter(
    ([role]) => !process.env[`IWIBENCH_${role.toUpperCase()}_TOKEN`],
  );
  const summary = {
    url: server.url,
    login_url: link,
    ...Object.fromEntries(made.map(([role, token]) => [`${role}_token`, token])),
  };
  terminal.result(options.json, summary, () => [
    `Workbench: ${link}`,
    `IWIBench service: ${server.url}`,
    ...made.map(([role, token]) => `  IWIBENCH_${role.toUpperCase()}_TOKEN=${token}`),
    'The link works once: press Enter for another. Ctrl-C stops the host.',
  ]);
  offerLinks(server);
}
