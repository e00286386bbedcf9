import { totalmem } from 'node:os';
import { LRUCache } from 'lru-cache';
import { jsonDigest } from '../common/hash';
import { sum } from '../common/lists';
import type { PatchBytes } from '../patch/patch-file';
import type { GenerateRequest, GenerateWork, Inference, InferenceWork } from './inference';
import type { ReadName, RequestOf, ResultOf } from './reads';

/** A sweep that doesn't fit pushes out its own first results, and so finds none. GPT-2's logits take 0.2 MB a text. */
export const MAX_READ_BYTES = Math.round(Math.max(128e6, Math.min(1e9, totalmem() / 16)));

/** About how much memory a result takes. */
export function bytesIn(value: unknown): number {
  if (ArrayBuffer.isView(value)) return value.byteLength;
  return typeof value === 'object' && value !== null ? 64 + sum(Object.values(value).map(bytesIn)) : 8;
}

/** Keeps recent results, since a script is run again at every keystroke. Callers must not change what they get. */
export class RememberingInference implements Inference {
  private readonly results = new LRUCache<string, object>({ maxSize: MAX_READ_BYTES, sizeCalculation: bytesIn });
  private readonly answers = new LRUCache<string, number[]>({ max: 50_000 });

  constructor(private readonly inner: Inference) {}

  async read<Name extends ReadName>(
    name: Name,
    patch: PatchBytes | null,
    request: RequestOf<Name>,
    work?: InferenceWork,
  ): Promise<ResultOf<Name>> {
    if (work?.isPassing) return this.inner.read(name, patch, request, work);
    const key = jsonDigest([name, patch?.sha256, request]);
    const known = this.results.get(key) as ResultOf<Name> | undefined;
    if (known) return known;
    work?.beforeComputing?.();
    const result = await this.inner.read(name, patch, request, work);
    this.results.set(key, result);
    return result;
  }

  /** Each answer is kept as it ends, so cancelled work resumes. */
  async generate(
    patch: PatchBytes | null,
    { prompts, maxNewTokens, sampling, pristine, among, interventions }: GenerateRequest,
    work: GenerateWork = {},
  ): Promise<number[][]> {
    const weights = [patch?.sha256, jsonDigest(interventions ?? [])];
    const keys = prompts.map((prompt, i) =>
      jsonDigest([weights, prompt, maxNewTokens, among?.[i], sampling && { ...sampling, seeds: sampling.seeds[i] }]),
    );
    const outputs = keys.map((key) => [...(this.answers.get(key) ?? [])]);
    const missing = outputs.flatMap((output, index) => (output.length > 0 ? [] : [index]));
    outputs.forEach((output, index) =>
      output.forEach((token, i) => work.onToken?.({ index, token, last: i === output.length - 1 })),
    );
    if (missing.length === 0) return outputs;
    work.beforeComputing?.();
    const onToken: GenerateWork['onToken'] = (event) => {
      const index = missing[event.index]!;
      outputs[index]!.push(event.token);
      if (event.last) this.answers.set(keys[index]!, [...outputs[index]!]);
      work.onToken?.({ ...event, index });
    };
    const rest = {
      prompts: missing.map((i) => prompts[i]!),
      maxNewTokens,
      interventions,
      among: among && missing.map((i) => among[i]!),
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
