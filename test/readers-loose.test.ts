// Letter case, and numbers and booleans as text, in the files that people write for the suites.
import { expect, test } from 'vitest';
import { program } from '../main/cli/program';
import { readConfig } from '../main/benches/iwibench/commands/run/config';
import { parseSuiteBlock } from '../main/lessons/suite-block';
import { Labels } from '../main/review/labels/labels';
import { readBank } from '../main/benches/workspacebench/banks/bank';
import { hiddenOf } from '../main/benches/workspacebench/banks/hidden';
import { familyNamed } from '../main/benches/workspacebench/families';
import { readReadouts } from '../main/benches/workspacebench/readouts/read';
import { Workspace } from '../main/harness/workspace/workspace';
import { cliJson } from './support/cli';
import { scratch, scratchFile } from './support/files';
import { jsonLines, labelOf } from './support/original-rollouts';

test('replies', async () => {
  const rows = ['1', '2'].map((N) => ({ Instruction_ID: 'count:numbers', Kwargs: { N }, Response: 'I have 3.' }));
  const { results } = await cliJson(['ifbench', 'check', scratchFile('r.jsonl', jsonLines(rows))]);
  expect(results.map(({ strict }) => strict)).toEqual([true, false]);
});

test('labels', async () => {
  const labels = new Labels(await Workspace.open(scratch()));
  const label = { ...labelOf(1, 'a', 'x'), verdict: 'Reject', blind: 'TRUE', cites: [{ call: '3' }] };
  await labels.merge(scratchFile('l.jsonl', jsonLines([label])));
  expect((await labels.all()).labels).toMatchObject([{ verdict: 'reject', blind: true, cites: [{ call: 3 }] }]);
});

test('a config', async () => {
  const path = scratchFile('c.toml', 'Partition = "TEST"\nbaselines = "True"\nmax_turns = "6"');
  const run = program.commands.find((command) => command.name() === 'run');
  expect(await readConfig(path, run)).toEqual({ partition: 'test', baselines: true, maxTurns: 6 });
});

test("a lesson's suite, which still can't name a file", () => {
  expect(parseSuiteBlock('backdoor', 'Inoculate: Restrict\nno_v_check: True\nreply_words').request).toMatchObject({
    inoculate: 'restrict',
    no_v_check: true,
  });
  for (const key of ['Data', 'da_ta', 'maxNewTokens'])
    expect(() => parseSuiteBlock('ifbench', `${key}: 5\nreply_words`)).toThrow(/can't set/);
});

test('readouts and banks', async () => {
  const { cells } = await readReadouts(
    scratchFile('r', '{"ID": "a", "Layer": "3", "pos": "-1", "tokens": ["x"], "scores": [NaN]}'),
  );
  expect(cells.get('a')).toEqual([{ layer: 3, pos: -1, texts: ['x'] }]);
  const family = familyNamed('multihop');
  const bank = await readBank(scratchFile('b.json', '[{"id": "a", "Intermediates": ["Hungary"], "x": NaN},]'), family);
  expect(hiddenOf(family, bank.items[0]).units[0].forms).toMatchObject([{ text: 'Hungary' }]);
});
