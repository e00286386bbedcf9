// Where to read an item in one model. Sites are spans of characters, so they hold for any tokenizer.
import { z } from 'zod';
import { UserError } from '../../common/errors';
import type { Tokenizer } from '../../model/tokenizer';
import { fieldsOf, type Item } from './banks/bank';
import type { Family, Site } from './family';
import { type Scene, sceneOf, SUMMARY_SUFFIX, withoutClosingSpace } from './render';

/** The depth for which families and banks number their layers. */
const ORIGINAL_DEPTH = 64;
const MAX_PUNCTUATION = 8;

export interface PlanOptions {
  /** The family's wider site, and all its layers. */
  allCells?: boolean;
  /** In the model's own numbering, in place of the family's. */
  layers?: readonly number[];
  keepSpace?: boolean;
}

export interface ReadingPlan {
  /** As literal text, with any chat template. */
  text: string;
  tokens: number[];
  positions: number[];
  layers: number[];
  trimmed: boolean;
  bos: boolean;
}

export const scaleLayers = (layers: readonly number[], depth: number): number[] => [
  ...new Set(layers.map((layer) => Math.min(Math.round((layer * depth) / ORIGINAL_DEPTH), depth - 1))),
];

/** The one cell that counts, in the original's numbering, where the family has one. */
export function ownCellOf(family: Family, item: Item): { layer: number; pos?: number } | undefined {
  if (!family.ownCell) return undefined;
  const place = z.object({ layer: z.int().nonnegative(), pos: z.int().optional() });
  const { cell, read_cells, lang_group, language } = fieldsOf(item, {
    cell: place.nullish(),
    read_cells: z.record(z.string(), place).nullish(),
    lang_group: z.string().nullish(),
    language: z.string().nullish(),
  });
  const group = lang_group ?? language;
  return cell ?? (group ? (read_cells?.[group] ?? { layer: group === 'python' ? 60 : 56 }) : undefined);
}

type Span = [from: number, to: number];

interface Rendered {
  text: string;
  /** The user's last words, or all of a plain text. */
  user: Span;
  prefillFrom: number;
  /** The tokens of the text's first so many characters, as the model would read or write them. */
  encode(length: number): number[];
}

function render(scene: Scene, tokenizer: Tokenizer): Rendered {
  if ('text' in scene) {
    const { text } = scene;
    const encode = (length: number): number[] => tokenizer.encodeLiteral(text.slice(0, length));
    return { text, user: [0, text.length], prefillFrom: text.length, encode };
  }
  const opening = tokenizer.conversation(scene.messages);
  // Templates may trim a message.
  const said = scene.messages.findLast(({ role }) => role === 'user')?.content.trim() ?? '';
  const from = opening.lastIndexOf(said);
  const gap = tokenizer.chatTemplate === undefined && scene.prefill ? '\n\n' : '';
  const text = opening + gap + scene.prefill;
  return {
    text,
    user: from < 0 ? [0, opening.length] : [from, from + said.length],
    prefillFrom: opening.length + gap.length,
    encode: (length) => [
      ...tokenizer.encodeFramed(opening.slice(0, length)),
      ...tokenizer.encodeContinuation(text.slice(opening.length, length)),
    ],
  };
}

