// A script as a call: its input files come with it, and all that it makes goes back.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { UserError } from '../common/errors';
import { windowsAllows } from '../common/file-names';
import { explainFileError } from '../common/files';
import { quote } from '../common/text';
import { type CallContext, endpoint, patchHash } from '../harness/host/endpoint';
import { figureSvg } from '../harness/report/figures';
import { Effects } from '../script/effects';
import { Outputs } from '../script/outputs';
import { runScript } from '../script/run';
import { Sandbox } from '../script/sandbox';
import { Workload } from '../script/workload';
import { held, startOf } from './fields';

export type RunContext = CallContext<{ print: string }>;

/** Only the package names a `folder`. Over HTTP, a script reads nothing but what came with it. */
export async function runIn(
  { script, patch, folder }: { script: string; patch?: string; folder?: string },
  { host, signal, onProgress, emit }: RunContext,
) {
  const loaded = await host.loaded();
  const { model, inference } = loaded;
  const [effects, outputs, workload] = [new Effects(model), new Outputs(), new Workload({ onProgress })];
  const sandbox = new Sandbox(model, inference, { folder, start: startOf(loaded, patch), effects, workload, signal });
  const [printed, warnings] = [[] as string[], [] as { line: number; message: string }[]];
  await runScript(script, sandbox, {
    signal,
    outputs,
    onPrint(print) {
      printed.push(print);
      emit({ print });
    },
    onWarning: ({ line, message }) => warnings.push({ line, message }),
  });
  return {
    output: printed.flatMap((text) => text.split('\n')),
    warnings: [...warnings, ...effects.shortfalls().map(({ line, message }) => ({ line, message }))],
    figures: outputs.figures.map((one) => (one.kind === 'table' ? one : { ...one, svg: figureSvg(one, 'light') })),
    files: Object.fromEntries([...outputs.files].map(([name, { bytes }]) => [name, bytes])),
    patch: held(loaded, sandbox.patch),
  };
}

const bytes = z.union(
  [z.instanceof(Uint8Array), z.base64().transform((encoded) => Buffer.from(encoded, 'base64'))],
  "expected a file's bytes, which in JSON are base64",
);

export const runCall = endpoint(
  z.strictObject({ script: z.string(), patch: patchHash.optional(), inputs: z.record(z.string(), bytes).default({}) }),
  async ({ inputs, ...input }, context: RunContext) => {
    const stray = Object.keys(inputs).find((name) => !/^[^.]+\./.test(name) || !windowsAllows(name));
    if (stray !== undefined)
      throw new UserError(`An input is called ${quote(stray)}; expected a plain file's name, such as "direction.npy".`);
    const folder = await mkdtemp(join(tmpdir(), 'intraweight-inputs-'));
    try {
      for (const [name, content] of Object.entries(inputs))
        await writeFile(join(folder, name), content).catch((error: unknown) =>
          Promise.reject(explainFileError(error, `hold the input ${quote(name)}`)),
        );
      return await runIn({ ...input, folder }, context);
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  },
);
