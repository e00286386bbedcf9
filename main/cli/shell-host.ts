// The host as the Electron shell runs it: a child that says where its page is, and ends when the shell does.
import { type ServeOptions, startHost } from './serve';

export async function run(options: ServeOptions): Promise<void> {
  if (!process.connected) process.exit(0);
  process.once('disconnect', () => setTimeout(() => process.exit(0), 2000).unref());
  // The open channel alone must not keep a host alive that failed to start.
  process.channel?.unref();
  const { server } = await startHost(options);
  process.send?.({ link: server.loginUrl() });
}
