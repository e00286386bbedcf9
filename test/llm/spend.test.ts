import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { SpendLimit } from '../../main/harness/llm/spend';
import { totalsOf } from '../../main/harness/llm/usage';

const PRICES = { input: 2, cached_input: 0.5, output: 10 };
const usage = (input_tokens, output_tokens, cached_input_tokens = null) => ({
  input_tokens,
  output_tokens,
  cached_input_tokens,
  reasoning_tokens: null,
});

test('cached tokens have their own price, and what is unknown is not 0', () => {
  expect(totalsOf([usage(1e6, 1e5, 4e5), usage(1e6, 0)], PRICES)).toMatchObject({
    total_tokens: 2.1e6,
    cached_input_tokens: null,
    estimated_cost_usd: 4.4,
  });
  expect(totalsOf([usage(1, 1)], null)).toMatchObject({ total_tokens: 2, estimated_cost_usd: null });
  expect(totalsOf([usage(1, 1), null], PRICES)).toMatchObject({
    calls: 2,
    total_tokens: null,
    estimated_cost_usd: null,
  });
});

test('tokens written to the cache cost a quarter more, or their own price, and the limit allows for that', async () => {
  const writing = { ...usage(1e6, 0, 2e5), cache_write_tokens: 4e5 };
  expect(totalsOf([writing], PRICES)).toMatchObject({ cache_write_tokens: 4e5, estimated_cost_usd: 0.8 + 0.1 + 1 });
  expect(totalsOf([writing], { ...PRICES, cache_write: 4 }).estimated_cost_usd).toBe(0.8 + 0.1 + 1.6);
  await expect(new SpendLimit(2.4, PRICES).within(1e6, 0, async () => ({}))).rejects.toThrow(/could cost \$2\.50/);
});

test('requests at once never pass the limit, and wait for each other before giving up', async () => {
  // $2 is spent. Each request may cost $3, and does cost $1.
  const limit = new SpendLimit(10, PRICES, [usage(1e6, 0)]);
  let [flying, most] = [0, 0];
  const send = async () => {
    most = Math.max(most, ++flying);
    await sleep(2);
    flying--;
    return { usage: usage(0, 1e5) };
  };
  const results = await Promise.allSettled(Array.from({ length: 20 }, () => limit.within(0, 3e5, send)));
  expect([most, results.filter(({ status }) => status === 'fulfilled').length]).toEqual([2, 6]);
  expect(results.at(-1).reason.message).toMatch(
    /^\$8\.00 of the \$10\.00 limit is spent, and the next request could cost \$3\.00/,
  );
});

test('a reply without its usage stops the spending', async () => {
  const limit = new SpendLimit(10, PRICES);
  await limit.within(1, 1, async () => ({ usage: null }));
  await expect(limit.within(1, 1, async () => ({ usage: null }))).rejects.toThrow(/didn't say how many tokens/);
});
