// The one way in which a remote model is asked. It gives a reply that may be scored, or throws.
import { setTimeout as sleep } from 'node:timers/promises';
import { sum } from '../../common/lists';
import { isRecord } from '../../common/parse';
import { chatCompletions } from './chat-completions';
import { charactersIn, type Counted, cutIn, cutPrompt, padding, paddingShows } from './cut-prompt';
import type { Reply, Request, Sampling, Turn } from './dialect';
import type { Endpoint } from './endpoint';
import { type Advice, errorOf, type Failure, type FailureKind, OF_ONE_REPLY, ProviderError } from './failure';
import { type Fit, fitted, knownFit, namesCap, type Parameter, PARAMETERS, refit, wantsResponses } from './fit';
import { errorIn, type Refusal, refusalOf } from './refusal';
import { responses } from './responses';
import type { Served } from './served';
import type { SpendLimit } from './spend';
import { post, type TransportOptions } from './transport';
import { failureIn, showsReasoning } from './usable';
import type { Prices, Usage } from './usage';

const DIALECTS = { chat: chatCompletions, responses };

const ATTEMPTS = 6;
/** Replies that can't be used are paid for, so there are fewer tries. */
const PAID_ATTEMPTS = 3;
const MAX_BACKOFF_MS = 60_000;
/** The least that every server allows. */
const CHECK_TOKENS = 16;

export interface Answer extends Reply {
  /** Of the try that gave it. */
  seconds: number;
  served: Served;
}

export interface AskOptions {
  signal?: AbortSignal;
  /** With the most input tokens that the request can have, which is by default one a byte. */
  spend?: { limit: SpendLimit; inputTokens?: number };
  /** The token cap is the task's own budget. A reply that uses it up is returned, whatever it holds. */
  capIsBudget?: boolean;
  /** What to try, where the caller knows better. */
  advice?: Advice;
  /** The caller's own reason not to use a reply. */
  check?(reply: Reply): Failure | undefined;
  /** `change` says how the next try differs, as in "without seed". */
  onRetry?(retry: { error: string; wait_seconds: number; change?: string }): void | Promise<void>;
  /** Gains an entry for each request that was paid for. */
  paid?: (Usage | null)[];
  /** Hears of each reply that was paid for and is not returned. */
  onDiscard?(usage: Usage | null, reason: FailureKind | 'prompt_check', served: Served): void | Promise<void>;
}

type Tried = { usage?: Usage | null; seconds: number } & ({ reply: Reply } | { refusal: Refusal });

const sizeOf = ({ instructions = '', messages }: Request, turns: readonly Turn[]): number =>
  sum(
    [
      instructions,
      ...messages.map(({ content }) => content),
      ...turns.flatMap(({ calls, results }) => [
        ...calls.map(({ name }) => name),
        ...results.map((one) => one.content),
      ]),
    ].map(charactersIn),
  );

export class Remote {
  /** What the server has accepted so far. */
  private fit: Fit;
  private hasReasoned = false;
  /** The size of the longest prompt that the server was checked to read whole. */
  private readsWhole = 0;

  constructor(
    readonly endpoint: Endpoint,
    readonly sampling: Sampling,
    readonly prices: Prices | null = null,
    private readonly transport: TransportOptions = {},
  ) {
    this.fit = knownFit(endpoint, sampling);
  }

  /** A request as it would be sent, and how it would be served. */
  preview(request: Request = { messages: [] }, fit = this.fitFor(request)) {
    const [dialect, sampling] = [DIALECTS[fit.api], { ...this.sampling, ...request.sampling }];
    const whole = Object.entries(dialect.body(sampling, request)).filter(([, value]) => value !== undefined);
    const { body, dropped } = fitted(Object.fromEntries(whole), fit);
    const served: Served = { api: fit.api, dropped, reasoned: true };
    return { route: dialect.route, body, served, cap: sampling.max_output_tokens };
  }

  async ask(request: Request, options: AskOptions = {}): Promise<Answer> {
    return this.exchange(request, options, async (reply, cap) => {
      const failure = failureIn(reply, { tokens: cap, isBudget: options.capIsBudget }) ?? options.check?.(reply);
      // A cut prompt would explain any other failure, and no retry mends it.
      return (await this.cutIn(request, reply, options)) ?? failure;
    });
  }

  /** A conversation goes on as it was served. Its items are in the form of the API that it began in. */
  private fitFor({ turns }: Request): Fit {
    const { api = this.fit.api, dropped = [] } = turns?.at(-1)?.served ?? {};
    const isDropped = (name: Parameter): boolean => this.fit.dropped.includes(name) || dropped.includes(name);
    return { ...this.fit, api, dropped: PARAMETERS.filter(isDropped) };
  }

