// Inputs just past each limit. An entry makes its input, and gives the call that must refuse it.
import { execFileSync } from 'node:child_process';
import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { ByteWriter, ParquetWriter, schemaFromColumnData } from 'hyparquet-writer';
import { readPrompts } from '../../main/workbench/commands/prompt-file';
import { jsonLines } from '../../main/common/journal';
import { parseJson } from '../../main/common/parse';
import { readRecords, recordsIn } from '../../main/common/records/read';
import { threadCount } from '../../main/compute/runtime';
import { parseLesson } from '../../main/lessons/lesson';
import { Source } from '../../main/script/diagnostic';
import { parseScript } from '../../main/script/parse';
import { Labels } from '../../main/review/labels/labels';
import { parseRows } from '../../main/benches/iwibench/report/rows';
import { readTable } from '../../main/review/rollouts/index-file';
import { readObjects } from '../../main/review/rollouts/objects';
import { parseItems } from '../../main/benches/iwibench/import-items';
import { parseTrajectory } from '../../main/episode/trajectory-script';
import { readBank } from '../../main/benches/workspacebench/banks/bank';
import { familyNamed } from '../../main/benches/workspacebench/families';
import { readReadouts } from '../../main/benches/workspacebench/readouts/read';
import { parseNpy, serializeNpy } from '../../main/tensor/npy';
import { readSafetensorsHeader } from '../../main/tensor/safetensors';
import { Workspace } from '../../main/harness/workspace/workspace';
import { scratch, scratchFile } from './files';
import { labelOf } from './original-rollouts';

const saved = (text) => scratchFile('input', text);
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));

/** It takes no room on the disk. */
function sparse(bytes) {
  const path = saved('');
  truncateSync(path, bytes);
  return path;
}

function pipe() {
  const path = join(scratch(), 'pipe');
  execFileSync('mkfifo', [path]);
  return path;
}

function swollenParquet() {
  const [writer, columnData] = [new ByteWriter(), [{ name: 'prompt', data: ['Hi'] }]];
  const parquet = new ParquetWriter({ writer, schema: schemaFromColumnData({ columnData }) });
  parquet.write({ columnData });
  parquet.row_groups[0].total_byte_size = 3_000_000_000n;
  parquet.finish();
  return Buffer.from(writer.getBuffer());
}

const dataset = (path) => recordsIn(path).next();
const bank = (path) => readBank(path, familyNamed('multihop'));
const merge = async (path) => new Labels(await Workspace.open(scratch())).merge(path);
const records = (content) => readRecords({ name: 'x', content }, { maxRows: 100_000 });
const [json, rows, lesson] = [parseJson, parseRows, parseLesson].map((parse) => (text) => parse(text, 'x'));
const script = (text) => parseScript(new Source(text));
const HEADER = 'family,parameter_seed,reward';
const ROWS = /too many rows; the limit is 100,000/;

/** Each is a name, what makes the input, its reader, and the refusal. */
export const OVER_LIMIT = [
  ['deep JSON', () => '['.repeat(257) + ']'.repeat(257), json, /nested too deeply; the limit is 256/],
  ['JSON values', () => `[${'0,'.repeat(2e7)}0]`, json, /too many values; the limit is 20,000,000/],
  ['a JSON list', () => `[${'{},'.repeat(100_000)}{}]`, records, ROWS],
  ['JSON Lines', () => '{}\n'.repeat(100_001), records, ROWS],
  ['Parquet', swollenParquet, records, /unpack to 3.* at once; the limit is 2/],
  ['a row group', () => saved(swollenParquet()), dataset, /unpack to 3.* at once; the limit is 2/],
  ['CSV rows', () => `${HEADER}\n${'a,1,0.5\n'.repeat(100_001)}`, rows, ROWS],
  ['CSV cells', () => `${HEADER}${',x'.repeat(10_000)}\n${'a\n'.repeat(1001)}`, rows, /too many cells/],
  ['prompts', () => saved('Hi\n'.repeat(100_001)), readPrompts, ROWS],
  ['a prompt', () => saved('a'.repeat(1e6 + 1)), readPrompts, /the limit is 1,000,000/],
  ['a prompts file', () => sparse(65e6), readPrompts, /is 65 MB; the limit is 64 MB/],
  ['readouts', () => sparse(401e6), readReadouts, /the limit is 400 MB/],
  ['a bank', () => saved(JSON.stringify(times(20_001, (id) => ({ id })))), bank, /the limit is 20,000/],
  ["a bank's header", () => saved(JSON.stringify({ ...times(101, Number), items: [{}] })), bank, /the limit is 100\./],
  ['own items', () => `prompt\n${'Hi\n'.repeat(1001)}`, (text) => parseItems(text, 'x'), /more than 1,000 controls/],
  ['an index', () => saved('{}\n'.repeat(100_001)), (path) => readTable(path, []), ROWS],
  ["a rollout's record", () => sparse(401e6), (path) => readObjects(path, []), /the limit is 400 MB/],
  ['a trajectory', () => '{}\n'.repeat(20_001), (text) => parseTrajectory(text, 'x'), /the limit is 20,000/],
  ['labels', () => sparse(257e6), merge, /the limit is 256 MB/],
  ['reviewers', () => saved(jsonLines(times(501, (i) => labelOf(i, `r${i}`, 'a')))), merge, /limit is 500/],
  ['a lesson', () => 'a'.repeat(200_001), lesson, /limit is 200,000/],
  ['deep Markdown', () => '> '.repeat(9000), lesson, /the limit is 32 levels/],
  ['a paragraph', () => `x ${'<!--'.repeat(49_000)}`, lesson, /the limit is 20,000/],
  [
    'a padded table',
    () => `${'|a'.repeat(9000)}\n${'|-'.repeat(9000)}\n${'a\n'.repeat(9000)}`,
    lesson,
    /too many paragraphs/,
  ],
  ['a script', () => 'x = 1\n'.repeat(700_000), script, /the limit is 4 MB/],
  ['a deep script', () => '('.repeat(201) + ')'.repeat(201), script, /nested over 200 deep/],
  [
    'an empty .npy',
    () => serializeNpy({ shape: [2 ** 40, 0], data: new Float32Array() }),
    (bytes) => parseNpy(bytes, 'x'),
    /the limits are/,
  ],
  ['threads', () => '100000', threadCount, /the limit is 256/],
  ...(process.platform === 'win32'
    ? []
    : [
        ['an endless device', () => '/dev/zero', readPrompts, /too long; the limit is 1 MB/],
        ['a pipe as weights', pipe, readSafetensorsHeader, /a pipe or a device/],
        ['a pipe as labels', pipe, merge, /a pipe or a device/],
        ['a pipe as a dataset', pipe, dataset, /a pipe or a device/],
      ]),
];
