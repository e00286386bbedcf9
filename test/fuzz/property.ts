import assert from 'node:assert/strict';
import { UserError } from '../../main/common/errors';

const MAX_MESSAGE = 1000;
const MAX_NEW_BYTES = 200e6;

export function cpuSeconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

const bytesInUse = () => {
  const { heapTotal, arrayBuffers } = process.memoryUsage();
  return heapTotal + arrayBuffers;
};

/**
 * An input is read, or refused in one short line, and either takes little memory. `read` may return a further check,
 * in which a refusal is a failure too. Gives whether the input was read.
 */
export async function holds({ read }, input) {
  const before = bytesInUse();
  let [check, isRead] = [undefined, true];
  try {
    check = await read(input);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    assert(error.message.length <= MAX_MESSAGE, `The message is too long: ${error.message.slice(0, 200)}`);
    assert.match(error.message, /^\P{Cc}+$/u);
    isRead = false;
  }
  assert(bytesInUse() - before < MAX_NEW_BYTES, 'It took too much memory.');
  check?.();
  return isRead;
}
