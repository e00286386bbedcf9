// Reads tokenizer.json and the files beside it, and settles what they say together, in transformers' order.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { jsonDigest } from '../../common/hash';
import { isRecord, parseWith } from '../../common/parse';
import {
  checkLink,
  DEFAULT_TEMPLATE_FILE,
  readCheckpointJson,
  readCheckpointText,
  readOptionalJson,
  TEMPLATE_FOLDER,
} from '../checkpoint-files';
import { type AddedToken, addedTokenSchema, numberTokens } from './added-tokens';
import { classOf, DEFAULT_TOKENS, PLAIN, withSettings } from './classes';
import type { Stages } from './pipeline';
import { stage, unsupported } from './steps';
import { type Vocabulary, vocabularyOf } from './vocabulary';

/** It never truncates or pads, since transformers turns both off unless a call asks for them. */
const tokenizerSchema = z.object({
  model: z.custom<Record<string, unknown>>(isRecord, 'expected an object'),
  added_tokens: z.array(z.object({ id: z.int() }).and(addedTokenSchema)).default([]),
  padding: z.object({ pad_token: z.string() }).nullish(),
  normalizer: stage('normalizers'),
  pre_tokenizer: stage('pretokenizers'),
  post_processor: stage('processors'),
  decoder: stage('decoders'),
});

const specialToken = z.preprocess(
  (token) => ({ ...(isRecord(token) ? token : { content: token }), special: true }),
  addedTokenSchema,
);
const specialTokens = z.union([z.array(specialToken), z.record(z.string(), specialToken)]).nullish();
const NAMED = ['bos_token', 'eos_token', 'unk_token', 'sep_token', 'pad_token', 'cls_token', 'mask_token'];

const specialSchema = z.looseObject({
  ...Object.fromEntries(NAMED.map((name) => [name, specialToken.nullish()])),
  extra_special_tokens: specialTokens,
  additional_special_tokens: specialTokens,
  model_specific_special_tokens: specialTokens,
});

const flag = z.boolean().nullish();
const templateSchema = z.object({
  chat_template: z.union([z.string(), z.array(z.object({ name: z.string(), template: z.string() }))]).nullish(),
});

/** Its `add_bos_token` and `add_eos_token` are left out, since transformers drops both where there is a tokenizer.json. */
const configSchema = specialSchema.extend({
  ...templateSchema.shape,
  tokenizer_class: z.string().nullish(),
  added_tokens_decoder: z.record(z.string().regex(/^\d+$/), addedTokenSchema).optional(),
  legacy: flag,
  add_prefix_space: flag,
  do_lower_case: flag,
  strip_accents: flag,
  tokenize_chinese_chars: flag,
  split_special_tokens: flag,
  clean_up_tokenization_spaces: flag,
  clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output: flag,
});

const REFUSED = ['fast_tokenizer_files', 'sanitize_control_tokens', 'init_inputs'];

type Special = z.output<typeof specialSchema>;
type Config = z.output<typeof configSchema>;
type Listed = z.output<typeof tokenizerSchema>['added_tokens'];

/** A template's source, or null where there are several and none is the default. */
export type TemplateSource = string | null | undefined;

export interface TokenizerFiles {
  stages: Stages;
  vocabulary: Vocabulary;
  /** In the order that they are added. */
  added: AddedToken[];
  /** Special tokens by the names that a template knows them by. */
  named: Record<string, string>;
  template: TemplateSource;
  splitsSpecial: boolean;
  cleansUpSpaces: boolean;
  /** A hash of what the `SIDE_FILES` decide, unless all would be the same without them. */
  sideEffect?: string;
}

/** What the `SIDE_FILES` say of tokens. */
interface Older {
  special: Special;
  ids: Record<string, number>;
}

const NO_OLDER: Older = { special: {}, ids: {} };

function specialTokensOf(name: string, config: Config, older: Special) {
  const all = { ...DEFAULT_TOKENS[name], ...config, ...older };
  const extra = config.extra_special_tokens;
  const lists = [
    extra,
    // This is its older name, and only one list counts.
    Array.isArray(extra) && extra.length > 0
      ? []
      : (config.additional_special_tokens ?? older.additional_special_tokens),
    older.extra_special_tokens,
    config.model_specific_special_tokens,
  ];
  const named = new Map<string, AddedToken>();
  for (const key of new Set([...NAMED, ...Object.keys(all).filter((one) => one.endsWith('_token'))])) {
    const token = specialToken.safeParse(all[key]).data;
    if (token) named.set(key, token);
  }
  for (const list of lists) if (isRecord(list)) for (const [key, token] of Object.entries(list)) named.set(key, token);
  return { named, extra: lists.flatMap((list) => (Array.isArray(list) ? list : [])) };
}

