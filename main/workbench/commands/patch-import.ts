import { existsSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { UserError } from '../../common/errors';
import { writeAtomic } from '../../common/files';
import { quote } from '../../common/text';
import { Checkpoint } from '../../model/checkpoint';
import { isAddress } from '../../model/hub/address';
import { DEFAULT_MODEL } from '../../model/models';
import { type OpenModel, parseHubReference } from '../../model/open';
import { isAdapter, readAdapterConfig } from '../../patch/exchange/adapter-config';
import { importCheckpoint } from '../../patch/exchange/import-checkpoint';
import { importLora } from '../../patch/exchange/import-lora';
import { checkPatchOutput } from '../../patch/output-path';
import { buildPatch } from '../../patch/patch-file';
import { openNamedModel, work } from '../../harness/commands/context';
import type { CommonOptions } from '../../harness/commands/options';
import { reportImported } from './patch-report';
import { terminal } from '../../harness/commands/terminal';

/** `--model`, or else the Hub model that an adapter names. */
async function openBase(adapter: string | undefined, options: CommonOptions): Promise<OpenModel> {
  const { base_model_name_or_path: name, revision } = adapter ? await readAdapterConfig(adapter) : {};
  const named = name?.includes('/') ? parseHubReference(name)?.id : undefined;
  if (adapter && options.model === undefined) {
    if (!named)
      throw new UserError(
        `The adapter names ${name ? quote(name, 200) : 'no model'} as its base; expected a Hub id. Name the base with --model.`,
      );
    return openNamedModel(revision ? `${named}@${revision}` : named, options, { hubOnly: true, runs: false });
  }
  const model = await openNamedModel(options.model ?? DEFAULT_MODEL, options, { runs: false });
  if (named && ![named, 'local'].includes(model.identity.model_id))
    terminal.note(`warning: The adapter was made for ${named}.`);
  return model;
}

export async function run(source: string, options: CommonOptions & { out: string }): Promise<void> {
  const out = resolve(options.out);
  const folder = /^adapter_(?:config\.json|model\.(?:safetensors|bin))$/.test(basename(source))
    ? dirname(source)
    : source;
  await checkPatchOutput(out, '--out');
  if (!existsSync(folder) && !isAddress(folder) && !parseHubReference(folder)?.id.includes('/'))
    throw new UserError(
      `${quote(source, 200)} does not exist; expected an adapter's folder, a checkpoint's, or a Hub id.`,
    );
  const other = isAdapter(folder)
    ? undefined
    : existsSync(folder)
      ? await Checkpoint.open(resolve(folder), ['config.json'])
      : (await openNamedModel(folder, options, { runs: false })).checkpoint;
  const model = await openBase(other ? undefined : folder, options);
  const { checkpoint, identity } = model;
  await checkPatchOutput(out, '--out', checkpoint, ...(other ? [other] : []));
  const imported = await (other ? importCheckpoint(checkpoint, other, work) : importLora(checkpoint, folder, work));
  const patch = buildPatch(imported.weights, identity);
  await writeAtomic(out, patch.bytes);
  await reportImported(options, imported, patch, model);
}
