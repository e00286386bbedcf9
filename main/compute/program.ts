// A graph, ready to run. One that calls on the host is two sessions, with that call between them.
import { sum } from '../common/lists';
import { type Handover, lower, type Setting } from './lower';
import type { Shape, Value } from './operations';
import { type Feeds, OnnxSession, type Outputs } from './runtime';

/** Serves a graph's call on the host: from its operands, its results. */
export type HostCall = (operands: readonly Float32Array[]) => Float32Array[];

export class Program {
  private constructor(
    private readonly last: OnnxSession,
    private readonly before?: Handover & { session: OnnxSession },
  ) {}

  /** `bytes` is the size of its weights, as they are stored and in FP32. */
  static of(outputs: Iterable<[string, Value]>, setting: Setting, options?: { optimises: boolean }) {
    const { graphs, handover } = lower(outputs, setting);
    const bytes = (kind: 'stored' | 'widened'): number => sum(graphs.map((graph) => graph.bytes[kind]));
    const sessions = Promise.all(graphs.map((graph) => OnnxSession.create(graph, setting.execution, options)));
    return {
      bytes,
      program: sessions.then((all) => new Program(all.at(-1)!, handover && { ...handover, session: all[0]! })),
    };
  }

  async run<Name extends string>(feeds: Feeds, outputs: readonly Name[], call?: HostCall): Promise<Outputs<Name>> {
    if (!this.before) return this.last.run(feeds, outputs);
    const { session, operands, carried, results } = this.before;
    const known = await session.run(feeds, [...operands, ...carried.keys()]);
    const given = call!(operands.map((name) => known[name]!));
    const [tokens] = (feeds.x as { shape: readonly number[] }).shape;
    const fed = (shape: Shape, data: Float32Array) => ({
      shape: shape.map((length) =>
        length === 'tokens' ? tokens! : length === 'rank' ? data.length / tokens! : Number(length),
      ),
      data,
    });
    const more = [
      ...[...carried].map(([name, shape]) => [name, fed(shape, known[name]!)]),
      ...[...results].map(([name, { index, shape }]) => [name, fed(shape, given[index]!)]),
    ];
    return this.last.run({ ...feeds, ...(Object.fromEntries(more) as Feeds) }, outputs);
  }

  async release(): Promise<void> {
    await this.before?.session.release();
    await this.last.release();
  }
}
