// Remakes resources/icon.png from icon.svg: `node scripts/icon.js PATH_TO_CHROMIUM`. electron-builder makes the rest from it.
import { readFileSync, writeFileSync } from 'node:fs';
import { chromium } from 'playwright-core';

const resource = (name) => new URL(`../resources/${name}`, import.meta.url);
const browser = await chromium.launch({ executablePath: process.argv[2] });
const page = await browser.newPage({ viewport: { width: 1024, height: 1024 } });
// macOS expects a margin around an icon.
await page.setContent(
  `<style>body { margin: 80px } svg { display: block }</style>${readFileSync(resource('icon.svg'), 'utf8')}`,
);
writeFileSync(resource('icon.png'), await page.screenshot({ omitBackground: true }));
await browser.close();
