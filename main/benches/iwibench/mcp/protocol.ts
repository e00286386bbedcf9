// A guest's episode as an MCP server. It uses the SDK's low-level class, since the other would refuse a bad call before it is charged.
import {
  CLIENT_INFO_META_KEY,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { z } from 'zod';
import { VERSION } from '../../../common/package';
import { clip, oneLine, quote } from '../../../common/text';
import { instructionsFor, MCP_TOOLS } from '../../../episode/editors/mcp/tools';
import type { Caller, Guest } from './guest';

const PROGRESS_MS = 1000;

const PROMPT = {
  name: 'episode',
  title: 'Play the episode',
  description: 'The objective, and all else that an editor is told.',
};

const clientSchema = z.object({ name: z.string().trim().min(1), version: z.string().default('') });

/** Since 2026-07-28, each request names its client. Before, the handshake did. */
function clientOf(server: Server, { mcpReq }: ServerContext): Caller['client'] {
  const envelope: Record<string, unknown> = mcpReq.envelope ?? {};
  const { data } = clientSchema.safeParse(envelope[CLIENT_INFO_META_KEY] ?? server.getClientVersion());
  return { name: clip(oneLine(data?.name ?? 'A client'), 80), version: clip(data?.version ?? '', 40) };
}

/** The SDK's signal carries the client's own words as its reason, which a session would take for a crash. */
function signalOf({ mcpReq: { signal } }: ServerContext): AbortSignal {
  const controller = new AbortController();
  if (signal.aborted) controller.abort();
  signal.addEventListener('abort', () => controller.abort());
  return controller.signal;
}

/** The steps have no common measure, and progress must rise. So it counts the notices, and the message names the step. */
async function withProgress<T>(guest: Guest, { mcpReq }: ServerContext, job: () => Promise<T>): Promise<T> {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return job();
  let progress = 0;
  const tell = (): void => {
    const { label = 'Working', done = 0, total } = guest.progress ?? {};
    const message = total ? `${label}: ${Math.floor((100 * done) / total)}%` : label;
    const params = { progressToken, progress: ++progress, message };
    mcpReq.notify({ method: 'notifications/progress', params }).catch(() => undefined);
  };
  const timers = [setTimeout(tell, PROGRESS_MS / 10), setInterval(tell, PROGRESS_MS)];
  return job().finally(() => timers.forEach(clearTimeout));
}

export function mcpServer(guest: Guest): Server {
  const server = new Server(
    { name: 'intraweight', title: 'Intraweight', version: VERSION },
    { capabilities: { tools: {}, prompts: {} }, instructions: instructionsFor(guest.objective) },
  );
  const ask = (tool: string, given: Record<string, unknown>, context: ServerContext) =>
    withProgress(guest, context, () =>
      guest.answer(tool, given, { client: clientOf(server, context), signal: signalOf(context) }),
    );

  server.setRequestHandler('tools/list', () => {
    // The first call reports a failure.
    guest.prepare().catch(() => undefined);
    return { tools: MCP_TOOLS };
  });

  server.setRequestHandler('tools/call', async ({ params }, context) => {
    const { content, ok } = await ask(params.name, params.arguments ?? {}, context);
    return { content: [{ type: 'text', text: content }], isError: !ok };
  });

  server.setRequestHandler('prompts/list', () => ({ prompts: [PROMPT] }));

  server.setRequestHandler('prompts/get', async ({ params }, context) => {
    if (params.name !== PROMPT.name)
      throw new ProtocolError(
        ProtocolErrorCode.InvalidParams,
        `There is no prompt ${quote(params.name)}; expected ${PROMPT.name}.`,
      );
    const { content, ok } = await ask('objective', {}, context);
    if (!ok) throw new ProtocolError(ProtocolErrorCode.InternalError, content);
    return { messages: [{ role: 'user', content: { type: 'text', text: content } }] };
  });

  return server;
}
