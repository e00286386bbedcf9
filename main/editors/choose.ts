import { UserError } from '../common/errors';
import { didYouMean, quote } from '../common/text';
import { endpointOf, OPENAI } from '../llm/endpoint';
import { Remote } from '../llm/remote';
import type { Prices } from '../llm/usage';
import { hubSettingsWith, type Settings } from '../workspace/settings';
import { builtinEditor } from './builtin-editor';
import { BUILTIN, type Editor, type LlmSettings, LOOP_LIMITS } from './editor';
import { llmEditor } from './llm/loop';

const KEY_VARIABLE = 'INTRAWEIGHT_EDITOR_KEY';

/** A command's flags. */
export interface EditorChoice {
  editor: string;
  editorUrl?: string;
  editorApi?: LlmSettings['api'];
  /** The name of the variable that holds the key. */
  keyEnv?: string;
  effort?: string;
  temperature?: number | 'none';
  maxOutputTokens?: number;
  maxTurns?: number;
  maxCalls?: number;
  manifest?: LlmSettings['manifest'];
  retries?: number;
  /** In seconds. */
  timeout?: number;
  inputPrice?: number;
  cachedPrice?: number;
  cacheWritePrice?: number;
  outputPrice?: number;
}

function pricesOf(choice: EditorChoice, saved: Settings): Prices | null {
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
const savedFor = (choice: EditorChoice, settings: Settings): Settings =>
  choice.editor.trim() === settings.editor_model ? settings : {};

/** `role` is what messages and flags call the model. */
export function chooseRemote(
  choice: EditorChoice,
  settings: Settings,
  { sends = true, env = process.env, role = 'editor' } = {},
): Remote {
  const [model, saved, isEditor] = [choice.editor.trim(), savedFor(choice, settings), role === 'editor'];
  if (model === '')
    throw new UserError(`The ${role} has no name; expected ${isEditor ? 'builtin or ' : ''}a model's name.`);
  const url = choice.editorUrl ?? saved.editor_url;
  // A saved key is for the saved server.
  const savedKey = (url ?? '') === (saved.editor_url ?? '') ? saved.editor_key : undefined;
  const key = choice.keyEnv === undefined ? savedKey || env[KEY_VARIABLE] : keyIn(choice.keyEnv, env);
  const endpoint = endpointOf({ model, url, api: choice.editorApi ?? (saved.editor_api || undefined), key }, env);
  if (sends && endpoint.url === OPENAI && !endpoint.key) {
    throw new UserError(
      `The ${role} ${quote(model)} has neither a server nor a key for OpenAI's.${didYouMean(model, isEditor ? [BUILTIN] : [])} Name a server with --${role}-url or in Settings, or set OPENAI_API_KEY.`,
    );
  }
  const { temperature = endpoint.api === 'chat' ? 0 : 'none', retries, timeout } = choice;
  const sampling = {
    model,
    effort: (choice.effort ?? saved.editor_effort) || null,
    temperature: temperature === 'none' ? null : temperature,
    max_output_tokens: choice.maxOutputTokens ?? saved.editor_max_output_tokens ?? LOOP_LIMITS.outputTokens,
  };
  return new Remote(endpoint, sampling, pricesOf(choice, saved), {
    proxy: hubSettingsWith(settings).proxy,
    attempts: retries === undefined ? undefined : retries + 1,
    timeoutMs: timeout && 1000 * timeout,
  });
}

export function chooseEditor(
  choice: EditorChoice,
  settings: Settings,
  { sends = true, env = process.env } = {},
): Editor {
  if (choice.editor.trim() === BUILTIN) return builtinEditor;
  const remote = chooseRemote(choice, settings, { sends, env });
  const { model, effort, temperature, max_output_tokens } = remote.sampling;
  const llm: LlmSettings = {
    kind: 'llm',
    model,
    url: remote.endpoint.url,
    api: remote.endpoint.api,
    effort,
    temperature,
    max_output_tokens: max_output_tokens!,
    max_turns: choice.maxTurns ?? LOOP_LIMITS.turns,
    max_calls: choice.maxCalls ?? LOOP_LIMITS.calls,
    manifest: choice.manifest ?? savedFor(choice, settings).editor_manifest ?? 'full',
  };
  return llmEditor(llm, remote);
}
