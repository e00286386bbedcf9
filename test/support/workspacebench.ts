import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { readBank } from '../../main/benches/workspacebench/banks/bank';
import { familyNamed } from '../../main/benches/workspacebench/families';
import { lineUp } from '../../main/benches/workspacebench/score/cases';
import { chooseScorer } from '../../main/benches/workspacebench/score/choose';
import { refuseMissing, scoreFamily } from '../../main/benches/workspacebench/score/results';
import { jsonLines } from '../../main/common/journal';
import { PACKAGE_ROOT } from '../../main/common/package';
import { JudgeCaller } from '../../main/harness/llm/judge';
import { Remote } from '../../main/harness/llm/remote';
import { CELLS } from '../../main/harness/resumable/cells';
import { Store } from '../../main/harness/resumable/store';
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
  const [endpoint, sampling] = [
    { model: 'judge', url, api: 'chat' },
    { model: 'judge', temperature: 0 },
  ];
  const remote = new Remote(endpoint, sampling, null, { attempts: 1 });
  return new JudgeCaller({ remote, concurrency: 1 }, await Store.open(join(folder, 'cells.jsonl'), CELLS));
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
