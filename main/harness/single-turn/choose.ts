// Who answers, as a command's flags name it: an endpoint, or our engine under the base or patched weights.
import { UserError } from '../../common/errors';
import type { Target } from '../../infer/processes/target';
import type { OpenModel } from '../../model/open';
import type { PatchBytes } from '../../patch/patch-file';
import { PatchFile, ScriptFile, withModel } from '../commands/context';
import type { CommonOptions } from '../commands/options';
import { chooseRemote, type RemoteChoice } from '../llm/choose';
import { readSettings } from '../workspace/settings';
import type { Workspace } from '../workspace/workspace';
import { remoteResponder } from './responders';

/** Gives nothing if the flags name no endpoint. */
export async function chooseRemoteResponder(
  workspace: Workspace,
  flags: RemoteChoice<'remote'> & { concurrency: number; dryRun?: boolean },
) {
  if (flags.remote !== undefined)
    return remoteResponder(
      chooseRemote('remote', flags, await readSettings(workspace), { sends: !flags.dryRun }),
      flags,
    );
  if (flags.remoteUrl !== undefined)
    throw new UserError('Found --remote-url, but no model to ask there. Name it with --remote.');
  if (flags.temperature === 'none')
    throw new UserError('Found --temperature none, which is for an endpoint. Give a local model 0 to 2.');
  return undefined;
}

export async function withWeights(
  flags: CommonOptions & { patch?: string; script?: string },
  job: (model: OpenModel, target: Target, patch: PatchBytes | null) => Promise<void>,
): Promise<void> {
  const file = flags.patch === undefined ? undefined : await PatchFile.read(flags.patch);
  const script = flags.script === undefined ? undefined : await ScriptFile.read(flags.script);
  await withModel({ ...flags, hubModel: file?.hubModel }, async (model, target) =>
    job(model, target, file?.on(model) ?? (await script?.runInSandbox(model, target))?.patch ?? null),
  );
}
