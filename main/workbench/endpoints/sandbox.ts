import { z } from 'zod';
import { taskKey } from '../../benches/iwibench/endpoints/keys';
import { benchOn } from '../../benches/iwibench/hosted';
import { type LiveAnswer, liveScore } from '../../benches/iwibench/live-score';
import { buildTask } from '../../benches/iwibench/task';
import { circuitKey, circuitsOf, WritingOnly } from '../../benches/wspbench/open-circuits';
import { type CallContext, endpoint, patchHash } from '../../harness/host/endpoint';
import { summaryOf } from '../../harness/host/summaries';
import { type Diagnostic, ScriptError } from '../../script/diagnostic';
import { Effects } from '../../script/effects';
import { runScript } from '../../script/run';
import { Sandbox } from '../../script/sandbox';

export const sandboxApi = {
  /** A script with a mistake has no patch. The statements before the mistake still have their effects. */
  runScript: endpoint(
    z.object({
      script: z.string(),
      folder: z.string().optional(),
      circuit: circuitKey.optional(),
      inAttempt: z.boolean().optional(),
      isPartial: z.boolean().optional(),
    }),
    async (input, { host, signal }) => {
      const loaded = input.circuit ? (await circuitsOf(host).get(input.circuit)).loaded : await host.loaded();
      const effects = new Effects(loaded.model);
      const folder = await host.scriptFolder(input.folder);
      const sandbox = new (input.inAttempt ? WritingOnly : Sandbox)(loaded.model, loaded.inference, {
        signal,
        folder,
        effects,
      });
      const diagnostics: Diagnostic[] = [];
      const printed: { line: number; text: string }[] = [];
      let patch = null;
      try {
        await runScript(input.script, sandbox, {
          signal,
          isPartial: input.isPartial,
          onWarning: (warning) => diagnostics.push(warning),
          onPrint: (text, line) => input.inAttempt || printed.push({ line, text }),
        });
        patch = summaryOf(loaded.remember(sandbox.patch));
      } catch (error) {
        if (!(error instanceof ScriptError)) throw error;
        diagnostics.unshift(error.diagnostic);
      }
      return { patch, diagnostics, printed, effects: effects.list() };
    },
  ),

  score: endpoint(
    z.object({ task: taskKey, patch: patchHash, background: z.boolean().default(false) }),
    async ({ task, patch, background }, { host, signal, emit }: CallContext<LiveAnswer>) => {
      const loaded = await host.loaded();
      const built = buildTask(task, loaded.model.identity);
      return liveScore(benchOn(loaded, host), loaded.inference, built, loaded.patch(patch), {
        signal,
        background,
        onAnswer: emit,
      });
    },
  ),
};
