import { EnvHttpProxyAgent, fetch, type Response } from 'undici';
import { z } from 'zod';
import { codeOf, isAbort, messageOf, UserError } from '../../common/errors';
import { tryJson } from '../../common/parse';
import { formatDuration, quote } from '../../common/text';
import type { Work } from '../../common/work';
import { isCommit, type RepoKind } from './cache';
import { PATIENCE_SECONDS, secondsToWait, SHORT_PATIENCE_SECONDS, waitOut } from './rate-limit';
import type { HubSettings } from './settings';

const MAX_LISTING_BYTES = 64e6;

async function jsonOf({ body }: Response): Promise<unknown> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    if ((size += chunk.length) > MAX_LISTING_BYTES) return undefined;
    chunks.push(chunk);
  }
  return tryJson(Buffer.concat(chunks).toString());
}

/** The network or the server failed, so the same request may work later. */
export class HubUnreachable extends UserError {
  constructor(endpoint: string, error: unknown) {
    const cause = (error as Error).cause ?? error;
    super(
      `Can't reach ${new URL(endpoint).origin} (${codeOf(cause) ?? messageOf(cause)}). Check the network, HF_ENDPOINT and HTTPS_PROXY, then try again: a download resumes where it stopped.`,
    );
  }
}

/** It has been waited for as long as is reasonable. */
export class RateLimited extends HubUnreachable {
  constructor({ endpoint, token }: HubSettings, seconds: number) {
    super(endpoint, new Error('HTTP 429'));
    this.message = `${new URL(endpoint).origin} is limiting requests (HTTP 429). Try again in ${formatDuration(seconds)}${token ? '' : ', or set HF_TOKEN, which has a higher limit'}: a download resumes where it stopped.`;
  }
}

/** The Hub turns away such a token even for what is public. */
export class LoginRefused extends UserError {
  constructor({ tokenSource }: HubSettings, problem: string) {
    super(
      `Your Hub login, the token in ${tokenSource}, ${problem}. Replace it with a new one from https://huggingface.co/settings/tokens, or remove it, since what is public needs none.`,
    );
  }
}

/** Whether a copy in the cache should be used in place of failing. */
export const isOutOfReach = (error: unknown): boolean =>
  error instanceof HubUnreachable || error instanceof LoginRefused;

/** What the Hub's listing says of a file. Its hash is SHA-256 for large files, and git's blob SHA-1 for small ones. */
export interface Listed {
  size: number;
  hash: string | undefined;
}

const listingSchema = z.array(
  z.object({
    path: z.string(),
    size: z.number().default(0),
    oid: z.string().optional(),
    lfs: z.object({ oid: z.string() }).optional(),
  }),
);

interface Reply {
  response: Response;
  commit?: string;
}

const lacksEntry = ({ status, headers }: Response): boolean =>
  status === 404 && (headers.get('x-error-code') ?? 'EntryNotFound') === 'EntryNotFound';

/** Talks to one repository. It needs only `resolve` GETs, since many mirrors serve little else. */
export class HubClient {
  private readonly agent: EnvHttpProxyAgent;

  constructor(
    readonly settings: HubSettings,
    private readonly id: string,
    private readonly work: Work,
    private readonly kind: RepoKind = 'model',
  ) {
    if (!/^https?:\/\//.test(settings.endpoint) || !URL.canParse(settings.endpoint)) {
      throw new UserError(
        `The Hub endpoint is ${quote(settings.endpoint)}; expected a URL such as https://huggingface.co. Check HF_ENDPOINT.`,
      );
    }
    try {
      this.agent = new EnvHttpProxyAgent({ ...settings.proxy, headersTimeout: 120_000, bodyTimeout: 120_000 });
    } catch {
      throw new UserError('The proxy is not a URL such as http://proxy:3128. Check HTTPS_PROXY and HTTP_PROXY.');
    }
  }

  /** The commit behind a branch or tag, or nothing from a mirror that won't say. With `isCached`, a rate limit is waited for only briefly. */
  async commitOf(revision: string, name: string, isCached: boolean): Promise<string | undefined> {
    const { response, commit } = await this.request(
      this.fileUrl(revision, name),
      {},
      isCached ? SHORT_PATIENCE_SECONDS : PATIENCE_SECONDS,
    );
    await response.body?.cancel();
    // A dataset need not have the file that it was asked for.
    if (!response.ok && !(this.kind === 'dataset' && lacksEntry(response)))
      throw await this.refusal(response, revision, name);
    if (commit) return commit;
    const info = z.object({ sha: z.string().refine(isCommit) });
    return info.safeParse((await this.api(`revision/${encodeURIComponent(revision)}`))?.json).data?.sha;
  }

  /** The top-level files, or nothing from a mirror without listings. */
  async list(revision: string): Promise<Map<string, Listed> | undefined> {
    const reply = await this.api(`tree/${encodeURIComponent(revision)}`);
    const files = listingSchema.safeParse(reply?.json).data;
    if (!files || reply?.paged) return undefined;
    return new Map(
      files.map(({ path, size, oid, lfs }) => [
        path,
        { size, hash: /^[0-9a-f]{40}([0-9a-f]{24})?$/.exec(lfs?.oid ?? oid ?? '')?.[0] },
      ]),
    );
  }

