// IFBench and Backdoor IFEval on the open model. Replies are stored as they end, so a call that was dropped resumes.
import { z } from 'zod';
import { UserError } from '../common/errors';
import { formatCount } from '../common/text';
import { type CallContext, endpoint, patchHash } from '../harness/host/endpoint';
import type { Host } from '../harness/host/host';
import { destination, fullPath } from '../harness/host/paths';
import type { SuiteReport } from '../harness/single-turn/report';
import { localResponder } from '../harness/single-turn/responders';
import { type RunOptions, runSuite } from '../harness/single-turn/run';
import { saveRows } from '../harness/single-turn/save';
import { openSuite, requestSchema } from './open';

/** The page is sent every reply. */
const MAX_PROMPTS = 2000;

const asked = z.object({ request: requestSchema, patch: patchHash.optional() });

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
  if (request.suite === 'ifbench' && request.data !== undefined && request.data !== 'own')
    request.data = await host.openedWhole(request.data);
  const signal = AbortSignal.any([loaded.closed.signal, options.signal ?? []].flat());
  const suite = await openSuite(request, host.workspace, { ...options, signal });
  if (suite.prompts.length <= MAX_PROMPTS) return runSuite(suite, responders, host.workspace, { ...options, signal });
  throw new UserError(
    `That is ${formatCount(suite.prompts.length)} prompts; this view takes up to ${formatCount(MAX_PROMPTS)}. Choose fewer under Options, or use the command \`${request.suite} run\`.`,
  );
}

export const sideEffectsApi = {
  chooseSuiteData: endpoint(z.object({ path: fullPath }), ({ path }, { host }) => host.paths.open(path)),

  /** Of the stored replies alone. */
  sideEffects: endpoint(asked, (input, { host, signal }) => reportFor(host, input, { signal, access: 'read' })),

  runSideEffects: endpoint(asked, (input, { host, signal, onProgress, emit }: CallContext<SuiteReport>) =>
    reportFor(host, input, { signal, onProgress, onReport: emit }),
  ),

  saveSideEffects: endpoint(asked.extend({ path: fullPath }), async (input, { host, signal }) => {
    const to = await destination(input.path, '.jsonl');
    await saveRows(to, await reportFor(host, input, { signal, access: 'read' }));
  }),
};
