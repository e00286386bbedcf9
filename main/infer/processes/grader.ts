import type { ModelLocation } from '../../model/checkpoint';
import type { GenerateRequest, GenerateWork } from '../inference';
import type { GraderHandlers, PatchOnDisk } from './grader-main';
import { Child } from './rpc';

export interface Grader {
  pid: number | undefined;
  generate(patch: PatchOnDisk | null, request: GenerateRequest, work: GenerateWork): Promise<number[][]>;
  drift(patch: PatchOnDisk, texts: number[][], work: GenerateWork, folder?: string): Promise<number>;
}

/** Gives `job` a fresh process, and ends it afterwards. Unlike the target, it is never restarted: a crash is a failure. */
export async function withGrader<T>(location: ModelLocation, job: (grader: Grader) => Promise<T>): Promise<T> {
  const child = new Child<GraderHandlers>('grader');
  try {
    return await job({
      pid: child.pid,
      generate: (patch, request, { signal, onToken }) =>
        child.call('generate', { location, patch, request }, { signal, onEvent: onToken }),
      drift: (patch, texts, { signal }, folder) => child.call('drift', { location, patch, texts, folder }, { signal }),
    });
  } finally {
    await child.close();
  }
}
