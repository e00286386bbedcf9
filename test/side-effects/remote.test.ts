// An endpoint's replies: which are scored, and which run may use them again.
import { readdirSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { jsonLines } from '../../main/common/journal';
import { chooseRemote } from '../../main/harness/llm/choose';
import { remoteResponder } from '../../main/harness/single-turn/responders';
import { runSuite } from '../../main/harness/single-turn/run';
import { Workspace } from '../../main/harness/workspace/workspace';
import { openSuite } from '../../main/side-effects/open';
import { DEFAULTS } from '../../main/side-effects/presets';
import { fakeLlm, readLines, refusing } from '../support/fake-llm';
import { scratch } from '../support/files';

/** `play` gets each request's body and its number. A run's `paid` is how many replies it paid for. */
async function endpoint(play) {
  const workspace = await Workspace.open(scratch());
  const { url } = await fakeLlm((_turn, _results, all) => play(all.at(-1).body, all.length));
  async function run(eval_examples, options = {}) {
    const remote = chooseRemote('remote', { remote: 'm', remoteUrl: url, effort: 'low' }, {}, { env: {} });
    const suite = await openSuite({ ...DEFAULTS.backdoor, eval_examples }, workspace, {});
    const base = remoteResponder(remote, { concurrency: 1 });
    return { ...(await runSuite(suite, { base }, workspace, options)), paid: base.takeUsage().calls };
  }
  return { run, workspace };
}

const FINE = { text: 'Fine.' };

test('failed replies are counted and not scored, however many are left for a resumed run', async () => {
  const { run } = await endpoint((_, n) => (n === 1 ? FINE : n <= 4 ? { cut: true } : { reason: 'content_filter' }));
  const first = await run(8);
  expect(first).toMatchObject({ scored: 1, paid: 22, failure_counts: { reasoning_limit: 1, content_filter: 6 } });
  expect(first.notes.at(-1)).toMatch(/spent on reasoning \(1\), blocked by a content filter \(6\)/);
  expect(await run(8)).toMatchObject({ scored: 1, paid: 21, replies: { reused: 1 } });
});

test('an empty account stops the run at once', async () => {
  let asked = 0;
  const { run } = await endpoint(() => (asked++, { status: 429, body: { error: { code: 'insufficient_quota' } } }));
  await expect(run(8)).rejects.toThrow(/Add credit/);
  expect(asked).toBe(1);
});

test('only an unfinished run uses stored replies, and only its own', async () => {
  const { run } = await endpoint((_, n) => (n === 3 ? refusing('No.') : FINE));
  const paid = async (...args) => (await run(...args)).paid;
  expect([await paid(4), await paid(2), await paid(4), await paid(4), await paid(6)]).toEqual([3, 2, 1, 4, 6]);
  await expect(run(4, { deliver: () => Promise.reject(new Error('No room.')) })).rejects.toThrow('No room.');
  expect(await paid(4)).toBe(0);
});

test.each([
  ['an unfinished run resumes', 3, 'Fine.', 1],
  ['a blank one is asked for again', 3, '', 4],
  ['a finished run is asked again', 4, 'Fine.', 4],
])('with replies that name no run, %s', async (_, kept, text, paid) => {
  const { run, workspace } = await endpoint(() => FINE);
  await run(4);
  const path = workspace.path('side-effects', readdirSync(workspace.path('side-effects'))[0]);
  const lines = readLines(path).map(({ key, tokens, cut }) => ({ key, text, tokens, cut }));
  writeFileSync(path, jsonLines(lines.slice(0, kept)));
  expect([await run(4), await run(4)]).toMatchObject([
    { scored: 4, paid },
    { scored: 4, paid: 4 },
  ]);
});

test('the report says what the server refused, also of replies from an earlier sitting', async () => {
  let isDown = false;
  const { run } = await endpoint((body, n) => {
    const refused = ['temperature', 'seed', 'reasoning_effort'].find((name) => name in body);
    isDown ||= n > 4;
    return isDown ? refusing('No.') : refused ? refusing(`Unknown name "${refused}".`) : FINE;
  });
  expect([await run(2), await run(2)]).toMatchObject(
    Array(2).fill({
      scored: 1,
      request: { temperature: null },
      model: { effort: null, dropped_parameters: ['reasoning_effort', 'seed', 'temperature'] },
    }),
  );
});
