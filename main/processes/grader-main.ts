// The grader process: new for each official grade. It gets a checkpoint, a patch file and prompts, and nothing else.
import { readBytes } from '../common/files';
import { Checkpoint, type ModelLocation } from '../engine/checkpoint';
import type { TokenEvent } from '../engine/generate';
import { type GenerateRequest, LocalInference } from '../patch/inference';
import { MAX_PATCH_BYTES } from '../patch/patch-file';
import { type Call, serveParent } from './rpc';

export interface PatchOnDisk {
  path: string;
  sha256: string;
}

let inference: LocalInference | undefined;

const handlers = {
  async generate(
    job: { location: ModelLocation; patch: PatchOnDisk | null; request: GenerateRequest },
    { emit }: Call<TokenEvent>,
  ) {
    inference ??= new LocalInference(await Checkpoint.open(job.location.folder), job.location);
    const patch = job.patch && {
      bytes: await readBytes(job.patch.path, 'patch', MAX_PATCH_BYTES),
      sha256: job.patch.sha256,
    };
    return inference.generate(patch, job.request, { onToken: emit });
  },
};

export type GraderHandlers = typeof handlers;

serveParent(handlers);
