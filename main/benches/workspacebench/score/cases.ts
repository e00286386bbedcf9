// Lines a bank's items up with their readouts: which cells are expected, which are there, and which count.
import { z } from 'zod';
import { UserError } from '../../../common/errors';
import { quote } from '../../../common/text';
import { type Bank, fieldsOf, type Item, type Selection, selectItems } from '../banks/bank';
import type { Hidden } from '../banks/hidden';
import { hiddenIn } from '../banks/options';
import { fold } from '../forms';
import { spellingsOf } from '../marks';
import { ownCellOf } from '../plan';
import { type Cell, type Filter, isEmpty, readReadouts, type Readouts } from '../readouts/read';
import { type Planned, readSidecar, type Sidecar } from '../readouts/sidecar';
import type { Case, Sought } from './scorer';

export interface Scope extends Selection {
  layers?: readonly number[];
  /** Count every cell of a family whose items name one. */
  allCells?: boolean;
  /** A file of frozen lists. */
  options?: string;
  /** The items that passed a gate. */
  gated?: ReadonlySet<string>;
}

export interface Entry extends Case {
  expected: number;
  missing: number;
  /** It is not scored, for this reason. */
  leftOut?: 'gate' | 'off_task';
  /** No single token names its hidden content. */
  outOfReach: boolean;
  said?: Planned['said'];
  details: Record<string, unknown>;
}

export interface Lineup {
  entries: Entry[];
  /** All of the bank's items, by id. */
  sought: Map<string, Sought>;
  readouts: Readouts;
  sidecar: Sidecar | undefined;
}

/** A unit of phrases loses its forms of one token. Counts for the model that was read overrule the bank's. */
function withoutShortForms(hidden: Hidden, counts: ReadonlyMap<string, number>): Hidden {
  const units = hidden.units.map((unit) =>
    unit.multiToken
      ? { ...unit, forms: unit.forms.filter(({ text, tokens }) => (counts.get(text) ?? tokens) !== 1) }
      : unit,
  );
  return { ...hidden, units };
}

function isOutOfReach(hidden: Hidden, counts: ReadonlyMap<string, number>): boolean {
  const long = (forms: readonly string[]): boolean =>
    forms.length > 0 && forms.every((form) => (counts.get(form) ?? 1) > 1);
  return (
    long(spellingsOf(hidden)) ||
    hidden.units.some(({ need, forms }) => need === 'required' && long(forms.map(({ text }) => text)))
  );
}

/** The positions at which the model was still copying its sentence. Rows without their input token all count. */
function inSentence(item: Item, cells: readonly Cell[]): { complied: boolean; in_sentence_pos: number[] } {
  const tokens = [...new Map(cells.map(({ pos, token }) => [pos, token]))].toSorted(([a], [b]) => a - b);
  const wordsOf = (text: string): string[] => fold(text).match(/[\p{L}\p{N}]+/gu) ?? [];
  const sentence = wordsOf(fieldsOf(item, { target_sentence: z.string() }).target_sentence);
  const window = ` ${wordsOf(tokens.map(([, token]) => token).join('')).join(' ')} `;
  const runs = sentence
    .slice(0, Math.max(1, sentence.length - 2))
    .map((_, i) => ` ${sentence.slice(i, i + 3).join(' ')} `);
  const complied = tokens.every(([, token]) => token === undefined) || runs.some((run) => window.includes(run));
  const end = tokens.findIndex(([, token]) => token?.includes('\n') && token.trim() === '');
  return {
    complied,
    in_sentence_pos: complied
      ? tokens
          .slice(0, end < 0 ? undefined : end)
          .map(([pos]) => pos)
          .toReversed()
      : [],
  };
}

export async function soughtIn(bank: Bank, options?: string, sidecar?: Sidecar): Promise<Map<string, Sought>> {
  const hidden = await hiddenIn(bank, options);
  const counts = new Map(sidecar?.items.flatMap(({ token_counts }) => token_counts));
  return new Map(
    bank.items.map((item) => [item.id, { item, hidden: withoutShortForms(hidden.get(item.id)!, counts) }]),
  );
}

export async function lineUp(bank: Bank, path: string, scope: Scope): Promise<Lineup> {
  const { family } = bank;
  const sidecar = await readSidecar(path);
  if (sidecar && sidecar.origin.bank_sha256 !== bank.sha256)
    throw new UserError(
      `${path} was read from another bank than ${bank.path} is now. Name that bank with --bank, or produce it again with --fresh.`,
    );
  const [sought, items] = [await soughtIn(bank, scope.options, sidecar), selectItems(bank, scope)];
  const planned = new Map(sidecar?.items.map((entry) => [entry.id, entry]));
  /** Where the layers or positions of an item are settled before its rows are seen. */
  const places = new Map(
    items.map((item): [string, { layers?: readonly number[]; positions?: number[] }] => {
      const own = sidecar || scope.allCells ? undefined : ownCellOf(family, item);
      const { layers = own && [own.layer], positions = own?.pos === undefined ? undefined : [own.pos] } =
        planned.get(item.id) ?? {};
      return [item.id, { layers: scope.layers ?? layers, positions }];
    }),
  );
  const filter: Filter = ({ id, layer, pos }) => {
    const place = places.get(id);
    if (!place) return sought.has(id) ? 'ignore' : 'unknown_id';
    if (place.layers?.includes(layer) === false) return 'layer_not_selected';
    return place.positions?.includes(pos) === false ? 'pos_not_selected' : undefined;
  };
  const readouts = await readReadouts(path, filter);
  const { kind, skipped } = readouts;
  if (readouts.cells.size === 0 && skipped.unknown_id > 0)
    throw new UserError(
      `The items in ${path} are not those of ${bank.path}. Name their bank with --bank, or its folder with --banks.`,
    );

  const entries = items.map((item): Entry => {
    const [{ id }, { hidden }, place] = [item, sought.get(item.id)!, places.get(item.id)!];
    const found = readouts.cells.get(id) ?? [];
    const seen = [...new Set(found.map(({ pos }) => pos))].toSorted((a, b) => a - b);
    if (family.matching === 'exact' && seen.length > 1 && found.some((cell, i) => cell.layer === found[i - 1]?.layer))
      throw new UserError(
        `${path} has two positions in one layer of ${quote(id)}; ${family.name} reads one. Keep the final token's rows.`,
      );
    const copying = family.counted === 'in_sentence' ? inSentence(item, found) : undefined;
    const known = place.positions ?? seen;
    const positions = new Set(
      copying?.complied && seen.length > 0
        ? copying.in_sentence_pos
        : known.slice(family.counted === 'last_three' ? -3 : 0),
    );
    const counted = found.filter(({ pos }) => positions.has(pos));
    const cells = counted.filter((cell) => !isEmpty(cell, kind));
    const expected =
      Math.max(1, (place.layers ?? readouts.layers).length) *
      (family.matching === 'exact' ? 1 : Math.max(1, positions.size));
    return {
      id,
      item,
      hidden,
      kind,
      cells,
      expected,
      missing: expected - counted.length,
      empty: counted.length - cells.length,
      leftOut: scope.gated?.has(id) === false ? 'gate' : copying?.complied === false ? 'off_task' : undefined,
      outOfReach:
        kind === 'tokens' &&
        family.matching !== 'exact' &&
        isOutOfReach(hidden, new Map(planned.get(id)?.token_counts)),
      said: planned.get(id)?.said,
      details: copying
        ? { concept_words: hidden.units.map(({ forms }) => forms.map(({ text }) => text)), ...copying }
        : {},
    };
  });
  return { entries, sought, readouts, sidecar };
}
