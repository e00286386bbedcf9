// Asks a suite's prompts of base and patched weights, and scores the replies.
import { jsonDigest } from '../../common/hash';
import { pacer, type Work } from '../../common/work';
import { countFailures, describeFailures, type FailureKind } from '../llm/failure';
import { describeTerms } from '../llm/served';
import { Store } from '../resumable/store';
import type { Workspace } from '../workspace/workspace';
import { answerAll, type Answering } from './answer';
import { repliesLayout, repliesPlace, replySchema } from './replies';
import { type Answered, type SuiteReport, reportOf, type Row } from './report';
import { identityAsServed, isRemote, type Responder, seedOf } from './responders';
import type { Suite } from './suite';

/** The sides take turns, so many prompts each, and a long run has pairs to show early. */
const TURN = 64;

export interface RunOptions extends Work {
  /** With `read`, nothing is asked, and the report is of the stored replies. `fresh` first forgets those. */
  access?: 'read' | 'add' | 'fresh';
  /** Hears the report so far, after each turn. */
  onReport?(report: SuiteReport): void;
  /** Gets the last report. If it throws, the run is unfinished, and an endpoint's replies are kept for the next. */
  deliver?(report: RunReport): Promise<void>;
}

export type RunReport = SuiteReport & { failure_counts: ReturnType<typeof countFailures> };

export async function runSuite(
  suite: Suite,
  responders: { base: Responder; patched?: Responder },
  workspace: Workspace,
  { access = 'add', signal, onProgress, onReport, deliver }: RunOptions = {},
): Promise<RunReport> {
  const { prompts, request } = suite;
  const breathe = pacer(signal);
  const keys: string[] = [];
  for (const prompt of prompts) {
    keys.push(seedOf(prompt, request));
    await breathe();
  }
  if (access !== 'read') await workspace.writable();
  const [layout, run] = [repliesLayout(new Set(keys)), jsonDigest(keys).slice(0, 32)];
  const sides = await Promise.all(
    [responders.base, responders.patched ?? []].flat().map(async (responder, i) => {
      const path = workspace.path(...repliesPlace(responder, request));
      const store = await Store.open(path, layout, run, access === 'fresh');
      if (access === 'fresh') await store.forget(keys);
      const label = !responders.patched ? 'Answering' : `Answering with the ${i === 0 ? 'base' : 'patch'}`;
      const keyOf = (index: number) => ({ id: keys[index]!, remote: isRemote(responder) });
      return { responder, label, store, keyOf, replyTo: (index: number) => store.get(keyOf(index), replySchema) };
    }),
  );
  const posed = prompts.flatMap((prompt, index) =>
    sides.map((side) => {
      const batch = `${Math.floor(index / TURN)} ${side.label}`;
      return { ...side, prompt, index, decoding: request, batch, isDone: side.replyTo(index) !== undefined };
    }),
  );
  const reused = posed.filter(({ isDone }) => isDone).length;
  const failures = new Map<number, string>();
  const kinds: FailureKind[] = [];
  const rows = new Map<number, Row>();
  let stored = reused;

  async function report(): Promise<RunReport> {
    for (const [index, prompt] of prompts.entries()) {
      const replies = rows.has(index) ? [] : sides.flatMap((side) => side.replyTo(index)?.value ?? []);
      if (replies.length < sides.length) continue;
      const answered: Answered[] = [];
      for (const reply of replies) answered.push({ ...reply, ...(await suite.score(index, reply)) });
      rows.set(index, { index, key: prompt.key, messages: prompt.messages, base: answered[0]!, patched: answered[1] });
      await breathe();
    }
    const inOrder = [...rows.values()].toSorted((a, b) => a.index - b.index);
    const reasons = [...failures].map(([index, reason]) => `Row ${prompts[index]!.key}: ${reason}`);
    const made = reportOf(suite, responders, inOrder, { failures: reasons, stored, reused });
    const served = keys.flatMap((_, index) => sides[0]!.replyTo(index)?.served ?? []);
    const [model, failure_counts] = [identityAsServed(responders.base, served), countFailures(kinds)];
    const lacks = (name: string): boolean => model.dropped_parameters?.includes(name) ?? false;
    return {
      ...made,
      model,
      request: { ...request, ...(lacks('temperature') && { temperature: null }), ...(lacks('top_p') && { top_p: 1 }) },
      notes: [
        ...made.notes,
        ...describeTerms(model),
        ...(kinds.length > 0 ? [`Why prompts got no reply: ${describeFailures(failure_counts)}.`] : []),
      ],
      failure_counts,
    };
  }

  const answering: Answering<(typeof posed)[number]> = {
    isDone: ({ isDone }) => isDone,
    onReply({ store, keyOf, index }, value, served) {
      stored++;
      return store.add(keyOf(index), { value, served });
    },
    onFailure({ index }, reason, kind) {
      if (kind) kinds.push(kind);
      failures.set(index, reason);
    },
    async onBatch(batch) {
      const hasNewPairs = batch.some(({ index }) => sides.every((side) => side.replyTo(index)));
      if (onReport && hasNewPairs && stored < posed.length) onReport(await report());
    },
  };
  if (access !== 'read') await answerAll(posed, answering, { signal, onProgress });
  const last = await report();
  await deliver?.(last);
  if (last.complete && access !== 'read' && isRemote(responders.base)) await sides[0]!.store.end();
  return last;
}
