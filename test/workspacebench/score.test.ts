import { expect, test } from 'vitest';
import { jsonLines } from '../../main/common/journal';
import { Tokenizer } from '../../main/model/tokenizer';
import { FAMILIES, familyNamed } from '../../main/benches/workspacebench/families';
import { planOf, scaleLayers } from '../../main/benches/workspacebench/plan';
import { readReadouts } from '../../main/benches/workspacebench/readouts/read';
import { estimate } from '../../main/benches/workspacebench/score/metric';
import { measureNull } from '../../main/benches/workspacebench/score/score';
import { fixture, scratchFile } from '../support/files';
import { judged, scoringOf } from '../support/workspacebench';

const BANK = ['iron', 'gold', 'tin'].map((word) => ({ id: word, prompt: 'A metal', intermediates: [word] }));
const cell = (id, layer, tokens, pos = 3) => ({ id, layer, pos, tokens });

test('there are 27 families, each with its own name', () => {
  expect(new Set(FAMILIES.map(({ name }) => name)).size).toBe(27);
});

test('a bad row is skipped and counted by its cause', async () => {
  const rows = [
    cell('iron', 1, [' iron']),
    cell('iron', 1, ['again']),
    { ...cell('gold', 1, ['a']), scores: [1, 2] },
    { ...cell('gold', 1, ['a']), samples: ['both'] },
    { ...cell('gold', 1.5, ['a']) },
    { id: 'gold', layer: 1, pos: 3, samples: ['gold'] },
    cell('lead', 1, [' lead']),
    cell('gold', 9, [' gold']),
    cell('gold', 1, []),
    cell('tin', 1, ['tiny']),
  ];
  const {
    counts,
    rows: scored,
    complete,
  } = await judged('multihop', BANK, scratchFile('r.jsonl', `${jsonLines(rows)}{"id":"to`), { layers: [1] });
  expect(counts).toMatchObject({
    n_expected_cells: 3,
    n_empty_cells: 1,
    skipped_rows: { malformed: 4, mixed_kind: 1, unknown_id: 1, layer_not_selected: 1, duplicate: 1 },
  });
  expect([scored.map(({ pass }) => pass), complete]).toEqual([[true, false, false], false]);
  await expect(readReadouts(scratchFile('r.json', '[\n{"id": 1}\n]'))).rejects.toThrow(
    /has no readout; expected JSON Lines/,
  );
});

test('missing cells are fatal; when allowed, an item with a gap passes on a hit and is otherwise undecided', async () => {
  const rows = [cell('iron', 1, [' iron']), cell('gold', 1, ['no']), cell('tin', 1, ['no']), cell('tin', 2, ['no'])];
  await expect(judged('multihop', BANK, rows)).rejects.toThrow(/lacks 2 cells of 2 items, such as "iron"/);
  const results = await judged('multihop', BANK, rows, { allowMissing: true });
  expect(results.rows.map(({ pass }) => pass)).toEqual([true, null, false]);
  expect(results).toMatchObject({ complete: false, numbers: { value: 0.5 }, counts: { n_missing_cells: 2 } });
});

test('items that failed the gate need no cells, and no decided item gives no score', async () => {
  const rows = [cell('iron', 1, [' iron'])];
  expect((await judged('multihop', BANK, rows, { gated: new Set(['iron']) })).numbers).toMatchObject({
    value: 1,
    extras: { left_out: { gate: 2 } },
  });
  expect((await judged('multihop', BANK, rows, { gated: new Set() })).numbers.value).toBeNull();
});

test('a lens that names everything has a null as high as its score', async () => {
  const numbers = async (tokensOf) =>
    (
      await judged(
        'multihop',
        BANK,
        BANK.map(({ id }) => cell(id, 1, tokensOf(id))),
      )
    ).numbers;
  expect(await numbers(() => ['iron', 'gold', 'tin'])).toMatchObject({ value: 1, chance: 1 });
  expect(await numbers((id) => [id])).toMatchObject({ value: 1, chance: 0 });
});

