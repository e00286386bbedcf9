import { createInterface } from 'node:readline';
import { chooseJudge } from '../benches/iwibench/judge/choose';
import { openQueue } from '../benches/iwibench/queue/open';
import { isAbort, messageOf, UserError } from '../common/errors';
import { openNamedModel, PatchFile } from '../harness/commands/context';
import type { CommonOptions } from '../harness/commands/options';
import { terminal } from '../harness/commands/terminal';
import { Host } from '../harness/host/host';
import type { JudgeChoice } from '../harness/llm/choose-judge';
import { Workspace } from '../harness/workspace/workspace';
import { DEFAULT_MODEL } from '../model/models';
import { Access } from '../server/access';
import { type Server, startServer } from '../server/server';
import { modelNames } from '../workbench/chat/completion';

export type ServeOptions = CommonOptions &
  JudgeChoice & {
    host?: string;
    port?: number;
    sessionHours?: number;
    tasks?: string;
    patch?: string;
    untilInputEnds?: boolean;
  };

const PAGE_START_MS = 2000;

/** The model that `--model` or else `--patch` names, and that patch. */
async function openNamed(options: ServeOptions) {
  const file = options.patch === undefined ? undefined : await PatchFile.read(options.patch);
  const reference = options.model ?? file?.hubModel;
  if (reference === undefined) {
    if (file) throw new UserError(`${file.path} is a patch for a local checkpoint. Name that folder with --model.`);
    return {};
  }
  const model = await openNamedModel(reference, options, { hubOnly: options.model === undefined, browse: !file });
  return { model, served: file && { patch: file.on(model), identity: model.identity } };
}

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
  const { model, served } = await openNamed(options);
  host.choices.served = served;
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
  if (options.untilInputEnds) process.stdin.once('close', stop).resume();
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
  const { host, access, server } = await startHost(options);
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
    chat_url: `${server.url}/v1`,
    chat_models: modelNames(host),
    ...Object.fromEntries(made.map(([role, token]) => [`${role}_token`, token])),
  };
  terminal.result(options.json, summary, () => [
    `Workbench: ${link}`,
    `IWIBench service: ${server.url}`,
    ...made.map(([role, token]) => `  IWIBENCH_${role.toUpperCase()}_TOKEN=${token}`),
    `Chat API: ${summary.chat_url}, for ${summary.chat_models.join(' and ')}, with the admin's token as the key`,
    'The link works once: press Enter for another. Ctrl-C stops the host.',
  ]);
  offerLinks(server);
}
