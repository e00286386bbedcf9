import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { taskKey } from '../../benches/iwibench/endpoints/keys';
import { benchOn } from '../../benches/iwibench/hosted';
import { type LiveAnswer, liveScore } from '../../benches/iwibench/live-score';
import { buildTask } from '../../benches/iwibench/task';
import { circuitKey, circuitsOf, WritingOnly } from '../../benches/wspbench/open-circuits';
import { UserError } from '../../common/errors';
import { sha256 } from '../../common/hash';
import { formatBytes } from '../../common/text';
import { type CallContext, endpoint, patchHash } from '../../harness/host/endpoint';
import { summaryOf } from '../../harness/host/summaries';
import { MAX_READ_BYTES } from '../../infer/remembering';
import { type Diagnostic, ScriptError } from '../../script/diagnostic';
import { Effects } from '../../script/effects';
import { LIMITS } from '../../script/meter';
import { Outputs } from '../../script/outputs';
import { runScript } from '../../script/run';
import { Sandbox } from '../../script/sandbox';
import { type Allowance, TooHeavy, Workload } from '../../script/workload';

/** What a script may do each time that it is typed in. */
const LIGHT: Allowance = { modelTokens: 6000, steps: 2e6, arithmetic: 2e10 };
/** For one that is known to be heavy: enough for a line or two more, and too little to start its sweep again. */
const AFTER_HEAVY: Allowance = { ...LIGHT, modelTokens: 256 };

/** What recent scripts saved, by hash. Nothing is written until the user downloads it. */
const savedFiles = new LRUCache<string, Uint8Array>({
  max: 2 * LIMITS.files,
  maxSize: LIMITS.savedBytes + LIMITS.files,
  sizeCalculation: ({ length }) => length + 1,
});

const tooMuchToKeep = (bytes: number): Diagnostic => ({
  line: 1,
  column: 1,
  endLine: 1,
  endColumn: 1,
  severity: 'warning',
  message: `The model's results take ${formatBytes(bytes)}, and ${formatBytes(MAX_READ_BYTES)} are remembered, so each run computes them again. Ask for less: logprob gives one number, where logits gives the whole vocabulary.`,
});

export const sandboxApi = {
  /**
   * A script with a mistake has no patch. The statements before the mistake still have their effects.
   * Nor has one that `waitsAt` a line, because it is too heavy to run unasked.
   */
  runScript: endpoint(
    z.object({
      script: z.string(),
      folder: z.string().optional(),
      circuit: circuitKey.optional(),
      inAttempt: z.boolean().optional(),
      isPartial: z.boolean().optional(),
      /** It was only typed, and nobody asked for this run. */
      unasked: z.object({ wasHeavy: z.boolean() }).optional(),
    }),
    async (input, { host, signal, viewer, onProgress }) => {
      const loaded = input.circuit ? (await circuitsOf(host).get(input.circuit)).loaded : await host.loaded();
      const effects = new Effects(loaded.model);
      const folder = await host.scriptFolder(input.folder);
      const allowance = input.unasked && (input.unasked.wasHeavy ? AFTER_HEAVY : LIGHT);
      const [workload, outputs] = [new Workload({ allowance, onProgress }), new Outputs()];
      const sandbox = new (input.inAttempt ? WritingOnly : Sandbox)(loaded.model, loaded.inference, {
        signal,
        folder,
        effects,
        workload,
        isBlind: viewer?.blind,
      });
      const diagnostics: Diagnostic[] = [];
      const printed: { line: number; text: string }[] = [];
      let patch = null;
      let waitsAt: number | undefined;
      try {
        await runScript(input.script, sandbox, {
          signal,
          isPartial: input.isPartial,
          outputs: input.inAttempt ? undefined : outputs,
          onWarning: (warning) => diagnostics.push(warning),
          onPrint: (text, line) => input.inAttempt || printed.push({ line, text }),
        });
        patch = summaryOf(loaded.remember(sandbox.patch));
      } catch (error) {
        if (error instanceof TooHeavy) waitsAt = error.line;
        else if (error instanceof ScriptError) diagnostics.unshift(error.diagnostic);
        else throw error;
      }
      if (sandbox.resultBytes > MAX_READ_BYTES) diagnostics.push(tooMuchToKeep(sandbox.resultBytes));
      const files = [...outputs.files.values()].map(({ name, bytes }) => {
        const hash = sha256(bytes);
        savedFiles.set(hash, bytes);
        return { name, size: bytes.length, sha256: hash };
      });
      const isHeavy = workload.tokens > LIGHT.modelTokens;
      return {
        patch,
        diagnostics,
        printed,
        effects: effects.list(),
        figures: outputs.figures,
        files,
        waitsAt,
        isHeavy,
      };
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

export const sandboxBytesApi = {
  savedFile: endpoint(z.object({ sha256: z.string() }), (input) => {
    const bytes = savedFiles.get(input.sha256);
    if (bytes) return bytes;
    throw new UserError('The host no longer holds this file. Run the script again.');
  }),
};
