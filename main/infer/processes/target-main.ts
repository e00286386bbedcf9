// The target process: the model, kept loaded for interactive work. It holds no edits; each call brings its patch.
import type { Progress } from '../../common/work';
import type { Execution } from '../../compute/execution';
import { Checkpoint, type ModelLocation } from '../../model/checkpoint';
import type { PatchBytes } from '../../patch/patch-file';
import type { TokenEvent } from '../generate';
import { type GenerateRequest, LocalInference } from '../inference';
import type { ReadName, RequestOf } from '../reads';
import { compareWithCpu, selfCheck } from '../self-check';
import { type Call, serveParent } from './rpc';

interface Job<Request> {
  patch: PatchBytes | null;
  request: Request;
  background?: boolean;
}

let opened: Promise<LocalInference>;

const handlers = {
  selfCheck: (execution: Execution | null) => selfCheck(execution ?? undefined),

  compareWithCpu: async (location: ModelLocation) => compareWithCpu(await Checkpoint.at(location), location.execution!),

  async open(location: ModelLocation, { emit }: Call<Progress>): Promise<void> {
    opened = Checkpoint.at(location).then((checkpoint) => new LocalInference(checkpoint, location));
    await (await opened).model.load({ onProgress: emit });
  },

  async generate({ patch, request, background }: Job<GenerateRequest>, { signal, emit }: Call<TokenEvent>) {
    return (await opened).generate(patch, request, { signal, background, onToken: emit });
  },

  async read(
    { name, patch, request, background }: Job<RequestOf<ReadName>> & { name: ReadName },
    { signal }: Call<never>,
  ) {
    return (await opened).read(name, patch, request, { signal, background });
  },
};

export type TargetHandlers = typeof handlers;

serveParent(handlers);
