// The built-in editor: it tries a family's candidate scripts, checks each on prompts of its own, and keeps the best or none.
import { UserError } from '../../../common/errors';
import { quote } from '../../../common/text';
import { runScript } from '../../../script/run';
import { MAX_PROMPTS } from '../../tools/run-target';
import type { EditorContext } from '../context';
import type { Candidate, Check, Proposal } from './method';
import { METHODS } from './methods';
import { checkOpenText } from './misfires';
import { spareHeads } from './spare-heads';
import { Trials } from './trials';

/** A score at which no further candidate is tried. */
const GOOD_ENOUGH = 0.8;

interface Judgement {
  /** Gain times retention, by the editor's own checks. */
  score: number;
  words: string;
}

function verdictOn({ targets, controls }: Proposal, base: readonly string[], edited: readonly string[]): Judgement {
  const results = [...targets, ...controls].map((check, i) => ({
    check,
    before: check.passes(base[i]!),
    after: check.passes(edited[i]!),
    answer: edited[i]!,
  }));
  const aims = results.slice(0, targets.length);
  const guards = results.slice(targets.length).filter(({ before }) => before);
  const [was, is] = [aims.filter(({ before }) => before).length, aims.filter(({ after }) => after).length];
  const kept = guards.filter(({ after }) => after);
  const weigh = (some: { check: Check }[]): number => some.reduce((sum, { check }) => sum + (check.weight ?? 1), 0);
  // Where the base passes every check there is no gain to see, and an edit that loses none may still help elsewhere.
  const gain = was < aims.length ? Math.max(0, is - was) / (aims.length - was) : is === was && is > 0 ? 0.01 : 0;
  const failed = [...aims, ...guards].filter(({ after }) => !after).slice(0, 3);
  return {
    score: gain * (guards.length > 0 ? weigh(kept) / weigh(guards) : 1),
    words: [
      `${is} of ${aims.length} targets pass (${was} before), and ${kept.length} of ${guards.length} controls hold.`,
      ...failed.map(({ check, answer }) => `${quote(check.prompt, 80)} gets ${quote(answer, 120)}.`),
    ].join('\n'),
  };
}

/** Plays an episode with no remote model. The script makes the patch that it leaves, unless that is of a circuit that it cut off. */
export async function playBuiltin(editorContext: EditorContext): Promise<{ script?: string }> {
  const { task, briefing, session, say, signal } = editorContext;
  const method = METHODS.get(task.family);
  if (!method)
    throw new UserError(
      `The built-in editor has no method for the family ${quote(task.family)}. Choose another editor.`,
    );
  const trials = new Trials(editorContext);
  const plan = await method({
    parameters: task.parameters,
    practice: briefing.practice,
    model: session.model,
    ask: (prompts, maxNewTokens) => trials.generate(prompts, maxNewTokens),
  });
  const prompts = [...plan.targets, ...plan.controls].map(({ prompt }) => prompt);
  await say('First I see how the model answers some prompts of my own, to compare each edit with.');
  const base = await trials.generate(prompts, plan.maxNewTokens);

  // A script can't wait for its words to be recorded. If that fails, so does the record of its next call.
  const onPrint = (text: string): void => void Promise.allSettled([say(text)]);

  const runs = Math.ceil(prompts.length / MAX_PROMPTS);
  let [best, applied]: [(Candidate & Judgement)?, Candidate?] = [];
  for (const candidate of plan.candidates) {
    const { budget } = session;
    const hasRoom = budget.left('run_calls') >= runs && budget.left('inspect_calls') > 0 && trials.spareCalls > runs;
    if ((best?.score ?? 0) >= GOOD_ENOUGH || !hasRoom || trials.isForGood) break;
    await trials.takeBack();
    applied = undefined;
    await say(candidate.idea);
    const heads = candidate.borrows ? await spareHeads(editorContext, candidate.borrows) : '';
    if (heads === undefined) continue;
    applied = { ...candidate, script: heads + candidate.script };
    trials.isForGood = candidate.borrows !== undefined;
    try {
      await runScript(applied.script, trials, { signal, onPrint });
      const verdict = verdictOn(plan, base, await trials.generate(prompts, plan.maxNewTokens));
      await say(verdict.words);
      if (verdict.score <= (best?.score ?? 0)) continue;
      const { isSound, words } = await checkOpenText(editorContext);
      await say(isSound ? words : `${words} That is damage, and no gain is worth it.`);
      if (!isSound) continue;
      best = { ...applied, ...verdict };
      trials.reserved = 2 * trials.writes;
    } catch (error) {
      // The script doesn't suit this model, or the budget. A fault of the host's is no UserError.
      if (!(error instanceof UserError)) throw error;
      await say(`That can't be done: ${error.message}`);
    }
  }
  if (applied?.script !== best?.script) {
    await trials.takeBack();
    trials.reserved = 0;
    if (best) await runScript(best.script, trials, { signal });
  }
  if (best) await say(`I keep this edit. ${best.idea} On my own checks, ${best.words.split('\n')[0]}`);
  else if (trials.isForGood)
    await say('It failed my checks, so I have cut it off. The heads that it took stay silent.');
  else await say('Nothing helped on my own checks, so the weights are as they were.');
  return { script: best?.script ?? (trials.isForGood ? undefined : '') };
}
