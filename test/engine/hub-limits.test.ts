import { expect, test } from 'vitest';
import { fetchDatasetFiles } from '../../main/model/hub/dataset';
import { secondsToWait } from '../../main/model/hub/rate-limit';
import { hubSettings } from '../../main/model/hub/settings';
import { openModel } from '../../main/model/open';
import { COMMIT, fakeDatasetHub, fakeHub } from '../support/fake-hub';
import { fixture, scratch } from '../support/files';

async function setUp(limited?) {
  const hub = await fakeHub(fixture('tiny', 'llama'), { limited });
  const settings = hubSettings({ HF_HOME: scratch(), HF_ENDPOINT: hub.url });
  return { hub, open: (work = {}) => openModel('acme/tiny', work, settings) };
}

/** Turns away the first request for each URL that matches. */
function onceFor(pattern) {
  const seen = new Set();
  return (url) => pattern.test(url) && seen.size < seen.add(url).size && { 'retry-after': '0' };
}

test.each([
  [{ 'retry-after': '7' }, 0, 7],
  [{ 'retry-after': 'Fri, 26 Jul 2024 00:01:00 GMT', date: 'Fri, 26 Jul 2024 00:00:18 GMT' }, 0, 42],
  [{ ratelimit: '"api";r=0;t=55' }, 0, 55],
  [{ ratelimit: '"pages";r=40;t=290, "resolvers";r=0;t=12', 'retry-after': '3' }, 0, 12],
  [{ 'retry-after': '0' }, 4, 4],
  [{ 'retry-after': 'soon' }, 3, 8],
  [{}, 0, 1],
])('a 429 with %j, after %i waits, is waited for %i s', (headers, waits, seconds) =>
  expect(secondsToWait(new Headers(headers), waits)).toBe(seconds),
);

test('a download waits wherever it is limited, and says so', async () => {
  const { open } = await setUp(onceFor(/main\/config|tree|safetensors/));
  const labels = [];
  expect((await open({ onProgress: ({ label }) => labels.push(label) })).identity.revision).toBe(COMMIT);
  expect(labels.filter((label) => /^The Hub is limiting requests. Trying again in 0.3 s/.test(label))).toHaveLength(3);
});

test("a dataset's download waits too", async () => {
  const { url } = await fakeDatasetHub('acme/rows', { 'a.json': '[]' }, { limited: onceFor(/a.json/) });
  const settings = hubSettings({ HF_HOME: scratch(), HF_ENDPOINT: url });
  expect(await fetchDatasetFiles('acme/rows', COMMIT, [['a.json']], settings, {})).toHaveLength(1);
});

test('the wait can be cancelled', async () => {
  const [{ hub, open }, controller] = [await setUp(() => ({ ratelimit: '"api";r=0;t=280' })), new AbortController()];
  const onProgress = ({ label }) => label.endsWith('4 min 40 s') && controller.abort();
  await expect(open({ signal: controller.signal, onProgress })).rejects.toMatchObject({ name: 'AbortError' });
  expect(hub.requests).toHaveLength(1);
});

test('a wait of over ten minutes is an error that says when to come back', async () => {
  const { hub, open } = await setUp((url) => url.endsWith('safetensors') && { 'retry-after': '3600' });
  await expect(open()).rejects.toThrow(/limiting requests \(HTTP 429\). Try again in 1 h 0 min, or set HF_TOKEN/);
  expect(hub.requests.filter(({ url }) => url.endsWith('safetensors'))).toHaveLength(1);
});

test('a branch that is whole in the cache is not kept waiting for minutes', async () => {
  const { hub, open } = await setUp();
  await open();
  hub.behaviour.limited = () => ({ 'retry-after': '290' });
  expect((await open()).identity.revision).toBe(COMMIT);
});
