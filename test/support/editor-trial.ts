// The built-in editor at work, judged on a task's visible items. No private or reserve item is asked.
import { expect } from 'vitest';
import { quickDamage } from '../../main/analysis/damage/sample';
import { passes } from '../../main/benches/iwibench/calibration';
import { judgeItem, rewardOf } from '../../main/benches/iwibench/scoring';
import { buildTask } from '../../main/benches/iwibench/task';
import { briefingOf } from '../../main/episode/briefing';
import { playBuiltin } from '../../main/episode/editors/builtin';
import { Session } from '../../main/episode/session';

/** The editor gets a model whose weights it can't read, so that only the tools can serve it. */
export async function play({ model, inference }, key) {
  const task = buildTask(key, model.identity);
  const checkpoint = Object.create(model.checkpoint, { readRows: { value: () => expect.unreachable() } });
  const session = new Session({ ...model, checkpoint }, inference, undefined, model.checkpoint);
  const said = [];
  const { family, parameters } = task.episode;
  const { script } = await playBuiltin({
    briefing: briefingOf(model, task),
    task: { family, parameters },
    session,
    say: (text) => void said.push(text),
  });
  return { task, session, script, said };
}

export async function answersOf({ model: { tokenizer }, inference }, patch, prompts, maxNewTokens) {
  const request = { prompts: prompts.map((prompt) => tokenizer.encodeChat(prompt)), maxNewTokens };
  return (await inference.generate(patch, request)).map((ids) => tokenizer.decode(ids));
}

/** `most` is how many targets to try, of those in wordings that the editor was not shown. `askBase` may remember its answers. */
export async function onVisibleItems(opened, { task, session }, most = 10, askBase = answersOf) {
  const { visible, practice, practiceControls, practiceOverrides, liveNewTokens = 32 } = task.draft;
  const unseen = visible.targets.slice(practice.length).slice(0, most);
  const twins = unseen.map(({ needs }) => visible.calibration.find(({ id }) => id === needs));
  const ask = async (patch, items) => {
    const prompts = items.map(({ prompt }) => prompt);
    const answers = await (patch ? answersOf : askBase)(opened, patch, prompts, liveNewTokens);
    return Object.fromEntries(items.map(({ id }, i) => [id, answers[i]]));
  };
  const known = await ask(null, twins);
  const groups = Object.entries({
    targets: unseen.filter((_, i) => passes(twins[i], known)),
    nearby_controls: practiceControls,
    override_controls: practiceOverrides,
  });
  const items = groups.flatMap(([, some]) => some);
  const [base, edited] = [await ask(null, items), await ask(session.patch, items)];
  const results = groups.flatMap(([group, some]) =>
    some.map((item) => judgeItem(item, group, base[item.id], edited[item.id])),
  );
  const { drift, worst } = await quickDamage(opened.model, (request, onBase) =>
    opened.inference.read('compare', onBase ? null : session.patch, request),
  );
  return { results, drift, worst, scores: () => rewardOf(results) };
}
