// Chat templates, shard indexes and archives come from strangers. Rollouts' zips are also in review/import.test.ts.
import { readdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Template } from '@huggingface/jinja';
import { zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { ChatTemplate } from '../../main/model/chat-template';
import { SAFETENSORS } from '../../main/model/checkpoint-files';
import { openFolder } from '../../main/model/open';
import { exportCheckpoint } from '../../main/patch/exchange/export-checkpoint';
import { buildPatch } from '../../main/patch/patch-file';
import { unpack } from '../../main/benches/iwibench/queue/parcel';
import { unzip } from '../../main/review/rollouts/unzip';
import { serializeNpy } from '../../main/tensor/npy';
import { parseNpz } from '../../main/tensor/npz';
import { Weights } from '../../main/tensor/weights';
import { copyOfTiny, fixture, readJson, scratch, scratchFile } from '../support/files';

const NO_LINKS = process.platform === 'win32';

/** Moves a file out of its folder, and leaves a link to it. */
function linkOut(folder, name) {
  const outside = join(scratch(), name);
  renameSync(join(folder, name), outside);
  symlinkSync(outside, join(folder, name));
  return folder;
}

describe('a chat template', () => {
  const messages = [{ role: 'user', content: 'Hello' }];
  const nested = (body) =>
    `{% set r = range(9000) %}{% for a in r %}{% for b in r %}{% for c in r %}${body}{% endfor %}{% endfor %}{% endfor %}`;
  const doubling = (start, twice) =>
    `{% set n = namespace(v=${start}) %}{% for i in range(99) %}{% set n.v = ${twice} %}{% endfor %}{{ n.v }}`;

  test.each([
    ['empty loops', nested(''), /too many steps/],
    ['loops of comments', nested('{# #}'.repeat(9000)), /too many steps/],
    ['loops of text', nested('x'.repeat(9000)), /too many steps|too large/],
    ['much output', `{% for i in range(200) %}${'x'.repeat(9000)}{% endfor %}`, /too large/],
    ['a long range', '{{ range(10 ** 12) | length }}', /too large/],
    ['a range that stands still', '{{ range(0, 1, 0) }}', /must not be zero/],
    ['a doubling string', doubling('"x"', 'n.v ~ n.v'), /too large/],
    ['a doubling list', doubling('[1]', 'n.v + n.v'), /too large/],
    ['a list of itself twice', doubling('[1]', '[n.v, n.v]'), /too large/],
    ['a namespace that holds itself', doubling('1', 'n'), /too large/],
    ['endless recursion', '{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}', /call stack/],
    [
      'branching recursion',
      '{% macro f(n) %}{% if n %}{{ f(n - 1) }}{{ f(n - 1) }}{% endif %}{% endmacro %}{{ f(99) }}',
      /too many steps/,
    ],
    ['a wide indent', '{{ [[1], [2]] | tojson(indent=10 ** 8) }}', /too wide/],
    ['a wide indent, spread', '{{ [[1], [2]] | tojson(**{"indent": 10 ** 8}) }}', /too wide/],
    ['a wide indent of a block', '{% filter indent(10 ** 8) %}a\nb{% endfilter %}', /too wide/],
    ['a long source', 'x'.repeat(200_001), /the limit is 200,000/],
    ['another file', '{% include "config.json" %}', /include/],
    ["JavaScript's own objects", '{{ range.constructor("return process")() }}', /not a function/],
  ])('with %s is stopped', (_, source, reason) =>
    expect(() => new ChatTemplate(source).render({ messages })).toThrow(reason),
  );

  test.each(['llama', 'qwen2', 'qwen3', 'gemma3'])('of %s has room for long conversations', (name) => {
    const source = readFileSync(fixture('tiny', name, 'chat_template.jinja'), 'utf8');
    for (const [turns, length] of [
      [1, 4e6],
      [501, 1000],
    ]) {
      const given = {
        messages: Array.from({ length: turns }, (_, i) => ({
          role: i % 2 ? 'assistant' : 'user',
          content: 'x'.repeat(length),
        })),
        add_generation_prompt: true,
        date_string: '1 Jan 2025',
      };
      expect(new ChatTemplate(source).render(given) === new Template(source).render(given)).toBe(true);
    }
  });

  test('that is stopped gets a message, and its model still takes raw text', async () => {
    const folder = copyOfTiny();
    scratchFile('chat_template.jinja', '{{ range(10 ** 12) }}', folder);
    const { tokenizer } = await openFolder(folder);
    expect(() => tokenizer.encodeChat('a')).toThrow(/chat template failed \(it builds too large a value\).*--raw/);
    expect(tokenizer.encodeLiteral('a')).not.toEqual([]);
  });

  test.skipIf(NO_LINKS)("can't be a link to another file", () =>
    expect(openFolder(linkOut(copyOfTiny(), 'chat_template.jinja'))).rejects.toThrow(/link out of its folder/),
  );
});

describe('a shard index', () => {
  const SHARD = 'model-00001-of-00003.safetensors';

  function naming(names) {
    const folder = copyOfTiny('qwen2');
    const { weight_map } = readJson(folder, SAFETENSORS.index);
    scratchFile(SAFETENSORS.index, JSON.stringify({ weight_map: { ...weight_map, ...names } }), folder);
    return openFolder(folder);
  }

  test.each([`../${SHARD}`, `..\\${SHARD}`, `C:${SHARD}`, fixture('tiny', 'qwen2', SHARD), 'config.json', ''])(
    "can't name %j",
    (name) => expect(naming([name])).rejects.toThrow(/expected a .safetensors file in the same folder/),
  );

  test('has a limit on its shards', () =>
    expect(naming(Array.from({ length: 5000 }, (_, i) => `${i}.safetensors`))).rejects.toThrow(/limit is 4,096/));

  test.skipIf(NO_LINKS)("can't name a link out of its folder", () =>
    expect(openFolder(linkOut(copyOfTiny('qwen2'), SHARD))).rejects.toThrow(/link out of its folder/),
  );
});

test.skipIf(NO_LINKS)('an export takes along no file that a link leads out to', async () => {
  const { checkpoint, identity } = await openFolder(linkOut(copyOfTiny(), 'generation_config.json'));
  const [patch, out] = [buildPatch(new Weights(checkpoint), identity), scratch()];
  await expect(exportCheckpoint(checkpoint, patch, join(out, 'm'))).rejects.toThrow(/link out of its folder/);
  expect(readdirSync(out)).toEqual([]);
});

test.skipIf(NO_LINKS)("a folder of links to another checkpoint's files opens and exports", async () => {
  const [base, variant, out] = [fixture('tiny', 'qwen2'), scratch(), join(scratch(), 'm')];
  for (const name of readdirSync(base)) symlinkSync(join(base, name), join(variant, name));
  const { checkpoint, identity } = await openFolder(variant);
  await exportCheckpoint(checkpoint, buildPatch(new Weights(checkpoint), identity), out);
  expect(readdirSync(out)).toEqual(expect.arrayContaining([SAFETENSORS.index, 'chat_template.jinja']));
});

describe('an archive', () => {
  const [PACKED, UNPACKED] = [20, 24];
  const array = serializeNpy({ shape: [250_000], data: new Float32Array(250_000) });

  /** With one of the sizes in its list changed. */
  function stating(files, field, size, level = 6) {
    const bytes = Buffer.from(zipSync(files, { level }));
    for (let at = 0; (at = bytes.indexOf('PK\x01\x02', at + 1)) > 0;) bytes.writeUInt32LE(size, at + field);
    return bytes;
  }

  test.each(['../a.npy', '..\\a.npy', '/a.npy', 'C:a.npy', 'handles/../../a.npy'])("can't name %j", async (name) => {
    const [bytes, root] = [zipSync({ 'fine.npy': array, [name]: array }), scratch()];
    expect(() => parseNpz(bytes, 'a.npz', 1e7)).toThrow(/expected only .npy files, in no folder/);
    await expect(unpack(bytes, join(root, 'run'))).rejects.toThrow(/which no run has/);
    expect(readdirSync(root)).toEqual([]);
  });

  test('from the queue makes no link', async () => {
    const folder = scratch();
    await unpack(zipSync({ link: [Buffer.from('..'), { os: 3, attrs: 0o120777 * 65536 }] }), folder);
    expect(readFileSync(join(folder, 'link'), 'utf8')).toBe('..');
  });

  test('that would unpack to too much is refused', async () => {
    expect(() => parseNpz(zipSync({ 'a.npy': array }), 'a.npz', 1e5)).toThrow(/holds over/);
    const large = { a: new Uint8Array(3e6), b: new Uint8Array(3e6) };
    await expect(unpack(stating(large, UNPACKED, 3e9, 0), scratch())).rejects.toThrow(/or 4.0 GB/);
  });

  test('unpacks to no more than it states', async () => {
    const [bytes, folder] = [stating({ 'a.npy': array }, UNPACKED, 1000), scratch()];
    expect(() => parseNpz(bytes, 'a.npz', 1e5)).toThrow(/a\.npz/);
    const { problems } = await unzip(scratchFile('a.zip', bytes), scratch(), {});
    expect(problems).toEqual([expect.stringMatching(/too many bytes.*expected 1000/)]);
    await unpack(bytes, folder).catch(() => undefined);
    expect(readdirSync(folder).filter((name) => readFileSync(join(folder, name)).length > 1000)).toEqual([]);
  });

  test('whose entries overlap is refused', async () => {
    const files = { a: array, b: array, c: array };
    const path = scratchFile('a.zip', stating(files, PACKED, zipSync(files).length >> 1));
    await expect(unzip(path, scratch(), {})).rejects.toThrow(/entries take more room than it has/);
  });
});
