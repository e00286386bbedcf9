// What a worker and its jobs must have in common. Each stamp has a queue of its own, so no job reaches another worker.
import { z } from 'zod';
import { jsonDigest } from '../../common/hash';
import { buildDigest, VERSION } from '../../common/package';
import type { ModelIdentity } from '../../model/checkpoint';
import { runtimeInfo } from '../../compute/runtime';

export const stampSchema = z.object({ checkpoint: z.string(), runtime: z.string() });

export type Stamp = z.output<typeof stampSchema>;

/** The build fixes every benchmark's items and scorer. The processor and the device may differ: a grade's base and patched answers come from one worker, which it names. */
export function stampOf({ model_id, revision, side_files_sha256 }: ModelIdentity): Stamp {
  const { onnxruntime, engine } = runtimeInfo();
  return {
    checkpoint: [`${model_id}@${revision}`, side_files_sha256].filter(Boolean).join('+'),
    runtime: `Intraweight ${VERSION} (build ${buildDigest()?.slice(0, 7) ?? 'unknown'}), engine ${engine}, ONNX Runtime ${onnxruntime}`,
  };
}

export const queueName = (stamp: Stamp): string => `jobs-${jsonDigest(stamp).slice(0, 16)}`;

/** Why a worker may not do a job, if it may not. */
export function objection(worker: Stamp, job: Stamp): string | undefined {
  const differing = (['checkpoint', 'runtime'] as const).filter((name) => worker[name] !== job[name]);
  return (
    differing.map((name) => `the worker's ${name} is ${worker[name]}, and the jobs' is ${job[name]}`).join('; ') ||
    undefined
  );
}
