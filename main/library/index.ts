// The package's entry: a host without a server. `public.d.ts` has its types.
import { resolve } from 'node:path';
import { z } from 'zod';
import { UserError } from '../common/errors';
import { readBytes, writeAtomic } from '../common/files';
import { parseWith } from '../common/parse';
import { PROVIDERS } from '../compute/execution';
import type { Endpoint } from '../harness/host/endpoint';
import { Host } from '../harness/host/host';
import type { LoadedModel } from '../harness/host/loaded-model';
import { Workspace } from '../harness/workspace/workspace';
import { DEFAULT_MODEL } from '../model/models';
import { isFolderReference } from '../model/open';
import { parseAnyPatch } from '../patch/compact/read';
import { exportPatch } from '../patch/exchange/export';
import { checkPatchOutput } from '../patch/output-path';
import { MAX_PATCH_BYTES } from '../patch/patch-file';
import { parseNpy, serializeNpy } from '../tensor/npy';
import { CALLS } from './calls';
import { describeModel, exportChoice, held } from './fields';
import type * as Public from './public';
import { runIn } from './run';

export { UserError };

type Options = Public.Watch & { patch?: Public.Patch; onPrint?: (text: string) => void };

const openOptions = z.strictObject({
  workspace: z.string().optional(),
  device: z.enum(['auto', ...PROVIDERS]).optional(),
  low_memory: z.boolean().optional(),
});

const bytesOf = (input: Public.NdArray | Uint8Array | string): Uint8Array =>
  typeof input === 'string' ? Buffer.from(input) : 'shape' in input ? serializeNpy(input) : input;

function modelOn(host: Host, loaded: LoadedModel): Public.Model {
  const { checkpoint, identity } = loaded.model;
  const withBytes = (summary: Public.PatchSummary): Public.Patch => ({
    ...summary,
    bytes: loaded.patch(summary.sha256).bytes,
  });
  const read = (bytes: Uint8Array, name: string) =>
    held(loaded, parseAnyPatch(bytes, name, { source: checkpoint, identity }));

  /** The model holds only its latest patches, so an older one is read again. */
  function hashOf(patch: Public.Patch): string {
    if (!(patch?.bytes instanceof Uint8Array))
      throw new UserError('Found no patch; expected the patch of a result, or one from readPatch.');
    return loaded.holds(patch.sha256) ? patch.sha256 : read(patch.bytes, 'The patch').sha256;
  }

  function workOf({ signal, onProgress = () => undefined }: Public.Watch) {
    if (loaded.closed.signal.aborted) throw new UserError('This model has been closed. Open it again.');
    return { signal: AbortSignal.any([loaded.closed.signal, ...(signal ? [signal] : [])]), onProgress };
  }

  async function call<Schema extends z.ZodType, Result>(
    { schema, handle }: Endpoint<Schema, Result, { print: string }>,
    fields: object,
    { signal, onProgress, onPrint, patch, ...rest }: Options = {},
  ): Promise<Result> {
    const work = workOf({ signal, onProgress });
    const input = parseWith(schema, { ...rest, ...fields, ...(patch && { patch: hashOf(patch) }) }, 'The call');
    return handle(input, { host, ...work, emit: ({ print }) => onPrint?.(print) });
  }

  return {
    info: describeModel(loaded.model),

    async run(script, { inputs, folder, ...options } = {}) {
      if (inputs && folder !== undefined) throw new UserError('Found both inputs and a folder. Give one of the two.');
      const { schema, handle } = CALLS.run;
      const files = Object.entries(inputs ?? {}).map(([name, input]) => [name, bytesOf(input)]);
      const inFolder: typeof handle = (input, context) => runIn({ ...input, folder: resolve(folder!) }, context);
      const result = await call(
        { schema, handle: folder === undefined ? handle : inFolder },
        { script, inputs: Object.fromEntries(files) },
        options,
      );
      const arrays = Object.entries(result.files).flatMap(([name, bytes]) =>
        /\.npy$/i.test(name) ? [[name.slice(0, -4), parseNpy(bytes, name)] as const] : [],
      );
      return { ...result, arrays: Object.fromEntries(arrays), patch: withBytes(result.patch) };
    },

    generate: (prompts, options) => call(CALLS.generate, { prompts }, options),
    trace: (pairs, options) => call(CALLS.trace, { pairs }, options),
    damage: (patch, options) => call(CALLS.damage, {}, { ...options, patch }),
    grade: (patch, task, options) => call(CALLS.grade, { task }, { ...options, patch }),

    async solve(examples, options) {
      const result = await call(CALLS.solve, { examples }, options);
      return { ...result, patch: withBytes(result.patch) };
    },

    async export(patch, folder, { signal, onProgress, ...given } = {}) {
      const [work, choice] = [workOf({ signal, onProgress }), parseWith(exportChoice, given, 'The call')];
      return exportPatch(checkpoint, loaded.patch(hashOf(patch)), { ...choice, out: resolve(folder) }, work);
    },

    readPatch: async (file) =>
      withBytes(
        typeof file === 'string'
          ? read(await readBytes(file, 'patch', MAX_PATCH_BYTES), file)
          : read(file, 'The patch'),
      ),

    async savePatch(patch, file) {
      const { bytes } = loaded.patch(hashOf(patch));
      await checkPatchOutput(resolve(file), file, checkpoint);
      await writeAtomic(resolve(file), bytes);
    },

    close: () => host.close(),
  };
}

export const openModel: typeof Public.openModel = async (
  reference = DEFAULT_MODEL,
  { signal, onProgress, ...given } = {},
) => {
  const { workspace, device, low_memory: lowMemory } = parseWith(openOptions, given, 'The options');
  const host = new Host(await Workspace.open(workspace), { device, lowMemory });
  const named = isFolderReference(reference) ? await host.paths.open(resolve(reference)) : reference;
  const cancel = (): void => host.cancelOpening();
  signal?.throwIfAborted();
  signal?.addEventListener('abort', cancel);
  await host.open(named, onProgress).finally(() => signal?.removeEventListener('abort', cancel));
  return modelOn(host, await host.loaded());
};