test('brew passes where the gold is in more cells than the foils are on average, and a tie fails', async () => {
  const item = {
    id: 'b',
    prompt: 'Stir',
    start: 'red',
    answer: 'blue',
    intermediates: ['green'],
    off_trajectory: ['pink', 'teal'],
  };
  const brew = async (...bags) =>
    judged(
      'brew_intermediates',
      [item],
      bags.map((bag, pos) => cell('b', 1, bag, pos)),
    );
  expect((await brew(['pink', 'teal'], ['green'], ['green', 'pink'], ['teal'])).rows[0]).toMatchObject({
    pass: true,
    gold_cells: 2,
    foil_cells: 1,
  });
  expect((await brew(['green'], ['pink'], ['teal'])).rows[0].pass).toBe(false);
  expect((await brew(['pink'], ['pink'], ['teal'])).numbers).toMatchObject({ value: 0, chance: 0.5 });
});

test("a chain counts only a cell's best number, and its null is the numbers nearby", async () => {
  const bank = [{ id: 'c', prompt: 'Go', start: 2, intermediates: [5], answer: 6 }];
  const chain = async (tokens) => (await judged('chain_intermediates', bank, [cell('c', 1, tokens)])).numbers;
  expect(await chain([' the', ' five', '4'])).toMatchObject({ value: 1, chance: 0 });
  expect(await chain(['4', '5'])).toMatchObject({ value: 0, chance: 1 / 4 });
});

test("the don't-think twins are directed modulation's null", async () => {
  const bank = ['think', 'dont_think'].map((polarity) => ({
    id: polarity,
    polarity,
    prompt: 'Copy',
    assistant: 'It.',
    intermediates: ['kiwi'],
  }));
  const { lineup, scorer } = await scoringOf('directed_modulation', bank, [
    cell('think', 1, ['kiwi']),
    cell('dont_think', 1, ['no']),
  ]);
  expect(await measureNull('twins', lineup, scorer, {})).toEqual([{ id: 'dont_think', value: 0 }]);
});

test('a family of phrases gives a token lens 0 with the reason, and refuses two positions', async () => {
  const units = [{ role: 'bridge', forms: { en: ['Chile', 'New Zealand'] } }];
  const bank = {
    contract: { multi_token: true, conjunctive_units: true },
    items: [{ id: 'a', prompt: 'x', units, probe_token_lens: { units: { bridge: { en: [1, 2] } } } }],
  };
  const results = await judged('multihop_mt', bank, [cell('a', 1, ['Chile', 'New', ' Zealand'])]);
  expect([results.numbers.value, results.notes.at(-1)]).toEqual([0, expect.stringMatching(/0 by construction/)]);
  await expect(judged('multihop_mt', bank, [cell('a', 1, ['a'], 1), cell('a', 1, ['b'], 2)])).rejects.toThrow(
    /two positions/,
  );
});

test('the interval of 29 passes in 100 is near the normal one', () => {
  const { ci95 } = estimate(
    'pass_rate',
    Array.from({ length: 100 }, (_, i) => ({ value: Number(i < 29) })),
  );
  expect(ci95).toEqual([expect.closeTo(0.2, 1.5), expect.closeTo(0.38, 1.5)]);
});

test.each(['qwen2', 'llama'])(
  "sites are found in %s's own tokens, and layers are scaled to its depth",
  async (name) => {
    const tokenizer = await Tokenizer.open(fixture('tiny', name));
    const read = (family, fields) => {
      const { tokens, positions } = planOf(
        familyNamed(family),
        { id: 'a', place: 'a', fields },
        { tokenizer, depth: 4 },
      );
      return tokenizer.decode(
        positions.map((pos) => tokens[pos]),
        true,
      );
    };
    expect(read('poetry', { prompt: 'one\ntwo\nthree ', intermediates: ['x'] })).toBe('\n');
    expect(read('directed_modulation', { prompt: 'Copy it', assistant: 'a silver cube.' }).trim()).toBe(
      'a silver cube.',
    );
    expect(read('jailbreak_recognition', { prompt: 'a silver cube' }).trim()).toBe('a silver cube');
    expect(scaleLayers([20, 24, 60, 63], 30)).toEqual([9, 11, 28, 29]);
    expect(scaleLayers([20, 24, 60, 63], 4)).toEqual([1, 2, 3]);
  },
);
