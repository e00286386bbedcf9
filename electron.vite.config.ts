import { resolve } from 'node:path';
import react from '@vitejs/plugin-react';
import { defineConfig } from 'electron-vite';

const from = (path: string): string => resolve(import.meta.dirname, path);

export default defineConfig({
  main: {
    build: {
      // Only `desktop` runs in Electron. The other entries run on stock Node.
      target: 'node20.19',
      rollupOptions: {
        input: {
          desktop: from('main/desktop/main.ts'),
          cli: from('main/cli/main.ts'),
          target: from('main/processes/target-main.ts'),
          grader: from('main/processes/grader-main.ts'),
          linalg: from('main/patch/script/linalg-worker.ts'),
        },
      },
    },
  },
  preload: {
    // A sandboxed preload can't be an ES module.
    build: {
      rollupOptions: { input: from('preload/index.ts'), output: { format: 'cjs', entryFileNames: 'index.cjs' } },
    },
  },
  renderer: {
    root: from('renderer'),
    plugins: [react()],
    build: {
      // The same page is served to ordinary browsers.
      target: 'es2023',
      minify: true,
      assetsInlineLimit: 0,
      chunkSizeWarningLimit: 4096,
      rollupOptions: { input: from('renderer/index.html') },
    },
  },
});
