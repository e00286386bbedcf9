// The remote model that a command's flags and the workspace's settings name.
import { UserError } from '../../common/errors';
import { didYouMean, quote } from '../../common/text';
import { hubSettingsWith, type Settings } from '../workspace/settings';
import { type Api, type Endpoint, endpointOf, OPENAI, OUTPUT_TOKENS } from './endpoint';
import { Remote } from './remote';
import type { Prices } from './usage';

const KEY_VARIABLES = { editor: 'INTRAWEIGHT_EDITOR_KEY', judge: 'INTRAWEIGHT_JUDGE_KEY' };

/** A model's role names its flags. Those of a solver are `--solver`, `--solver-url` and `--solver-api`. */
export type ServerFlags<Role extends string> = Partial<Record<`${Role}Url`, string>> &
  Partial<Record<`${Role}Api`, Api>>;

export type RemoteChoice<Role extends string> = Partial<Record<Role, string>> & ServerFlags<Role> & RemoteFlags;

/** The flags that are named alike for every role. */
export interface RemoteFlags {
  /** The name of the variable that holds the key. */
  keyEnv?: string;
  effort?: string;
  temperature?: number | 'none';
  maxOutputTokens?: number;
  retries?: number;
  /** In seconds. */
  timeout?: number;
  maxSpend?: number;
  inputPrice?: number;
  cachedPrice?: number;
  cacheWritePrice?: number;
  outputPrice?: number;
}

function pricesOf(choice: RemoteFlags, saved: Settings): Prices | null {
  const input = choice.inputPrice ?? saved.editor_input_price ?? null;
  const cached = choice.cachedPrice ?? saved.editor_cached_price ?? null;
  const output = choice.outputPrice ?? saved.editor_output_price ?? null;
  const cache_write = choice.cacheWritePrice ?? saved.editor_cache_write_price ?? undefined;
  if (input !== null && output !== null) return { input, cached_input: cached ?? input, cache_write, output };
  if ((input ?? cached ?? cache_write ?? output) !== null)
    throw new UserError(
      `Found no ${input === null ? 'input' : 'output'} price; a cost needs those of both input and output. Give both, or neither.`,
    );
  if (choice.maxSpend === undefined) return null;
  throw new UserError(
    'Found --max-spend, but no prices to count with. Give --input-price and --output-price, in US dollars for a million tokens.',
  );
}

function keyIn(variable: string, env: NodeJS.ProcessEnv): string {
  const key = Object.hasOwn(env, variable) ? env[variable]?.trim() : undefined;
  if (key) return key;
  // What was given may be the key itself, so it is repeated only if it reads as a name.
  const name = /^[A-Z]+(_[A-Z\d]+)+$/.test(variable) ? variable : 'that --key-env names';
  throw new UserError(`The variable ${name} is not set; expected the name of one that holds the key, and not the key.`);
}

/** What was chosen, filled in from the settings that are saved for editors or for judges, and from the environment. */
export function endpointFrom(
  kind: keyof typeof KEY_VARIABLES,
  { model, url: given, api, keyEnv }: { model: string; url?: string; api?: Api; keyEnv?: string },
  saved: Settings,
  env = process.env,
): Endpoint {
  const url = given ?? saved[`${kind}_url`];
  // A saved key is for the saved server.
  const savedKey = (url ?? '') === (saved[`${kind}_url`] ?? '') ? saved[`${kind}_key`] : undefined;
  const key = keyEnv === undefined ? savedKey || env[KEY_VARIABLES[kind]] : keyIn(keyEnv, env);
  return endpointOf({ model, url, api: api ?? (saved[`${kind}_api`] || undefined), key }, env);
}

/** The editor's saved settings fill in what the flags leave out, but only for the model that they name. */
export const savedFor = (model: string, settings: Settings): Settings =>
  model === settings.editor_model ? settings : {};

/** `otherNames` are what else the role's own flag accepts. */
export function chooseRemote<Role extends string>(
  role: Role,
  choice: NoInfer<RemoteChoice<Role>>,
  settings: Settings,
  { sends = true, env = process.env, otherNames = [] as string[] } = {},
): Remote {
  const named: Partial<Record<Role, string>> = choice;
  const urls: Partial<Record<`${Role}Url`, string>> = choice;
  const apis: Partial<Record<`${Role}Api`, Api>> = choice;
  const model = named[role]?.trim() ?? '';
  if (model === '')
    throw new UserError(`The ${role} has no name; expected ${[...otherNames, "a model's name"].join(' or ')}.`);
  const saved = savedFor(model, settings);
  const chosen = { model, url: urls[`${role}Url`], api: apis[`${role}Api`], keyEnv: choice.keyEnv };
  const endpoint = endpointFrom('editor', chosen, saved, env);
  if (sends && endpoint.url === OPENAI && !endpoint.key) {
    throw new UserError(
      `The ${role} ${quote(model)} has neither a server nor a key for OpenAI's.${didYouMean(model, otherNames)} Name a server with --${role}-url or in Settings, or set OPENAI_API_KEY.`,
    );
  }
  const {
    temperature = endpoint.api === 'chat' ? 0 : 'none',
    retries,
    timeout = saved.editor_timeout ?? undefined,
  } = choice;
  const sampling = {
    model,
    effort: (choice.effort ?? saved.editor_effort) || null,
    temperature: temperature === 'none' ? null : temperature,
    max_output_tokens: choice.maxOutputTokens ?? saved.editor_max_output_tokens ?? OUTPUT_TOKENS,
  };
  return new Remote(endpoint, sampling, pricesOf(choice, saved), {
    proxy: hubSettingsWith(settings).proxy,
    attempts: retries === undefined ? undefined : retries + 1,
    timeoutMs: timeout && 1000 * timeout,
  });
}
