import { resolve } from 'node:path';
import { UserError } from '../../common/errors';
import { parseWith } from '../../common/parse';
import { plural, quote } from '../../common/text';
import { interruptible, PatchFile, ScriptFile, withModel, work } from '../commands/context';
import type { CommonOptions } from '../commands/options';
import { requirePrices } from '../commands/remote-options';
import { terminal } from '../commands/terminal';
import { chooseRemote, type RemoteChoice } from '../llm/choose';
import { totalsOf, type Totals, type Usage } from '../llm/usage';
import { readSettings } from '../workspace/settings';
import { Workspace } from '../workspace/workspace';
import type { SuiteRequest } from './decoding';
import { describeReport } from './print';
import { localResponder, remoteResponder } from './responders';
import { type RunReport, runSuite } from './run';
import { saveRows } from './save';
import type { SuiteDefinition } from './suite';

interface Options extends CommonOptions, RemoteChoice<'remote'> {
  patch?: string;
  script?: string;
  quick?: boolean;
  data?: string;
  maxNewTokens?: number;
  out?: string;
  fresh?: boolean;
  concurrency: number;
  maxSpend?: number;
}

/** Each argument has a flag of its own name. */
function requestOf<Request extends SuiteRequest>(suite: SuiteDefinition<Request>, options: Options): Request {
  const flags: Record<string, unknown> = { ...options, maxNewTokens: options.maxNewTokens ?? options.maxOutputTokens };
  const given = Object.keys(suite.schema.shape).flatMap((name) => {
    const value = flags[name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase())];
    return value === undefined ? [] : [[name, name === 'temperature' && value === 'none' ? null : value]];
  });
  const defaults = {
    ...suite.defaults,
    ...(options.remote !== undefined && suite.remote),
    ...(options.quick && suite.quick),
  };
  return parseWith(suite.schema, { ...defaults, ...Object.fromEntries(given) }, 'The flags');
}

function checkFlags({ remote, remoteUrl, temperature, out, data }: Options): void {
  if (remote === undefined && remoteUrl !== undefined)
    throw new UserError('Found --remote-url, but no model to ask there. Name it with --remote.');
  if (remote === undefined && temperature === 'none')
    throw new UserError('Found --temperature none, which is for an endpoint. Give a local model 0 to 2.');
  if (out !== undefined && !/\.jsonl$/i.test(out))
    throw new UserError(`--out got ${quote(out)}; expected a name that ends in .jsonl.`);
  if (out !== undefined && data !== undefined && resolve(out) === resolve(data))
    throw new UserError('--out names the data file, which would be lost. Choose another name.');
}

export async function run<Request extends SuiteRequest>(
  definition: SuiteDefinition<Request>,
  options: Options,
): Promise<void> {
  checkFlags(options);
  const request = requestOf(definition, options);
  const workspace = await Workspace.open(options.workspace);
  const file = options.patch === undefined ? undefined : await PatchFile.read(options.patch);
  const script = options.script === undefined ? undefined : await ScriptFile.read(options.script);
  const suite = await definition.open(request, workspace, work);

  async function play(responders: Parameters<typeof runSuite>[1], totals?: () => Totals): Promise<void> {
    const access = options.fresh ? 'fresh' : 'add';
    async function deliver(report: RunReport): Promise<void> {
      const [{ rows, ...summary }, usage] = [report, totals?.()];
      if (rows.length === 0) throw new UserError(`No prompt was answered. ${report.failures[0]}`);
      terminal.result(options.json, { ...summary, usage }, () => describeReport(definition.title, report, usage));
      if (options.out !== undefined) await saveRows(options.out, report);
    }
    const report = await interruptible((cancellable) =>
      runSuite(suite, responders, workspace, { ...cancellable, access, deliver }),
    );
    if (!report.complete)
      throw new UserError(
        `${plural(report.failures.length, 'prompt')} got no reply, and the scores leave those out. Run it again to ask for them.`,
      );
  }

  if (options.remote !== undefined) {
    const remote = chooseRemote('remote', options, await readSettings(workspace));
    requirePrices(options.maxSpend, remote.prices);
    const usage: (Usage | null)[] = [];
    return play({ base: remoteResponder(remote, options, usage) }, () => totalsOf(usage, remote.prices));
  }
  await withModel({ ...options, hubModel: file?.hubModel }, async (model, target) => {
    const patch = file?.on(model) ?? (await script?.runInSandbox(model, target))?.patch;
    await play({ base: localResponder(model, target, null), patched: patch && localResponder(model, target, patch) });
  });
}
