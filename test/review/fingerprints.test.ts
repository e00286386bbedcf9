// Label files store these values, so none of them may ever change.
import { expect, test } from 'vitest';
import { markOf } from '../../main/review/rollouts/fingerprint';
import { scan } from '../../main/review/rollouts/scan';
import { scratch } from '../support/files';
import { originalRollout, traceLine, writeFiles } from '../support/original-rollouts';

const { session, trace } = originalRollout(1);
const results = session['results.json'];
const calls = session['trajectory.jsonl'];
/** A seed keeps its digits. The other long numbers are hashed as a double holds them. */
const LONG =
  '"seed":18446744073709551557,"a_seed":1000000000000001,"probe":18446744073709551533,"ns":1767225600123456789';

/** Each rollout's id, and a hash of its fingerprint and of what its id in release 0.1.0 came from. */
const PINNED = {
  'a trace with long numbers': '7400da20c2133c01e038 b8eae342af5a',
  'a result with long numbers and CRLF': 'fdf11890b6c1b3f6960e ef7d4e72effd',
  'an indented list of traces': 'fdf11890b6c1b3f6960e e98852764205',
  'calls cut inside a letter': '5a5df4768d5ce845e763 52ccb659569d',
  'calls with a Latin-1 letter': '1d806e03141c9e75b5ee 320f5f8d5eeb',
  'a row of an index': 'fd0eaf94071230afd044 ff8b58d4b234',
};

test.each([
  ['a trace with long numbers', { 't.jsonl': traceLine(trace).replaceAll('"seed":1', LONG) }],
  [
    'a result with long numbers and CRLF',
    { 'results.json': results.replace('"seed": 1', LONG).replaceAll('\n', '\r\n') },
  ],
  [
    'an indented list of traces',
    { 't.json': `\ufeff${JSON.stringify([trace], null, 1).replaceAll('\n', '\r\n')}\r\n` },
  ],
  ['calls cut inside a letter', { 'trajectory.jsonl': Buffer.from(`${calls}{"tool": "é`).subarray(0, -1) }],
  ['calls with a Latin-1 letter', { 'trajectory.jsonl': Buffer.from(calls.replace('embed', 'émbed'), 'latin1') }],
  ['a row of an index', { 'index.jsonl': `{"folder": "runs/a", "family": "f", "reward": NaN, ${LONG}}\n` }],
])('%s', async (name, files) => {
  const { entries } = await scan(writeFiles(scratch(), files), { unpackInto: scratch() });
  const hashes = entries.map(
    ({ id, fingerprint, trace_sha256, index_row }) => `${id} ${markOf([fingerprint, trace_sha256, index_row])}`,
  );
  expect(hashes).toEqual([PINNED[name]]);
});
