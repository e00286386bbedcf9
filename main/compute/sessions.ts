// The compiled units of a model, forward and backward.
import { sum } from '../common/lists';
import { collectGarbage } from './discard';
import type { Execution } from './execution';
import { gradientsOf } from './gradients';
import { factorInputs, Graph, INNER_SITES, type InnerSite, SHARED_INPUTS, siteInputs } from './graph';
import type { StoredWeights } from './lower';
import { input, type Value } from './operations';
import { type HostCall, Program } from './program';
import type { Feeds, Outputs } from './runtime';
import type { Unit } from './unit';

const SITE_INPUTS = INNER_SITES.flatMap((site) => Object.values(siteInputs(site)));

/** Whoever changes one of these is likely to try the others, and each new input means building the layer again. */
const USUAL_INPUTS = (['attention_heads', 'attention', 'mlp'] as const).flatMap((site) =>
  Object.values(siteInputs(site)),
);

const isOptional = (name: string): boolean => SITE_INPUTS.includes(name) || name.startsWith(factorInputs('').left);

const gradientName = (name: string): string => `gradient of ${name}`;

/** A session that may still be in the making. It is released only after the runs that were asked of it. */
class Held {
  private idle: Promise<unknown>;

  constructor(readonly session: Promise<Program>) {
    this.idle = session.catch(() => undefined);
  }

  run<Name extends string>(feeds: Feeds, outputs: readonly Name[], call?: HostCall): Promise<Outputs<Name>> {
    const result = this.session.then((session) => session.run(feeds, outputs, call));
    this.idle = Promise.allSettled([this.idle, result]).then(() => undefined);
    return result;
  }

  async release(): Promise<void> {
    await this.idle;
    await (await this.session.catch(() => undefined))?.release();
  }
}

function graphOf(unit: Unit, optional: ReadonlySet<string>): { g: Graph; y: Value } {
  const g = new Graph(unit.weights, unit.prefix, (name) => optional.has(name));
  return { g, y: unit.apply(g, g.input('x', ['tokens', unit.width])) };
}

/** The names under which a unit's forward pass gives the products that its backward pass is fed. */
export const productsOf = (unit: Unit): string[] => [...graphOf(unit, new Set()).g.products.keys()];

/** Sessions that hold their weights in FP32, packed for fast products, unless memory is low. */
export class ForwardSessions {
  private readonly held = new Map<string, { held: Held; layer?: number; optional: ReadonlySet<string> }>();

  /** `makeRoom` is awaited before a unit is built. */
  constructor(
    private readonly checkpoint: StoredWeights,
    private readonly execution: Execution,
    private readonly makeRoom: (unit: Unit) => Promise<void>,
  ) {}

  get loaded(): { key: string; layer?: number }[] {
    return [...this.held].map(([key, { layer }]) => ({ key, layer }));
  }

  async load(unit: Unit): Promise<void> {
    await this.hold(unit, []).session;
  }

  /** Outputs are `y`, the sites, the products, and what the cache needs. */
  run<Name extends string>(
    unit: Unit,
    feeds: Feeds,
    outputs: readonly Name[],
    call?: HostCall,
  ): Promise<Outputs<Name>> {
    return this.hold(unit, Object.keys(feeds).filter(isOptional)).run(feeds, outputs, call);
  }

  async release(keys: readonly string[]): Promise<void> {
    const dropped = keys.flatMap((key) => this.held.get(key)?.held ?? []);
    for (const key of keys) this.held.delete(key);
    for (const held of dropped) await held.release();
  }

  /** A unit is built again the first time that it is fed an optional input. That session gives the same bits without it. */
  private hold(unit: Unit, fed: readonly string[]): Held {
    const { key, layer } = unit;
    const old = this.held.get(key);
    if (old && fed.every((name) => old.optional.has(name))) return old.held;
    const sites = INNER_SITES.map((site) => Object.values(siteInputs(site)))
      .filter((both) => both.some((name) => fed.includes(name)))
      .flat();
    if (sites.some((name) => USUAL_INPUTS.includes(name))) sites.push(...USUAL_INPUTS);
    const optional = new Set([...(old?.optional ?? []), ...fed, ...sites]);
    const held = new Held(this.build(unit, optional, old ? this.release([key]) : this.makeRoom(unit)));
    this.held.set(key, { held, layer, optional });
    held.session.catch(() => this.held.get(key)?.held === held && this.held.delete(key));
    return held;
  }

