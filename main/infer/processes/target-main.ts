// The target process: the model, kept loaded for interactive work. It holds no edits; each call brings its patch.
import type { Progress } from '../../common/work';
import type { CaptureRequest } from '../capture';
import { Checkpoint, type ModelLocation } from '../../model/checkpoint';
import type { Execution } from '../../compute/execution';
import type { TokenEvent } from '../generate';
import type { AttentionRequest, LensRequest } from '../probe';
import type { DescribeRequest, UnembedRequest } from '../reading';
import { compareWithCpu, selfCheck } from '../self-check';
import { type GenerateRequest, LocalInference } from '../inference';
import type { PatchBytes } from '../../patch/patch-file';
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

  async capture({ patch, request, background }: Job<CaptureRequest>, { signal }: Call<never>) {
    return (await opened).capture(patch, request, { signal, background });
  },
  async lens({ patch, request }: Job<LensRequest>, { signal }: Call<never>) {
    return (await opened).lens(patch, request, { signal });
  },
  async unembed({ patch, request }: Job<UnembedRequest>, { signal }: Call<never>) {
    return (await opened).unembed(patch, request, { signal });
  },
  async describe({ patch, request }: Job<DescribeRequest>, { signal }: Call<never>) {
    return (await opened).describe(patch, request, { signal });
  },
  async attention({ patch, request }: Job<AttentionRequest>, { signal }: Call<never>) {
    return (await opened).attention(patch, request, { signal });
  },
};

export type TargetHandlers = typeof handlers;

serveParent(handlers);
