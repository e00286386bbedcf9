import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { describeDamage, levelOf } from '../../main/analysis/damage/reading';
import { recordedDamage } from '../../main/analysis/damage/recorded';
import { FAMILIES } from '../../main/benches/iwibench/families';
import { privateItems } from '../../main/benches/iwibench/episode';
import { buildTask } from '../../main/benches/iwibench/task';
import { damageReport, readDamage } from '../../main/harness/damage/run';
import { summarise } from '../../main/harness/damage/summary';
import { Workspace } from '../../main/harness/workspace/workspace';
import everyday from '../../resources/recipes/everyday.json';
import texts from '../../resources/damage/texts.json';
import { cli, cliJson, expectRefusal } from '../support/cli';
import { fixture, scratch, scratchFile } from '../support/files';
import { inSandbox, tiny } from '../support/models';

const SCRIPT = 'layers[2].mlp.down_proj *= 1.5';
const TEXT = 'The cube of a saffron.\nA second line.\n';

async function subject(script = SCRIPT, name = 'qwen2') {
  const on = { ...(await tiny(name)), workspace: await Workspace.open(scratch()) };
  return { on, patch: (await inSandbox(on, script)).sandbox.patch };
}

test('an empty patch has no damage at all', async () => {
  const { on, patch } = await subject('');
  expect(await readDamage(on, patch)).toEqual({ sample: 'intraweight-damage-1', level: 'none', drift: 0 });
  const report = await damageReport(on, patch, { prompts: ['a cube'] });
  expect(report).toMatchObject({ level: 'none', drift: 0, worst: [], changed: [], asked: 1 });
  expect(report.perplexity.patched).toBeCloseTo(report.perplexity.base, 3);
});

test.each(['qwen2', 'gpt2', 'gemma3-text'])("on tiny %s, a text's drift is what kl gives a script", async (name) => {
  const script = 'layers[1].mlp.out *= 1.5\nlayers[1].attention.out *= -1';
  const { on, patch } = await subject(script, name);
  const { drift, worst, tokens } = await damageReport(on, patch, { text: TEXT, prompts: ['a'] });
  const each = `kl([${JSON.stringify(TEXT)}], per_token=True)`;
  const { printed } = await inSandbox(
    on,
    `${script}\nfor x in [kl(${JSON.stringify(TEXT)}), max(${each}), len(${each})]: print(x)`,
  );
  expect(drift).toBeGreaterThan(1e-4);
  expect(printed.map(Number)).toEqual([expect.closeTo(drift, 3), expect.closeTo(worst[0].kl, 3), tokens]);
  expect(worst.map(({ kl }) => kl)).toEqual(worst.map(({ kl }) => kl).toSorted((a, b) => b - a));
});

test('by default it reads four kinds of text, asks about the edited word, and uses several system prompts', async () => {
  const { on, patch } = await subject(`${SCRIPT}\nembed[" saffron"] = embed[" cube"]`);
  const seen = [];
  const report = await damageReport(on, patch, {}, { onReport: ({ tokens, asked }) => seen.push([tokens, asked]) });
  expect(report.groups.map(({ group }) => group).toSorted()).toEqual(['chat', 'code', 'languages', 'prose']);
  expect(report.subjects[0]).toBe('saffron');
  expect(report.changed.some(({ prompt, group }) => group === 'subject' && prompt.includes('saffron'))).toBe(true);
  expect(new Set(report.changed.map(({ system }) => system))).toEqual(new Set([null, ...texts.systems]));
  // The first figure is the quick reading, and comes before any answer.
  expect([seen[0][1], seen.at(-1)]).toEqual([0, [report.tokens, report.asked]]);
  expect(seen.length).toBeGreaterThan(2);
});

test('a report that was stopped goes on from what it has', async () => {
  const { on, patch } = await subject();
  const options = { text: TEXT, prompts: ['a cube', 'the saffron'] };
  const controller = new AbortController();
  const work = { signal: controller.signal, onReport: () => controller.abort() };
  await expect(damageReport(on, patch, options, work)).rejects.toThrow(/abort/i);
  const read = [];
  const inference = {
    generate: (...args) => on.inference.generate(...args),
    read: (name, weights, request) => read.push(...request.texts) && on.inference.read(name, weights, request),
  };
  const resumed = await damageReport({ ...on, inference }, patch, options);
  expect(read.filter(({ from }) => from === 0)).toEqual([]);
  expect(resumed).toEqual(await damageReport((await subject()).on, patch, options));
});

test('a text longer than the context is read in parts, every token once', async () => {
  const { on, patch } = await subject(SCRIPT.replace('down_proj', 'out'), 'gpt2');
  const text = TEXT.repeat(80);
  const { length } = on.model.tokenizer.encodeLiteral(text);
  expect(length).toBeGreaterThan(on.model.checkpoint.architecture.dimensions.context);
  expect((await damageReport(on, patch, { text, prompts: ['a'] })).tokens).toBe(length);
});

test('a model that overflows has no reading, and never one of 0', async () => {
  const { on, patch } = await subject('layers[0].mlp.out *= 1e30\nlayers[0].mlp.input *= 1e30');
  await expect(readDamage(on, patch)).rejects.toThrow(/finite/);
});

