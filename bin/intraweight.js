#!/usr/bin/env node
import { existsSync } from 'node:fs';

const entry = new URL('../out/main/cli.js', import.meta.url);
if (existsSync(entry)) {
  await import(entry.href);
} else {
  console.error(
    'intraweight: this copy has not been built. In a checkout, run `npm run build`. Otherwise install it again, without --ignore-scripts.',
  );
  process.exitCode = 2;
}
