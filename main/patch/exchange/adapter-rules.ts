// What an adapter's config says of each module, by PEFT's rules.
import { UserError } from '../../common/errors';
import { quote } from '../../common/text';
import type { AdapterConfig } from './adapter-config';
import { ModuleMatcher, textOf } from './module-matcher';

/** For a config and tensors that disagree. */
export const mismatch = (problem: string): UserError =>
  new UserError(`${problem}. Check that both of its files come from one run.`);

const endsWith = (module: string, end: string): boolean => `.${module}`.endsWith(`.${end}`);

export class AdapterRules {
  private readonly matcher = new ModuleMatcher();

  constructor(readonly config: AdapterConfig) {}

  /** Whether the tensor is in a module that was trained whole. PEFT trains a copy of that, which is tied to nothing. */
  isCopied(tensor: string): boolean {
    return (this.config.modules_to_save ?? []).some((module) => `.${tensor}`.includes(`.${module}.`));
  }

  /** The rows of a module that were trained as tokens. A plain list is the embedding's. */
  tokensOf(module: string, isEmbedding: boolean): number[] | undefined {
    const given = this.config.trainable_token_indices ?? {};
    if (Array.isArray(given)) return isEmbedding && given.length > 0 ? given : undefined;
    return Object.entries(given).findLast(([end]) => endsWith(module, end))?.[1];
  }

  /** What a module's B · A is multiplied by. `rank` is that of its stored factors. */
  scaleOf(module: string, rank: number, isTied: boolean): number {
    const { config } = this;
    const against = isTied && config.ensure_weight_tying ? undefined : this.fieldAgainst(module);
    if (against) throw mismatch(`The adapter holds factors for ${quote(module, 200)}, which its ${against} leaves out`);
    const lookUp = (field: 'rank_pattern' | 'alpha_pattern'): number | undefined =>
      Object.entries(config[field] ?? {}).find(([key]) =>
        this.matcher.match(field, key, String.raw`(.*\.)?(${key})$`, module),
      )?.[1];
    const r = lookUp('rank_pattern') ?? config.r ?? rank;
    if (r !== rank)
      throw mismatch(`The adapter's ${quote(module, 200)} has rank ${rank}, and its r and rank_pattern say ${r}`);
    return (lookUp('alpha_pattern') ?? config.lora_alpha) / (config.use_rslora ? Math.sqrt(rank) : rank);
  }

  /** The field under which PEFT would pass over a module, whatever the adapter's file holds for it. */
  private fieldAgainst(module: string): string | undefined {
    const { config, matcher } = this;
    const names = (field: 'target_modules' | 'exclude_modules'): boolean => {
      const given = config[field] ?? [];
      return typeof given === 'string'
        ? matcher.match(field, given, given, module, { whole: true }) !== undefined
        : given.some((end) => endsWith(module, end));
    };
    const targets = config.target_modules;
    if (names('exclude_modules')) return 'exclude_modules';
    if (this.isCopied(`${module}.weight`)) return 'modules_to_save';
    if (typeof targets === 'string')
      return targets.toLowerCase() === 'all-linear' || names('target_modules') ? undefined : 'target_modules';
    if (targets && !names('target_modules')) return 'target_modules';
    const layers = [config.layers_to_transform ?? []].flat();
    if (layers.length === 0 || targets?.includes(module)) return undefined;
    return layers.includes(this.layerOf(module)) ? undefined : 'layers_to_transform';
  }

  /** NaN, if it is in no layer. */
  private layerOf(module: string): number {
    const lists = [this.config.layers_pattern || []].flat();
    for (const list of lists.length > 0 ? lists : ['[^.]*']) {
      const found = this.matcher.match('layers_pattern', list, String.raw`(?:^|.*?\.)${list}\.(?P<idx>\d+)\.`, module);
      if (found) return Number(textOf(found.groups, 'idx'));
    }
    return NaN;
  }
}
