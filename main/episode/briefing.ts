import type { OpenModel } from '../model/open';
import { LIMITS } from './tools/budget';
import { manifestOf, TENSOR_INTERFACE } from './tools/manifest';

/** The part of a task that an editor may see. */
interface PublicTask {
  episode: {
    objective: string;
    parameters: Record<string, unknown>;
    public_practice: { id: string; prompt: string }[];
  };
  tokenContext: object;
}

export type Briefing = ReturnType<typeof briefingOf>;

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

/** All that an editor is told. */
export function briefingOf(model: OpenModel, { episode, tokenContext }: PublicTask) {
  const words = [...new Set(stringsIn(episode.parameters))].flatMap((word) => [word, ` ${word}`]);
  return {
    objective: episode.objective,
    practice: episode.public_practice,
    manifest: { ...manifestOf(model), tensor_interface: TENSOR_INTERFACE },
    limits: LIMITS,
    token_ids: {
      ...Object.fromEntries(words.map((word) => [word, model.tokenizer.encodePhrase(word)])),
      ...tokenContext,
    },
  };
}
