// Against WorkspaceBench's own files, and the results of its own scorers.
import { existsSync, readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { BankFolder } from '../../main/benches/workspacebench/banks/bank-folder';
import { hiddenIn } from '../../main/benches/workspacebench/banks/options';
import { FAMILIES } from '../../main/benches/workspacebench/families';
import { formMatcher, textOf } from '../../main/benches/workspacebench/forms';
import { questionsOf } from '../../main/benches/workspacebench/gate/questions';
import { planOf } from '../../main/benches/workspacebench/plan';
import { fromReadJson } from '../../main/benches/workspacebench/readouts/convert';
import { sum } from '../../main/common/lists';
import { Tokenizer } from '../../main/model/tokenizer';
import { fixture, readJson } from '../support/files';
import { benchData, HAS_BENCH_DATA, judged, linesOf } from '../support/workspacebench';

const familyOf = (bank) => bank.replace(/^.*\/|\.json$/g, '');
const approximately = (value) =>
  typeof value === 'number' && !Number.isInteger(value) ? expect.closeTo(value, 5) : value;

describe.skipIf(!HAS_BENCH_DATA)("WorkspaceBench's files", () => {
  const cases = ['match', 'number', 'real'].flatMap((folder) =>
    existsSync(benchData('cases', folder))
      ? readdirSync(benchData('cases', folder)).flatMap((name) => (name.endsWith('.jsonl') ? `${folder}/${name}` : []))
      : [],
  );

  test.each(cases)('%s gives the expected result', async (name) => {
    const { bank, items, pass_rate } = readJson(benchData('cases', name.replace(/jsonl$/, 'expected.json')));
    const results = await judged(familyOf(bank), benchData(bank), benchData('cases', name), {
      items: items.map(({ id }) => id),
    });
    expect(results.numbers.value).toBeCloseTo(pass_rate, 5);
    for (const item of items) {
      const expected = JSON.parse(JSON.stringify(item), (_, value) => approximately(value));
      expect(results.rows.find(({ id }) => id === item.id)).toMatchObject(expected);
    }
  });

  test.each(['multihop_mt', 'multilingual_typo'])('the units of %s give the expected results', async (family) => {
    for (const { bank, rows, expected } of linesOf(benchData('cases', 'units', `${family}.jsonl`))) {
      const results = await judged(family, benchData(bank), rows, { items: [rows[0].id] });
      expect(results.rows[0], JSON.stringify(rows)).toMatchObject(expected);
    }
  });

  test('every form matches what it should', () => {
    const vectors = linesOf(benchData('cases', 'form_vectors.jsonl'));
    expect(vectors.map(({ form, sample }) => ({ form, sample, hit: formMatcher(form)(textOf(sample)) }))).toEqual(
      vectors,
    );
  });

  test("a read.json converts to the original's rows", async () => {
    const { rows } = await fromReadJson(benchData('examples', 'read.json'));
    const ids = new Set(rows.map(({ id }) => id));
    const expected = linesOf(benchData('cases', 'real', 'multi_concept_directed_modulation.prose.jsonl'));
    expect(rows).toEqual(expected.filter(({ id }) => ids.has(id)));
  });

  test('every bank opens with its options, and can be planned and gated', async () => {
    const [bankFolder, tokenizer] = [
      await BankFolder.open(benchData()),
      await Tokenizer.open(fixture('tiny', 'qwen2')),
    ];
    const sizes = [];
    for (const family of FAMILIES.filter((one) => bankFolder.pathOf(one))) {
      const bank = await bankFolder.bankOf(family);
      for (const { choices } of (await hiddenIn(bank, bankFolder.optionsOf(family))).values())
        for (const { options, golds } of choices) expect(options).toEqual(expect.arrayContaining(golds));
      expect(planOf(family, bank.items[0], { tokenizer, depth: 32 }).positions).not.toEqual([]);
      for (const item of family.gate ? bank.items : []) expect(questionsOf(family, item)[0].golds).not.toEqual([]);
      sizes.push(bank.items.length);
    }
    expect([sizes.length, sum(sizes)]).toEqual([22, 2325]);
  });
});
