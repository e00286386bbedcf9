// Requests that carry an Idempotency-Key: each is carried out once, however often it arrives.
import { join } from 'node:path';
import pLimit from 'p-limit';
import { z } from 'zod';
import { UserError } from '../../common/errors';
import { readText, writeAtomic } from '../../common/files';
import { jsonDigest, sha256 } from '../../common/hash';
import { parseJson } from '../../common/parse';
import { quote } from '../../common/text';
import type { CallOutcome, Session, ToolReply } from '../../episode/session';
import type { Workspace } from '../../harness/workspace/workspace';
import type { RunFolder } from './run-folder';

const MAX_RECEIPT_BYTES = 64e6;

export function idempotencyKeyIn(headers: Record<string, string | string[] | undefined>): string | undefined {
  const key = headers['idempotency-key']?.toString();
  if (key === undefined || /^[!-~]{1,255}$/.test(key)) return key;
  throw new UserError(
    `The Idempotency-Key is ${quote(key)}; expected 1 to 255 ASCII characters and no space. Try a UUID.`,
  );
}

function requireSame(key: string, first: string, now: string): void {
  if (first === now) return;
  throw new UserError(
    `The Idempotency-Key ${quote(key)} was used for another request; expected the same one again. Give each new request a key of its own.`,
  );
}

/** One session's tool calls. A key is spent once the trajectory has it, so a crash can't part a write from its key. */
export class KeyedCalls {
  private readonly queue = pLimit(1);

  constructor(
    private readonly session: Session,
    private readonly folder: RunFolder,
  ) {}

  call(key: string, tool: string, request: unknown): Promise<ToolReply> {
    const { session, folder } = this;
    const [path, digest] = [join(folder.path, 'replies', `${sha256(key)}.json`), jsonDigest([tool, request])];
    const keep = async (outcome: CallOutcome): Promise<void> => {
      folder.requireCurrent();
      await writeAtomic(path, JSON.stringify({ digest, ...outcome }));
    };
    return this.queue(async () => {
      // A session that has crashed refuses every call, a repeat too.
      const isRepeat =
        session.executionFailure === null && session.trajectory.some((call) => call.idempotency_key === key);
      if (!isRepeat) return session.call(tool, request, undefined, { key, keep });
      const first = parseJson(await readText(path, 'reply', MAX_RECEIPT_BYTES), path) as CallOutcome & {
        digest: string;
      };
      requireSame(key, first.digest, digest);
      if ('refusal' in first) throw new UserError(first.refusal);
      return first.reply;
    });
  }
}

const openingSchema = z.object({ digest: z.string(), session_id: z.string() });

/** The id of the session that a key opens, on whichever host. `create` runs only if the key is new. */
export function openOnce(
  workspace: Workspace,
  key: string,
  request: unknown,
  create: () => Promise<string>,
): Promise<string> {
  const [place, digest] = [['session-keys', `${sha256(key)}.json`], jsonDigest(request)];
  return workspace.exclusively('session-keys', async () => {
    const first = await workspace.read(openingSchema, ...place);
    if (first) {
      requireSame(key, first.digest, digest);
      return first.session_id;
    }
    const session_id = await create();
    await workspace.write({ digest, session_id }, ...place);
    return session_id;
  });
}
