// Every command that asks a server gives up at the same point.
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { chooseJudge } from '../../main/benches/iwibench/judge/choose';
import { buildTask } from '../../main/benches/iwibench/task';
import { DiskFull } from '../../main/common/errors';
import { jsonLines } from '../../main/common/journal';
import { TakenOver } from '../../main/common/sole-writer';
import { Remote } from '../../main/harness/llm/remote';
import { Workspace } from '../../main/harness/workspace/workspace';
import { fakeLlm, refusing, target, TASK } from '../support/fake-llm';
import { fixture, scratch, scratchFile } from '../support/files';
import { command } from '../support/release/stage';

const items = [...'abcdefgh'].map((id) => ({ id, prompt: `Item ${id}`, target: 'Lima', intermediates: [`Peru${id}`] }));
const bank = ['--bank', scratchFile('multihop.json', JSON.stringify(items))];
const rows = items.map(({ id }) => ({ id, layer: 1, pos: 0, samples: [`Item ${id}`] }));
const readouts = ['--readouts', scratchFile('multihop.jsonl', jsonLines(rows))];
const task = ['--model', fixture('tiny', 'qwen2'), '--task', scratchFile('t.task.json', JSON.stringify(TASK))];

const workspace = scratch();

/** Counts the questions that a remote model is asked, whatever their retries. */
function watchAsks() {
  const ask = vi.spyOn(Remote.prototype, 'ask');
  onTestFinished(() => ask.mockRestore());
  return ask;
}

describe.each([
  ['run --rollouts 8', 'editor', task],
  ['circuits run --family coupled_repair --seed 0', 'solver', []],
  ['ifbench run --data own --num-examples 8', 'remote', []],
  ['backdoor run --eval-examples 8', 'remote', []],
  ['lens capable', 'remote', bank],
  ['lens baseline --variant prompt_only', 'remote', bank],
  ['lens judge --scorer judge', 'judge', [...bank, ...readouts]],
])('%s', (words, role, files) => {
  const flags = [...words.split(' '), ...files, '--concurrency', '1', '--workspace', workspace];
  const run = ({ url }) => command(...flags, `--${role}`, 'm', `--${role}-url`, url);

  test.each([
    ['at once on HTTP 402', { status: 402, body: {} }, 1, /Add credit/],
    ['after five refusals', refusing('No.'), 5, /^5 requests in a row failed.*HTTP 400/],
  ])('stops %s', async (_, move, count, message) => {
    const ask = watchAsks();
    await expect(run(await fakeLlm(() => move))).rejects.toThrow(message);
    expect(ask).toHaveBeenCalledTimes(count);
  });

  test.each([new DiskFull('The disk is full.'), new TakenOver('a file')])('stops at once on %s', async (error) => {
    const ask = watchAsks().mockRejectedValue(error);
    await expect(run(await fakeLlm(() => ({})))).rejects.toThrow(error);
    expect(ask).toHaveBeenCalledTimes(1);
  });
});

// It has four questions in flight, so three more have begun by the time of the failure that stops it.
test.each([
  ['at once on HTTP 402', { status: 402, body: {} }, 4, /Add credit/],
  ['after five refusals', refusing('No.'), 8, /^5 requests in a row failed.*HTTP 400/],
])("a grade's judge stops %s", async (_, move, count, message) => {
  const [ask, { url }] = [watchAsks(), await fakeLlm(() => move)];
  const judge = await chooseJudge(await Workspace.open(workspace), { judge: 'm', judgeUrl: url });
  const { episode } = buildTask({ family: 'lexical_inhibition', seed: 0 }, target.model.identity);
  const saying = (text) => Object.fromEntries(episode.targets.map(({ id }) => [id, text]));
  await expect(judge.judge(episode, { base: saying('A mutt.'), edited: saying('A cur.') })).rejects.toThrow(message);
  expect(ask).toHaveBeenCalledTimes(count);
});
