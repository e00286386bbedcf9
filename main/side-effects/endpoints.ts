// IFBench and Backdoor IFEval on the open model. Replies are stored as they end, so a run that was stopped resumes.
import { z } from 'zod';
import { UserError } from '../common/errors';
import { formatCount } from '../common/text';
import { draftScript, sandboxAfter } from '../harness/host/draft-script';
import { endpoint, patchHash } from '../harness/host/endpoint';
import type { Host } from '../harness/host/host';
import { type JobContext, jobKind } from '../harness/host/job-kind';
import { destination, fullPath } from '../harness/host/paths';
import type { SuiteReport } from '../harness/single-turn/report';
import { localResponder } from '../harness/single-turn/responders';
import { type RunOptions, runSuite } from '../harness/single-turn/run';
import { saveRows } from '../harness/single-turn/save';
import { openSuite, requestSchema, type SideEffectsRequest } from './open';
import { SUITE_TITLES } from './presets';

/** The page is sent every reply. */
const MAX_PROMPTS = 2000;

const asked = z.object({ request: requestSchema, patch: patchHash.optional() });

async function withOpenedData(host: Host, request: SideEffectsRequest): Promise<SideEffectsRequest> {
  if (request.suite !== 'ifbench' || request.data === undefined || request.data === 'own') return request;
  return { ...request, data: await host.openedWhole(request.data) };
}

async function reportFor(
  host: Host,
  { request, patch }: z.output<typeof asked>,
  options: RunOptions,
): Promise<SuiteReport> {
  const loaded = await host.loaded();
  const { model, target } = loaded;
  const responders = {
    base: localResponder(model, target, null),
    patched: patch === undefined ? undefined : localResponder(model, target, loaded.patch(patch)),
  };
  const signal = AbortSignal.any([loaded.closed.signal, options.signal ?? []].flat());
  const suite = await openSuite(await withOpenedData(host, request), host.workspace, { ...options, signal });
  if (suite.prompts.length <= MAX_PROMPTS) return runSuite(suite, responders, host.workspace, { ...options, signal });
  throw new UserError(
    `That is ${formatCount(suite.prompts.length)} prompts; this view takes up to ${formatCount(MAX_PROMPTS)}. Choose fewer under Options, or use the command \`${request.suite} run\`.`,
  );
}

export const sideEffectsApi = {
  chooseSuiteData: endpoint(z.object({ path: fullPath }), ({ path }, { host }) => host.paths.open(path)),

  /** Of the stored replies alone. */
  sideEffects: endpoint(asked, (input, { host, signal }) => reportFor(host, input, { signal, access: 'read' })),

  saveSideEffects: endpoint(asked.extend({ path: fullPath }), async (input, { host, signal }) => {
    const to = await destination(input.path, '.jsonl');
    await saveRows(to, await reportFor(host, input, { signal, access: 'read' }));
  }),
};

export const sideEffectsJobs = {
  /** Its partial result is how many prompts are scored. The report is read with `sideEffects`. */
  runSideEffects: jobKind({
    schema: draftScript.extend({ request: requestSchema }),
    pathFields: ['folder', 'data'],
    title: async ({ request }, { host }) =>
      `Side effects: ${SUITE_TITLES[(await withOpenedData(host, request)).suite]}`,
    async run(input, context: JobContext<number>) {
      const { host, loaded, signal, onProgress, keep } = context;
      const isHeld = input.patch === undefined || loaded.holds(input.patch);
      if (!isHeld) loaded.remember((await sandboxAfter(input, context)).patch);
      const patch = input.patch === undefined ? undefined : loaded.patch(input.patch);
      const onReport = ({ scored }: SuiteReport): void => {
        // The page reads the report by the patch's hash, however many other patches it has made since.
        if (patch) loaded.remember(patch);
        // If the count can't be recorded, neither can the job's end, and that is reported.
        keep(scored).catch(() => undefined);
      };
      return { failures: (await reportFor(host, input, { signal, onProgress, onReport })).failures };
    },
  }),
};
