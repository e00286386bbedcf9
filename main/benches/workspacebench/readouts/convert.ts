// Two layouts that other tools write, as readouts.
import { basename, dirname } from 'node:path';
import { z } from 'zod';
import { UserError } from '../../../common/errors';
import { readText } from '../../../common/files';
import { parseJson, parseWith } from '../../../common/parse';
import { quote } from '../../../common/text';
import { filesUnder } from '../banks/bank-folder';
import { type Kind, MAX_READOUT_BYTES, readoutRecords, type Row } from './read';

export interface Converted {
  rows: Row[];
  malformed: number;
}

const generatedSchema = z.object({
  pos: z.int(),
  token: z.string().nullish(),
  samples: z.array(z.string()),
  scores: z.array(z.number()).nullish(),
});

/** From `<id>/L036.jsonl`. */
export async function fromGenDir(folder: string, kind: Kind, layers?: readonly number[]): Promise<Converted> {
  const converted: Converted = { rows: [], malformed: 0 };
  for (const path of await filesUnder(folder)) {
    const [id, layer] = [basename(dirname(path)), Number(/^L(\d{1,4})\.jsonl$/i.exec(basename(path))?.[1])];
    if (Number.isNaN(layer) || (layers && !layers.includes(layer))) continue;
    for await (const { value } of readoutRecords(path)) {
      const { data } = generatedSchema.safeParse(value);
      if (!data) {
        converted.malformed++;
        continue;
      }
      const { pos, token, samples, scores } = data;
      const readout =
        kind === 'prose' ? { samples } : { tokens: samples, ...(scores?.length === samples.length && { scores }) };
      converted.rows.push({ id, layer, pos, token: token ?? undefined, ...readout });
    }
  }
  if (converted.rows.length > 0) return converted;
  throw new UserError(
    `${folder} has no readout${layers ? ' at those layers' : ''}; expected files such as <item>/L036.jsonl, with rows of "pos" and "samples".`,
  );
}

const readSchema = z.object({
  layers: z.array(z.int()),
  records: z
    .array(
      z.object({
        name: z.string(),
        rels: z.array(z.int()),
        tokens: z.array(z.string()),
        ao: z.record(z.string(), z.array(z.array(z.string()))),
      }),
    )
    .min(1),
});

export async function fromReadJson(path: string, wanted?: readonly number[]): Promise<Converted> {
  const json = parseJson(await readText(path, 'file', MAX_READOUT_BYTES), path);
  const { layers, records } = parseWith(readSchema, json, path);
  const rows = records.flatMap(({ name, rels, tokens, ao }) =>
    layers.flatMap((layer) => {
      const cells = ao[layer];
      if (!cells || wanted?.includes(layer) === false) return [];
      if (cells.length === rels.length)
        return rels.map((pos, i) => ({ id: name, layer, pos, token: tokens[i], samples: cells[i] }));
      throw new UserError(
        `${quote(name)} in ${path} has ${cells.length} readouts at layer ${layer}; expected one for each of its ${rels.length} "rels".`,
      );
    }),
  );
  if (rows.length > 0) return { rows, malformed: 0 };
  throw new UserError(`${path} has no readout at those layers; it has ${layers.join(', ')}.`);
}
