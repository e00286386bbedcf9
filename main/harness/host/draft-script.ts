// A draft's script as a job takes it. The host holds a patch only in memory, so a job that is taken up builds it again.
import { z } from 'zod';
import { UserError } from '../../common/errors';
import { runScript } from '../../script/run';
import { Sandbox } from '../../script/sandbox';
import { patchHash } from './endpoint';
import type { JobContext } from './job-kind';

/** `folder` is where the files that it loads lie, and `patch` is the one on screen, if there is one. */
export const draftScript = z.object({ script: z.string(), folder: z.string().optional(), patch: patchHash.optional() });

export async function sandboxAfter(
  { script, folder, patch }: z.output<typeof draftScript>,
  { host, loaded, signal }: Pick<JobContext, 'host' | 'loaded' | 'signal'>,
): Promise<Sandbox> {
  const sandbox = new Sandbox(loaded.model, loaded.inference, { signal, folder: await host.scriptFolder(folder) });
  await runScript(script, sandbox, { signal });
  if (patch === undefined || patch === sandbox.patch.sha256) return sandbox;
  throw new UserError(
    'The script no longer gives the patch on screen: the model or a loaded file has changed. Run it again.',
  );
}
