// Puts questions to a judge, each at most once. A judge is a remote model whose replies are JSON.
import { z } from 'zod';
import { tryJson } from '../../common/parse';
import { quote } from '../../common/text';
import { cellId } from '../resumable/cells';
import { ResumableJob } from '../resumable/job';
import type { RunStores, Store, StoreKey } from '../resumable/store';
import type { Advice, Failure, ProviderError } from './failure';
import type { Remote } from './remote';
import type { Served } from './served';
import { type Totals, totalsOf, type Usage } from './usage';

const ADVICE: Advice = { reasoning_limit: "Raise the server's limit on a reply, or choose a judge that reasons less." };

export interface Question<Schema extends z.ZodType> {
  instructions: string;
  input: string;
  /** The form of the reply. */
  schema: Schema;
}

export interface Judge {
  /** A dry run needs none. */
  remote?: Remote;
  concurrency: number;
  /** They keep the replies of the judge, and of the model that is asked. */
  stores: RunStores;
  /** Count the questions, and send none. */
  dryRun?: boolean;
}

export interface DryRun {
  /** Not counting those that hang on earlier replies. */
  calls: number;
  first: { instructions: string; input: string } | null;
}

/** The JSON object in a reply, which may have reasoning before it or a fence around it. */
function objectIn(text: string): unknown {
  const bare = text.replace(/^[^]*<\/think>/, '');
  return tryJson(bare.slice(bare.indexOf('{'), bare.lastIndexOf('}') + 1));
}

export class JudgeCaller {
  readonly dry: DryRun = { calls: 0, first: null };
  /** How each reply that was used had been served. */
  readonly served: Served[] = [];
  private readonly paid: (Usage | null)[] = [];
  private readonly asked = new Map<string, Promise<unknown>>();
  private readonly job: ResumableJob;

  constructor(
    private readonly judge: Omit<Judge, 'stores'>,
    private readonly store: Store,
    private readonly signal?: AbortSignal,
  ) {
    this.job = new ResumableJob(judge, { signal });
  }

  get model(): string | null {
    return this.judge.remote?.endpoint.model ?? null;
  }

  /** Those that the judge's server refused. */
  get droppedParameters(): string[] {
    return [...new Set(this.served.flatMap(({ dropped }) => dropped))].toSorted();
  }

  get usage(): Totals {
    return totalsOf(this.paid, this.judge.remote?.prices ?? null);
  }

  get lastFailure(): ProviderError | undefined {
    return this.job.failures.at(-1);
  }

  /** Gives nothing if the judge failed or the run is dry. `version` is that of the way in which the reply is used. */
  ask<Schema extends z.ZodType>(
    name: string,
    version: string,
    question: Question<Schema>,
  ): Promise<z.output<Schema> | undefined> {
    const { model, url, api } = this.judge.remote?.endpoint ?? {};
    const id = cellId(name, [version, model, url, api, question.instructions, question.input]);
    if (!this.asked.has(id)) this.asked.set(id, this.answer({ id, remote: true }, question));
    return this.asked.get(id) as Promise<z.output<Schema> | undefined>;
  }

  /** Waits for the requests in flight, which are paid for, and throws what stopped the others. */
  async finish(): Promise<void> {
    await Promise.all(this.asked.values());
    this.job.throwIfBroken();
  }

  private async answer(key: StoreKey, question: Question<z.ZodType>): Promise<unknown> {
    const [known, { remote, dryRun }] = [this.store.get(key, question.schema), this.judge];
    if (known) {
      this.job.hasWorked = true;
      if (known.served) this.served.push(known.served);
      return known.value;
    }
    if (remote && !dryRun)
      return this.job.attempt(
        () => this.send(remote, key, question),
        ({ message, kind }) =>
          this.store.add(key, { value: null }, { model: this.model, error: message, failure: kind }),
      );
    this.dry.calls++;
    this.dry.first ??= { instructions: question.instructions, input: question.input };
    return undefined;
  }

  private async send(remote: Remote, key: StoreKey, { instructions, input, schema }: Question<z.ZodType>) {
    const { model, signal, paid } = this;
    const check = ({ text }: { text: string }): Failure | undefined =>
      schema.safeParse(objectIn(text)).success
        ? undefined
        : { kind: 'wrong_form', found: `${model} replied ${quote(text)} where we expected JSON in the form asked for` };
    const { text, served } = await remote.ask(
      { instructions, messages: [{ role: 'user', content: input }], schema: z.toJSONSchema(schema) },
      { signal, check, advice: ADVICE, paid },
    );
    const value = schema.parse(objectIn(text));
    this.served.push(served);
    await this.store.add(key, { value, served }, { model });
    return value;
  }
}
