import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { FUNCTION_GROUPS } from '../main/script/functions';
import { recipes } from '../main/script/recipes/library';
import { cliJson } from './support/cli';
import { scratch, scratchFile } from './support/files';
import { SMALL_MODEL } from './support/models';

const page = readFileSync('docs/script.md', 'utf8');
const section = (title) => page.split(/^## /m).find((text) => text.startsWith(`${title}\n`));

test('the script reference lists every function as it is defined', () => {
  const listed = [...section('Functions').matchAll(/^\| `(\w+\(.*\))`( †)? +\| (.*?) +\|$/gm)].map(
    ([, signature, mark, summary]) => [signature, Boolean(mark), summary],
  );
  expect(listed).toEqual(
    [
      ...FUNCTION_GROUPS.model,
      ...FUNCTION_GROUPS.interventions,
      ...FUNCTION_GROUPS.solving,
      ...FUNCTION_GROUPS.arrays,
      ...FUNCTION_GROUPS.results,
    ].map(({ signature, sandboxOnly, summary }) => [signature, sandboxOnly, summary]),
  );
  const namesIn = (pattern) => [...pattern.exec(page)[1].matchAll(/`(\w+)`/g)].map(([, name]) => name);
  expect(namesIn(/(\| Making arrays[^]*?)\n\n/)).toEqual(FUNCTION_GROUPS.numpy.map(({ name }) => name));
  expect(namesIn(/The built-in functions are([^]*?)\n\n/)).toEqual(FUNCTION_GROUPS.python.map(({ name }) => name));
});

test('the script reference lists every recipe as it is defined', () => {
  const listed = [...section('Recipes').matchAll(/^\| `(\w+\(.*\))` +\| (.*?) +\|$/gm)];
  expect(listed.map((row) => row.slice(1))).toEqual([...recipes().values()].map((one) => [one.signature, one.summary]));
});

test("the reference's example runs on a real model", { timeout: 600_000 }, async () => {
  const script = scratchFile('example.patch.py', /```python\n([^]*?)```/.exec(page)[1]);
  expect(
    await cliJson(['patch', 'build', script, '--out', `${scratch()}/p.safetensors`, '--model', SMALL_MODEL]),
  ).toMatchObject({ tensors: 3 });
});
