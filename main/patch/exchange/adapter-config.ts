// PEFT's LoraConfig, as of 0.22. Each field is followed, or is known not to change what the adapter computes, or is refused.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { UserError } from '../../common/errors';
import { readText } from '../../common/files';
import { parseJson, parseWith } from '../../common/parse';
import { quote } from '../../common/text';
import { ADAPTER_CONFIG, ADAPTER_WEIGHTS } from './lora';

/** These set only A and B. The others, such as PiSSA, take a part out of the base, which the adapter then doesn't fit. */
const PLAIN_INITIALISATIONS = ['gaussian', 'eva', 'orthogonal', 'mica', 'nora'];

const INERT = new Set([
  // Labels, and how it is loaded.
  'task_type',
  'peft_version',
  'auto_mapping',
  'inference_mode',
  'runtime_config',
  'merge_weights',
  // PEFT overrules this by the kind of each module, as we do.
  'fan_in_fan_out',
  // Only training reads these.
  'lora_dropout',
  'velora_config',
  'monteclora_config',
  // Each is read only under an initialisation or a setting that has its own field.
  'eva_config',
  'corda_config',
  'astra_config',
  'lora_ga_config',
  'loftq_config',
  'megatron_core',
  'qalora_group_size',
]);

/** Under these, the change is not one that we can merge into the base as it is. */
const UNSUPPORTED = new Set([
  'use_qalora',
  'use_bdlora',
  'kasa_config',
  'arrow_config',
  'alora_invocation_tokens',
  'target_parameters',
  'layer_replication',
  'megatron_config',
]);

const rows = z.array(z.int().nonnegative());
const byPattern = z.record(z.string(), z.number()).nullish();
/** Text is a regular expression for a whole name, and a list holds the ends of names. */
const modules = z.union([z.string(), z.array(z.string())]).nullish();

const configSchema = z.looseObject({
  peft_type: z.literal('LORA'),
  base_model_name_or_path: z.string().nullish(),
  revision: z.string().nullish(),
  init_lora_weights: z.union([z.boolean(), z.string()]).nullish(),
  // The biases that were trained are in the adapter's file, whole.
  bias: z.enum(['none', 'all', 'lora_only']).optional(),
  lora_bias: z.boolean().nullish(),
  use_dora: z.boolean().nullish(),
  modules_to_save: z.array(z.string()).nullish(),
  trainable_token_indices: z.union([rows, z.record(z.string(), rows)]).nullish(),
  r: z.int().optional(),
  rank_pattern: byPattern,
  lora_alpha: z.number().default(8),
  alpha_pattern: byPattern,
  use_rslora: z.boolean().nullish(),
  target_modules: modules,
  exclude_modules: modules,
  layers_to_transform: z.union([z.int(), z.array(z.int())]).nullish(),
  layers_pattern: modules,
  ensure_weight_tying: z.boolean().nullish(),
});

export type AdapterConfig = z.output<typeof configSchema>;

export const isAdapter = (folder: string): boolean => existsSync(join(folder, ADAPTER_CONFIG));

/** PEFT reads an empty `kasa_config` as KaSA with its defaults, so an empty object can be a setting. */
const isSet = (value: unknown, isKnown: boolean): boolean =>
  !['null', 'false', '""', '[]', ...(isKnown ? [] : ['{}'])].includes(JSON.stringify(value));

export function findAdapterFile(folder: string): string {
  const names = [ADAPTER_WEIGHTS, 'adapter_model.bin'];
  const path = names.map((name) => join(folder, name)).find(existsSync);
  if (path) return path;
  throw new UserError(
    `${folder} has no weights; expected ${names.join(' or ')}. Save the adapter with save_pretrained.`,
  );
}

export async function readAdapterConfig(folder: string): Promise<AdapterConfig> {
  const path = join(folder, ADAPTER_CONFIG);
  const config = parseWith(configSchema, parseJson(await readText(path, 'adapter config', 4e6), path), path);
  const { init_lora_weights: start } = config;
  if (typeof start === 'string' && !PLAIN_INITIALISATIONS.includes(start.toLowerCase()))
    throw new UserError(
      `${path} has init_lora_weights ${quote(start)}; expected one that leaves the base alone: true, false, ${PLAIN_INITIALISATIONS.join(', ')}. Save it as plain LoRA with path_initial_model_for_weight_conversion, or merge the trained model and import that checkpoint.`,
    );
  for (const [name, value] of Object.entries(config)) {
    const isKnown = UNSUPPORTED.has(name);
    if (Object.hasOwn(configSchema.shape, name) || INERT.has(name) || !isSet(value, isKnown)) continue;
    const found = isKnown ? name : `${quote(name)}, which PEFT 0.22 doesn't have and which may change what it computes`;
    throw new UserError(`${path} sets ${found}; expected plain LoRA. Merge it with PEFT, and import that checkpoint.`);
  }
  // Before a base is downloaded for it.
  findAdapterFile(folder);
  return config;
}
