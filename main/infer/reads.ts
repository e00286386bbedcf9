// What can be read from a model in one call, besides its answers. An entry here works in this process and in the target process.
import { branches } from './branches';
import { capture } from './capture';
import { compare } from './compare';
import { gradient } from './gradient';
import { measure } from './loss';
import { gatherMoments, readers, secondMoment } from './moments';
import { attentionPattern, logitLens } from './probe';
import { describe, meanState, unembed } from './reading';

/** Each takes the weights with the request's low-rank factors, the request, a function to await between layers, and the base's caches. */
export const READS = {
  capture,
  lens: logitLens,
  attention: attentionPattern,
  unembed,
  describe,
  meanState,
  measure,
  compare,
  gradient,
  branches,
  gatherMoments,
  secondMoment,
  readers,
};

export type ReadName = keyof typeof READS;
export type RequestOf<Name extends ReadName> = Parameters<(typeof READS)[Name]>[1];
export type ResultOf<Name extends ReadName> = Awaited<ReturnType<(typeof READS)[Name]>>;
