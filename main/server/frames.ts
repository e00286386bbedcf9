// A call's reply as JSON Lines: progress and events, then a result or an error. Closing it cancels the work.
import type { FastifyReply } from 'fastify';
import { isAbort, messageOf, UserError } from '../common/errors';
import type { CallContext, Frame } from '../harness/host/endpoint';

const PROGRESS_INTERVAL_MS = 80;

export type Watching = Omit<CallContext<unknown>, 'host'>;

/** For a reply that comes whole: nobody hears of its progress, and it is cancelled if the caller leaves. */
export function unwatched(reply: FastifyReply): Watching {
  const controller = new AbortController();
  reply.raw.on('close', () => controller.abort());
  return { signal: controller.signal, emit: () => undefined, onProgress: () => undefined };
}

export function failureOf(error: unknown): Frame {
  const isMistake = error instanceof UserError;
  if (!isMistake && !isAbort(error)) console.error(error);
  return {
    error: {
      name: error instanceof Error ? error.name : 'Error',
      message: messageOf(error),
      status: isMistake ? 400 : 500,
    },
  };
}

export async function replyInFrames(reply: FastifyReply, job: (watching: Watching) => unknown): Promise<void> {
  const [{ signal }, response] = [unwatched(reply), reply.hijack().raw];
  response.writeHead(200, {
    ...(reply.getHeaders() as Record<string, string>),
    'content-type': 'application/x-ndjson',
  });
  const send = (frame: Frame): void => void (response.writableEnded || response.write(`${JSON.stringify(frame)}\n`));
  let last = { label: '', time: 0 };
  try {
    const result = await job({
      signal,
      emit: (event) => send({ event }),
      onProgress(progress) {
        if (progress.label === last.label && Date.now() - last.time < PROGRESS_INTERVAL_MS) return;
        last = { label: progress.label, time: Date.now() };
        send({ progress });
      },
    });
    send({ result: result ?? null });
  } catch (error) {
    send(failureOf(error));
  }
  response.end();
}
