// Preloaded into a process, which then says on SIGUSR2 how many bytes it still holds after collecting garbage.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

setFlagsFromString('--expose-gc');
const collect = runInNewContext('gc');
process.on('SIGUSR2', () => {
  collect();
  collect();
  const { heapUsed, external } = process.memoryUsage();
  console.error(`held ${heapUsed + external}`);
});
