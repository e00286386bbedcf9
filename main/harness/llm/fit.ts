// How requests are fitted to a server: its API, its name for the token cap, and the parameters that it refuses.
import type { Sampling } from './dialect';
import type { Api, Endpoint } from './endpoint';
import type { Refusal } from './refusal';

/** All that a request can do without: the field in each API, and the words that servers name it by. */
const OPTIONAL = {
  temperature: { chat: 'temperature', responses: 'temperature', words: /\btemperature\b/i },
  top_p: { chat: 'top_p', responses: 'top_p', words: /\btop_?p\b/i },
  seed: { chat: 'seed', responses: 'seed', words: /\bseed\b/i },
  reasoning_effort: {
    chat: 'reasoning_effort',
    responses: 'reasoning',
    words: /\breasoning[._ ]?effort|['"`]reasoning['"`]|support (?:thinking|reasoning)|thinking.(?:level|budget)/i,
  },
  response_format: {
    chat: 'response_format',
    responses: 'text',
    words: /response.format|text\.format|(?:json|response).schema|structured.output/i,
  },
  parallel_tool_calls: { chat: 'parallel_tool_calls', responses: 'parallel_tool_calls', words: /parallel.tool.calls/i },
  include: { chat: 'include', responses: 'include', words: /['"`]include['"`]|encrypted.content is not supported/i },
};

export type Parameter = keyof typeof OPTIONAL;

export const PARAMETERS = Object.keys(OPTIONAL) as Parameter[];

export interface Fit {
  api: Api;
  /** The field of the token cap, in Chat Completions. */
  cap: 'max_tokens' | 'max_completion_tokens';
  dropped: Parameter[];
}

type Body = Record<string, unknown>;

/** Only what is documented. All else is learnt from the server's refusals. */
export function knownFit({ url, api, apiIsFixed }: Endpoint, { model, effort }: Sampling): Fit {
  // OpenAI's reasoning models refuse `max_tokens`. A gateway puts the maker's name first.
  const cap = /(^|\/)(gpt-[5-9]|o\d)[^/]*$/i.test(model) ? 'max_completion_tokens' : 'max_tokens';
  const [host, version] = [new URL(url).hostname, Number(/^gpt-(\d(?:\.\d)?)(?!\d)/.exec(model)?.[1])];
  // From 5.4, GPT takes tools in Chat Completions only while it doesn't reason. From 5.6 it reasons unless told not to.
  const reasons = effort !== 'none' && version >= (effort === null ? 5.6 : 5.4);
  if (host === 'api.openai.com' && reasons && !apiIsFixed) return { api: 'responses', cap, dropped: ['temperature'] };
  // Anthropic's compatible endpoint accepts an effort, and ignores it.
  return { api, cap, dropped: host === 'api.anthropic.com' ? ['reasoning_effort'] : [] };
}

/** A dialect's body as it is sent, and the parameters that this left out. */
export function fitted(whole: Body, { api, cap, dropped }: Fit): { body: Body; dropped: Parameter[] } {
  const present = dropped.filter((name) => OPTIONAL[name][api] in whole);
  const fields = Object.entries(whole).filter(([field]) => !present.some((name) => OPTIONAL[name][api] === field));
  const body = Object.fromEntries(fields.map(([field, value]) => [field === 'max_tokens' ? cap : field, value]));
  return { body, dropped: present };
}

/** The optional parameter of `body` that the refusal names first. */
function parameterIn({ param, words }: Refusal, body: Body, api: Api): Parameter | undefined {
  const sent = PARAMETERS.filter((name) => OPTIONAL[name][api] in body);
  const field = param?.split(/[.[]/)[0];
  if (field && field in body) return sent.find((name) => OPTIONAL[name][api] === field);
  const placeOf = (name: Parameter): number => words.search(OPTIONAL[name].words);
  const [first] = sent.filter((name) => placeOf(name) >= 0).toSorted((a, b) => placeOf(a) - placeOf(b));
  // Gemini doesn't say that it was a schema that it couldn't take. Replies are checked against it in any case.
  return first ?? sent.find((name) => name === 'response_format');
}

const UNKNOWN = /unsupported|not supported|unknown|unrecognized|extra|not (?:permitted|allowed)|deprecated/i;

export const wantsResponses = ({ words }: Refusal): boolean =>
  /\b(?:use|only|try)\b[^.]*(?:\bv1\/responses|responses api)/i.test(words);

export const namesCap = ({ words }: Refusal): boolean => /\bmax_(?:completion_|output_)?tokens\b/.test(words);

/** The fit to try after `body` was refused, and the change in words. Nothing, if no change can help. */
export function refit(
  fit: Fit,
  body: Body,
  refusal: Refusal,
  may: { switchApi: boolean; renameCap: boolean },
): { fit: Fit; change: string } | undefined {
  // This refusal names the effort, but without one the model would not be the one that was asked for.
  if (fit.api === 'chat' && wantsResponses(refusal))
    return may.switchApi ? { fit: { ...fit, api: 'responses' }, change: 'through the Responses API' } : undefined;
  if (!refusal.isInvalid) return undefined;
  if (fit.cap in body && refusal.words.includes(fit.cap) && UNKNOWN.test(refusal.words)) {
    const cap = fit.cap === 'max_tokens' ? 'max_completion_tokens' : 'max_tokens';
    return may.renameCap ? { fit: { ...fit, cap }, change: `with ${cap} for ${fit.cap}` } : undefined;
  }
  // The cap's value is at fault, even if the words also name an effort that it is too low for.
  if (namesCap(refusal)) return undefined;
  const name = parameterIn(refusal, body, fit.api);
  return name && { fit: { ...fit, dropped: [...fit.dropped, name] }, change: `without ${name}` };
}
