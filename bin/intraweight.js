#!/usr/bin/env node
import { existsSync } from 'node:fs';

const entry = new URL('../out/main/cli.js', import.meta.url);
if (existsSync(entry)) {
  await import(entry.href);
} else {
  console.error('intraweight: this checkout has not been built. Run `npm ci && npm run build`.');
  process.exitCode = 2;
}
