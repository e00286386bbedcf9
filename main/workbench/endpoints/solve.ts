// Solve: from rewritten answers to a statement, the search for its weights, and a trial of the result.
import { z } from 'zod';
import { shippedTexts } from '../../analysis/damage/texts';
import { corpusFor } from '../../analysis/solve/corpus';
import { factLayer } from '../../analysis/solve/fact';
import { tokensOf } from '../../analysis/solve/keys';
import { factorsOf, type Solver, solverOn, type Standing } from '../../analysis/solve/solver';
import { TEACH_LIMITS } from '../../analysis/solve/teach';
import { markOf, trialPrompts, verdictOn } from '../../analysis/solve/trial';
import { type Solving, solvingFor } from '../../analysis/solve/wishes';
import { UserError } from '../../common/errors';
import { mean } from '../../common/lists';
import { type CallContext, endpoint, nothing, patchHash } from '../../harness/host/endpoint';
import type { Term } from '../../infer/loss';
import { encodeAsked } from '../../model/frames';
import { ScriptError } from '../../script/diagnostic';
import { runScript } from '../../script/run';
import { Sandbox } from '../../script/sandbox';
import { Workload } from '../../script/workload';

/** Reading the answer and the drift holds up the search, so it is done once in so many steps. */
const LOOK_EVERY = 3;
const TOKENS = { answer: 8, drift: 32, trial: 24 };

const text = z.string().max(16_384);
const asked = z.object({ prompt: text, raw: z.boolean().optional(), system: text.optional() });
const wishes = z.object({
  wishes: z
    .array(asked.extend({ from: text, to: text }))
    .min(1)
    .max(TEACH_LIMITS.examples),
  keep: z.array(asked).max(TEACH_LIMITS.keep),
  kind: z.enum(['fact', 'behaviour']).optional(),
  subject: text.optional(),
});

/** The best edit so far. `statement` gives it again. The answer and the drift are a few steps old at most. */
export interface SolveStep {
  steps: number;
  probability: number;
  statement: string;
  answer?: string;
  drift?: number;
}

/** The first answer, and the drift on a few words of the damage sample. */
async function lookAt(
  solver: Solver,
  { fact, lessons }: Solving,
  { edits }: Standing,
): Promise<Pick<SolveStep, 'answer' | 'drift'>> {
  const { model } = solver;
  const [{ tokenizer }, prompt] = [model, fact?.prompt ?? lessons[0]!.prompt];
  const [interventions, given] = [edits.map((edit) => factorsOf(model, edit)), tokensOf(tokenizer, prompt)];
  const maxNewTokens = Math.min(TOKENS.answer, model.checkpoint.architecture.dimensions.context - given.length);
  const [answer] = await solver.generate({ prompts: [given], maxNewTokens, interventions });
  const tokens = shippedTexts(model, 'quick')[0]!.tokens.slice(0, TOKENS.drift);
  const terms = tokens.map((_, position): Term => ({ kind: 'kl', position }));
  const [drifts] = await solver.ask('measure', { sequences: [{ tokens, terms }], interventions });
  return {
    answer: tokenizer.decode([...tokenizer.encodeContinuation(prompt.start ?? ''), ...answer!]),
    drift: mean(drifts!),
  };
}

export const solveApi = {
  /** Readies what any fact's edit needs, while the user is still typing. */
  prepareSolve: endpoint(nothing, async (_, { host, signal, onProgress }) => {
    const { model, inference } = await host.loaded();
    const solver = solverOn(model, inference, new Sandbox(model, inference).patch, {
      signal,
      onProgress,
    });
    await corpusFor(solver, [factLayer(model)]);
  }),

  solveStatement: endpoint(wishes, async (input, { host }) => {
    const { statement, subject, fact } = solvingFor((await host.loaded()).model, input);
    return { statement: statement(), subject, kind: fact ? ('fact' as const) : ('behaviour' as const) };
  }),

  /** Runs the script and then the new statement. What it finds is kept, so the script with that statement runs at once. */
  solve: endpoint(
    wishes.extend({ script: z.string(), folder: z.string().optional() }),
    async (input, { host, signal, viewer, onProgress, emit }: CallContext<SolveStep>) => {
      const { model, inference } = await host.loaded();
      const [solving, line] = [solvingFor(model, input), input.script.split('\n').length + 1];
      const workload = new Workload({ onProgress });
      let seen: Partial<SolveStep> = {};
      const onStep = async (standing: Standing): Promise<void> => {
        const { steps, probability } = standing;
        if (workload.line() < line || steps === 0) return;
        if (steps % LOOK_EVERY === 1) seen = await lookAt(sandbox.solver(), solving, standing);
        emit({ ...seen, steps, probability, statement: solving.statement(steps) });
      };
      const folder = await host.scriptFolder(input.folder);
      const sandbox: Sandbox = new Sandbox(model, inference, {
        signal,
        folder,
        workload,
        isBlind: viewer?.blind,
        onStep,
      });
      await runScript(`${input.script}\n${solving.statement()}`, sandbox, { signal, isPartial: true }).catch(
        (error: unknown) => {
          if (!(error instanceof ScriptError)) throw error;
          const { line: at, message } = error.diagnostic;
          throw new UserError(at < line ? `Line ${at} of the script has a mistake. ${message}` : message);
        },
      );
      return solving.statement();
    },
  ),

  /** Answers to prompts that the edit was not fitted on, under the patches before and after it. */
  solveTrial: endpoint(wishes.extend({ before: patchHash, after: patchHash }), async (input, { host, signal }) => {
    const loaded = await host.loaded();
    const { model, inference } = loaded;
    const { tokenizer, checkpoint } = model;
    const all = await trialPrompts(
      model,
      (request) => inference.generate(null, request, { signal }),
      input,
      solvingFor(model, input),
      signal,
    );
    const tried = all.filter(
      (one) => encodeAsked(tokenizer, one).length + TOKENS.trial <= checkpoint.architecture.dimensions.context,
    );
    const request = { prompts: tried.map((one) => encodeAsked(tokenizer, one)), maxNewTokens: TOKENS.trial };
    const under = async (hash: string): Promise<string[]> =>
      (await inference.generate(loaded.patch(hash), request, { signal })).map((ids) => tokenizer.decode(ids));
    const [before, after, mark] = [await under(input.before), await under(input.after), markOf(input)];
    return tried.map((one, i) => ({
      ...one,
      before: before[i]!,
      after: after[i]!,
      success: verdictOn(one, mark, before[i]!, after[i]!),
    }));
  }),
};