  private async build(unit: Unit, optional: ReadonlySet<string>, room: Promise<void>): Promise<Program> {
    await room;
    collectGarbage();
    const { checkpoint, execution } = this;
    const { g, y } = graphOf(unit, optional);
    return Program.of([['y', y], ...g.sites, ...g.products], { checkpoint, weights: unit.weights, execution }).program;
  }
}

export interface BackwardMode {
  isPacked: boolean;
  /** Follow only the residual: not what attention and the MLP read from it, nor how it moves a norm's scale. */
  isDirect?: boolean;
}

/**
 * A backward pass needs each matrix transposed, and the packed ones can't be. So its sessions stream their weights from the
 * checkpoint's file, a tile at a time. Those are quick to build, and one is kept only while there is room for its part of
 * the file. Sessions with packed weights of their own run over twice as fast, but take longer to build than a pass does.
 */
export class BackwardSessions {
  private readonly held = new Map<string, { held: Held; bytes: number; isPacked: boolean; pass: number }>();
  private pass = 0;
  private room = 0;

  constructor(
    private readonly checkpoint: StoredWeights,
    private readonly execution: Execution,
  ) {}

  /** Call it before each backward pass, with the bytes of weights that may be kept. */
  async startPass(room: number): Promise<void> {
    [this.pass, this.room] = [this.pass + 1, room];
    await this.release(({ pass }) => pass < this.pass - 1 || this.bytes > room);
  }

  /** Given `dy` and what the forward pass was fed and gave, the gradients of `x`, sites, tensors or factors, by name. */
  async run(
    unit: Unit,
    feeds: Feeds,
    wanted: readonly string[],
    mode: BackwardMode,
    call?: HostCall,
  ): Promise<Record<string, Float32Array>> {
    const optional = Object.keys(feeds).filter(
      (name) => isOptional(name) || Object.values(SHARED_INPUTS).includes(name),
    );
    const key = JSON.stringify([unit.key, optional, wanted, mode]);
    const { isPacked } = mode;
    const { held, bytes } = this.held.get(key) ?? this.build(unit, new Set(optional), wanted, mode);
    this.held.delete(key);
    // Streamed, a layer has many more operators for each weight than the head, and is the slower to build.
    const stays = (isPacked || unit.layer !== undefined || bytes < 1e6) && this.bytes + bytes <= this.room;
    if (stays) this.held.set(key, { held, bytes, isPacked, pass: this.pass });
    held.session.catch(() => this.held.delete(key));
    try {
      const outputs = await held.run(feeds, wanted.map(gradientName), call);
      return Object.fromEntries(wanted.map((name) => [name, outputs[gradientName(name)]!]));
    } finally {
      if (!stays) await held.release();
    }
  }

  async release(isDue: (one: { pass: number; isPacked: boolean }) => boolean = () => true): Promise<void> {
    const due = [...this.held].filter(([key, one]) => isDue(one) && this.held.delete(key));
    for (const [, { held }] of due) await held.release();
  }

  private get bytes(): number {
    return sum([...this.held.values()].map(({ bytes }) => bytes));
  }

  private build(
    unit: Unit,
    optional: ReadonlySet<string>,
    wanted: readonly string[],
    { isPacked, isDirect }: BackwardMode,
  ): { held: Held; bytes: number } {
    const { checkpoint } = this;
    const { g, y } = graphOf(unit, optional);
    const execution = { ...this.execution, lowMemory: !isPacked };
    const given: [string, Value][] = [['dy', y], ...[...g.cached].filter(([name]) => optional.has(name))];
    const gradients = gradientsOf(
      y,
      given.map(([name, value]) => [value, input(name, value.shape)]),
      isDirect ? { held: [g.sites.get('attention_input'), g.sites.get('mlp_input'), ...g.reads] } : undefined,
    );
    const outputs = wanted.map((name): [string, Value] => [
      gradientName(name),
      gradients.get(g.sites.get(name as InnerSite) ?? g.leaves.get(name)!)!,
    ]);
    const setting = { checkpoint, weights: unit.weights, execution, isBackward: true };
    const { program, bytes } = Program.of(outputs, setting, { optimises: isPacked });
    return { held: new Held(program), bytes: bytes(isPacked ? 'widened' : 'stored') };
  }
}
