import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { PACKAGE_ROOT } from '../../main/common/package';
import { freePort } from './redis';

export const llamaProgram = (name) => join(process.env.LLAMA_CPP_BIN ?? join(PACKAGE_ROOT, '.venv-llama', 'bin'), name);
export const HAS_LLAMA_CPP = existsSync(llamaProgram('llama-server'));

/** The real llama-server on an export's folder, until the test ends. Its cache is F32, so that less is lost to rounding. */
export async function startLlama(folder) {
  const port = await freePort();
  const flags = `--host 127.0.0.1 --port ${port} -t 1 -c 512 -np 1 -fa off -ctk f32 -ctv f32 -fit off -cram 0 --no-warmup --reasoning off`;
  const child = spawn(llamaProgram('llama-server'), ['-m', join(folder, 'model.gguf'), ...flags.split(' ')], {
    env: { ...process.env, LD_LIBRARY_PATH: '', MKL_NUM_THREADS: '1' },
  });
  let log = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (log += text));
  const closed = once(child, 'close');
  onTestFinished(() => child.kill('SIGKILL') && closed);
  const url = `http://127.0.0.1:${port}`;
  const isUp = () =>
    fetch(`${url}/health`).then(
      ({ ok }) => ok,
      () => false,
    );
  const hasEnded = () => (child.exitCode ?? child.signalCode) !== null;
  await expect.poll(async () => hasEnded() || (await isUp()), { interval: 30, timeout: 120_000 }).toBe(true);
  if (hasEnded()) throw new Error(`llama-server refused the file:\n${log.slice(-2000)}`);

  async function post(path, body) {
    const reply = await (await fetch(url + path, { method: 'POST', body: JSON.stringify(body) })).json();
    if (reply.error) throw new Error(reply.error.message);
    return reply;
  }
  return {
    post,
    tokenize: async (content) => (await post('/tokenize', { content, add_special: true })).tokens,
    frame: async (messages) => (await post('/apply-template', { messages })).prompt,
    /** `prompt` is a text or tokens. */
    greedy: (prompt, n_predict, more = {}) =>
      post('/completion', { prompt, n_predict, temperature: 0, return_tokens: true, ...more }),
  };
}
