import { resolve } from 'node:path';
import { UserError } from '../../common/errors';
import { parseWith } from '../../common/parse';
import { plural, quote } from '../../common/text';
import { interruptible, work } from '../commands/context';
import type { CommonOptions } from '../commands/options';
import { terminal } from '../commands/terminal';
import type { RemoteChoice } from '../llm/choose';
import { Workspace } from '../workspace/workspace';
import { chooseRemoteResponder, withWeights } from './choose';
import type { SuiteRequest } from './decoding';
import { describeReport } from './print';
import { localResponder } from './responders';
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

function checkFlags({ out, data }: Options): void {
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
  const workspace = await Workspace.open(options.workspace);
  const remote = await chooseRemoteResponder(workspace, options);
  const suite = await definition.open(requestOf(definition, options), workspace, work);

  async function play(responders: Parameters<typeof runSuite>[1]): Promise<void> {
    const access = options.fresh ? 'fresh' : 'add';
    async function deliver(report: RunReport): Promise<void> {
      const [{ rows, ...summary }, usage] = [report, remote?.takeUsage?.()];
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

  if (remote) return play({ base: remote });
  await withWeights(options, (model, target, patch) =>
    play({
      base: localResponder(model, target, null),
      ...(patch && { patched: localResponder(model, target, patch) }),
    }),
  );
}
