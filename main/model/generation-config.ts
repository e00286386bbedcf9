// What a checkpoint says about decoding. The caller chooses between greedy and sampled, and gives the length, the
// temperature and top-p, so those are not read. Nor is what only changes transformers' speed or what it returns.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { isRecord, parseWith } from '../common/parse';
import { readCheckpointJson } from './checkpoint-files';

const FILE = 'generation_config.json';

const id = z.int().nonnegative();
const ids = z.array(id);
const count = z.int().nonnegative();

/** Each changes the logits, under greedy decoding too, apart from the last two. */
const rulesSchema = z
  .object({
    sequence_bias: z.array(z.tuple([ids.min(1), z.number()])),
    encoder_repetition_penalty: z.number().positive(),
    no_repeat_ngram_size: count,
    encoder_no_repeat_ngram_size: count,
    bad_words_ids: z.array(ids.min(1)),
    min_length: count,
    min_new_tokens: count,
    forced_bos_token_id: id,
    forced_eos_token_id: z.union([id, ids]),
    exponential_decay_length_penalty: z.tuple([z.int(), z.number().positive()]),
    suppress_tokens: z.array(z.int()),
    begin_suppress_tokens: z.array(z.int()),
    top_k: count,
    min_p: z.number().min(0).max(1),
  })
  .partial();

export type Rules = z.output<typeof rulesSchema>;

const basicsSchema = z.object({
  eos_token_id: z.union([z.int(), z.array(z.int())]).default([]),
  pad_token_id: z.int().optional(),
  repetition_penalty: z.number().positive().default(1),
});

/** Settings that we don't follow, each with the value that turns it off. */
const UNSUPPORTED = {
  always: {
    num_beams: 1,
    stop_strings: null,
    guidance_scale: 1,
    penalty_alpha: 0,
    dola_layers: null,
    constraints: null,
    force_words_ids: null,
    token_healing: false,
    watermarking_config: null,
  },
  sampled: { typical_p: 1, epsilon_cutoff: 0, eta_cutoff: 0, top_h: null },
};

export interface GenerationConfig {
  stopIds: number[];
  padId: number | null;
  /** transformers applies it under greedy decoding too. */
  repetitionPenalty: number;
  /** The other settings that are followed, if it has any, as the file spells them. */
  rules?: Rules;
  /** Why it can't give answers, or can't give sampled ones. All else can still be done with it. */
  refusals?: { always?: string; sampled?: string };
}

export const NO_GENERATION: GenerationConfig = { stopIds: [], padId: null, repetitionPenalty: 1 };

const givenIn = (json: unknown): Record<string, unknown> =>
  Object.fromEntries(Object.entries(isRecord(json) ? json : {}).filter(([, value]) => value !== null));

/** As in transformers, `config` counts only where there is no generation_config.json. */
export async function readGenerationConfig(folder: string, config: unknown): Promise<GenerationConfig> {
  const file = existsSync(join(folder, FILE)) ? FILE : 'config.json';
  const settings =
    file === FILE
      ? givenIn(parseWith(z.looseObject({}), await readCheckpointJson(folder, FILE), FILE))
      : { ...givenIn(givenIn(config).text_config), ...givenIn(config) };
  const basics = parseWith(basicsSchema, settings, file);
  const rules = parseWith(rulesSchema, settings, file);
  const [always, sampled] = [UNSUPPORTED.always, UNSUPPORTED.sampled].map((table) => {
    const [name] = Object.entries(table).find(([key, off]) => key in settings && settings[key] !== off) ?? [];
    return (
      name &&
      `This checkpoint's ${file} sets ${name}, which is not supported, so its answers would not be transformers'. Take that out of a copy of the checkpoint.`
    );
  });
  return {
    stopIds: [basics.eos_token_id].flat(),
    padId: basics.pad_token_id ?? null,
    repetitionPenalty: basics.repetition_penalty,
    ...(Object.keys(rules).length > 0 && { rules }),
    ...((always ?? sampled) !== undefined && { refusals: { always, sampled } }),
  };
}
