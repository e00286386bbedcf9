// What produced a reply, where that can differ from what was asked for. Scores are labelled from this.
import { z } from 'zod';
import { type Api, APIS } from './endpoint';

export const servedSchema = z.object({
  api: z.enum(APIS),
  /** Parameters that were asked for and not sent. */
  dropped: z.array(z.string()),
  /** Whether the server had shown any sign of reasoning by then. */
  reasoned: z.boolean(),
});

export type Served = z.output<typeof servedSchema>;

export interface Terms {
  api: Api;
  effort?: string | null;
  temperature?: number | null;
  dropped_parameters?: string[];
  /** Sent and accepted, but with no effect that shows. */
  ignored_parameters?: string[];
}

/** Under these a model may rightly not reason at all. */
const IDLE_EFFORTS = ['none', 'minimal'];

/** `asked`, corrected by what its replies were served with. */
export function asServed<Asked extends Terms>(asked: Asked, served: readonly Served[]): Asked & Terms {
  if (served.length === 0) return asked;
  const dropped = [...new Set([asked.dropped_parameters ?? [], ...served.map((one) => one.dropped)].flat())].toSorted();
  const effort = dropped.includes('reasoning_effort') ? null : asked.effort;
  const isIgnored = effort && !IDLE_EFFORTS.includes(effort) && !served.some(({ reasoned }) => reasoned);
  return {
    ...asked,
    api: served.at(-1)!.api,
    ...('effort' in asked && { effort: isIgnored ? null : effort }),
    ...('temperature' in asked && dropped.includes('temperature') && { temperature: null }),
    ...(dropped.length > 0 && { dropped_parameters: dropped }),
    ...(isIgnored && { ignored_parameters: ['reasoning_effort'] }),
  };
}

/** A sentence for each way in which the server departed from what was asked. */
export const describeTerms = ({ dropped_parameters: dropped, ignored_parameters: ignored }: Partial<Terms>): string[] =>
  [
    dropped?.length && `The server doesn't take ${dropped.join(' or ')}, so its own default applied.`,
    ignored?.length && 'The server accepted the effort but showed no reasoning, so the results name no effort.',
  ].filter((line) => typeof line === 'string');
