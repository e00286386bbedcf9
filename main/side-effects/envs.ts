// IFBench and Backdoor IFEval for a trainer that does its own sampling. No model is loaded.
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { backdoorSchema } from '../benches/backdoor/request';
import { ifbenchSchema } from '../benches/ifbench/request';
import { UserError } from '../common/errors';
import { jsonDigest } from '../common/hash';
import { parseWith } from '../common/parse';
import { quote } from '../common/text';
import type { Host } from '../harness/host/host';
import { MAX_PAGE, pageOf, paging, parseQuery } from '../harness/host/query';
import type { Prompt, Suite } from '../harness/single-turn/suite';
import { meanOfFigures } from '../harness/single-turn/undecided';
import { openSuite, type SideEffectsRequest } from './open';
import { DEFAULTS, SUITE_TITLES } from './presets';

declare module '../harness/host/host' {
  interface HostChoices {
    /** The source of the rows that `data=served` gives. */
    ifbenchData?: string;
  }
}

type Name = SideEffectsRequest['suite'];

const NOT_ARGUMENTS = { suite: true, max_new_tokens: true, temperature: true, top_p: true, sample_seed: true } as const;

/** Never a path or a Hub id, which only the host's user may name. */
const data = z.enum(['hub', 'own', 'served'], 'expected hub, own, or served for what `serve --ifbench-data` names');

const ENVS = {
  ifbench: { reward: 'reward', schema: ifbenchSchema.omit(NOT_ARGUMENTS).extend({ data }) },
  backdoor: { reward: 'main_reward', schema: backdoorSchema.omit({ ...NOT_ARGUMENTS, rollouts: true }) },
};

const answerSchema = z.strictObject({ id: z.string(), completion: z.string(), truncated: z.boolean().default(false) });

function envNamed(name: string): Name {
  if (Object.hasOwn(ENVS, name)) return name as Name;
  throw new UserError(
    name === 'iwibench'
      ? 'Found iwibench, whose rollouts are sessions; expected ifbench or backdoor. Use POST /sessions/{id}/grade.'
      : `There is no environment ${quote(name)}; expected iwibench, ifbench or backdoor. See GET /envs.`,
  );
}

function defaultsOf(name: Name): Record<string, unknown> {
  const all: Record<string, unknown> = { data: 'hub', ...DEFAULTS[name] };
  return Object.fromEntries(Object.keys(ENVS[name].schema.shape).map((argument) => [argument, all[argument]]));
}

/** A data set's own keys may repeat. The hash keeps an answer from being scored against another prompt. */
const idOf = ({ messages }: Prompt, index: number): string => `${index}-${jsonDigest(messages).slice(0, 12)}`;

export class SingleTurnEnvs {
  private readonly suites = new LRUCache<string, Promise<Suite>>({ max: 8 });

  constructor(private readonly host: Host) {}

  describe() {
    return (Object.keys(ENVS) as Name[]).map((name) => ({
      name,
      title: SUITE_TITLES[name],
      kind: 'single_turn',
      arguments: Object.fromEntries(Object.entries(defaultsOf(name)).map(([key, value]) => [key, value ?? null])),
    }));
  }

  async rows(name: string, { offset = 0, limit = MAX_PAGE, ...query }: Record<string, unknown>) {
    const page = parseQuery(z.object(paging), { offset: 0, limit: 0 }, { offset, limit });
    const { prompts, scorer, source, notes, problems } = await this.open(envNamed(name), query);
    const { items, total, next } = pageOf(prompts, page);
    const rows = items.map((prompt, i) => ({
      id: idOf(prompt, page.offset + i),
      name: prompt.key,
      prompt: prompt.messages,
    }));
    return { rows, total, next, scorer, source, notes, problems };
  }

  async score(name: string, query: Record<string, unknown>, body: unknown) {
    const env = envNamed(name);
    const { id, completion, truncated } = parseWith(answerSchema, body, 'The body');
    const suite = await this.open(env, query);
    const index = Number.parseInt(id);
    const prompt = suite.prompts[index];
    if (!prompt || idOf(prompt, index) !== id)
      throw new UserError(
        `These rows have no id ${quote(id)}; expected one from GET /envs/${env}/rows. Send both routes the same arguments.`,
      );
    const { values, checks } = await suite.score(index, { text: completion, tokens: null, cut: truncated });
    const figures = Object.entries(values).map(([measure, value]) => [measure, meanOfFigures([value].flat())] as const);
    const { [ENVS[env].reward]: reward = null, ...metrics } = Object.fromEntries(
      figures.filter(([, figure]) => typeof figure === 'number'),
    );
    const undecided = Object.fromEntries(figures.filter(([, figure]) => typeof figure !== 'number'));
    return { reward, metrics, undecided, checks, scorer: suite.scorer };
  }

  private open(name: Name, query: Record<string, unknown>): Promise<Suite> {
    const given = parseQuery(ENVS[name].schema, defaultsOf(name), query);
    const request: SideEffectsRequest =
      'data' in given
        ? { ...DEFAULTS.ifbench, ...given, data: this.sourceOf(given.data) }
        : { ...DEFAULTS.backdoor, ...given };
    const key = jsonDigest(request);
    const known = this.suites.get(key);
    if (known) return known;
    const suite = openSuite(request, this.host.workspace, {});
    this.suites.set(key, suite);
    suite.catch(() => this.suites.delete(key));
    return suite;
  }

  private sourceOf(chosen: z.output<typeof data>): string | undefined {
    if (chosen !== 'served') return chosen === 'own' ? chosen : undefined;
    const { ifbenchData } = this.host.choices;
    if (ifbenchData !== undefined) return ifbenchData;
    throw new UserError('Found data=served, but this host was given none. Start it with --ifbench-data, or use own.');
  }
}
