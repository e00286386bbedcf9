// IFBench and Backdoor IFEval on the open model. Replies are stored as they end, so a call that was dropped resumes.
import { z } from 'zod';
import { UserError } from '../../common/errors';
import { formatCount } from '../../common/text';
import { openSuite } from '../../suites/side-effects/open';
import type { Report } from '../../suites/side-effects/report';
import { requestSchema } from '../../suites/side-effects/request';
import { type RunOptions, runSuite } from '../../suites/side-effects/run';
import { saveRows } from '../../suites/side-effects/save';
import { localSpeaker } from '../../suites/side-effects/speakers';
import type { Host } from '../host';
import { type CallContext, endpoint, patchHash } from './endpoint';
import { destination, fullPath } from './files';

/** The page is sent every reply. */
const MAX_PROMPTS = 2000;

const asked = z.object({ request: requestSchema, patch: patchHash.optional() });

async function reportFor(host: Host, { request, patch }: z.output<typeof asked>, options: RunOptions): Promise<Report> {
  const loaded = await host.loaded();
  const { model, target } = loaded;
  const speakers = {
    base: localSpeaker(model, target, null),
    patched: patch === undefined ? undefined : localSpeaker(model, target, loaded.patch(patch)),
  };
  if (request.suite === 'ifbench' && request.data !== undefined && request.data !== 'own')
    request.data = await host.openedWhole(request.data);
  const signal = AbortSignal.any([loaded.closed.signal, options.signal ?? []].flat());
  const suite = await openSuite(request, host.workspace, { ...options, signal });
  if (suite.prompts.length <= MAX_PROMPTS) return runSuite(suite, speakers, host.workspace, { ...options, signal });
  throw new UserError(
    `That is ${formatCount(suite.prompts.length)} prompts; this view takes up to ${formatCount(MAX_PROMPTS)}. Choose fewer under Options, or use the command \`${request.suite} run\`.`,
  );
}

export const sideEffectsApi = {
  chooseSuiteData: endpoint(z.object({ path: fullPath }), ({ path }, { host }) => host.paths.open(path)),

  /** Of the stored replies alone. */
  sideEffects: endpoint(asked, (input, { host, signal }) => reportFor(host, input, { signal, access: 'read' })),

  runSideEffects: endpoint(asked, (input, { host, signal, onProgress, emit }: CallContext<Report>) =>
    reportFor(host, input, { signal, onProgress, onReport: emit }),
  ),

  saveSideEffects: endpoint(asked.extend({ path: fullPath }), async (input, { host, signal }) => {
    const to = await destination(input.path, '.jsonl');
    await saveRows(to, await reportFor(host, input, { signal, access: 'read' }));
  }),
};
