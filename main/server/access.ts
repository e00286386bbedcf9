import { timingSafeEqual } from 'node:crypto';
import { isIP, isIPv6 } from 'node:net';
import { hostname } from 'node:os';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { UserError } from '../common/errors';
import { randomHex, sha256 } from '../common/hash';
import { quote } from '../common/text';

/** Each route names the one credential that opens it. */
export type Role = 'admin' | 'editor' | 'workbench' | 'page' | 'login';

declare module 'fastify' {
  interface FastifyContextConfig {
    role?: Role;
  }
}

const same = (a: string, b: string): boolean => timingSafeEqual(Buffer.from(sha256(a)), Buffer.from(sha256(b)));

export const LOOPBACK = '127.0.0.1';

const HOST_HEADER = /^([\w.-]+|\[[\da-f:.]+\])(?::(\d+))?$/i;

/** As a browser or an HTTP client writes it in a `Host` header. */
function spelling(address: string): string | undefined {
  const url = `http://${isIPv6(address) ? `[${address}]` : address}`;
  return URL.canParse(url) ? new URL(url).hostname : undefined;
}

export const isEveryAddress = (address: string): boolean => ['0.0.0.0', '[::]'].includes(spelling(address) ?? '');

/** Cookies are shared by all ports of a host, so each host's has its own name. */
const cookieName = (request: FastifyRequest): string =>
  `intraweight_${HOST_HEADER.exec(request.headers.host ?? '')?.[2] ?? 80}`;

/** Who may call what. */
export class Access {
  readonly admin: string;
  readonly editor: string;
  /** For the page's own calls. It is kept in the page's storage, which other ports can't read. */
  readonly workbench = randomHex(48);
  /** What a person does for another link. */
  renewal = 'Press Enter in the terminal that runs Intraweight';
  onLogin: (() => void) | undefined;
  /** A cookie, which other ports can read. It opens only the page's static files. */
  private readonly page = randomHex(48);
  private readonly loginCodes = new Set<string>();

  private readonly names: Set<string>;

  /** `address` is where the host listens. */
  constructor(
    env: NodeJS.ProcessEnv = process.env,
    readonly address = LOOPBACK,
  ) {
    const own = isIP(address) || /^(?!\d+$)[\w-]+(\.[\w-]+)*$/.test(address) ? spelling(address) : undefined;
    if (own === undefined)
      throw new UserError(
        `--host is ${quote(address)}; expected an IP address or a host name, with no port. Give a port with --port.`,
      );
    this.names = new Set(['localhost', LOOPBACK, '[::1]', isEveryAddress(address) ? hostname().toLowerCase() : own]);
    this.admin = env.IWIBENCH_ADMIN_TOKEN || randomHex(48);
    this.editor = env.IWIBENCH_EDITOR_TOKEN || randomHex(48);
    if (this.admin === this.editor) {
      throw new UserError(
        'IWIBENCH_ADMIN_TOKEN and IWIBENCH_EDITOR_TOKEN are equal; they must differ, or an editor could grade itself.',
      );
    }
  }

  /** A path that logs one browser in, once. */
  loginPath(): string {
    const code = randomHex(32);
    this.loginCodes.add(sha256(code));
    return `/login?code=${code}`;
  }

  /** Answers a login whose code `refusal` has accepted. A URL's fragment never reaches a server or its logs. */
  logIn(request: FastifyRequest, reply: FastifyReply): FastifyReply {
    this.onLogin?.();
    return reply
      .header('set-cookie', `${cookieName(request)}=${this.page}; HttpOnly; SameSite=Lax; Path=/`)
      .redirect(`/#token=${this.workbench}`, 303);
  }

  /** Why a request may not go on, if it may not. A route without a role opens for no one. */
  refusal(request: FastifyRequest): { status: number; detail: string } | undefined {
    const { host = '', origin, authorization = '', cookie = '' } = request.headers;
    if (!this.answersTo(host))
      return {
        status: 403,
        detail:
          this.address === LOOPBACK
            ? 'This host answers only to localhost or 127.0.0.1. From another machine, use an SSH tunnel or serve --host.'
            : `This host doesn't answer to ${quote(host)}; expected its IP address or the name given to --host. Use one of those.`,
      };
    if (origin !== undefined && origin !== `http://${host}`)
      return { status: 403, detail: 'This host refuses requests from other origins.' };

    const { role } = request.routeOptions.config;
    if (role === undefined) return { status: 404, detail: 'There is no such route.' };
    if (role === 'login') {
      const { code } = request.query as { code?: unknown };
      return typeof code === 'string' && this.loginCodes.delete(sha256(code))
        ? undefined
        : { status: 401, detail: `This link has been used or has expired. ${this.renewal} for a new one.` };
    }
    if (role === 'page') {
      const known = cookie.split(/;\s*/).some((pair) => same(pair, `${cookieName(request)}=${this.page}`));
      return known
        ? undefined
        : { status: 401, detail: `Open the link that Intraweight printed. ${this.renewal} for a new one.` };
    }
    return same(authorization.replace(/^bearer +/i, 'Bearer '), `Bearer ${this[role]}`)
      ? undefined
      : { status: 401, detail: `This route needs the ${role} token, as a bearer token.` };
  }

  /** Any port, since a tunnel may arrive on another. A name that merely resolves here is DNS rebinding, which an address can't be. */
  private answersTo(header: string): boolean {
    const name = HOST_HEADER.exec(header)?.[1]?.toLowerCase() ?? '';
    return this.names.has(name) || (this.address !== LOOPBACK && isIP(name.replace(/^\[|\]$/g, '')) !== 0);
  }
}
