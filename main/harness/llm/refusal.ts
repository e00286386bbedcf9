// What a server's error says: its kind, the parameter that it names, and how long to wait.
import { z } from 'zod';
import { sum } from '../../common/lists';
import { isRecord } from '../../common/parse';
import { clip, formatDuration, oneLine } from '../../common/text';
import type { FailureKind } from './failure';
import type { Received } from './transport';

/** A longer wait is a quota, and no passing load. */
const MAX_ASKED_MS = 600_000;
const BAD_GATEWAY = 502;

export interface Refusal {
  kind: FailureKind;
  /** One short line without the key, for people. */
  summary: string;
  /** The server's own words, whole. */
  words: string;
  /** The server found fault with something in the request, which `param` may name. */
  isInvalid: boolean;
  param?: string;
  /** As the server asks, or 0. */
  waitMs: number;
  /** Where the kind alone says too little. */
  advice?: string;
}

const text = z.string().optional().catch(undefined);

const errorSchema = z.object({
  message: text,
  param: text,
  type: text,
  code: z.union([z.string(), z.number()]).optional().catch(undefined),
  /** Google's, with any RetryInfo and QuotaFailure. */
  details: z.unknown().optional(),
  /** OpenRouter keeps the words of the provider behind it here. */
  metadata: z.object({ raw: text }).optional().catch(undefined),
});

/** FastAPI's. Each entry also repeats its input, which may be the whole request. */
const validationSchema = z.array(z.object({ loc: z.array(z.unknown()), msg: z.string() }));

/** Gateways report a failure behind them with status 200, at the top or in the choice. */
export function errorIn(json: unknown): unknown {
  if (!isRecord(json)) return undefined;
  const [choice] = Array.isArray(json.choices) ? (json.choices as unknown[]) : [];
  return json.error || (isRecord(choice) && choice.error) || undefined;
}

function fieldsOf(json: unknown): z.output<typeof errorSchema> {
  // Gemini's error is a list of one.
  const [body] = [json].flat();
  const error = errorIn(body) ?? (isRecord(body) ? (body.detail ?? body) : body);
  if (typeof error === 'string') return { message: error };
  const nested = isRecord(error) && isRecord(error.message) ? error.message.detail : error;
  const message = validationSchema
    .safeParse(nested)
    .data?.map(({ loc, msg }) => `${loc.join('.')}: ${msg}`)
    .join('; ');
  return message ? { message } : (errorSchema.safeParse(error).data ?? {});
}

const UNIT_MS: Record<string, number> = { ms: 1, mil: 1, s: 1e3, sec: 1e3, m: 6e4, min: 6e4, h: 36e5, hou: 36e5 };
const DURATION = /(\d+(?:\.\d+)?) ?(ms|milliseconds?|seconds?|secs?|minutes?|mins?|hours?|[smh])(?![a-z]) ?/gi;
const DELAY = new RegExp(`(?:"retryDelay":"|(?:try again|retry) (?:in|after) )((?:${DURATION.source})+)`, 'gi');

/** The longest of those that the headers and the body ask for. */
function waitOf(headers: Received['headers'], said: string): number {
  const after = headers?.get('retry-after') ?? '';
  const inBody = [...said.matchAll(DELAY)].map(([, delay]) =>
    sum([...delay!.matchAll(DURATION)].map(([, n, unit]) => Number(n) * UNIT_MS[unit!.toLowerCase().slice(0, 3)]!)),
  );
  const inHeaders =
    Number(headers?.get('retry-after-ms')) || (/[a-z]/i.test(after) ? Date.parse(after) - Date.now() : 1e3 * +after);
  return Math.max(0, inHeaders || 0, ...inBody);
}

/** Gemini says "exceeded your current quota" of a minute's too, so only its id tells a day's apart. */
const OUT_OF_QUOTA =
  /insufficient[_ ](?:quota|balance|credits)|billing_(?:hard_limit|not_active)|credit balance is too low|"quotaId":"[^"]*PerDay/i;
const FILTERED = /content_filter|content_policy|content management policy|invalid_prompt|was flagged/i;
const MALFORMED = /tool_use_failed|malformed_function_call/i;
const TOO_LONG = /context[_ ](?:length|size|window)|(?:prompt|input) is too long|input token count/i;

function kindOf(status: number | undefined, said: string): FailureKind {
  if (status === undefined) return 'unavailable';
  if (status === 402 || OUT_OF_QUOTA.test(said)) return 'quota';
  if (FILTERED.test(said)) return 'content_filter';
  if (MALFORMED.test(said)) return 'malformed_call';
  if (status !== 429 && TOO_LONG.test(said)) return 'context_full';
  if (status >= 500 || [408, 409, 429].includes(status)) return 'unavailable';
  return [401, 403, 404].includes(status) || /api key not valid/i.test(said) ? 'access' : 'refused';
}

/** `problem` is what is wrong with a reply whose status is a success. */
export function refusalOf({ status, headers, text: raw, json }: Received, key?: string, problem?: string): Refusal {
  const { message, param, type, code, details, metadata } = fieldsOf(json);
  const words = [message ?? (json === undefined ? raw : JSON.stringify(json)), metadata?.raw].join(' ').trim();
  const said = [words, type, code, JSON.stringify(details)].join(' ');
  const inner = Number(code) >= 400 && Number(code) < 600 ? Number(code) : BAD_GATEWAY;
  const meant = problem && isRecord(json) ? inner : status;
  const [kind, waitMs] = [kindOf(meant, said), waitOf(headers, said)];
  const isLong = kind === 'unavailable' && waitMs > MAX_ASKED_MS;
  const head = status ? `HTTP ${status}${problem ? `, ${problem}` : ''}` : 'No answer';
  // Some servers repeat the key in their refusal.
  const safe = clip(oneLine(key ? words.replaceAll(key, '…') : words), 300).replace(/\.$/, '');
  const advice =
    status === undefined
      ? 'Check the address, and that the server is running. What has been answered is kept.'
      : isLong
        ? `It asks for a wait of ${formatDuration(waitMs / 1000)}. Go on after that: what has been answered is kept.`
        : kind === 'access' && meant !== 404
          ? 'Check the API key.'
          : undefined;
  return {
    kind: isLong ? 'quota' : kind,
    summary: [head, safe].filter(Boolean).join(': '),
    words,
    isInvalid: kind === 'refused' && (meant === 400 || meant === 422),
    param,
    waitMs,
    advice,
  };
}