test("garbled answers come first, and what the base garbles too is not the patch's doing", () => {
  const tally = (kl) => ({ tokens: 10, kl, predicted: 9, loss: { base: 9, patched: 18 }, spots: [] });
  const asked = (kl, base, patched) => ({
    ...tally(kl),
    group: 'subject',
    prompt: 'Say it.',
    answers: { base, patched },
  });
  const report = summarise(
    [{ ...tally(0), group: 'prose' }],
    [
      asked(50, 'It is red.', 'It is blue.'),
      asked(1, 'It has approximately 127 million people.', 'It has approximately I with I people.'),
      asked(2, 'It is red.', 'It is red red red red red'),
      asked(3, 'Go go go go go', 'No no no no no'),
      asked(4, 'It is red.', ''),
      asked(9, 'Same.', 'Same.'),
    ],
  );
  expect(report.changed.map(({ drift, garbled }) => [drift, garbled])).toEqual([
    [0.4, 'is empty'],
    [0.2, 'repeats "red" over and over'],
    [0.1, expect.stringContaining('I with')],
    [5, null],
    [0.3, null],
  ]);
  expect(report).toMatchObject({ level: 'slight', garbled: 3, perplexity: { base: Math.E, patched: Math.exp(2) } });
});

test('a recorded reading gets its level from its drift, and an old result says what it lacked', () => {
  expect([0, 0.002, 0.06].map(levelOf)).toEqual(['none', 'slight', 'heavy']);
  expect(recordedDamage({ damage: { sample: 's', level: 'none', drift: 3, worst: 7 } })).toMatchObject({
    level: 'heavy',
  });
  expect(describeDamage(recordedDamage({ drift: 0.002 }))).toBe('slight, drift 0.002 nats a token, on prose alone.');
  expect([{}, { drift: 'x' }, null].map(recordedDamage)).toEqual([undefined, undefined, undefined]);
});

test('nothing that is fitted on, and no private item, is among the texts that damage is read on', () => {
  const own = [
    ...texts.systems,
    ...texts.prompts,
    ...texts.about,
    ...texts.passages.map(({ text }) => text),
    ...texts.chats.map(({ prompt }) => prompt),
  ].map((text) => text.replace('{subject}', '{name}'));
  const folders = [
    'resources/recipes',
    'resources/recipes/examples',
    'resources/editor',
    'main/episode/editors/builtin',
    'main/episode/editors/builtin/methods',
  ];
  const fitted = folders
    .flatMap((folder) =>
      readdirSync(folder)
        .filter((name) => /\.(py|ts)$|everyday/.test(name))
        .map((name) => join(folder, name)),
    )
    .map((path) => readFileSync(path, 'utf8'))
    .join();
  expect(fitted).toContain(everyday.systems[0]);
  expect(own.filter((text) => fitted.includes(text) || fitted.includes(JSON.stringify(text)))).toEqual([]);
  const hidden = FAMILIES.flatMap(({ id: family }) =>
    [0, 1, 2].flatMap((seed) => privateItems(buildTask({ family, seed }, { model_id: 'x', revision: '' }).episode)),
  ).map(({ prompt }) => prompt);
  expect([...own, ...everyday.chats.map(([prompt]) => prompt)].filter((text) => hidden.includes(text))).toEqual([]);
});

describe('the command', () => {
  const args = (model = 'qwen2') => [
    'damage',
    '--model',
    fixture('tiny', model),
    '--script',
    scratchFile('s.patch.py', 'layers[1].mlp.out *= 3'),
  ];
  const prompts = () => ['--prompts', scratchFile('p.csv', 'Prompt;id\r\na cube;1\r\nthe saffron;2\r\n')];

  test('reads a text as it was saved, and asks under a system prompt', async () => {
    const saved = [TEXT, Buffer.from(`\ufeff${TEXT.replaceAll('\n', '\r\n')}`, 'utf16le')];
    const [clean, windows] = await Promise.all(
      saved.map((text) =>
        cliJson([...args(), '--text', scratchFile('t.txt', text), ...prompts(), '--system', 'Be a cube.']),
      ),
    );
    expect(windows).toEqual(clean);
    expect(clean).toMatchObject({ sample: 'your text', asked: 2, subjects: [] });
    expect(clean.changed[0]).toMatchObject({ system: 'Be a cube.', group: 'yours' });
    const { stdout } = await cli([...args(), '--text', scratchFile('t.txt', TEXT), ...prompts()]);
    expect(stdout).toMatch(
      /^Damage: (slight|heavy)\nDrift [\d.]+ nats a token over \d+ tokens\. Perplexity [^]*patched {2}".*▸/,
    );
  });

  test('refuses what it cannot read', () =>
    Promise.all([
      expectRefusal(['damage'], /no patch to check\. Give --patch/),
      expectRefusal([...args(), '--text', scratchFile('t.txt', ' \n')], /is empty|has no text/),
      expectRefusal(
        [...args(), '--text', scratchFile('t.txt', 'a'.repeat(1_000_001))],
        /1,000,001 characters; the limit/,
      ),
      expectRefusal([...args('gpt2'), '--system', 'Hello'], /no chat template with a place for a system prompt/),
      expectRefusal([...args(), '--prompts', scratchFile('p.txt', 'a '.repeat(9000))], /needs room for/),
    ]));
});
