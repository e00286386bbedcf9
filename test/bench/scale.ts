// Each reader at a usual size and at ten times that, and how long each refusal takes. Times are CPU seconds.
import { join } from 'node:path';
import { GCProfiler, getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { checkInstruction } from '../../main/benches/ifbench/check';
import { parseRows } from '../../main/benches/iwibench/report/rows';
import { summarise } from '../../main/benches/iwibench/report/summary';
import { OWN_BANKS } from '../../main/benches/workspacebench/banks/bank-folder';
import { jsonLines } from '../../main/common/journal';
import { readRecords } from '../../main/common/records/read';
import { Workspace } from '../../main/harness/workspace/workspace';
import { parseLesson } from '../../main/lessons/lesson';
import { auditRollout } from '../../main/review/audit/audit';
import { agreement } from '../../main/review/labels/agreement';
import { Labels } from '../../main/review/labels/labels';
import { loadRollout } from '../../main/review/rollouts/load';
import { scan } from '../../main/review/rollouts/scan';
import { timelineOf } from '../../main/review/timeline/timeline';
import { parseNpy, serializeNpy } from '../../main/tensor/npy';
import { parseSafetensors, serializeSafetensors } from '../../main/tensor/safetensors';
import { parsePrompts } from '../../main/workbench/commands/prompt-file';
import { cpuSeconds } from '../fuzz/property';
import { readJson, scratch, scratchFile } from '../support/files';
import { EMBED, inSandbox, tiny } from '../support/models';
import { labelOf, originalRollout, traceLine, writeFiles } from '../support/original-rollouts';
import { OVER_LIMIT } from '../support/over-limit';
import { judged } from '../support/workspacebench';

setFlagsFromString('--expose-gc');
const collect = runInNewContext('gc');

/** The heap and its buffers are fullest just before a collection. */
async function costOf(job) {
  collect();
  collect();
  const [{ used_heap_size, external_memory }, profiler] = [getHeapStatistics(), new GCProfiler()];
  profiler.start();
  const start = cpuSeconds();
  const count = await job();
  const seconds = cpuSeconds() - start;
  collect();
  const sizes = profiler
    .stop()
    .statistics.map(({ beforeGC: { heapStatistics: heap } }) => heap.usedHeapSize + heap.externalMemory);
  return { count, seconds, bytes: Math.max(...sizes) - used_heap_size - external_memory };
}

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const entriesAt = async (path) => (await scan(path, { unpackInto: join(scratch(), 'unpacked') })).entries;
const llama = await tiny();
const multihop = readJson(OWN_BANKS, 'multihop.json');

/** Each is a name, the usual size, what makes an input of a size, and a job that gives that size back. */
const JOBS = [
  [
    'Tensors in a safetensors header',
    1000,
    (n) =>
      serializeSafetensors(
        times(n, (i) => ({ name: `t${i}`, dtype: 'F32', shape: [1], bytes: Buffer.alloc(4) })),
        {},
      ),
    (bytes) => parseSafetensors(bytes, 'x').tensors.size,
  ],
  [
    'Values in a .npy',
    1e6,
    (n) => serializeNpy({ shape: [n], data: new Float32Array(n) }),
    (bytes) => parseNpy(bytes, 'x').data.length,
  ],
  [
    'Writes in a script',
    500,
    (n) => times(n, (i) => `embed[${i % 50}, :4] += [1, 2, 3, ${i}]\n`).join(''),
    async (text) => (await inSandbox(llama, text)).writes.length,
  ],
  [
    'Prompts',
    5000,
    (n) => jsonLines(times(n, (i) => ({ prompt: `What is ${i} and ${i}?` }))),
    async (text) => (await parsePrompts(text, 'x')).length,
  ],
  [
    'Replies, checked',
    1000,
    (n) => Buffer.from(jsonLines(times(n, (i) => ({ response: `Take ${i}. `.repeat(100) })))),
    async (bytes) => {
      const records = await readRecords({ name: 'x', content: bytes }, { maxRows: 100_000 });
      for (const { value } of records)
        await checkInstruction({ id: 'count:numbers', kwargs: { N: 2 } }, value.response);
      return records.length;
    },
  ],
  [
    'Result rows, summarised',
    1000,
    (n) => `editor,family,parameter_seed,reward\n${times(n, (i) => `e${i % 2},f${i % 5},${i >> 1},0.${i}\n`).join('')}`,
    (text) => summarise(parseRows(text, 'x')).editors.reduce((count, { episodes }) => count + episodes, 0),
  ],
  [
    'Traces in a file',
    500,
    (n) => scratchFile('traces.jsonl', times(n, (i) => traceLine(originalRollout(i).trace)).join('')),
    async (path) => (await entriesAt(path)).length,
  ],
  [
    'Patches in one folder',
    200,
    (n) => {
      const files = times(n, (i) => originalRollout(i).session).flatMap((session, i) => [
        [`${i}.safetensors`, session['patch.safetensors']],
        [`${i}.json`, session['patch.json']],
      ]);
      return writeFiles(scratch(), Object.fromEntries(files));
    },
    async (path) => (await entriesAt(path)).length,
  ],
  [
    'Calls in a rollout, audited',
    128,
    (n) => {
      const call = (i) => ({
        tool: 'read_weights',
        request: { tensor: EMBED, selection: [i] },
        reply: { handle: `h${i}` },
      });
      return writeFiles(scratch(), originalRollout(1, { calls: times(n, call) }).published);
    },
    async (path) => {
      const rollout = await loadRollout((await entriesAt(path))[0]);
      await auditRollout(rollout, undefined);
      return timelineOf(rollout).filter(({ role }) => role === 'call').length;
    },
  ],
  [
    'Labels, merged and compared',
    3000,
    (n) => scratchFile('labels.jsonl', jsonLines(times(n, (i) => labelOf(i, `r${i % 4}`, `rollout ${i >> 2}`)))),
    async (path) => {
      const labels = new Labels(await Workspace.open(scratch()));
      await labels.merge(path);
      return 4 * agreement((await labels.all()).labels).overall.n;
    },
  ],
  [
    'Bank items of 20 cells, scored',
    200,
    (n) => {
      const items = times(n, (i) => ({ ...multihop.items[i % multihop.items.length], id: `i${i}` }));
      const cells = items.flatMap(({ id }) =>
        times(20, (layer) => ({ id, layer, pos: -1, tokens: times(10, (i) => `word${i}`) })),
      );
      return [
        scratchFile('bank.json', JSON.stringify({ ...multihop, items })),
        scratchFile('cells.jsonl', jsonLines(cells)),
      ];
    },
    async (paths) => (await judged('multihop', ...paths, { allowMissing: true })).rows.length,
  ],
  [
    'Steps of a lesson',
    6,
    (n) => `# Title\n\n${`## Read\n\n${'Some *words* and `code`.\n\n'.repeat(40)}`.repeat(n)}`,
    (text) => parseLesson(text, 'x').steps.length,
  ],
];

test.each(JOBS)('%s', { timeout: 600_000 }, async (name, usual, make, job) => {
  const costs = [];
  // The larger goes first, so that the smaller isn't charged for compiling.
  for (const size of [10 * usual, usual]) {
    const [input, runs] = [make(size), []];
    for (let i = 0; i < 3; i++) runs.push(await costOf(() => job(input)));
    expect(runs[0].count).toBe(size);
    costs.push(['seconds', 'bytes'].map((key) => Math.min(...runs.map((run) => run[key]))));
  }
  const [[seconds, bytes], usualCost] = costs;
  const [time, memory] = costs[0].map((cost, i) => (cost / usualCost[i]).toFixed(1));
  console.log(
    `${name}, ${usual}: time ×${time} (to ${seconds.toFixed(2)} s), memory ×${memory} (to ${(bytes / 1e6).toFixed(0)} MB)`,
  );
});

test.each(OVER_LIMIT)('refusing %s', async (name, make, read, refusal) => {
  const input = make();
  const { seconds } = await costOf(() => expect(async () => read(input)).rejects.toThrow(refusal));
  console.log(`Refusing ${name}: ${seconds.toFixed(2)} s`);
});