function tokensOf(name: string, listed: Listed, config: Config, older: Older): Pick<TokenizerFiles, 'added' | 'named'> {
  const { named, extra } = specialTokensOf(name, config, older.special);
  const special = [...named.values(), ...extra];
  const [isNamed, isSpecial] = [[...named.values()], special].map(
    (some) => new Set(some.map(({ content }) => content)),
  );
  const own = listed.map(({ id, ...token }) => [id, token] as const);
  const byId = new Map<number, AddedToken>([
    ...Object.entries(older.ids).map(
      ([content, id]) => [id, addedTokenSchema.parse({ content, special: isSpecial!.has(content) })] as const,
    ),
    ...own,
    ...Object.entries(config.added_tokens_decoder ?? {}).map(([id, token]) => [Number(id), token] as const),
  ]);
  // The plain class starts from tokenizer.json's tokens, so another token with one of their ids doesn't take its place.
  const first = name === PLAIN ? own.map(([, token]) => token) : [];
  const added = [
    ...first,
    ...[...byId]
      .toSorted(([a], [b]) => a - b)
      .map(([, token]) => ({ ...token, special: token.special || isNamed!.has(token.content) })),
  ];
  const known = new Set(added.map(({ content }) => content));
  added.push(...special.filter(({ content }) => !known.has(content)));
  // This class adds its special tokens once more, without their flags.
  if (name === 'Qwen2Tokenizer') added.push(...special.map(({ content }) => specialToken.parse(content)));
  return { added, named: Object.fromEntries([...named].map(([key, { content }]) => [key, content])) };
}

/** What a template writes is shown, so it may not be a link to one of the user's own files. */
async function readTemplateFile(folder: string, name: string): Promise<string | undefined> {
  if (!existsSync(join(folder, name))) return undefined;
  await checkLink(folder, name);
  return readCheckpointText(folder, name);
}

const defaultOf = ({ chat_template: listed }: z.output<typeof templateSchema>): TemplateSource =>
  Array.isArray(listed) ? (listed.find(({ name }) => name === 'default')?.template ?? null) : (listed ?? undefined);

const readJson = async <Schema extends z.ZodType>(schema: Schema, folder: string, name: string) =>
  parseWith(schema, await readOptionalJson(folder, name), name);

const readConfig = (folder: string): Promise<Config> => readJson(configSchema, folder, 'tokenizer_config.json');

const usualTemplate = async (folder: string, config: Config): Promise<TemplateSource> =>
  (await readTemplateFile(folder, 'chat_template.jinja')) ?? defaultOf(config);

async function readTemplate(folder: string, usual: TemplateSource): Promise<TemplateSource> {
  const template = (await readTemplateFile(folder, DEFAULT_TEMPLATE_FILE)) ?? usual;
  if (template !== undefined) return template;
  // Only a processor reads this one, which is how a multimodal checkpoint is used.
  const ofProcessor = defaultOf(await readJson(templateSchema, folder, 'chat_template.json'));
  return ofProcessor === undefined && existsSync(join(folder, TEMPLATE_FOLDER)) ? null : ofProcessor;
}

/** The `SIDE_FILES` that a checkpoint's other files leave a say to. */
export async function sideFilesNeeded(folder: string): Promise<string[]> {
  const config = await readConfig(folder);
  return [
    ...(config.added_tokens_decoder ? [] : ['special_tokens_map.json', 'added_tokens.json']),
    ...((await usualTemplate(folder, config)) ? [] : ['chat_template.json', DEFAULT_TEMPLATE_FILE]),
  ];
}

export async function readTokenizerFiles(folder: string): Promise<TokenizerFiles> {
  const config = await readConfig(folder);
  const refused = REFUSED.find((key) => [config[key] ?? []].flat().some(Boolean));
  if (refused) throw unsupported('tokenizer_config.json', refused, 'Take it out of a copy of the checkpoint');
  const json = await readCheckpointJson(folder, 'tokenizer.json');
  const {
    model,
    added_tokens: listed,
    padding,
    ...stages
  } = parseWith(tokenizerSchema, json, join(folder, 'tokenizer.json'));
  if (padding && config.pad_token === undefined) config.pad_token = specialToken.parse(padding.pad_token);
  const vocabulary = vocabularyOf(model);
  const modelSchema = z.object({ model_type: z.string().optional(), tokenizer_class: z.string().nullish() });
  const { model_type, tokenizer_class } = await readJson(modelSchema, folder, 'config.json');
  const name = classOf(config.tokenizer_class ?? tokenizer_class, model_type, stages);
  const older = config.added_tokens_decoder
    ? NO_OLDER
    : {
        special: await readJson(specialSchema, folder, 'special_tokens_map.json'),
        ids: await readJson(z.record(z.string(), z.int()), folder, 'added_tokens.json'),
      };
  const usual = await usualTemplate(folder, config);
  const decided = { ...tokensOf(name, listed, config, older), template: await readTemplate(folder, usual) };
  const [withSide, without] = [decided, { ...tokensOf(name, listed, config, NO_OLDER), template: usual }].map(
    ({ added, named, template }) =>
      jsonDigest({ added: numberTokens(added, vocabulary.ids).toSorted((a, b) => a.id - b.id), named, template }),
  );
  return {
    ...decided,
    stages: withSettings(stages, name, config),
    vocabulary,
    splitsSpecial: Boolean(config.split_special_tokens),
    cleansUpSpaces: Boolean(
      config.clean_up_tokenization_spaces &&
      (vocabulary.type !== 'BPE' || config.clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output),
    ),
    sideEffect: withSide === without ? undefined : withSide,
  };
}
