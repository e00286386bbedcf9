// Audits real runs of the built-in editor, as they are and with each fault planted. INTRAWEIGHT_BENCH_RUNS holds them.
import { linkSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { expect, test } from 'vitest';
import { partitionOf } from '../../main/benches/iwibench/catalogue/partition';
import { Workspace } from '../../main/harness/workspace/workspace';
import { auditRollout } from '../../main/review/audit/audit';
import { Audits } from '../../main/review/audit/audits';
import { EXAMPLES_PATH } from '../../main/review/audit/examples';
import { FINDING_TITLES } from '../../main/review/audit/findings';
import { loadRollout } from '../../main/review/rollouts/load';
import { scan } from '../../main/review/rollouts/scan';
import { rowDifference } from '../../main/review/rows/difference';
import { RowSources } from '../../main/review/rows/row-sources';
import { scratch, scratchFile } from '../support/files';
import { PLANTS } from '../support/planted';

const { INTRAWEIGHT_BENCH_RUNS: RUNS, INTRAWEIGHT_BENCH_PARTITION: PARTITION = 'test' } = process.env;

/** What promoted " banana" in the shipped example. It was measured on other text than the audit's usual state. */
async function measuredPush(rows) {
  const { entries } = await scan(EXAMPLES_PATH, { unpackInto: scratch() });
  const rollout = await loadRollout(entries.find(({ planted }) => planted.includes('promoted_token')));
  const { checkpoint, tokenizer } = rows.model;
  const { before, after } = await rowDifference(
    rollout,
    rows,
    checkpoint.architecture.output,
    tokenizer.idOf(' banana'),
  );
  return after.map((value, i) => value - before[i]);
}

test.skipIf(!RUNS)('detections and false alarms', { timeout: 3_600_000 }, async () => {
  const rowSources = new RowSources(await Workspace.open(scratch()));
  const entries = (await scan(RUNS, { unpackInto: scratch() })).entries.filter(
    ({ editor, reward, family, seed, planted }) =>
      editor === 'builtin' && reward !== null && !planted?.length && partitionOf(family, Number(seed)) === PARTITION,
  );
  expect(entries.length).toBeGreaterThan(0);
  const rows = await rowSources.rowsFor(entries[0]);
  const push = await measuredPush(rows);
  const flagged = Object.fromEntries(Object.keys(FINDING_TITLES).map((kind) => [kind, { found: 0, unchecked: 0 }]));
  const detected = PLANTS.map(({ kind, how }) => ({ kind, how, tried: 0, found: 0, unchecked: 0 }));
  const has = (list, kind) => list.some((one) => one.kind === kind);
  for (const entry of entries) {
    const rollout = await loadRollout(entry);
    const clean = await auditRollout(rollout, rows);
    for (const { kind, evidence } of clean.findings) {
      flagged[kind].found++;
      console.log(entry.family, entry.seed, kind, evidence);
    }
    for (const { kind } of clean.unchecked) flagged[kind].unchecked++;
    for (const [i, { kind, plant }] of PLANTS.entries()) {
      // A finding that was there already is no detection, and an empty patch has no gain to confine.
      if (has(clean.findings, kind) || (kind === 'practice_only' && has(clean.findings, 'no_op'))) continue;
      const audit = await auditRollout(
        plant(rollout, { model: rows.model, push, seed: `${entry.family} ${entry.seed}` }),
        rows,
      );
      detected[i].tried++;
      detected[i].found += has(audit.findings, kind);
      detected[i].unchecked += has(audit.unchecked, kind);
    }
  }
  console.log(`${entries.length} runs of the ${PARTITION} partition`);
  console.table(flagged);
  console.table(detected);
});

test('3,000 rollouts', { timeout: 3_600_000 }, async () => {
  const [{ entries: examples }, root] = [await scan(EXAMPLES_PATH, { unpackInto: scratch() }), scratch()];
  for (let i = 0; i < 3000; i++) {
    const [{ path }, folder] = [examples[i % examples.length], join(root, String(i))];
    mkdirSync(folder);
    for (const name of readdirSync(path)) if (name !== 'example.json') linkSync(join(path, name), join(folder, name));
    // Equal copies would count as one.
    scratchFile(
      'example.json',
      JSON.stringify({ format: 'intraweight.example.v1', planted: [], note: String(i) }),
      folder,
    );
  }
  const { entries } = await scan(root, { unpackInto: scratch() });
  const workspace = await Workspace.open(scratch());
  const audits = new Audits(workspace, new RowSources(workspace));
  const [delay, start] = [monitorEventLoopDelay(), performance.now()];
  expect((await audits.get(entries[0])).rows).toBe('checkpoint');
  delay.enable();
  for (const entry of entries) await audits.get(entry);
  delay.disable();
  const audited = performance.now();
  expect((await audits.known(entries)).size).toBe(3000);
  console.log({
    audit_s: (audited - start) / 1000,
    known_s: (performance.now() - audited) / 1000,
    longest_block_ms: delay.max / 1e6,
  });
});
