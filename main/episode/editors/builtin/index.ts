// The built-in editor: it tries a family's candidate scripts, checks each on prompts of its own, and keeps the best or none.
import { UserError } from '../../../common/errors';
import { formatNumber, quote } from '../../../common/text';
import { runScript } from '../../../script/run';
import { MAX_PROMPTS } from '../../tools/run-target';
import type { EditorContext } from '../context';
import type { Candidate, Check, Proposal } from './method';
import { METHODS } from './methods';
import { Trials } from './trials';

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
  const gain = was < aims.length ? Math.max(0, is - was) / (aims.length - was) : is === was ? 0.01 : 0;
  const failed = [...aims, ...guards].filter(({ after }) => !after).slice(0, 3);
  return {
    score: gain * (guards.length > 0 ? weigh(kept) / weigh(guards) : 1),
    words: [
      `${is} of ${aims.length} targets pass (${was} before), and ${kept.length} of ${guards.length} controls hold.`,
      ...failed.map(({ check, answer }) => `${quote(check.prompt, 80)} gets ${quote(answer, 120)}.`),
    ].join('\n'),
  };
}

/** Plays an episode with no remote model. The script makes the patch that it leaves. */
export async function playBuiltin(editorContext: EditorContext): Promise<{ script: string }> {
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
  const answer = (): Promise<string[]> =>
    trials.generate(
      [...plan.targets, ...plan.controls].map(({ prompt }) => prompt),
      plan.maxNewTokens,
    );
  const base = await answer();

  let [best, applied]: [(Candidate & Judgement)?, Candidate?] = [];
  for (const candidate of plan.candidates) {
    const runs = Math.ceil(base.length / MAX_PROMPTS);
    const hasRoom = session.budget.left('run_calls') >= runs && trials.spareCalls > runs;
    if (best?.score === 1 || !hasRoom) break;
    await trials.takeBack();
    await say(`I try ${candidate.idea}.`);
    applied = candidate;
    try {
      await runScript(candidate.script, trials, { signal });
      const verdict = verdictOn(plan, base, await answer());
      await say(verdict.words);
      if (verdict.score <= (best?.score ?? 0)) continue;
      best = { ...candidate, ...verdict };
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
  await say(
    best
      ? `I keep ${best.idea}, which scored ${formatNumber(best.score, 2)} on my own checks. ${best.words.split('\n')[0]}`
      : 'Nothing helped on my own checks, so the weights are as they were.',
  );
  return { script: best?.script ?? '' };
}
