// A bank file: a list of items, or a header with one. An item's fields are checked by whatever reads them.
import { z } from 'zod';
import { UserError } from '../../../common/errors';
import { readText } from '../../../common/files';
import { jsonDigest } from '../../../common/hash';
import { unfenced } from '../../../common/lines';
import { parseLoosely } from '../../../common/loose';
import { isRecord, parseData } from '../../../common/parse';
import { didYouMean, formatCount, quote } from '../../../common/text';
import { findFamily } from '../families';
import type { Family } from '../family';

export const MAX_BANK_BYTES = 64e6;
export const MAX_ITEMS = 20_000;
const MAX_HEADER_FIELDS = 100;

export interface Item {
  id: string;
  /** Its own fields, over those of the header. */
  fields: Record<string, unknown>;
  /** For messages. */
  place: string;
}

export interface Bank {
  family: Family;
  path: string;
  /** Of its content, however the file was saved. */
  sha256: string;
  items: Item[];
}

export const fieldsOf = <Shape extends z.ZodRawShape>(item: Item, shape: Shape): z.output<z.ZodObject<Shape>> =>
  parseLoosely(z.object(shape), item.fields, item.place);

/** Numbers are written both ways. */
export const textField = z.union([z.string(), z.number().transform(String)]);

export async function readBank(path: string, family: Family): Promise<Bank> {
  const json = parseData(unfenced(await readText(path, 'bank', MAX_BANK_BYTES)), path);
  const { items: listed, ...header } = isRecord(json) ? json : { items: json };
  if (!Array.isArray(listed) || listed.length === 0)
    throw new UserError(`${path} has no items; expected a list of them, or an object with one under "items".`);
  if (listed.length > MAX_ITEMS)
    throw new UserError(`${path} has ${formatCount(listed.length)} items; the limit is ${formatCount(MAX_ITEMS)}.`);
  // Every item gets a copy of them.
  if (Object.keys(header).length > MAX_HEADER_FIELDS)
    throw new UserError(`${path} has too many fields beside "items"; the limit is ${MAX_HEADER_FIELDS}.`);
  const claimed = 'family' in header && typeof header.family === 'string' ? findFamily(header.family) : undefined;
  if (claimed && claimed !== family)
    throw new UserError(`${path} is a bank of ${claimed.name}; expected one of ${family.name}. Check --family.`);

  const ids = new Set<string>();
  const items = listed.map((fields: unknown, i): Item => {
    const { id: given, name, label } = isRecord(fields) ? fields : ({} as Record<string, unknown>);
    const title = name ?? label;
    const id = textField.safeParse(given).data ?? (typeof title === 'string' ? title.replace(/[^\w.-]/gu, '_') : '');
    if (id === '') throw new UserError(`Item ${i + 1} of ${path} has no "id" or "name". Give it one.`);
    if (ids.size === ids.add(id).size)
      throw new UserError(`Two items of ${path} have the id ${quote(id)}; expected each once. Rename one.`);
    return { id, fields: { ...header, ...(fields as object) }, place: `Item ${quote(id)} of ${path}` };
  });
  return { family, path, sha256: jsonDigest(json), items };
}

export interface Selection {
  items?: readonly string[];
  limit?: number;
}

/** In the bank's order. */
export function selectItems({ items, path }: Bank, selection: Selection): Item[] {
  const [known, wanted] = [new Set(items.map(({ id }) => id)), selection.items && new Set(selection.items)];
  const stray = selection.items?.find((id) => !known.has(id));
  if (stray !== undefined) throw new UserError(`${path} has no item ${quote(stray)}.${didYouMean(stray, known)}`);
  return items.filter(({ id }) => !wanted || wanted.has(id)).slice(0, selection.limit);
}