  private async exchange(
    request: Request,
    { signal, spend, advice = {}, onRetry, onDiscard, paid }: AskOptions,
    faultIn: (reply: Reply, cap: number | undefined) => Promise<Failure | undefined>,
  ): Promise<Answer> {
    const { attempts = ATTEMPTS, backoffMs = 1000 } = this.transport;
    const first = this.fitFor(request);
    let [fit, failed, unusable] = [first, 0, 0];
    for (;;) {
      // The same seed would give the same reply again.
      const { seed } = request.sampling ?? {};
      const sampling = { ...request.sampling, ...(seed !== undefined && { seed: seed + unusable }) };
      const { route, body, served, cap } = this.preview({ ...request, sampling }, fit);
      const send = () => this.send(fit, body, (request.turns?.length ?? 0) + 1, signal);
      const inputTokens = spend?.inputTokens ?? Buffer.byteLength(JSON.stringify(body));
      const tried = await (spend ? spend.limit.within(inputTokens, cap ?? 0, send) : send());
      if (tried.usage !== undefined) paid?.push(tried.usage);

      if ('reply' in tried) this.learn(first, fit, tried.reply);
      served.reasoned = this.hasReasoned;

      let failure: Failure;
      if ('reply' in tried) {
        const { reply, seconds } = tried;
        const fault = await faultIn(reply, cap).catch(async (error: unknown) => {
          await onDiscard?.(reply.usage, 'prompt_check', served);
          throw error;
        });
        if (!fault) return { ...reply, seconds, served };
        failure = fault;
      } else {
        failure = {
          kind: tried.refusal.kind,
          found: `${this.endpoint.url}${route} failed (${tried.refusal.summary})`,
        };
      }
      if (tried.usage !== undefined) await onDiscard?.(tried.usage, failure.kind, served);

      const refusal = 'refusal' in tried ? tried.refusal : undefined;
      const error = refusal?.summary ?? failure.found;
      const may = { switchApi: !this.endpoint.apiIsFixed && !request.turns?.length, renameCap: fit.cap === first.cap };
      const next = refusal && refit(fit, body, refusal, may);
      if (next) {
        fit = next.fit;
        await onRetry?.({ error, wait_seconds: 0, change: next.change });
        continue;
      }
      // A filter that refuses the prompt itself will refuse it again.
      const isOfReply = OF_ONE_REPLY.includes(failure.kind) && !(refusal && failure.kind === 'content_filter');
      const mayPass = failure.kind === 'unavailable' || (isOfReply && ++unusable < PAID_ATTEMPTS);
      if (++failed >= attempts || !mayPass) {
        const found = unusable > 1 ? `${failure.found}, in the last of ${unusable} tries` : failure.found;
        throw errorOf({ ...failure, found }, (refusal && adviceOn(refusal)) ?? advice[failure.kind]);
      }
      const backoff = isOfReply ? 0 : backoffMs * 2 ** (failed - 1) * (0.75 + Math.random() / 2);
      const wait = Math.max(refusal?.waitMs ?? 0, Math.min(MAX_BACKOFF_MS, backoff));
      await onRetry?.({ error, wait_seconds: wait / 1000 });
      await sleep(wait, undefined, { signal });
    }
  }

  private async send({ api }: Fit, body: unknown, turn: number, signal?: AbortSignal): Promise<Tried> {
    const [dialect, started] = [DIALECTS[api], performance.now()];
    const received = await post(this.endpoint, dialect.route, body, this.transport, signal);
    const { status = 0, json } = received;
    const seconds = (performance.now() - started) / 1000;
    const refused = (problem?: string) => ({ refusal: refusalOf(received, this.endpoint.key, problem), seconds });
    if (status < 200 || status >= 300) return refused();
    if (!isRecord(json)) return refused('not JSON');
    const reply = dialect.read(json, turn);
    if ('problem' in reply || errorIn(json))
      return { ...refused('problem' in reply ? reply.problem : 'with an error'), usage: reply.usage ?? undefined };
    return { reply, usage: reply.usage, seconds };
  }

  /** A change is kept only once it has brought a reply, so a refusal that was misread changes no later request. */
  private learn(first: Fit, { api, cap, dropped }: Fit, reply: Reply): void {
    this.fit = {
      api: api === first.api ? this.fit.api : api,
      cap: cap === first.cap ? this.fit.cap : cap,
      dropped: [...new Set([...this.fit.dropped, ...dropped])],
    };
    this.hasReasoned ||= showsReasoning(reply);
  }

  /** Where the count of prompt tokens leaves doubt, it sends the prompt again, padded, to see whether the count rises. */
  private async cutIn(request: Request, { usage }: Reply, options: AskOptions): Promise<Failure | undefined> {
    const { messages, turns = [] } = request;
    if (!usage) return undefined;
    const now: Counted = { characters: sizeOf(request, turns), tokens: usage.input_tokens };
    const [before, earlier] = [-1, -2].map((at) => {
      const tokens = turns.at(at)?.usage?.input_tokens;
      return tokens === undefined ? undefined : { characters: sizeOf(request, turns.slice(0, at)), tokens };
    });
    const sign = cutIn([now, before, earlier]);
    if (!sign || now.characters <= this.readsWhole) return undefined;
    // Later in a conversation, a count of new tokens alone may be a context's size by chance.
    if (sign === 'plain' && !before) return cutPrompt(now);

    // A server that drops whole messages keeps the system's.
    const at = messages.findIndex(({ role }) => role !== 'system');
    const [pad, { spend }] = [padding(), options];
    const padded = {
      ...request,
      messages: messages.map((one, i) => (i === at ? { ...one, content: pad + one.content } : one)),
      sampling: { ...request.sampling, max_output_tokens: CHECK_TOKENS },
    };
    const checking = { ...options, spend: spend && { limit: spend.limit } };
    const check = await this.exchange(padded, checking, async () => undefined).catch((error: unknown) => {
      // A server that refuses what it can't take has cut nothing.
      if (error instanceof ProviderError && ['refused', 'context_full'].includes(error.kind)) return undefined;
      throw error;
    });
    if (check) await options.onDiscard?.(check.usage, 'prompt_check', check.served);
    if (check?.usage && !paddingShows(now, check.usage.input_tokens)) return cutPrompt(now);
    this.readsWhole = Math.max(this.readsWhole, now.characters);
    return undefined;
  }
}

function adviceOn(refusal: Refusal): string | undefined {
  if (wantsResponses(refusal)) return 'Start again with the Responses API, or with no API named.';
  return refusal.isInvalid && namesCap(refusal) ? 'Try another --max-output-tokens.' : refusal.advice;
}
