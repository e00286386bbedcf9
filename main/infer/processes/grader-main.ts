// The grader process: new for each official grade. It gets a checkpoint, a patch file, prompts and the pristine model's caches, and nothing else.
import { readBytes } from '../../common/files';
import { Checkpoint, type ModelLocation } from '../../model/checkpoint';
import type { CompareRequest } from '../compare';
import type { TokenEvent } from '../generate';
import { type GenerateRequest, LocalInference } from '../inference';
import { MAX_PATCH_BYTES, type PatchBytes } from '../../patch/patch-file';
import { type Call, serveParent } from './rpc';

export interface PatchOnDisk {
  path: string;
  sha256: string;
}

let opened: Promise<LocalInference> | undefined;
/** A grade that comes while the model loads ahead builds only what it needs. */
const asked = new AbortController();

const open = (location: ModelLocation): Promise<LocalInference> =>
  (opened ??= Checkpoint.at(location).then(
    (checkpoint) => new LocalInference(checkpoint, location, { activations: 0 }),
  ));

const read = async ({ path, sha256 }: PatchOnDisk): Promise<PatchBytes> => ({
  bytes: await readBytes(path, 'patch', MAX_PATCH_BYTES),
  sha256,
});

const handlers = {
  async load(location: ModelLocation): Promise<void> {
    await (await open(location)).model.load({ signal: asked.signal });
  },
  stopLoading: async (_: null) => asked.abort(),
  async generate(
    job: { location: ModelLocation; patch: PatchOnDisk | null; request: GenerateRequest },
    { emit }: Call<TokenEvent>,
  ) {
    return (await open(job.location)).generate(job.patch && (await read(job.patch)), job.request, { onToken: emit });
  },
  async compare(job: { location: ModelLocation; patch: PatchOnDisk | null; request: CompareRequest }) {
    return (await open(job.location)).read('compare', job.patch && (await read(job.patch)), job.request);
  },
};

export type GraderHandlers = typeof handlers;

serveParent(handlers);
