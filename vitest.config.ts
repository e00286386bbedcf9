import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: process.env.npm_lifecycle_event === 'bench' ? ['test/bench/*.ts'] : ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    // A model already uses every core; two at once only slow each other.
    fileParallelism: false,
    testTimeout: 120_000,
    hookTimeout: 300_000,
  },
});
