// One episode for an MCP client on standard input and output, with the workbench beside it.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { type NamedTask, namedTask } from '../benches/iwibench/commands/task-key';
import { chooseJudge } from '../benches/iwibench/judge/choose';
import { Guest } from '../benches/iwibench/mcp/guest';
import { mcpServer } from '../benches/iwibench/mcp/protocol';
import { isOf, namedRun, type StoredRun } from '../benches/iwibench/mcp/stored';
import { UserError } from '../common/errors';
import type { CommonOptions, TaskOptions } from '../harness/commands/options';
import { terminal } from '../harness/commands/terminal';
import { Host } from '../harness/host/host';
import type { JudgeChoice } from '../harness/llm/choose-judge';
import { Workspace } from '../harness/workspace/workspace';
import { DEFAULT_MODEL } from '../model/models';
import { Access } from '../server/access';
import { startServer } from '../server/server';
import { openBrowser } from './browser';
import { offerWatchFile } from './watch-file';

type Options = CommonOptions &
  TaskOptions &
  JudgeChoice & { port?: number; resume?: string | true; open?: boolean; editor?: string; revealReward?: boolean };

/** After so long, the process ends even if it hasn't cleared up. Its children end with it. */
const CLOSING_MS = 3000;

async function taskOf(options: Options, stored: StoredRun | undefined): Promise<NamedTask> {
  if (!stored) return namedTask(options);
  if ((options.family ?? options.task) !== undefined && !isOf(stored, (await namedTask(options)).key))
    throw new UserError(
      `The run ${stored.id} is of another task than the flags name. Leave them out: it knows its own.`,
    );
  const { model_id, revision, folder } = stored.model;
  return {
    key: stored.key,
    hubModel: model_id === 'local' ? folder : `${model_id}@${revision}`,
    check: () => undefined,
  };
}

export async function run(options: Options): Promise<void> {
  const workspace = await Workspace.open(options.workspace);
  const resume = typeof options.resume === 'string' ? await namedRun(workspace, options.resume) : options.resume;
  const stored = resume === true ? undefined : resume;
  const { key, hubModel, check } = await taskOf(options, stored);
  await chooseJudge(workspace, options);

  const reference = options.model ?? hubModel ?? DEFAULT_MODEL;
  // A name that came from a catalogue is never a folder.
  const isFolder = (options.model !== undefined || stored?.model.model_id === 'local') && existsSync(reference);
  if (!isFolder && /^[./~\\]|^\w:/.test(reference))
    throw new UserError(
      `Found no folder ${resolve(reference)}; expected a checkpoint or a Hub id. Give --model a whole path, since the client chooses where this command runs.`,
    );

  const [host, access] = [new Host(workspace, { ...options, rows: [] }), new Access()];
  const guest = new Guest(host, {
    ...options,
    key,
    resume,
    check,
    openModel: async () =>
      host.open(isFolder ? await host.paths.open(resolve(reference)) : reference, terminal.onProgress),
    onBegin: () => options.open && openBrowser(server.loginUrl()),
    note: (text) => terminal.note(text),
  });
  const server = await startServer(host, access, options.port);

  let closing: Promise<void> | undefined;
  const close = (): void => {
    setTimeout(() => process.exit(0), CLOSING_MS);
    closing ??= guest
      .close()
      .then(() => server.close())
      .finally(() => process.exit(0));
  };
  // These stay listeners, since a file lock's own would otherwise end the process.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, close);
  for (const event of ['end', 'close']) process.stdin.once(event, close);
  // A client that has gone may have taken the log's pipe with it.
  process.stderr.on('error', () => undefined);

  const file = await offerWatchFile(workspace, access, server).catch(async (error: unknown) => {
    await server.close();
    throw error;
  });
  terminal.note(`Workbench: ${server.loginUrl()}`);
  terminal.note(`The link works once. Opening ${file} works every time.`);
  if (process.stdin.isTTY)
    terminal.note('This command is for an MCP client to start: see docs/services.md. Ctrl-C ends it.');

  const transport = new StdioServerTransport();
  serveStdio(() => mcpServer(guest), { transport, onerror: (error) => terminal.note(`intraweight: ${error.message}`) });
  // It also closes itself, as on a message that is too large.
  const { onclose } = transport;
  transport.onclose = () => {
    close();
    onclose?.();
  };
}
