import { UserError } from '../../common/errors';
import { quote } from '../../common/text';

export const APIS = ['chat', 'responses'] as const;

export type Api = (typeof APIS)[number];

export const OPENAI = 'https://api.openai.com/v1';

/** A model behind an OpenAI-compatible server. */
export interface Endpoint {
  model: string;
  /** What comes before `/chat/completions` or `/responses`. */
  url: string;
  api: Api;
  /** The user named it. Otherwise a model that needs Responses gets that. */
  apiIsFixed?: boolean;
  key: string | undefined;
}

const trimmed = (url: string): string => url.trim().replace(/\/+$/, '');

/** Fills in the defaults. `OPENAI_API_KEY` goes only to the server that it is for: `OPENAI_BASE_URL`, or else OpenAI's. */
export function endpointOf(chosen: Partial<Endpoint> & { model: string }, env = process.env): Endpoint {
  const usual = trimmed(env.OPENAI_BASE_URL || OPENAI);
  const given = trimmed(chosen.url || usual);
  const parsed = /^https?:\/\//.test(given) && URL.canParse(given) ? new URL(given) : undefined;
  if (parsed?.username || parsed?.password || parsed?.search)
    throw new UserError(
      "The endpoint's address has a password or a query, which would be recorded. Give the key apart.",
    );
  if (!parsed) throw new UserError(`The endpoint is ${quote(given)}; expected a URL such as ${OPENAI}.`);
  // People paste the whole route.
  const route = /\/(chat\/completions|responses)$/.exec(given);
  const url = given.slice(0, route?.index);
  const key = (chosen.key || (url === usual ? env.OPENAI_API_KEY : undefined))?.trim() || undefined;
  if (key && !/^[\x21-\x7e]+$/.test(key))
    throw new UserError('The API key has a space or another stray character. Paste it again.');
  const api = chosen.api ?? (route ? (route[1] === 'responses' ? 'responses' : 'chat') : undefined);
  return { model: chosen.model, url, api: api ?? 'chat', apiIsFixed: api !== undefined, key };
}

/** The longest reply, unless a command asks for another length. */
export const OUTPUT_TOKENS = 4096;
