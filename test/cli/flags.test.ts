import { describe, expect, test, vi } from 'vitest';
import { program, RULES } from '../../main/cli/program';
import { leavesOf } from '../../main/cli/strict';
import { isRepeatable } from '../../main/harness/commands/options';
import { columnsIn } from '../../main/review/commands/rollouts';
import { cliJson, expectRefusal } from '../support/cli';
import { fixture, scratch, scratchFile } from '../support/files';

const LEAVES = leavesOf(program);

/** Parses a command line, with its action replaced. Gives the options that the action would get, and the warnings. */
async function parse(args) {
  const words = typeof args === 'string' ? args.split(' ') : args;
  let options;
  for (const [, command] of LEAVES) command.action(() => void (options = { ...command.opts() }));
  const written = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  try {
    await program.parseAsync(words, { from: 'user' });
    return { ...options, warnings: written.mock.calls.join('') };
  } finally {
    written.mockRestore();
  }
}

function valueFor({ argChoices, parseArg }) {
  const takes = (text) => {
    try {
      return parseArg?.(text) !== null;
    } catch {
      return false;
    }
  };
  return argChoices?.[0] ?? ['1', 'nulls'].find(takes);
}

describe.each(LEAVES)('%s', (name, command) => {
  const needed = [...name.split(' '), ...command.registeredArguments.filter(({ required }) => required).map(() => 'a')];
  const mandatory = command.options
    .filter((one) => one.mandatory)
    .flatMap(({ long, argChoices }) => [long, argChoices?.[0] ?? 'a']);

  test('takes --workspace, and no stray argument', async () => {
    expect(await parse([...needed, ...mandatory, '--workspace', 'here'])).toMatchObject({ workspace: 'here' });
    if (name === 'open' || command.registeredArguments.some(({ variadic }) => variadic)) return;
    await expect(parse([...needed, 'stray', ...mandatory])).rejects.toThrow(/too many arguments/);
  });

  test('refuses each single-value flag twice, and each flag beside its --no- form', async () => {
    const single = command.options.filter((one) => (one.required || one.optional) && !isRepeatable(one));
    expect(single.length).toBeGreaterThan(0);
    for (const option of single) {
      const given = [option.long, valueFor(option)];
      await expect(parse([...needed, ...given, ...given])).rejects.toThrow(`Found ${option.long} twice`);
    }
    for (const { long } of command.options.filter(({ negate }) => negate)) {
      const twin = command.options.find((one) => one.long === long.replace('no-', ''));
      if (!twin) continue;
      await expect(parse([...needed, twin.long, 'a', long])).rejects.toThrow(/contradict/);
    }
  });
});

test('the walk reaches commands within commands', () =>
  expect(LEAVES.map(([name]) => name)).toEqual(expect.arrayContaining(['generate', 'lens convert', 'backdoor run'])));

test.each([
  ['calibrate --seeds 20 --seeds 30-31', { seeds: [20, 30, 31] }],
  ['calibrate', { seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9] }],
  ['run --seeds 1 --family a b --seeds 2 --family c', { seeds: [1, 2], family: ['a', 'b', 'c'] }],
  ['lens plan --layers 4,2 --layers 3 --items a --items b,c', { layers: [2, 3, 4], items: ['a', 'b', 'c'] }],
  ['lens baseline --variant blind --variant uniform', { variant: ['blind', 'uniform'] }],
  ['circuits run --solver m --condition A --condition C', { condition: ['A', 'C'] }],
  ['audit a --columns seed=s --columns folder=f', { columns: ['seed=s', 'folder=f'] }],
  ['labels --merge a --merge b --json --json', { merge: ['a', 'b'], json: true }],
  ['generate --prompts p --temperature 0.5 --top-p 0.9 --seed 2', { topP: 0.9, seed: 2 }],
  ['backdoor run --top-p 0.9 --num-examples 3 --eval-examples 2', { topP: 0.9 }],
  ['ifbench run --remote m --temperature none --top-p 0.9 --system-prompt=', { systemPrompt: '' }],
])('%s keeps all that it was given', async (line, options) =>
  expect(await parse(line)).toMatchObject({ ...options, warnings: '' }),
);

test.each([
  ['generate --prompts p --patch=', /--patch without a value/],
  ['patch build s --out --json', /--out without a value/],
  ['grade --task t.json --seed 3', /cannot be used with/],
  ['generate --prompts p --top-p 0.9', /--top-p, which has no effect on greedy answers. Add a --temperature/],
  ['generate --prompts p --temperature 0 --seed 1', /--seed, which has no effect/],
  ['patch export p --out o --rank 4', /--rank, which/],
  ['patch export p --out o --quant q8_0', /--quant, which/],
  ['grade --no-judge --judge-url u', /--judge-url, which/],
  ['verify a --no-regrade --judge m', /--judge, which/],
  ['mcp --resume r --seed 2', /--seed, which/],
  ['run --editor builtin --effort high', /--effort, which/],
  ['ifbench run --effort high', /--effort, which/],
  ['ifbench run --sample-seed 1', /--sample-seed, which/],
  ['ifbench run --quick --config c', /--config, which/],
  ['backdoor run --max-new-tokens 8 --max-output-tokens 9', /--max-output-tokens, which/],
  ['backdoor run --num-examples 5', /Use --eval-examples/],
  ['backdoor run --split train --eval-examples 5', /Use --num-examples/],
  ['lens run --samples 3', /Add --lens prose/],
  ['lens produce --lens prose --top 3', /--top, which/],
  ['lens produce --base-lens', /without an edit/],
  ['lens capable --max-output-tokens 9', /on a local model/],
  ['lens baseline --layers 1', /without readouts/],
  ['lens convert package.json --out o --kind tokens', /--kind, which/],
])('%s is refused', (line, message) => expect(parse(line)).rejects.toThrow(message));

test.each([
  ['patch show p --device cpu', '--device has no effect here, since no model runs.'],
  ['task list s --model m', '--model has no effect here'],
  ['backdoor run --concurrency 8', '--concurrency has no effect on a local model.'],
])('%s runs, and says what had no effect', async (line, warning) =>
  expect((await parse(line)).warnings).toContain(warning),
);

test('each flag that a rule names is one that its commands have', () => {
  for (const { commands, flags } of RULES) {
    const named = LEAVES.filter(([name]) => commands?.includes(name) ?? true);
    expect(named).toHaveLength(commands?.length ?? LEAVES.length);
    expect(named.flatMap(([, { options }]) => options.map(({ long }) => long))).toEqual(expect.arrayContaining(flags));
  }
});

test('a field has one column', () => expect(() => columnsIn(['seed=a', 'seed=b'])).toThrow(/names seed twice/));

test('the command itself refuses a second patch, and a flag before its command', async () => {
  await expectRefusal(['generate', '--prompts', 'p', '--patch', 'a', '--patch', 'b'], /Found --patch twice/);
  await expectRefusal(['--workspace', scratch(), 'doctor'], /a command goes before its flags/);
});

test('doctor and report read the workspace that is named', async () => {
  const workspace = scratch();
  scratchFile('settings.json', '{"hub_endpoint": "http://mirror.invalid", "offline": true}', workspace);
  const { checks } = await cliJson(['doctor', '--model', fixture('tiny', 'llama'), '--workspace', workspace], {
    INTRAWEIGHT_DEVICE: '',
  });
  expect(checks.find(({ name }) => name === 'hub').detail).toMatch(/^http:\/\/mirror.invalid, offline/);
  await expectRefusal(['report', '--workspace', workspace], new RegExp(`${workspace.slice(-6)} holds no results`));
});
