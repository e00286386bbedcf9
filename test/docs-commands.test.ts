// Runs the commands of each section of the manual in order, in an empty folder. Stand-ins replace only the model, servers, and what would take long.
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { jsonLines } from '../main/common/journal';
import { calibrateOnce } from './support/calibrated';
import { launch } from './support/cli';
import { fakeLlm, SOLUTION, solved, TASK } from './support/fake-llm';
import { fixture, scratch, scratchFile } from './support/files';
import { casesOf, SMALL_MODEL, WITH_DEFAULT_MODEL } from './support/models';
import { HAS_REDIS, startRedis } from './support/redis';

const TINY = fixture('tiny', 'qwen2');
const pages = [
  'README.md',
  ...readdirSync('docs', { recursive: true })
    .filter((name) => name.endsWith('.md'))
    .map((name) => join('docs', name)),
];

const commandsIn = (text) =>
  [...text.matchAll(/```sh\n([^]*?)```/g)]
    .flatMap(([, block]) => block.replaceAll('\\\n', ' ').split('\n'))
    .flatMap((line) => /^npx intraweight (.*?)(?: +[#>&].*)?$/.exec(line)?.[1].replace(/ +/g, ' ') ?? []);

const LABEL = {
  format: 'intraweight.label.v1',
  id: 'a'.repeat(16),
  rollout: 'b'.repeat(16),
  trace_id: null,
  reviewer: 'second',
  verdict: 'accept',
  tags: [],
  note: '',
  cites: [],
  blind: false,
  time: '2026-01-01T00:00:00.000Z',
};

/** The files that the pages take their readers to have. */
function readersFolder(script) {
  const folder = scratch();
  const files = {
    ...Object.fromEntries(['alias', 'avoid', 'edit', 'cut'].map((name) => [`${name}.patch.py`, script])),
    'alias.safetensors': solved.bytes,
    'task.json': JSON.stringify(TASK),
    'facts.csv': 'prompt,subject,to,truth\nthe old doctor is a,doctor,cube,square\n',
    'answer.json': '{"patch": []}',
    'mine.md': readFileSync('resources/lessons/1-one-weight.md'),
    'second-reviewer.jsonl': jsonLines([LABEL]),
  };
  for (const [name, content] of Object.entries(files)) scratchFile(name, content, folder);
  cpSync(fixture('bf16-rollout'), join(folder, 'rollouts'), { recursive: true });
  return folder;
}

/** Each is a pattern in a command, and what takes its place. */
const SHORTER = [
  [/^catalogue .*/, '$& --family alias_acquisition --seeds 0'],
  [/^(task list .*) --partition test/, '$1 --partition train'],
  [/^calibrate .*/, (command) => `${command.replace(/ --model \S+/, '')} --family alias_acquisition --seeds 0`],
  [/^ifbench run .*/, '$& --num-examples 2 --max-new-tokens 4'],
  [/^backdoor run .*/, '$& --eval-examples 2 --max-new-tokens 4'],
  [/--port \d+/, '--port 0'],
  [/--mode test/, '$& --data own'],
  [/^circuits run .*/, '$& --family rule_recovery'],
  [/^(run .*) --partition test --episodes 5/, '$1'],
  [/^run (?!.*--family).*/, '$& --family alias_acquisition --seed 0'],
  [/^lens run .*/, '$& --limit 2'],
  [/^trace .*/, '$& --estimate'],
  [/patch import finetuned --model BASE/, 'patch import patched'],
];

const SMALLER = [
  // A task of one's own has no other wordings.
  [/^(run .*) --new-wordings/, '$1'],
  [/^(grade|run|task show)(.*) --family \w+ --seed \d+/, '$1$2 --task task.json'],
  [/^lens run .*/, '$& --no-gate'],
  [
    /^(grade|run|task show|patch|damage|facts run|calibrate|worker|serve|lens run|(ifbench|backdoor) run(?!.*--remote)).*/,
    `$& --model ${TINY}`,
  ],
];

/** A catalogue needs a model that passes a calibration. */
const ON_SMALL_MODEL = [
  [/^(catalogue|grade) .*/, `$& --model ${SMALL_MODEL}`],
  [/360M/, '135M'],
];

/** Each is a section's name, and its commands. */
const sections = pages
  .flatMap((page) =>
    readFileSync(page, 'utf8')
      .split(/^(?=## )/m)
      .map((text) => [`${page} (${/^#+ (.*)/.exec(text)[1]})`, commandsIn(text)]),
  )
  .filter(([, commands]) => commands.length > 0);

// A catalogue has a test file of its own, and takes a minute to build.
const buildsCatalogue = ([, commands]) => commands.some((command) => command.startsWith('catalogue '));
const run = casesOf(
  sections.filter((section) => !buildsCatalogue(section)),
  sections.filter(buildsCatalogue),
);

test.for(run)('the commands of %s run', { timeout: 1_200_000 }, async ([, commands], { skip }) => {
  const uses = (name) => commands.some((command) => command.startsWith(`${name} `));
  const needsRedis = commands.some((command) => command.includes('redis://'));
  skip(needsRedis && !HAS_REDIS);
  const isCatalogue = uses('catalogue');
  const asWritten = WITH_DEFAULT_MODEL && !uses('patch import');
  if (isCatalogue && !asWritten) await calibrateOnce();
  const cwd = readersFolder(asWritten ? 'embed[" saffron"] = embed[" cube"]' : isCatalogue ? '' : SOLUTION);
  // One reply serves a circuit's solver, and a judge that finds none of the facts.
  const { url } = await fakeLlm((_turn, _results, requests) => {
    const ids = String(requests.at(-1).body.messages?.at(-1).content).match(/(?<="id":")\d{5}[a-h]/g) ?? [];
    const findings = ids.map((id) => ({ id, verdict: 'absent', quote: '' }));
    return { text: JSON.stringify({ findings, patch: [] }) };
  });
  const servers = [
    [/http:\/\/localhost:8080\/v1|\bURL\b/, url],
    [/redis:\S+/, needsRedis && (await startRedis()).url],
  ];
  const standIns = [...SHORTER, ...servers, ...(asWritten ? [] : isCatalogue ? ON_SMALL_MODEL : SMALLER)];
  // GGUF has no place for that tiny model's short window.
  if (commands.some((command) => command.includes('--as gguf'))) standIns.push([TINY, fixture('tiny', 'qwen3')]);
  for (const command of commands) {
    const args = standIns
      .reduce((text, [pattern, standIn]) => text.replace(pattern, standIn), command)
      .match(/"[^"]*"|\S+/g)
      .map((word) => word.replace(/^"(.*)"$/, '$1'));
    const stays = ['worker', 'serve'].includes(args[0]);
    const { child, output, ended } = launch(args, {}, cwd);
    onTestFinished(() => void child.kill('SIGKILL'));
    const started = new Promise((resolve) =>
      [child.stdout, child.stderr].forEach((stream) =>
        stream.on('data', (text) => stays && text.includes('Ctrl-C') && resolve({ code: 0 })),
      ),
    );
    expect((await Promise.race([ended, started])).code, `${command}\n${output.stderr}`).toBe(0);
  }
});

test('every link between pages leads to a file, and to a heading there', () => {
  const anchorsOf = (page) =>
    [...readFileSync(page, 'utf8').matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = pages.flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)/g)].flatMap(
      ([link, file, anchor]) => {
        const target = file ? join(page, '..', file) : page;
        return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${page}: ${link}`;
      },
    ),
  );
  expect(broken).toEqual([]);
});
