// The fixtures are torch's own, from test/oracle/layouts.py.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { unzipSync, zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { unzip } from '../../main/review/rollouts/unzip';
import { readTensorFile } from '../../main/tensor/tensor-file';
import { fixture, scratch, scratchFile } from '../support/files';

const byName = async (path) =>
  Object.fromEntries((await readTensorFile(path, 1e6)).map(({ name, ...tensor }) => [name, tensor]));
const read = (bytes) => byName(scratchFile('x.bin', bytes));
const bytesOf = (name) => readFileSync(fixture('torch', name));
const latin1 = (text) => Buffer.from(text, 'latin1');

const MEMBERS = unzipSync(bytesOf('zip.bin'));
const zipWith = (changes, level = 0) =>
  zipSync(Object.fromEntries(Object.entries({ ...MEMBERS, ...changes }).filter(([, bytes]) => bytes)), { level });
const pickled = (opcodes) => zipWith({ 'zip/data.pkl': latin1(`\x80\x02${opcodes}.`) });

function farZip() {
  const file = bytesOf('zip64.bin');
  const locator = file.lastIndexOf('PK\x06\x07', undefined, 'latin1');
  return file.fill(0x7f, locator + 8, locator + 16);
}

test('a zip of rollouts that points past 2^53 is refused too', () =>
  expect(unzip(scratchFile('far.zip', farZip()), scratch(), {})).rejects.toThrow(/is a damaged zip/));

const text = (value) => `U${String.fromCharCode(value.length)}${value}`;
/** A view of the 24 floats in storage 0. Its offset, shape and strides are given as opcodes. */
const view = (layout) =>
  `ctorch._utils\n_rebuild_tensor\n((${text('storage')}ctorch.cuda\nFloatStorage\n${text('0')}${text('cuda:0')}K\x18tQ${layout}tR`;

test.each(['zip.bin', 'zip64.bin', 'protocol-4.bin', 'before-1.6.bin'])('%s holds what torch loads', async (name) => {
  expect(await byName(fixture('torch', name))).toEqual(await byName(fixture('torch', 'expected.safetensors')));
});

test("Python 2's ordered dicts and strings are read", async () => {
  const { w } = await read(
    pickled(`ccollections\nOrderedDict\n]](${text('w')}${view('K\x05K\x02\x85K\x03\x85')}ea\x85R`),
  );
  expect([...new Float32Array(w.bytes.buffer)]).toEqual([5, 8]);
});

test('a pickle that would run something is refused, and nothing is run', async () => {
  const mark = join(scratch(), 'ran');
  const command = `X${String.fromCharCode(mark.length + 6)}\0\0\0touch ${mark}\x85R`;
  for (const name of ['cos\nsystem\n', `\x8c\x02os\x8c\x06system\x93`]) {
    await expect(read(pickled(name + command))).rejects.toThrow(/asks Python for "os.system"; expected only plain/);
    await expect(read(latin1(`\x80\x02${name}${command}.`))).rejects.toThrow(/"os.system"/);
  }
  expect(existsSync(mark)).toBe(false);
});

test.each([
  ['a pointer', latin1('version https://git-lfs.github.com/spec/v1'), /git lfs pull/],
  ['an empty file', latin1(''), /neither a zip nor a pickle/],
  ['a cut zip', bytesOf('zip.bin').subarray(0, 3000), /zip is cut short/],
  ['a zip that points past 2^53', farZip(), /zip is cut short or damaged/],
  ['a cut older file', bytesOf('before-1.6.bin').subarray(0, -1), /it is cut short/],
  ['a plain pickle', latin1('\x80\x02}.'), /torch.save did not write/],
  ['a compressed zip', zipWith({}, 6), /is compressed/],
  ['another byte order', zipWith({ 'zip/byteorder': latin1('big') }), /big-endian/],
  ['TorchScript', zipWith({ 'zip/constants.pkl': latin1('.') }), /TorchScript/],
  ['a lost storage', zipWith({ 'zip/data/0': undefined }), /lacks the values of "grid"/],
  ['a short storage', zipWith({ 'zip/data/0': new Uint8Array(95) }), /"grid" is \[4, 6\].*too few values/],
  ['a view past the end', pickled(`}${text('w')}${view('K\x15K\x02\x85K\x03\x85')}s`), /too few values/],
  ['a backward view', pickled(`}${text('w')}${view('K\0K\x02\x85J\xff\xff\xff\xff\x85')}s`), /needs a storage/],
  ['one value as billions', pickled(`}${text('w')}${view('K\0J\xff\xff\xff\x7f\x85K\0\x85')}s`), /too few values/],
  ['more than the limit', pickled(`}${text('w')}${view('K\0J\0\0\x10\0\x85K\0\x85')}s`), /the limit is 1/],
  ["a trainer's state", pickled(`}${text('state_dict')}}s`), /entries such as "state_dict", and none is a tensor/],
  ['a list', pickled(']'), /no dict of tensors/],
  ['endless objects', pickled('N'.repeat(1e6)), /too many objects/],
])('%s is refused', (_, bytes, message) => expect(read(bytes)).rejects.toThrow(message));
