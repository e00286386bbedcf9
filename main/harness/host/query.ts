// An environment's arguments, which arrive as the text of a query.
import { z } from 'zod';
import { parseWith, tryJson } from '../../common/parse';

export const MAX_PAGE = 1000;

export const paging = { offset: z.int().nonnegative(), limit: z.int().min(1).max(MAX_PAGE) };

/** An argument whose default is a number or a boolean is read as one. */
export function parseQuery<Schema extends z.ZodType>(
  schema: Schema,
  defaults: Record<string, unknown>,
  query: Record<string, unknown>,
): z.output<Schema> {
  const given = Object.entries(query).map(([name, text]) => {
    const isTyped = typeof text === 'string' && ['number', 'boolean'].includes(typeof defaults[name]);
    return [name, isTyped ? (tryJson(text) ?? text) : text];
  });
  return parseWith(schema, { ...defaults, ...Object.fromEntries(given) }, 'The query');
}

/** `next` is the offset of the page after this one, if there is one. */
export const pageOf = <T>(all: readonly T[], { offset, limit }: { offset: number; limit: number }) => ({
  items: all.slice(offset, offset + limit),
  total: all.length,
  next: offset + limit < all.length ? offset + limit : null,
});
