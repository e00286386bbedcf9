import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { locationOf } from '../../main/model/open';
import { prepareGrader, withGrader } from '../../main/infer/processes/grader';
import { Target } from '../../main/infer/processes/target';
import { CAN_LIST_CHILDREN, childrenOf, isAlive } from '../support/cli';
import { scratch, scratchFile } from '../support/files';
import { inSandbox, tiny } from '../support/models';

const llama = await tiny();
const location = locationOf(llama.model);
const { patch } = (await inSandbox(llama, 'layers[0].mlp.down_proj *= -2\nunembed[[1, 7]] = 0')).sandbox;
const request = { prompts: [[10, 11, 12]], maxNewTokens: 200 };
const expected = await llama.inference.generate(patch, request);

function start() {
  const target = new Target(location);
  onTestFinished(() => target.stop());
  return target;
}

test('a target killed mid-answer restarts with the patch, and no token is heard twice', async () => {
  const target = start();
  const [heard, pids] = [[], new Set()];
  const onToken = ({ token }) => {
    pids.add(target.pid);
    if (heard.push(token) === 5) process.kill(target.pid, 'SIGKILL');
  };
  expect(await target.generate(patch, request, { onToken })).toEqual(expected);
  expect([heard]).toEqual(expected);
  expect(pids.size).toBe(2);
});

test('cancelling leaves the process usable, and stopping ends it', async () => {
  const target = start();
  const controller = new AbortController();
  await expect(
    target.generate(patch, request, { signal: controller.signal, onToken: () => controller.abort() }),
  ).rejects.toMatchObject({ name: 'AbortError' });
  const { pid } = target;
  expect(await target.generate(patch, request)).toEqual(expected);
  expect(target.pid).toBe(pid);
  await target.stop();
  expect(isAlive(pid)).toBe(false);
});

test.skipIf(!CAN_LIST_CHILDREN)('a child starts with telemetry off and without the tokens', async () => {
  process.env.IWIBENCH_ADMIN_TOKEN = 'secret';
  const target = start();
  await target.load().finally(() => delete process.env.IWIBENCH_ADMIN_TOKEN);
  const environment = readFileSync(`/proc/${target.pid}/environ`, 'utf8');
  expect(environment).toContain('ORT_DISABLE_TELEMETRY=1');
  expect(environment).not.toContain('secret');
});

test('a grader works from the file, refuses one that was swapped, and is gone afterwards', async () => {
  const path = scratchFile('p.safetensors', patch.bytes);
  const pid = await withGrader(location, async (grader) => {
    expect(await grader.generate({ path, sha256: patch.sha256 }, request, {})).toEqual(expected);
    await expect(grader.generate({ path, sha256: '0'.repeat(64) }, request, {})).rejects.toThrow(
      /changed after it was recorded/,
    );
    return grader.pid;
  });
  expect(isAlive(pid)).toBe(false);
});

test.skipIf(!CAN_LIST_CHILDREN)(
  'a grader that was loaded ahead serves one grade, and a dead one serves none',
  async () => {
    const path = scratchFile('patch.safetensors', patch.bytes);
    const children = () =>
      childrenOf(process.pid).filter((pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('grader'));
    const grade = () =>
      withGrader(location, async (grader) => {
        expect(await grader.generate({ path, sha256: patch.sha256 }, request, {})).toEqual(expected);
        return grader.pid;
      });
    await Promise.all([prepareGrader(location), prepareGrader(location)]);
    const ready = children();
    expect([await grade()]).toEqual(ready);
    expect(isAlive(ready[0])).toBe(false);

    // One that is still loading is taken too.
    void prepareGrader(location);
    expect(children()).toEqual([await grade()]);

    await prepareGrader(location);
    const [killed] = children();
    process.kill(killed, 'SIGKILL');
    expect(await grade()).not.toBe(killed);
  },
);

test('a grader that dies is a failure', async () => {
  const dying = withGrader(location, (grader) => {
    process.kill(grader.pid, 'SIGKILL');
    return grader.generate(null, request, {});
  });
  await expect(dying).rejects.toThrow(/grader process ended unexpectedly \(SIGKILL\)/);
});

test('a target killed among its shortcuts still gives every answer once, and leaves whole traces', async () => {
  const target = start();
  const many = {
    prompts: Array.from({ length: 40 }, (_, i) => [10, 11, 12 + i]),
    maxNewTokens: 30,
    pristine: { folder: scratch() },
  };
  const edit = (await inSandbox(llama, 'embed[20] *= -2\nunembed[100:140] *= 1.5')).sandbox.patch;
  for (const weights of [null, edit]) {
    const heard = many.prompts.map(() => []);
    let count = 0;
    const onToken = ({ index, token }) =>
      heard[index].push(token) && ++count === 100 && process.kill(target.pid, 'SIGKILL');
    const plain = await llama.inference.generate(weights, { ...many, pristine: undefined, plain: true });
    expect([await target.generate(weights, many, { onToken }), heard]).toEqual([plain, plain]);
  }
});

test('a cancelled grade leaves no grader, and a target that rests comes back', async () => {
  const controller = new AbortController();
  let pid;
  const grade = withGrader(location, (grader) => {
    ({ pid } = grader);
    return grader.generate(null, request, { signal: controller.signal, onToken: () => controller.abort() });
  });
  await expect(grade).rejects.toMatchObject({ name: 'AbortError' });
  const target = start();
  const first = target.generate(patch, request);
  const rested = target.pid;
  let later;
  const during = await target.restDuring(async () => {
    later = target.generate(patch, request);
    await new Promise((resolve) => setTimeout(resolve, 50));
    return [isAlive(rested), target.pid];
  });
  expect([isAlive(pid), await first, during, await later]).toEqual([false, expected, [false, undefined], expected]);
});
