// The connection to Redis, and all that we keep there besides BullMQ's own queues.
import { hostname } from 'node:os';
import { Redis } from 'ioredis';
import { z } from 'zod';
import { codeOf, messageOf, UserError } from '../../common/errors';
import { randomHex } from '../../common/hash';
import { tryJson } from '../../common/parse';
import { oneLine } from '../../common/text';
import { type Stamp, stampSchema } from './stamp';

export const PREFIX = 'intraweight';
const DONE = `${PREFIX}:done`;
/** What nobody has fetched is dropped after a week. */
const KEEP_SECONDS = 7 * 86_400;
const BEAT_MS = 5000;
const ABSENT_MS = 20_000;
const CONNECT_MS = 5000;

const peerSchema = z.object({ name: z.string(), stamp: stampSchema });

export type Peer = z.output<typeof peerSchema>;
type Side = 'workers' | 'senders';

export const ownName = (): string => `${hostname()}-${process.pid}`;

/** Without any password, for messages. */
function addressOf(url: string): string {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (parsed?.hostname && /^rediss?:$/.test(parsed.protocol))
    return `${parsed.protocol}//${parsed.host}${parsed.pathname}`;
  throw new UserError(
    "The queue's address is not a Redis URL; expected one such as redis://127.0.0.1:6379, or rediss:// for TLS.",
  );
}

export class Link {
  private readonly listener: Redis;
  private readonly beats = new Set<NodeJS.Timeout>();

  private constructor(
    readonly redis: Redis,
    readonly address: string,
    readonly note: (text: string) => void,
  ) {
    this.listener = redis.duplicate({ lazyConnect: false }).on('error', () => undefined);
  }

  /** Once it is open, commands wait out any outage. Until then, only a `patient` one waits for a server that is down. */
  static async open(url: string, note: (text: string) => void, { patient = false } = {}): Promise<Link> {
    const address = addressOf(url);
    const redis = new Redis(url, {
      maxRetriesPerRequest: null,
      retryStrategy: (tries) => Math.min(100 * tries, 2000),
      keepAlive: 10_000,
    });
    let [down, opened] = [false, false];
    await new Promise<void>((resolve, reject) => {
      function refuse(cause: string): void {
        clearTimeout(timer);
        redis.disconnect();
        reject(
          new UserError(
            `Can't use the queue at ${address} (${cause}). Check the address and any password, and that Redis is running.`,
          ),
        );
      }
      const timer = patient ? undefined : setTimeout(refuse, CONNECT_MS, 'no answer');
      redis.on('error', (error) => {
        if (!opened && (!patient || codeOf(error) === undefined)) refuse(codeOf(error) ?? oneLine(messageOf(error)));
      });
      redis.on('reconnecting', () => {
        if (!down && (opened || patient)) note(`The queue at ${address} is out of reach. Work waits until it is back.`);
        down = true;
      });
      redis.on('ready', () => {
        if (down) note('The queue is back.');
        [down, opened] = [false, true];
        clearTimeout(timer);
        resolve();
      });
    });
    return new Link(redis, address, note);
  }

  get isUp(): boolean {
    return this.redis.status === 'ready';
  }

  /** Hears the id of each job that gets a result, except during an outage. */
  async onDone(hear: (id: string) => void): Promise<void> {
    await this.listener.on('message', (_, id: string) => hear(id)).subscribe(DONE);
  }

  async putInput(id: string, bytes: Uint8Array): Promise<void> {
    await this.redis.set(
      `${PREFIX}:input:${id}`,
      Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length),
      'EX',
      KEEP_SECONDS,
    );
  }

  input(id: string): Promise<Buffer | null> {
    return this.redis.getBuffer(`${PREFIX}:input:${id}`);
  }

  /** The first result of a job stands, however often it was begun. Says whether this was the first. */
  async putResult(id: string, bytes: Buffer): Promise<boolean> {
    const stored = await this.redis.set(`${PREFIX}:result:${id}`, bytes, 'EX', KEEP_SECONDS, 'NX');
    await this.redis.publish(DONE, id);
    return stored !== null;
  }

  result(id: string): Promise<Buffer | null> {
    return this.redis.getBuffer(`${PREFIX}:result:${id}`);
  }

  async forget(id: string): Promise<void> {
    await this.redis.del(`${PREFIX}:input:${id}`, `${PREFIX}:result:${id}`);
  }

  /** Says every few seconds that this process is here, and hears who is on the other side. */
  announce(side: Side, stamp: Stamp, hear: (others: Peer[]) => void): void {
    const entry = JSON.stringify({ name: ownName(), stamp, nonce: randomHex(8) });
    const [own, other] = [`${PREFIX}:${side}`, `${PREFIX}:${side === 'workers' ? 'senders' : 'workers'}`];
    const beat = async (): Promise<void> => {
      if (!this.isUp) return;
      // The machines' own clocks may disagree.
      const now = 1000 * Number((await this.redis.time())[0]);
      await this.redis
        .multi()
        .zadd(own, now, entry)
        .zremrangebyscore(own, 0, now - ABSENT_MS)
        .pexpire(own, ABSENT_MS)
        .exec();
      const entries = await this.redis.zrangebyscore(other, now - ABSENT_MS, '+inf');
      hear(entries.flatMap((text) => peerSchema.safeParse(tryJson(text)).data ?? []));
    };
    const safely = (): void => void beat().catch(() => undefined);
    this.beats.add(setInterval(safely, BEAT_MS).unref());
    safely();
  }

  close(): void {
    this.beats.forEach(clearInterval);
    this.listener.disconnect();
    this.redis.disconnect();
  }
}
