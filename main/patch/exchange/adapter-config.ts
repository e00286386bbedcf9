// PEFT's LoraConfig, as of 0.22. Each field is followed, or is known not to change what the adapter computes, or is refused.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { UserError } from '../../common/errors';
import { readText } from '../../common/files';
import { parseJson, parseWith } from '../../common/parse';
import { testInTime } from '../../common/patterns';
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

/** Under these, the change is not B · A on the base as it is. */
const UNSUPPORTED = new Set([
  'use_dora',
  'use_qalora',
  'use_bdlora',
  'kasa_config',
  'arrow_config',
  'alora_invocation_tokens',
  'modules_to_save',
  'trainable_token_indices',
  'lora_bias',
  'target_parameters',
  'layer_replication',
  'megatron_config',
]);

const byPattern = z.record(z.string(), z.number()).nullish();
/** Text is a regular expression for a whole name, and a list holds the ends of names. */
const modules = z.union([z.string(), z.array(z.string())]).nullish();

const configSchema = z.looseObject({
  peft_type: z.literal('LORA'),
  base_model_name_or_path: z.string().nullish(),
  revision: z.string().nullish(),
  init_lora_weights: z.union([z.boolean(), z.string()]).nullish(),
  bias: z.literal('none').optional(),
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
  if (!existsSync(join(folder, ADAPTER_WEIGHTS)))
    throw new UserError(`${folder} has no ${ADAPTER_WEIGHTS}. Save the adapter with safe_serialization=True.`);
  return config;
}

/** Whether one of Python's patterns, between `before` and `after`, is a module's whole name. */
function matches(field: string, pattern: string, module: string, before = '', after = ''): boolean {
  let found: boolean | undefined;
  try {
    const source = pattern.replace(/\\./g, (escape) => ({ '\\A': '^', '\\Z': '$' })[escape] ?? escape);
    found = testInTime(new RegExp(`^${before}(?:${source})${after}$`), module);
  } catch {
    // Reported below.
  }
  if (found !== undefined) return found;
  throw new UserError(`The adapter's ${field} has ${quote(pattern)}; expected a module's name or a simple pattern.`);
}

/** The field under which PEFT would pass over a module, whatever the adapter's file holds for it. */
function fieldAgainst(config: AdapterConfig, module: string): string | undefined {
  const names = (field: 'target_modules' | 'exclude_modules'): boolean => {
    const given = config[field] ?? [];
    return typeof given === 'string'
      ? given.toLowerCase() === 'all-linear' || matches(field, given, module)
      : given.some((end) => `.${module}`.endsWith(`.${end}`));
  };
  const targets = config.target_modules;
  if (names('exclude_modules')) return 'exclude_modules';
  if (targets && !names('target_modules')) return 'target_modules';
  const layers = [config.layers_to_transform ?? []].flat();
  if (layers.length === 0 || typeof targets === 'string' || targets?.includes(module)) return undefined;
  const lists = [config.layers_pattern || []].flat();
  const isListed = (lists.length > 0 ? lists : ['[^.]*']).some((list) =>
    matches('layers_pattern', list, module, String.raw`(?:.*\.)?`, String.raw`\.(?:${layers.join('|')})\..*`),
  );
  return isListed ? undefined : 'layers_to_transform';
}

/** What a module's B · A is multiplied by. `rank` is that of its stored factors. */
export function scaleOf(config: AdapterConfig, module: string, rank: number, isTied: boolean): number {
  const against = isTied && config.ensure_weight_tying ? undefined : fieldAgainst(config, module);
  if (against)
    throw new UserError(
      `The adapter holds factors for ${quote(module, 200)}, which its ${against} leaves out. Check that both of its files come from one run.`,
    );
  const lookUp = (field: 'rank_pattern' | 'alpha_pattern'): number | undefined =>
    Object.entries(config[field] ?? {}).find(([key]) => matches(field, key, module, String.raw`(?:.*\.)?`))?.[1];
  const r = lookUp('rank_pattern') ?? config.r ?? rank;
  if (r !== rank)
    throw new UserError(
      `The adapter's ${quote(module, 200)} has rank ${rank}, and its r and rank_pattern say ${r}. Check that both of its files come from one run.`,
    );
  return (lookUp('alpha_pattern') ?? config.lora_alpha) / (config.use_rslora ? Math.sqrt(rank) : rank);
}
