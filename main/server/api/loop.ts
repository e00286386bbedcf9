import { z } from 'zod';
import { patchSize } from '../../patch/patch-file';
import { type Diagnostic, ScriptError } from '../../patch/script/diagnostic';
import { runScript } from '../../patch/script/run';
import { Sandbox } from '../../patch/script/sandbox';
import { ask } from '../../suites/iwibench/answers';
import { fromSandbox } from '../../suites/iwibench/submission';
import { buildTask } from '../../suites/iwibench/task';
import { markSeen } from '../../workspace/seen';
import { type CallContext, endpoint, patchHash, taskKey } from './endpoint';

export const loopApi = {
  task: endpoint(taskKey, async (key, { host }) => {
    const { title, objective, hint, practice } = buildTask(key, (await host.loaded()).model.identity).draft;
    return { title, objective, hint, practice };
  }),

  runScript: endpoint(z.object({ script: z.string() }), async ({ script }, { host, signal }) => {
    const loaded = await host.loaded();
    const sandbox = new Sandbox(loaded.model, loaded.target, { signal });
    const diagnostics: Diagnostic[] = [];
    try {
      await runScript(script, sandbox, { signal, onWarning: (warning) => diagnostics.push(warning) });
    } catch (error) {
      if (!(error instanceof ScriptError)) throw error;
      return { patch: null, diagnostics: [error.diagnostic, ...diagnostics] };
    }
    const patch = loaded.remember(sandbox.patch);
    return { patch: { sha256: patch.sha256, ...patchSize(patch) }, diagnostics };
  }),

  answer: endpoint(
    z.object({ patch: patchHash.nullable(), prompts: z.array(z.string().min(1)).max(64) }),
    async ({ patch: hash, prompts }, { host, signal, emit }: CallContext<{ prompt: string; text: string }>) => {
      const loaded = await host.loaded();
      const patch = hash === null ? null : loaded.patch(hash);
      await ask(loaded.model, (request, work) => loaded.target.generate(patch, request, work), prompts, {
        signal,
        maxNewTokens: 48,
        cache: patch ? undefined : loaded.bench.pristine,
        onText: (prompt, text) => emit({ prompt, text }),
      });
    },
  ),

  submit: endpoint(
    z.object({ task: taskKey, script: z.string() }),
    async ({ task: key, script }, { host, signal, onProgress }) => {
      const { model, target, bench } = await host.loaded();
      const sandbox = new Sandbox(model, target, { signal });
      await runScript(script, sandbox, { signal });
      const work = { signal, onProgress };
      const { results, folder } = await bench.submit(
        await bench.calibrate(key, work),
        fromSandbox(sandbox, script),
        work,
      );
      await markSeen(host.workspace, results.episode.id);
      return { ...results, run_dir: folder.path };
    },
  ),
};
