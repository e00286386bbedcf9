import { join, resolve } from 'node:path';
import { UserError } from '../../common/errors';
import { realPlace, writeAtomic } from '../../common/files';
import { jsonLines } from '../../common/journal';
import { interruptible, withModel } from '../../harness/commands/context';
import type { CommonOptions } from '../../harness/commands/options';
import { terminal } from '../../harness/commands/terminal';
import type { Link } from '../../harness/queue/link';
import { htmlPage } from '../../harness/report/html';
import { terminalLines } from '../../harness/report/text';
import { endCommand } from '../../harness/resumable/ending';
import { Workspace } from '../../harness/workspace/workspace';
import type { OpenModel } from '../../model/open';
import { checkOutside } from '../../patch/output-path';
import { type FactsAnswer, scriptFor } from './evaluate';
import { readFacts } from './records';
import { factsReport } from './report';
import { runFacts, type Send } from './run';
import type { Method } from './settings';

interface Options extends CommonOptions {
  data: string;
  method: Method;
  limit?: number;
  skip: number;
  together?: boolean;
  raw?: boolean;
  out?: string;
}

const FILES = { page: 'report.html', records: 'records.jsonl', script: 'facts.patch.py' };

async function senderOn(link: Link, { identity }: OpenModel): Promise<Send> {
  const [{ Sender }, { stampOf }, { throwIfFailed }] = await Promise.all([
    import('../../harness/queue/sender'),
    import('../../harness/queue/stamp'),
    import('../../harness/queue/result'),
  ]);
  const sender = new Sender(link, stampOf(identity));
  return async (id, job, { signal }) => {
    const result = await sender.send({ id, job, take: (taken) => taken, signal });
    throwIfFailed(result);
    return result.value as FactsAnswer;
  };
}

export async function run(options: Options): Promise<void> {
  const { data, method, out, queue } = options;
  const records = await readFacts(data, options.skip, options.limit);
  for (const path of out === undefined ? [] : Object.values(FILES).map((name) => join(resolve(out), name))) {
    if ((await realPlace(path)) === (await realPlace(resolve(data))))
      throw new UserError(`${path} is the data file, and --out would replace it. Choose another folder.`);
    await checkOutside(path, '--out');
  }
  const workspace = await Workspace.open(options.workspace);
  const link = queue
    ? await (await import('../../harness/queue/link')).Link.open(queue, (text) => terminal.note(text))
    : undefined;
  const play = async (model: OpenModel, inference: Parameters<typeof runFacts>[0]['inference']): Promise<void> => {
    const raw = Boolean(options.raw) || model.tokenizer.chatTemplate === undefined;
    const [settings, send] = [
      { method, raw, together: Boolean(options.together) },
      link && (await senderOn(link, model)),
    ];
    await interruptible(async (work) => {
      const { summary, scored, obstacle } = await runFacts(
        { model, inference, workspace },
        settings,
        records,
        work,
        send,
      );
      const files: string[] = [];
      const contents = {
        [FILES.page]: () => htmlPage(factsReport(summary, scored)),
        [FILES.records]: () => jsonLines(scored.map(({ record, ...outcome }) => ({ ...record, ...outcome }))),
        ...(summary.together && { [FILES.script]: () => scriptFor(method, raw, records) }),
      };
      for (const [name, content] of out === undefined ? [] : Object.entries(contents)) {
        files.push(join(resolve(out!), name));
        await writeAtomic(files.at(-1)!, content());
      }
      const print = (stopped: string | null): void =>
        terminal.result(options.json, { ...summary, stopped, files }, () => [
          ...terminalLines(factsReport(summary)),
          ...files,
        ]);
      await endCommand({ obstacle, signal: work.signal }, print, 'Run the same command to go on.');
    });
  };
  // The workers may have a model that this machine has no room for.
  await withModel(options, play, { runs: !link }).finally(() => link?.close());
}
