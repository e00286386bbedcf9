// A benchmark is one folder, and one line in the list of features.
import { readdirSync } from 'node:fs';
import { Command } from '@commander-js/extra-typings';
import { expect, test } from 'vitest';
import { leavesOf } from '../main/cli/strict';
import { loadApi } from '../main/server/api';
import { FEATURES } from '../main/server/features';

test.each(readdirSync('main/benches'))('%s is listed, and brings its own commands', async (name) => {
  const { [name]: feature } = await import(`../main/benches/${name}/index.ts`);
  const program = new Command();
  feature.addCommands(program);
  expect(FEATURES).toContain(feature);
  expect(leavesOf(program).length).toBeGreaterThan(0);
});

test("two features can't take one endpoint's name", async () => {
  const feature = { endpoints: async () => ({ scores: {} }) };
  expect(Object.keys(await loadApi([feature]))).toEqual(['scores']);
  await expect(loadApi([feature, feature])).rejects.toThrow('Two features have an endpoint named scores.');
});
