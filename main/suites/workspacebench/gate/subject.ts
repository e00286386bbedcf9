// The model that is gated or asked: ours, or one at an endpoint.
import type { OpenModel } from '../../../engine/open';
import type { Inference } from '../../../patch/inference';
import type { PatchBytes } from '../../../patch/patch-file';
import { localSpeaker, type Speaker } from '../../side-effects/speakers';
import type { Asked } from './questions';

/** Room for a few words around the longest right answer. */
const SLACK = { plain: 4, chat: 20 };
const FREE_TOKENS = 96;

export interface Subject {
  speaker: Speaker;
  /** The longest answer, in tokens. */
  roomFor(asked: Asked): number;
  /** It can continue bare text. */
  local: boolean;
}

export const localSubject = (model: OpenModel, inference: Inference, patch: PatchBytes | null): Subject => ({
  speaker: localSpeaker(model, inference, patch),
  roomFor: ({ plain, golds, free }) =>
    free
      ? FREE_TOKENS
      : Math.max(...golds.map((gold) => model.tokenizer.encodeContinuation(` ${gold}`).length)) +
        SLACK[plain === undefined ? 'chat' : 'plain'],
  local: true,
});

export const remoteSubject = (speaker: Speaker, tokens: number): Subject => ({
  speaker,
  roomFor: () => tokens,
  local: false,
});
