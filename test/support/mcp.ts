// `intraweight mcp` as a client meets it: the official SDK's, over real pipes.
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { onTestFinished } from 'vitest';
import { PACKAGE_ROOT } from '../../main/common/package';

export async function connectMcp(flags, { env = {}, name = 'test-client', ...options } = {}) {
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [join(PACKAGE_ROOT, 'bin', 'intraweight.js'), 'mcp', '--port', '0', ...flags],
    env: { ...process.env, ...env },
    stderr: 'pipe',
  });
  const client = new Client({ name, version: '1.2' }, options);
  /** `heard` is every message after the handshake. A line of output that is no message is among the `errors`. */
  const seen = { log: '', heard: '', errors: [] };
  transport.stderr.on('data', (text) => (seen.log += text));
  client.onerror = (error) => seen.errors.push(error);
  onTestFinished(() => client.close());
  await client.connect(transport);
  const { onmessage } = transport;
  transport.onmessage = (message) => {
    seen.heard += JSON.stringify(message);
    onmessage(message);
  };
  const call = async (tool, request?, more?) => {
    const { content, isError } = await client.callTool({ name: tool, arguments: request && { request } }, more);
    return { text: content[0].text, isError };
  };
  return { client, call, seen, pid: transport.pid };
}
