import { LRUCache } from 'lru-cache';
import { jsonDigest } from '../common/hash';
import type { Captured, CaptureRequest } from './capture';
import type { GenerateRequest, GenerateWork, Inference, InferenceWork } from './inference';
import type { PatchBytes } from '../patch/patch-file';

const MAX_CAPTURE_BYTES = 128e6;

const bytesIn = (results: readonly Captured[]): number =>
  results
    .flatMap(({ activations, logits }) => [logits, ...Object.values(activations).flatMap(Object.values)])
    .reduce((sum: number, array) => sum + (array?.data.byteLength ?? 0), 1000);

/** Keeps recent results, since a script is run again at every keystroke. Callers must not change what they get. */
export class RememberingInference implements Inference {
  private readonly captures = new LRUCache<string, Captured[]>({
    maxSize: MAX_CAPTURE_BYTES,
    sizeCalculation: bytesIn,
  });
  private readonly answers = new LRUCache<string, number[]>({ max: 20_000 });

  constructor(private readonly inner: Inference) {}

  async capture(patch: PatchBytes | null, request: CaptureRequest, work?: InferenceWork): Promise<Captured[]> {
    const key = jsonDigest([patch?.sha256, request]);
    const results = this.captures.get(key) ?? (await this.inner.capture(patch, request, work));
    this.captures.set(key, results);
    return results;
  }

  /** Each answer is kept as it ends, so cancelled work resumes. */
  async generate(
    patch: PatchBytes | null,
    { prompts, maxNewTokens, sampling, pristine }: GenerateRequest,
    work: GenerateWork = {},
  ): Promise<number[][]> {
    const keys = prompts.map((prompt, i) =>
      jsonDigest([patch?.sha256, prompt, maxNewTokens, sampling && { ...sampling, seeds: sampling.seeds[i] }]),
    );
    const outputs = keys.map((key) => [...(this.answers.get(key) ?? [])]);
    const missing = outputs.flatMap((output, index) => (output.length > 0 ? [] : [index]));
    outputs.forEach((output, index) =>
      output.forEach((token, i) => work.onToken?.({ index, token, last: i === output.length - 1 })),
    );
    if (missing.length === 0) return outputs;
    const onToken: GenerateWork['onToken'] = (event) => {
      const index = missing[event.index]!;
      outputs[index]!.push(event.token);
      if (event.last) this.answers.set(keys[index]!, [...outputs[index]!]);
      work.onToken?.({ ...event, index });
    };
    const rest = {
      prompts: missing.map((i) => prompts[i]!),
      maxNewTokens,
      sampling: sampling && { ...sampling, seeds: missing.map((i) => sampling.seeds[i]!) },
      pristine: pristine && {
        ...pristine,
        answers: missing.map((i) => pristine.answers?.[i]),
        urgent: missing.filter((i) => i < (pristine.urgent ?? 0)).length,
      },
    };
    await this.inner.generate(patch, rest, { ...work, onToken });
    return outputs;
  }
}
