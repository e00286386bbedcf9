import { defineConfig } from 'vitest/config';

const script = process.env.npm_lifecycle_event;
const isAlone = script === 'bench' || script === 'test:default-model';

export default defineConfig({
  test: {
    include: script === 'bench' ? ['test/bench/*.ts'] : ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    // Three files keep two cores busy. A benchmark, or the default model, gets the whole machine.
    maxWorkers: isAlone ? 1 : 3,
    testTimeout: 300_000,
    expect: { poll: { timeout: 30_000 } },
    hookTimeout: 300_000,
  },
});