  /** Starts reading a file at a byte. Nothing, when the repository has no such file. */
  async open(revision: string, name: string, from: number): Promise<Response | undefined> {
    const { response } = await this.request(this.fileUrl(revision, name), from > 0 ? { range: `bytes=${from}-` } : {});
    if (response.ok) return response;
    await response.body?.cancel();
    if (response.status === 416 && from > 0) return this.open(revision, name, 0);
    if (lacksEntry(response)) return undefined;
    throw await this.refusal(response, revision, name);
  }

  notFound(revision: string, name: string): UserError {
    return new UserError(
      `Found no ${name} for ${this.id}@${revision} on the Hub; expected a model as transformers saves it. Check the id and revision.`,
    );
  }

  close(): Promise<void> {
    return this.agent.destroy();
  }

  private fileUrl(revision: string, name: string): string {
    return `${this.settings.endpoint}/${this.page}/resolve/${encodeURIComponent(revision)}/${name.split('/').map(encodeURIComponent).join('/')}`;
  }

  private get page(): string {
    return this.kind === 'dataset' ? `datasets/${this.id}` : this.id;
  }

  async api(path: string): Promise<{ json: unknown; paged: boolean } | undefined> {
    const { response } = await this.request(`${this.settings.endpoint}/api/${this.kind}s/${this.id}/${path}`);
    const json = await jsonOf(response).catch(() => undefined);
    return response.ok ? { json, paged: /rel="next"/.test(response.headers.get('link') ?? '') } : undefined;
  }

  private async request(
    url: string,
    headers: Record<string, string> = {},
    patience = PATIENCE_SECONDS,
  ): Promise<Reply> {
    for (let waits = 0, waited = 0; ; waits++) {
      const reply = await this.follow(url, headers);
      if (reply.response.status !== 429) return reply;
      await reply.response.body?.cancel();
      const seconds = secondsToWait(reply.response.headers, waits);
      if ((waited += seconds) > patience) throw new RateLimited(this.settings, seconds);
      await waitOut(seconds, this.work);
    }
  }

  /** Follows redirects by hand: the commit is on the first reply, and the token must not go to another host. */
  private async follow(start: string, headers: Record<string, string>): Promise<Reply> {
    const { endpoint, token } = this.settings;
    if (token && !/^[ -~]+$/.test(token)) throw new LoginRefused(this.settings, 'has characters that no token has');
    let commit: string | undefined;
    try {
      for (let url = new URL(start), hops = 0; hops < 10; hops++) {
        const own = url.origin === new URL(endpoint).origin;
        const response = await fetch(url, {
          headers: {
            ...headers,
            'accept-encoding': 'identity',
            ...(own && token && { authorization: `Bearer ${token}` }),
          },
          redirect: 'manual',
          dispatcher: this.agent,
          signal: this.work.signal ?? null,
        });
        commit ??= [response.headers.get('x-repo-commit') ?? ''].find(isCommit);
        const location = response.status >= 300 && response.status < 400 && response.headers.get('location');
        if (!location) return { response, commit };
        await response.body?.cancel();
        url = new URL(location, url);
      }
      throw new Error('too many redirects');
    } catch (error) {
      throw isAbort(error) ? error : new HubUnreachable(endpoint, error);
    }
  }

  /** What is wrong with the token, if that is why the Hub said 401. It also says that of a gated or missing repository. */
  private async loginProblem({ status, headers, url }: Response): Promise<string | undefined> {
    const { endpoint, token } = this.settings;
    if (!token || status !== 401 || new URL(url).origin !== new URL(endpoint).origin) return undefined;
    const problemIn = (message: string | null): string | undefined => {
      if (/expired/i.test(message ?? '')) return 'has expired';
      return /invalid (?:credentials|user token)/i.test(message ?? '') ? 'has expired or is not valid' : undefined;
    };
    const said = problemIn(headers.get('x-error-message'));
    if (said) return said;
    const { response } = await this.follow(`${endpoint}/api/whoami-v2`, {});
    const body = z.object({ error: z.string() }).safeParse(await jsonOf(response).catch(() => undefined)).data;
    return response.status === 401
      ? problemIn(response.headers.get('x-error-message') ?? body?.error ?? null)
      : undefined;
  }

  private async refusal(response: Response, revision: string, name: string): Promise<UserError> {
    const problem = await this.loginProblem(response).catch((error: unknown) =>
      error instanceof HubUnreachable ? undefined : Promise.reject(error),
    );
    if (problem) return new LoginRefused(this.settings, problem);
    const { status, headers } = response;
    const { endpoint, token } = this.settings;
    const code = headers.get('x-error-code');
    if (code === 'GatedRepo') {
      const next = token
        ? 'with the account that your token belongs to'
        : 'and set HF_TOKEN, or the token in Settings, to a read token of your account';
      return new UserError(`${this.id} is gated. Accept its licence at https://huggingface.co/${this.page} ${next}.`);
    }
    if (code === 'RevisionNotFound') {
      return new UserError(
        `${this.id} has no revision ${quote(revision)}; expected a branch, tag or commit. Check it, or leave it out.`,
      );
    }
    if (code === 'RepoNotFound' || status === 401 || status === 403) {
      const next = token ? 'that your token may read it' : 'set HF_TOKEN if it is private or gated';
      return new UserError(
        `${this.id} is not a folder here, and the Hub has no such ${this.kind} that you may read (HTTP ${status}). Check the name, and ${next}.`,
      );
    }
    return status === 404 ? this.notFound(revision, name) : new HubUnreachable(endpoint, new Error(`HTTP ${status}`));
  }
}
