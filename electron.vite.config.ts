import { resolve } from 'node:path';
import react from '@vitejs/plugin-react';
import { defineConfig } from 'electron-vite';
import type { Plugin } from 'vite';

const from = (path: string): string => resolve(import.meta.dirname, path);

/** The page's chunks run in stages (renderer/ui/stages.ts). This fetches and parses them all at once, and the fonts. */
const preload: Plugin = {
  name: 'preload',
  transformIndexHtml: (_, { bundle = {} }) =>
    Object.values(bundle).flatMap((file) => {
      const isCode =
        file.type === 'chunk' && !file.isEntry && !file.moduleIds.some((id) => id.includes('@observablehq'));
      const kind = isCode
        ? { rel: 'modulepreload' }
        : file.fileName.endsWith('.woff2') && { rel: 'preload', as: 'font' };
      return kind
        ? [{ tag: 'link', attrs: { ...kind, crossorigin: true, href: `./${file.fileName}` }, injectTo: 'body' }]
        : [];
    }),
};

export default defineConfig({
  main: {
    build: {
      // Only `desktop` runs in Electron. The other entries run on stock Node.
      target: 'node20.19',
      rollupOptions: {
        input: {
          desktop: from('main/desktop/main.ts'),
          cli: from('main/cli/main.ts'),
          library: from('main/library/index.ts'),
          target: from('main/infer/processes/target-main.ts'),
          grader: from('main/infer/processes/grader-main.ts'),
          linalg: from('main/script/linalg-worker.ts'),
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
    plugins: [react(), preload],
    build: {
      // The same page is served to ordinary browsers.
      target: 'es2023',
      minify: true,
      cssCodeSplit: false,
      assetsInlineLimit: 0,
      chunkSizeWarningLimit: 4096,
      rollupOptions: { input: from('renderer/index.html') },
    },
  },
});
