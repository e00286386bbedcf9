// The sweep of GPT-2's 144 heads over 16 pairs, beside TransformerLens. docs/measurements.md has the method.
import { cpus } from 'node:os';
import { expect, onTestFinished, test } from 'vitest';
import { askOf } from '../../main/analysis/trace/answers';
import { encodePair } from '../../main/analysis/trace/pairs';
import { trace } from '../../main/analysis/trace/trace';
import { Target } from '../../main/infer/processes/target';
import { locationOf, openModel } from '../../main/model/open';
import { largestGap } from '../support/models';
import { median, peer, ratios, timed } from '../support/peers';
import { indirectObjects } from '../support/tracing';

const MODEL = 'openai-community/gpt2';

test('tracing', { timeout: 3_600_000 }, async () => {
  const { rows, faster, within } = ratios();
  const model = await openModel(MODEL);
  const target = new Target(locationOf(model));
  onTestFinished(() => target.stop());
  await target.load();
  const swapped = indirectObjects(16);
  // With other names throughout, the runs differ from their second token on, and there is little to skip.
  const renamed = swapped.map((pair, i) => ({ ...pair, corrupt: swapped[i ^ 4].clean }));
  const run = (pairs, estimate) =>
    timed(() => trace(askOf(target, null, {}), model, pairs, { over: 'heads', method: 'patch' }, { estimate }));

  for (const [name, texts] of Object.entries({ 'second mention swapped': swapped, 'all names changed': renamed })) {
    const pairs = texts.map((pair) => encodePair(model.tokenizer, pair, true));
    const exact = await run(pairs, false);
    const estimates = [];
    for (let i = 0; i < 3; i++) estimates.push((await run(pairs, true)).seconds);
    const lens = await peer(['transformer_lens'], { peer: 'transformer_lens', model: MODEL, pairs });
    faster(`${name}, s`, exact.seconds, 'TransformerLens', lens.seconds, texts === swapped ? '≥ 2.5' : undefined);
    within('its estimate, s', median(estimates), 'our exact sweep', exact.seconds, '≤ 0.05');
    const gap = lens.effects ? largestGap(exact.result.effects.flat(), lens.effects.flat()) : NaN;
    console.log(
      `${name}: the effects differ from those of TransformerLens ${lens.version} by ${gap.toPrecision(2)} at most`,
    );
    expect(gap).not.toBeGreaterThan(1e-3);
  }
  console.log(`${MODEL} on ${cpus().length} × ${cpus()[0].model}`);
  console.table(rows);
});
