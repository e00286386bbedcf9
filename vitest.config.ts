import { defineConfig } from 'vitest/config';

const script = process.env.npm_lifecycle_event;
const isAlone = script === 'bench' || script === 'screenshots' || script === 'test:default-model';

/** They drive a browser, a trained model or other programs for minutes. `npm test` leaves them to `npm run test:slow`. */
const SLOW = [
  'e2e/*',
  'editors/builtin-trained',
  'patch/recipes-gpt2',
  'engine/{devices,autograd,trained}',
  'analysis/{references,damage-trained,solve,solve-trained}',
  'integrations/*',
  'queue/*',
  'server/{jobs,service}',
  'cli/{grade,run}',
  'lessons',
  'facts/run',
  'iwibench/catalogue',
  'workspace/releases',
  'reliability/crash',
  'docs-commands',
  'package',
].map((name) => `test/${name}.test.ts`);

const FILES: Record<string, string[]> = {
  bench: ['test/bench/*.ts'],
  screenshots: ['test/screenshots.ts'],
  'test:slow': SLOW,
};

export default defineConfig({
  test: {
    include: FILES[script ?? ''] ?? ['test/**/*.test.ts'],
    exclude: script === 'test' ? SLOW : [],
    globalSetup: 'test/support/global-setup.ts',
    // Three files keep two cores busy. A benchmark, or the default model, gets the whole machine.
    maxWorkers: isAlone ? 1 : 3,
    testTimeout: 300_000,
    expect: { poll: { timeout: 30_000 } },
    hookTimeout: 300_000,
  },
});
