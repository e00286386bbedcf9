// The calls that the package and the HTTP routes share. Each names a patch by its hash, and the loaded model holds it.
import { z } from 'zod';
import { METHODS, OVER } from '../analysis/trace/settings';
import { familyOf } from '../benches/iwibench/families';
import { benchOf } from '../benches/iwibench/hosted';
import { OWN_TASK_FORMAT, parseOwnTask } from '../benches/iwibench/own-task';
import { gradeSummary } from '../benches/iwibench/run-folder';
import { fromPatchFile } from '../benches/iwibench/submission';
import type { TaskKey } from '../benches/iwibench/task';
import { UserError } from '../common/errors';
import { parseWith } from '../common/parse';
import { subjectOn } from '../harness/damage/hosted';
import { damageReport } from '../harness/damage/run';
import { endpoint, patchHash } from '../harness/host/endpoint';
import { heatmapSvg } from '../harness/report/heatmap';
import { markSeen } from '../harness/workspace/seen';
import { parseMessages } from '../model/conversation';
import { generateFor, isPlain } from '../workbench/generating';
import { traceTexts } from '../workbench/tracing';
import { asking, checkAsking, oneOrMore, startOf, text } from './fields';
import { runCall } from './run';
import { solveCall } from './solve';

const generate = endpoint(
  z.strictObject({
    prompts: oneOrMore(z.union([text, z.array(z.unknown())], 'expected text, or a list of messages'), 100_000),
    ...asking,
    patch: patchHash.optional(),
    max_new_tokens: z.int().min(1).max(32_768).default(128),
    temperature: z.number().min(0).max(2).default(0),
    top_p: z.number().positive().max(1).default(1),
    seed: z.int().nonnegative().default(0),
  }),
  async ({ prompts, system, patch, max_new_tokens: maxNewTokens, top_p: topP, ...rest }, { host, ...work }) => {
    const conversations = prompts.map((prompt, i) => {
      const messages =
        typeof prompt === 'string' ? [{ role: 'user', content: prompt }] : parseMessages(prompt, `Prompt ${i + 1}`);
      const keepsOwn = system === undefined || messages.some(({ role }) => role === 'system');
      return keepsOwn ? messages : [{ role: 'system', content: system }, ...messages];
    });
    checkAsking(rest.raw, !conversations.every(isPlain));
    const loaded = await host.loaded();
    return generateFor(loaded, startOf(loaded, patch) ?? null, conversations, { ...rest, maxNewTokens, topP }, work);
  },
);

const pair = z.strictObject({
  clean: text,
  corrupt: text.optional(),
  noise: text.optional(),
  start: z.string().optional(),
  answer: z.string().default(''),
  versus: text.optional(),
});

const trace = endpoint(
  z.strictObject({
    pairs: oneOrMore(pair, 5000),
    patch: patchHash.optional(),
    over: z.enum(OVER).default('residual'),
    method: z.enum(METHODS).default('patch'),
    between: z.boolean().optional(),
    window: z.int().min(1).max(1024).optional(),
    samples: z.int().min(1).max(100).optional(),
    estimate: z.boolean().optional(),
    raw: z.boolean().optional(),
  }),
  async ({ pairs, patch, ...options }, { host, ...work }) => {
    if (options.between && patch === undefined)
      throw new UserError('between compares the base with a patched model, and there is no patch. Give one.');
    const [loaded, texts] = [await host.loaded(), pairs.map((one, i) => ({ ...one, place: `Pair ${i + 1}` }))];
    const { summary, heatmap } = await traceTexts(loaded, startOf(loaded, patch) ?? null, texts, options, work);
    return { ...summary, svg: heatmapSvg(heatmap, 'light') };
  },
);

const damage = endpoint(
  z.strictObject({
    patch: patchHash,
    text: z.string().optional(),
    prompts: z.array(text).min(1).optional(),
    system: z.string().optional(),
  }),
  async ({ patch, ...own }, { host, ...work }) =>
    damageReport(await subjectOn(host), (await host.loaded()).patch(patch), own, work),
);

const ofFamily = z.strictObject({ family: z.string(), seed: z.int().nonnegative().default(0) });

function keyOf(task: Record<string, unknown>): TaskKey {
  if (!('family' in task))
    return { own: parseOwnTask(JSON.stringify({ format: OWN_TASK_FORMAT, ...task }), 'The task') };
  const { family, seed } = parseWith(ofFamily, task, 'The task');
  return { family: familyOf(family).id, seed };
}

const grade = endpoint(
  z.strictObject({
    patch: patchHash,
    task: z.record(z.string(), z.unknown(), 'expected a family and a seed, or targets and controls'),
  }),
  async (input, { host, ...work }) => {
    const [key, bench, patch] = [keyOf(input.task), await benchOf(host), (await host.loaded()).patch(input.patch)];
    const task = await bench.calibrate(key, work);
    const { results, folder } = await bench.submit(task, fromPatchFile(patch), work);
    await markSeen(host.workspace, task.episode.id);
    return gradeSummary(results, folder.path);
  },
);

export const CALLS = { run: runCall, generate, trace, solve: solveCall, damage, grade };
