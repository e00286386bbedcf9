import { jsonDigest } from '../../common/hash';
import type { ModelLocation } from '../../model/checkpoint';
import type { Compared, CompareRequest } from '../compare';
import type { GenerateRequest, GenerateWork } from '../inference';
import type { GraderHandlers, PatchOnDisk } from './grader-main';
import { Child } from './rpc';

export interface Grader {
  pid: number | undefined;
  generate(patch: PatchOnDisk | null, request: GenerateRequest, work: GenerateWork): Promise<number[][]>;
  compare(patch: PatchOnDisk | null, request: CompareRequest, work: GenerateWork): Promise<Compared[][]>;
}

/** A grader that nobody has asked for gives up its memory after so long. */
const SPARE_MS = 10 * 60_000;

/** Started ahead of need. It has loaded the pristine model and seen no patch, so it is still fresh. */
let spare: { key: string; child: Child<GraderHandlers>; loaded: Promise<void>; timer: NodeJS.Timeout } | undefined;

/** Loads the next grader, unless it is there already. It never keeps this process alive. */
export function prepareGrader(location: ModelLocation): Promise<void> {
  const key = jsonDigest(location);
  if (spare?.key === key) {
    spare.timer.refresh();
    return spare.loaded;
  }
  void dropSpareGrader();
  const child = new Child<GraderHandlers>('grader');
  child.keepsParentAlive(false);
  const forget = (): unknown => spare?.child === child && dropSpareGrader();
  // Whatever stops the load will stop a grade too, which then reports it.
  const loaded = child.call('load', location).catch(async () => void (await forget()));
  void child.ended.then(forget);
  spare = { key, child, loaded, timer: setTimeout(forget, SPARE_MS).unref() };
  return loaded;
}

function takeSpare(): Child<GraderHandlers> | undefined {
  const taken = spare;
  spare = undefined;
  clearTimeout(taken?.timer);
  taken?.child.keepsParentAlive(true);
  return taken?.child;
}

export async function dropSpareGrader(): Promise<void> {
  await takeSpare()?.close();
}

/** Gives `job` a fresh process, and ends it afterwards. Unlike the target, it is never restarted: a crash is a failure. */
export async function withGrader<T>(location: ModelLocation, job: (grader: Grader) => Promise<T>): Promise<T> {
  if (spare?.key !== jsonDigest(location)) void dropSpareGrader();
  const ready = takeSpare();
  // One that died while it waited has failed no grade.
  const isAlive = await ready?.call('stopLoading', null).then(
    () => true,
    () => false,
  );
  const child = isAlive ? ready! : new Child<GraderHandlers>('grader');
  try {
    return await job({
      pid: child.pid,
      generate: (patch, request, { signal, onToken }) =>
        child.call('generate', { location, patch, request }, { signal, onEvent: onToken }),
      compare: (patch, request, { signal }) => child.call('compare', { location, patch, request }, { signal }),
    });
  } finally {
    await child.close();
  }
}
