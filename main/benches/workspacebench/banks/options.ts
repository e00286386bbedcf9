// The lists that a judge chooses from: frozen in a file, given by the item, or drawn from the bank once and for all.
import { z } from 'zod';
import { UserError } from '../../../common/errors';
import { groupBy } from '../../../common/lists';
import { parseLoosely } from '../../../common/loose';
import { Random } from '../../../common/random';
import { readDataset } from '../../../common/records/read';
import { type Bank, MAX_BANK_BYTES, MAX_ITEMS } from './bank';
import { type Choice, type Hidden, hiddenOf } from './hidden';

const rowSchema = z.object({
  id: z.string(),
  lists: z.record(z.string(), z.object({ options: z.array(z.string()).min(2), gold: z.int().nonnegative() })),
});

async function readFrozen(path: string): Promise<Map<string, Choice[]>> {
  const records = await readDataset(path, MAX_BANK_BYTES, MAX_ITEMS);
  return new Map(
    records.map(({ value, place }) => {
      const { id, lists } = parseLoosely(rowSchema, value, place);
      const choices = Object.entries(lists).map(([role, { options, gold }]): Choice => {
        if (gold < options.length) return { role, options, golds: [options[gold]!] };
        throw new UserError(`${place} has the gold ${gold}, but ${options.length} options. Count from 0.`);
      });
      return [id, choices];
    }),
  );
}

/** Each item's hidden content, by id, with every choice given its options. */
export async function hiddenIn({ family, items }: Bank, optionsFile?: string): Promise<Map<string, Hidden>> {
  const frozen = optionsFile === undefined ? undefined : await readFrozen(optionsFile);
  const all = new Map(items.map((item) => [item.id, hiddenOf(family, item)]));
  const size = family.options;
  const choices = [...all.values()].flatMap((hidden) => hidden.choices);
  const pools = new Map(
    [...groupBy(choices, ({ role }) => role)].map(([role, same]) => [
      role,
      [...new Set(same.flatMap(({ golds }) => golds))],
    ]),
  );
  for (const [id, hidden] of all) {
    const filled = (choice: Choice): Choice => {
      const [random, pool] = [new Random(`options ${id} ${choice.role}`), pools.get(choice.role)!];
      const options = new Set(choice.options ?? [...choice.golds, ...(choice.foils ?? [])]);
      for (let tries = 0; !choice.options && options.size < size! && tries < 20 * size!; tries++)
        options.add(random.pick(pool));
      return { ...choice, options: random.shuffle([...options]) };
    };
    hidden.choices = size === undefined ? [] : (frozen?.get(id) ?? hidden.choices.map(filled));
  }
  return all;
}
