// The arrays in a reply of `read_weights` or `inspect_target`. An imported rollout's reply may hold anything.
import { z } from 'zod';

// Otherwise zod tries `eval`, which the page's policy forbids.
z.config({ jitless: true });

const held = z.object({
  handle: z.string(),
  shape: z.array(z.int()),
  values: z.union([z.number(), z.array(z.unknown())]).nullish(),
});

const side = z.object({
  sequences: z.array(
    z.object({
      positions: z.array(z.int()),
      selected_token_ids: z.array(z.int()),
      activations: z.record(z.string(), z.record(z.string(), held)),
      probability_token_ids: z.array(z.int()).nullish(),
      probabilities: held.nullish(),
    }),
  ),
  statistics_columns: z.array(z.string()).optional(),
});

const inspection = z.object({ edited: side, base: side.nullish() });

export interface ReplyArray {
  name: string;
  handle: string;
  shape: number[];
  /** Row by row. A reply has room for only so many. */
  values?: number[];
  rows?: string[];
  columns?: string[];
}

function arrayOf(name: string, { handle, shape, values }: z.output<typeof held>): ReplyArray {
  const flat = z.array(z.number()).safeParse([values].flat(8)).data;
  const isWhole = flat?.length === shape.reduce((size, length) => size * length, 1);
  return { name, handle, shape, values: isWhole ? flat : undefined };
}

export function arraysIn(result: unknown, tokenOf = (id: number): string => `#${id}`): ReplyArray[] {
  const read = held.safeParse(result).data;
  if (read) return [arrayOf('Values', read)];
  const { edited, base } = inspection.safeParse(result).data ?? {};
  return [edited, base].flatMap((one) =>
    (one?.sequences ?? []).flatMap((sequence, i, { length }) => {
      const whose = (length > 1 ? `, text ${i + 1}` : '') + (base ? (one === base ? ', base' : ', patched') : '');
      const rows = sequence.positions.map((at, j) => `${at} ${tokenOf(sequence.selected_token_ids[j]!)}`);
      const arrays = Object.entries(sequence.activations).flatMap(([layer, kinds]) =>
        Object.entries(kinds).map(([kind, array]) => ({
          ...arrayOf(`${kind} in layer ${layer}${whose}`, array),
          rows,
          columns: kind === 'statistics' ? one!.statistics_columns : undefined,
        })),
      );
      if (!sequence.probabilities) return arrays;
      const columns = sequence.probability_token_ids?.map(tokenOf);
      return [...arrays, { ...arrayOf(`probabilities${whose}`, sequence.probabilities), rows, columns }];
    }),
  );
}