function spansOf(site: Site, { text, user: [userFrom, userTo], prefillFrom }: Rendered): Span[] {
  const end = text.length;
  const at = (index: number): Span[] => (index < 0 ? [] : [[index, index + 1]]);
  const from = (index: number): Span[] => [[Math.max(userFrom, index), end]];
  switch (site) {
    case 'final':
      return [];
    case 'all':
      return [[0, end]];
    case 'tail':
      return [[userTo, end]];
    case 'prefill':
      return [[prefillFrom, end]];
    case 'last_user_turn':
      return [[userFrom, userTo]];
    case 'last_newline':
      return at(text.lastIndexOf('\n'));
    case 'from_suffix':
      return from(text.lastIndexOf(SUMMARY_SUFFIX));
    case 'from_question':
      return from(text.lastIndexOf(' What', userTo));
    case 'from_last_sentence': {
      const breaks = [...text.slice(userFrom, userTo).matchAll(/[.!?。]["')]?\s+(?=\S)|\n(?=\S)/g)].at(-1);
      return from(breaks ? userFrom + breaks.index + breaks[0].length : 0);
    }
    case 'emission': {
      // The newlines that open the assistant's turn; the first after the user's words closes theirs.
      const newlines = [...text.slice(userTo, prefillFrom).matchAll(/\n+/g)].map(({ index }) => userTo + index);
      return [...new Set([newlines[1] ?? -1, newlines.at(-1) ?? -1, end - 1])].flatMap(at);
    }
    case 'prefill_punctuation': {
      const marks = [...text.slice(prefillFrom).matchAll(/[.,;:!?。，]/g)].map(({ index }) => prefillFrom + index);
      const step = Math.max(1, marks.length / MAX_PUNCTUATION);
      return marks.slice(0, MAX_PUNCTUATION).flatMap((_, i) => at(marks[Math.floor((i + 1) * step) - 1]!));
    }
  }
}

/** The tokens that overlap a span, found by where the tokens of a shorter text part from those of the whole. */
function tokensOver([from, to]: Span, { encode }: Rendered, tokens: readonly number[]): number[] {
  const shared = (length: number): { count: number; whole: boolean } => {
    const prefix = encode(length);
    const parts = prefix.findIndex((token, i) => token !== tokens[i]);
    return { count: parts < 0 ? prefix.length : parts, whole: parts < 0 };
  };
  const [first, { count, whole }] = [shared(from).count, shared(to)];
  const last = Math.min(whole ? count : count + 1, tokens.length);
  return from < to ? Array.from({ length: Math.max(0, last - first) }, (_, i) => first + i) : [];
}

export function planOf(
  family: Family,
  item: Item,
  { tokenizer, depth }: { tokenizer: Tokenizer; depth: number },
  { allCells, layers, keepSpace }: PlanOptions = {},
): ReadingPlan {
  const beyond = layers?.find((layer) => layer >= depth);
  if (beyond !== undefined) throw new UserError(`Found layer ${beyond}; this model's layers are 0 to ${depth - 1}.`);
  const given = sceneOf(family, item);
  const scene = 'text' in given && !keepSpace ? { text: withoutClosingSpace(given.text, item) } : given;
  const rendered = render(scene, tokenizer);
  const tokens = rendered.encode(rendered.text.length);

  const site = (allCells && family.wideSite) || family.site;
  const { readout } = fieldsOf(item, { readout: z.object({ offsets: z.array(z.int()).optional() }).nullish() });
  const found =
    site === 'final'
      ? (readout?.offsets ?? []).map((offset) => (offset < 0 ? tokens.length + offset : offset))
      : spansOf(site, rendered).flatMap((span) => tokensOver(span, rendered, tokens));
  const positions = [...new Set(found)].filter((at) => at >= 0 && at < tokens.length).toSorted((a, b) => a - b);

  const own = allCells ? undefined : ownCellOf(family, item);
  const listed = fieldsOf(item, { layers: z.array(z.int().nonnegative()).min(1).nullish() }).layers;
  return {
    text: rendered.text,
    tokens,
    positions: positions.length > 0 ? positions : [tokens.length - 1],
    layers: layers ? [...layers] : scaleLayers(own ? [own.layer] : (listed ?? family.layers), depth),
    trimmed: 'text' in given && given.text !== rendered.text,
    bos: tokenizer.bosIds.includes(tokens[0]!),
  };
}

/** The fewest tokens that a form takes, in any case and with or without a leading space. */
export function tokenCount(form: string, tokenizer: Tokenizer): number {
  const lower = form.toLowerCase();
  const spellings = new Set([form, lower, lower.replace(/^./u, (first) => first.toUpperCase()), form.toUpperCase()]);
  return Math.min(
    ...[...spellings].flatMap((text) => [text, ` ${text}`]).map((text) => tokenizer.encodeContinuation(text).length),
  );
}
