// The model that is gated or asked: ours, or one at an endpoint.
import { localResponder, type Responder } from '../../../harness/single-turn/responders';
import type { Inference } from '../../../infer/inference';
import type { OpenModel } from '../../../model/open';
import type { PatchBytes } from '../../../patch/patch-file';
import type { Asked } from './questions';

/** Room for a few words around the longest right answer. */
const SLACK = { plain: 4, chat: 20 };
const FREE_TOKENS = 96;

export interface Subject {
  responder: Responder;
  /** The longest answer, in tokens. */
  roomFor(asked: Asked): number;
  /** It can continue bare text. */
  local: boolean;
}

export const localSubject = (model: OpenModel, inference: Inference, patch: PatchBytes | null): Subject => ({
  responder: localResponder(model, inference, patch),
  roomFor: ({ plain, golds, free }) =>
    free
      ? FREE_TOKENS
      : Math.max(...golds.map((gold) => model.tokenizer.encodeContinuation(` ${gold}`).length)) +
        SLACK[plain === undefined ? 'chat' : 'plain'],
  local: true,
});

export const remoteSubject = (responder: Responder, tokens: number): Subject => ({
  responder,
  roomFor: () => tokens,
  local: false,
});
