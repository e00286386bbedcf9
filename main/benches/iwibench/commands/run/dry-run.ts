// What a run would do, without a request to the editor's server.
import { formatCount, formatDollars, plural } from '../../../../common/text';
import { briefingOf } from '../../../../episode/briefing';
import { servedSettings } from '../../../../episode/editors/editor';
import { openingRequest } from '../../../../episode/editors/llm/loop';
import { labelOf } from '../../../../episode/editors/settings';
import { table } from '../../../../harness/commands/terminal';
import { mostCostOf } from '../../../../harness/llm/usage';
import type { Bench } from '../../bench';
import { isGraded } from '../../experiment/outcome';
import { keyOf, type ExperimentPlan, plannedOf } from '../../experiment/play';
import type { ExperimentRecord } from '../../experiment/record';
import type { Selection } from '../../experiment/selection';
import { describeSelection } from './describe';

/** About right for JSON. Each provider's tokenizer has its own rate. */
const BYTES_A_TOKEN = 3;

async function firstRequests(bench: Bench, { editor }: ExperimentPlan, planned: ReturnType<typeof plannedOf>) {
  const { settings, prices, remote } = editor;
  if (settings.kind !== 'llm' || !remote || planned.length === 0) return null;
  const prompt = editor.opening(briefingOf(bench.model, await bench.calibrate(planned[0]!.key)));
  const { route, body } = remote.preview(openingRequest(prompt));
  const bytes = Buffer.byteLength(JSON.stringify(body));
  const tokens = Math.round(bytes / BYTES_A_TOKEN);
  const turns = planned.length * settings.max_turns;
  return {
    url: settings.url + route,
    has_key: editor.hasKey,
    bytes,
    estimated_tokens: tokens,
    estimated_cost_usd: prices && (tokens * prices.input) / 1e6,
    /** With nothing cached, every reply at its cap, and no tool results. */
    estimated_cost_of_all_turns_usd: prices && turns * mostCostOf(tokens, settings.max_output_tokens, prices),
    body,
  };
}

export async function dryRun(
  bench: Bench,
  plan: ExperimentPlan,
  selection: Selection,
  out: string,
  earlier: ExperimentRecord | undefined,
) {
  const settings = servedSettings(plan.editor);
  const done = new Set(earlier?.episodes.filter(({ run }) => isGraded(bench.workspace, run)).map(keyOf));
  const planned = plannedOf(plan);
  const left = planned.filter((one) => !done.has(keyOf(one)));
  const first = await firstRequests(bench, plan, left);
  const value = {
    dry_run: true,
    editor: labelOf(settings),
    settings,
    ...bench.model.identity,
    macro_reward: null,
    family_rewards: {},
    out,
    episodes: planned.map(({ key: _, ...one }) => ({ ...one, status: done.has(keyOf(one)) ? 'scored' : 'waiting' })),
    unscored_families: selection.unscored_families,
    ineligible: selection.ineligible,
    first_request: first,
  };
  const cost = (amount: number | null, what: string): string =>
    amount === null ? 'unknown: give --input-price and --output-price' : `about ${formatDollars(amount)} ${what}`;
  const lines = [
    ...table(
      value.episodes.map(({ family, seed, title, status }) => [
        family,
        String(seed),
        title,
        status === 'scored' ? 'already scored' : '',
      ]),
    ),
    ...describeSelection(selection),
    '',
    ...table([
      ['editor', value.editor],
      ['model', `${value.model_id}@${value.revision}`],
      ['to play', plural(left.length, 'episode')],
      ...(first && settings.kind === 'llm'
        ? [
            ['server', `${first.url}, ${first.has_key ? 'with a key' : 'with no key'}`],
            [
              'limits',
              `${plural(settings.max_turns, 'turn')}, ${plural(settings.max_calls, 'call')}, ${plural(settings.max_output_tokens, 'token')} a reply`,
            ],
            [
              'opening',
              `about ${formatCount(first.estimated_tokens)} tokens, sent again in every turn${settings.manifest === 'full' ? '; --manifest compact is shorter' : ''}`,
            ],
            ['cost', cost(first.estimated_cost_usd, 'for each sending of it, uncached')],
            ...(first.estimated_cost_of_all_turns_usd === null
              ? []
              : [
                  [
                    '',
                    cost(
                      first.estimated_cost_of_all_turns_usd,
                      'for that and a full reply in every turn; the history adds to it',
                    ),
                  ],
                ]),
          ]
        : []),
      ['files', out],
    ]),
    'This was a dry run: nothing was sent, played or graded.',
  ];
  return { value, lines };
}
