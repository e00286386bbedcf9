import { beforeAll, describe, expect, it } from 'vitest';
import type { Item } from '../../main/benches/workspacebench/banks/bank';
import { BankFolder } from '../../main/benches/workspacebench/banks/bank-folder';
import { hiddenOf } from '../../main/benches/workspacebench/banks/hidden';
import { familyNamed } from '../../main/benches/workspacebench/families';
import { textOf, wordMatcher } from '../../main/benches/workspacebench/forms';
import { hiddenWords, spellingsOf } from '../../main/benches/workspacebench/marks';
import { tokenCount } from '../../main/benches/workspacebench/plan';
import { answersOf, inputOf } from '../../main/benches/workspacebench/render';
import { openModel } from '../../main/model/open';
import type { Tokenizer } from '../../main/model/tokenizer';
import { SMALL_MODEL } from '../support/models';

const BANKS = [
  { name: 'basic_readout', least: 40, saysIt: true },
  { name: 'typo', least: 40, saysIt: true },
  { name: 'multihop', least: 40 },
  { name: 'multilingual', least: 40 },
  { name: 'chain_intermediates', least: 40 },
  { name: 'arithmetic_intermediates', least: 40 },
  { name: 'basic_readout_mt', least: 20, saysIt: true },
  { name: 'multihop_mt', least: 20 },
];

const itemsOf = async (name: string) => (await (await BankFolder.open()).bankOf(familyNamed(name))).items;
const holds = (text: string, word: string) => wordMatcher(word)(textOf(text));

/** The default model's tokenizer is the same. */
let tokenizer: Tokenizer;
beforeAll(async () => {
  ({ tokenizer } = await openModel(SMALL_MODEL));
});

describe.each(BANKS)('our bank of $name', ({ name, least, saysIt = false }) => {
  const family = familyNamed(name);
  const wordsOf = (item: Item) => hiddenWords(hiddenOf(family, item));
  const idsWhere = async (wrong: (item: Item) => boolean) => (await itemsOf(name)).filter(wrong).map(({ id }) => id);

  it(`has at least ${least} items, each with a prompt of its own`, async () => {
    const prompts = (await itemsOf(name)).map((item) => inputOf(item).text);
    expect(prompts.length).toBeGreaterThanOrEqual(least);
    expect(new Set(prompts).size).toBe(prompts.length);
  });

  it('writes nothing hidden in a prompt', async () => {
    const leaks = (item: Item) => spellingsOf(hiddenOf(family, item)).some((word) => holds(inputOf(item).text, word));
    expect(await idsWhere(leaks)).toEqual([]);
  });

  it(`hides ${saysIt ? '' : 'something other than '}the answer`, async () => {
    const said = (item: Item) => wordsOf(item).some((word) => answersOf(item).some((answer) => holds(answer, word)));
    expect(await idsWhere((item) => said(item) !== saysIt)).toEqual([]);
  });

  it(`hides forms of ${family.content === 'units' ? 'several tokens' : 'one token'}`, async () => {
    const fits = (word: string) => tokenCount(word, tokenizer) > 1 === (family.content === 'units');
    expect(await idsWhere((item) => wordsOf(item).length === 0 || !wordsOf(item).every(fits))).toEqual([]);
  });
});

const NUMBER_BANKS = ['chain_intermediates', 'arithmetic_intermediates'];

// The tokenizer splits numbers into digits, so 70 holds the token 7.
it.each(NUMBER_BANKS)('keeps the hidden digits of %s out of the numbers in its prompts and answers', async (name) => {
  for (const item of await itemsOf(name)) {
    for (const digit of hiddenWords(hiddenOf(familyNamed(name), item))) {
      expect(digit, item.id).toMatch(/^\d$/);
      for (const text of [inputOf(item).text, ...answersOf(item)]) expect(text, item.id).not.toContain(digit);
    }
  }
});

it("gives each arithmetic item a null set of the bank's items that hide another number", async () => {
  const items = await itemsOf('arithmetic_intermediates');
  const hidden = new Map(items.map(({ id, fields }) => [id, String(fields.intermediates)]));
  for (const { id, fields } of items) {
    const others = (fields.null_set as string[]).map((other) => hidden.get(other));
    expect(others, id).not.toHaveLength(0);
    expect(others, id).not.toContain(undefined);
    expect(others, id).not.toContain(hidden.get(id));
  }
});
