import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { readBank } from '../../main/benches/workspacebench/banks/bank';
import { familyNamed } from '../../main/benches/workspacebench/families';
import { JudgeCaller } from '../../main/benches/workspacebench/judge/caller';
import { lineUp } from '../../main/benches/workspacebench/score/cases';
import { chooseScorer } from '../../main/benches/workspacebench/score/choose';
import { refuseMissing, scoreFamily } from '../../main/benches/workspacebench/score/results';
import { jsonLines } from '../../main/common/journal';
import { PACKAGE_ROOT } from '../../main/common/package';
import { CellCache } from '../../main/harness/cell-cache';
import { LlmClient } from '../../main/harness/llm/client';
import { scratch, scratchFile } from './files';

/** WorkspaceBench's own banks, readouts and expected results, which this repository doesn't hold. */
const DATA = resolve(PACKAGE_ROOT, process.env.WORKSPACEBENCH_DATA ?? '../shared/data/workspacebench');
export const HAS_BENCH_DATA = existsSync(join(DATA, 'cases'));
export const benchData = (...parts) => join(DATA, ...parts);

export const linesOf = (path) =>
  readFileSync(path, 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

export async function callerAt(url, folder = scratch()) {
  const client = new LlmClient({ model: 'judge', url, api: 'chat', key: undefined }, { attempts: 1 });
  return new JudgeCaller({ client, concurrency: 1, prices: null }, await CellCache.open(join(folder, 'cells.jsonl')));
}

/** `bank` and `readouts` are paths, or what the files would hold. */
export async function scoringOf(name, bank, readouts, { scorer = 'auto', caller, allowMissing, ...scope } = {}) {
  const family = familyNamed(name);
  const opened = await readBank(
    typeof bank === 'string' ? bank : scratchFile('bank.json', JSON.stringify(bank)),
    family,
  );
  const path = typeof readouts === 'string' ? readouts : scratchFile('readouts.jsonl', jsonLines(readouts));
  const lineup = await lineUp(opened, path, scope);
  const scoring = {
    bank: opened,
    path,
    lineup,
    scope,
    caller,
    scorer: chooseScorer(family, lineup.readouts.kind, scorer, caller),
  };
  if (!allowMissing) refuseMissing(scoring);
  return scoring;
}

export const judged = async (...args) => scoreFamily(await scoringOf(...args), {});
