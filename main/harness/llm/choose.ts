// The remote model that a command's flags and the workspace's settings name.
import { UserError } from '../../common/errors';
import { didYouMean, quote } from '../../common/text';
import { hubSettingsWith, type Settings } from '../workspace/settings';
import { type Endpoint, endpointOf, OPENAI, OUTPUT_TOKENS } from './endpoint';
import { Remote } from './remote';
import type { Prices } from './usage';

const KEY_VARIABLE = 'INTRAWEIGHT_EDITOR_KEY';

/** A command's flags. */
export interface RemoteChoice {
  editor: string;
  editorUrl?: string;
  editorApi?: Endpoint['api'];
  /** The name of the variable that holds the key. */
  keyEnv?: string;
  effort?: string;
  temperature?: number | 'none';
  maxOutputTokens?: number;
  retries?: number;
  /** In seconds. */
  timeout?: number;
  inputPrice?: number;
  cachedPrice?: number;
  cacheWritePrice?: number;
  outputPrice?: number;
}

function pricesOf(choice: RemoteChoice, saved: Settings): Prices | null {
  const input = choice.inputPrice ?? saved.editor_input_price ?? null;
  const cached = choice.cachedPrice ?? saved.editor_cached_price ?? null;
  const output = choice.outputPrice ?? saved.editor_output_price ?? null;
  const cache_write = choice.cacheWritePrice ?? saved.editor_cache_write_price ?? undefined;
  if (input !== null && output !== null) return { input, cached_input: cached ?? input, cache_write, output };
  if ((input ?? cached ?? cache_write ?? output) === null) return null;
  throw new UserError(
    `Found no ${input === null ? 'input' : 'output'} price; a cost needs those of both input and output. Give both, or neither.`,
  );
}

function keyIn(variable: string, env: NodeJS.ProcessEnv): string {
  const key = Object.hasOwn(env, variable) ? env[variable]?.trim() : undefined;
  if (key) return key;
  // What was given may be the key itself, so it is repeated only if it reads as a name.
  const name = /^[A-Z]+(_[A-Z\d]+)+$/.test(variable) ? variable : 'that --key-env names';
  throw new UserError(`The variable ${name} is not set; expected the name of one that holds the key, and not the key.`);
}

/** The workspace's settings fill in what `choice` leaves out, but only for the model that they name. */
export const savedFor = (choice: RemoteChoice, settings: Settings): Settings =>
  choice.editor.trim() === settings.editor_model ? settings : {};

/** `role` is what messages and flags call the model, and `otherNames` are what else its flag accepts. */
export function chooseRemote(
  choice: RemoteChoice,
  settings: Settings,
  { sends = true, env = process.env, role = 'editor', otherNames = [] as string[] } = {},
): Remote {
  const [model, saved] = [choice.editor.trim(), savedFor(choice, settings)];
  if (model === '')
    throw new UserError(`The ${role} has no name; expected ${[...otherNames, "a model's name"].join(' or ')}.`);
  const url = choice.editorUrl ?? saved.editor_url;
  // A saved key is for the saved server.
  const savedKey = (url ?? '') === (saved.editor_url ?? '') ? saved.editor_key : undefined;
  const key = choice.keyEnv === undefined ? savedKey || env[KEY_VARIABLE] : keyIn(choice.keyEnv, env);
  const endpoint = endpointOf({ model, url, api: choice.editorApi ?? (saved.editor_api || undefined), key }, env);
  if (sends && endpoint.url === OPENAI && !endpoint.key) {
    throw new UserError(
      `The ${role} ${quote(model)} has neither a server nor a key for OpenAI's.${didYouMean(model, otherNames)} Name a server with --${role}-url or in Settings, or set OPENAI_API_KEY.`,
    );
  }
  const { temperature = endpoint.api === 'chat' ? 0 : 'none', retries, timeout } = choice;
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
