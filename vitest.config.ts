import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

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

/** Vitest starts with the largest files. These are short to read and long to run, so they would end alone on one core. */
const LONG = /builtin-trained|real-models|references|python|first-edit|e2e\/(damage|side-effects)|iwibench\/families/;

class LongFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => (LONG.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    include: FILES[script ?? ''] ?? ['test/**/*.test.ts'],
    exclude: script === 'test' ? SLOW : [],
    globalSetup: 'test/support/global-setup.ts',
    // Three files keep two cores busy. A benchmark, or the default model, gets the whole machine.
    maxWorkers: isAlone ? 1 : 3,
    sequence: { sequencer: LongFirst },
    testTimeout: 300_000,
    expect: { poll: { timeout: 30_000 } },
    hookTimeout: 300_000,
  },
});
