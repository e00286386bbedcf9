// A readouts file: one row a cell. A bad row is skipped and counted.
import { z } from 'zod';
import { UserError } from '../../../common/errors';
import { NotText } from '../../../common/files';
import { jsonDigest } from '../../../common/hash';
import { tidy } from '../../../common/loose';
import { type PlacedRecord, recordsIn } from '../../../common/records/read';
import { bare } from '../forms';

export const MAX_READOUT_BYTES = 400e6;

export type Kind = 'tokens' | 'prose';

export interface Cell {
  layer: number;
  pos: number;
  /** The input token there. */
  token?: string;
  /** Tokens, best first, or samples. */
  texts: string[];
}

const texts = z.array(z.string()).nullish();

export const rowSchema = z
  .object({
    id: z.union([z.string(), z.int().transform(String)]),
    layer: z.int(),
    pos: z.int(),
    token: z.string().nullish(),
    tokens: texts,
    samples: texts,
    scores: z.array(z.number().nullable()).nullish(),
  })
  .refine(({ tokens, samples, scores }) => !tokens !== !samples && (!scores || scores.length === tokens?.length));

export type Row = z.output<typeof rowSchema>;

const rowOf = (value: unknown): Row | undefined =>
  rowSchema.safeParse(value).data ?? rowSchema.safeParse(tidy(rowSchema, value)).data;

export type Skip = 'malformed' | 'mixed_kind' | 'unknown_id' | 'layer_not_selected' | 'pos_not_selected' | 'duplicate';

export interface Readouts {
  kind: Kind;
  /** By item. */
  cells: Map<string, Cell[]>;
  /** Those that any kept row has. */
  layers: number[];
  skipped: Record<Skip, number>;
  /** Of every valid row, however the file was saved. */
  sha256: string;
}

/** Why a valid row is not wanted. `ignore` is for an item that was left out on purpose. */
export type Filter = (row: Row) => Skip | 'ignore' | undefined;

export const isEmpty = ({ texts: all }: Cell, kind: Kind): boolean =>
  kind === 'tokens' ? all.length === 0 : all.every((text) => bare(text) === '');

/** A damaged line gives a record with no value. A file in another encoding is refused, since any line may be wrong. */
export const readoutRecords = (path: string): AsyncGenerator<PlacedRecord> =>
  recordsIn(path, {
    maxBytes: MAX_READOUT_BYTES,
    allowsPipe: true,
    onDamage(error) {
      if (error instanceof NotText) throw error;
    },
  });

export async function readReadouts(path: string, filter: Filter = () => undefined): Promise<Readouts> {
  const skipped = {
    malformed: 0,
    mixed_kind: 0,
    unknown_id: 0,
    layer_not_selected: 0,
    pos_not_selected: 0,
    duplicate: 0,
  };
  const [cells, seen, layers] = [new Map<string, Cell[]>(), new Set<string>(), new Set<number>()];
  let kind: Kind | undefined;
  let digest = '';
  for await (const { value } of readoutRecords(path)) {
    const row = rowOf(value);
    if (!row) {
      skipped.malformed++;
      continue;
    }
    const { id, layer, pos, token, tokens, samples } = row;
    const [own, key] = [tokens ? 'tokens' : 'prose', `${layer} ${pos} ${id}`] as const;
    digest = jsonDigest([digest, key, tokens ?? samples]);
    const skip = own === (kind ??= own) ? (filter(row) ?? (seen.has(key) ? 'duplicate' : undefined)) : 'mixed_kind';
    if (skip) {
      if (skip !== 'ignore') skipped[skip]++;
      continue;
    }
    seen.add(key);
    layers.add(layer);
    if (!cells.has(id)) cells.set(id, []);
    cells.get(id)!.push({ layer, pos, token: token ?? undefined, texts: (tokens ?? samples)! });
  }
  if (!kind) {
    throw new UserError(
      `${path} has no readout; expected JSON Lines, each with "id", a whole "layer" and "pos", and one of "tokens" and "samples". \`lens convert\` reads other layouts.`,
    );
  }
  for (const list of cells.values()) list.sort((a, b) => a.layer - b.layer || a.pos - b.pos);
  return { kind, cells, layers: [...layers].toSorted((a, b) => a - b), skipped, sha256: digest };
}
