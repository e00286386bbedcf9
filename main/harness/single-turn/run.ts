// Asks a suite's prompts of base and patched weights, and scores the replies.
import { pacer, type Work } from '../../common/work';
import { countFailures, describeFailures, type FailureKind } from '../llm/failure';
import { describeTerms } from '../llm/served';
import type { Workspace } from '../workspace/workspace';
import { type Access, Replies } from './replies';
import { type Answered, type Report, reportOf, type Row } from './report';
import { identityAsServed, isRemote, type Responder } from './responders';
import type { Suite } from './suite';

/** The sides take turns, so many prompts each, and a long run has pairs to show early. */
const TURN = 64;

export interface RunOptions extends Work {
  /** With `read`, nothing is asked, and the report is of the replies that are stored. */
  access?: Access;
  /** Hears the report so far, after each turn. */
  onReport?(report: Report): void;
  /** Gets the last report. If it throws, the run is unfinished, and an endpoint's replies are kept for the next. */
  deliver?(report: RunReport): Promise<void>;
}

export type RunReport = Report & { failure_counts: ReturnType<typeof countFailures> };

export async function runSuite(
  suite: Suite,
  responders: { base: Responder; patched?: Responder },
  workspace: Workspace,
  { access = 'add', signal, onProgress, onReport, deliver }: RunOptions = {},
): Promise<RunReport> {
  const { prompts, request } = suite;
  const breathe = pacer(signal);
  const sides = await Promise.all(
    [responders.base, responders.patched ?? []].flat().map(async (responder, i) => ({
      responder,
      label: !responders.patched ? 'Answering' : i === 0 ? 'Answering with the base' : 'Answering with the patch',
      replies: await Replies.open(workspace, responder, suite, access),
    })),
  );
  const lacking: number[][] = [];
  for (const { replies } of sides) {
    if (access === 'fresh') await replies.forget(prompts);
    lacking.push([]);
    for (const [index, prompt] of prompts.entries()) {
      if (!replies.get(prompt)) lacking.at(-1)!.push(index);
      await breathe();
    }
  }
  const wanted = sides.length * prompts.length;
  const reused = wanted - lacking.flat().length;
  const failures = new Map<number, string>();
  const kinds: FailureKind[] = [];
  const rows = new Map<number, Row>();
  let [stored, done] = [reused, reused];

  async function report(): Promise<RunReport> {
    for (const [index, prompt] of prompts.entries()) {
      const replies = rows.has(index) ? [] : sides.flatMap((side) => side.replies.get(prompt) ?? []);
      if (replies.length < sides.length) continue;
      const answered: Answered[] = [];
      for (const reply of replies) answered.push({ ...reply, ...(await suite.score(index, reply)) });
      rows.set(index, { index, key: prompt.key, messages: prompt.messages, base: answered[0]!, patched: answered[1] });
      await breathe();
    }
    const inOrder = [...rows.values()].toSorted((a, b) => a.index - b.index);
    const reasons = [...failures].map(([index, reason]) => `Row ${prompts[index]!.key}: ${reason}`);
    const made = reportOf(suite, responders, inOrder, { failures: reasons, stored, reused });
    const [model, failure_counts] = [identityAsServed(responders.base, sides[0]!.replies.served), countFailures(kinds)];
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

  async function turn({ responder, label, replies }: (typeof sides)[number], asked: number[]): Promise<void> {
    const shares = asked.map(() => 0);
    let shown = -1;
    const onShare = (i: number, share: number): void => {
      done += share - shares[i]!;
      shares[i] = share;
      if (shown !== (shown = Math.floor((100 * done) / wanted + 1e-6)))
        onProgress?.({ label, done: shown, total: 100, unit: 'percent' });
    };
    onShare(0, 0);
    await responder
      .answer(
        asked.map((index) => prompts[index]!),
        request,
        {
          signal,
          isResumed: reused > 0,
          onShare,
          onReply(i, reply, served) {
            replies.add(prompts[asked[i]!]!, reply, served);
            stored++;
            onShare(i, 1);
          },
          onFailure(i, reason, kind) {
            if (kind) kinds.push(kind);
            failures.set(asked[i]!, reason);
            onShare(i, 1);
          },
        },
      )
      .finally(() => replies.flush());
  }

  for (let end = TURN; access !== 'read' && end < prompts.length + TURN; end += TURN) {
    const turns = lacking.map((indices) => indices.filter((index) => index >= end - TURN && index < end));
    for (const [i, asked] of turns.entries()) if (asked.length > 0) await turn(sides[i]!, asked);
    if (onReport && end < prompts.length && turns.flat().length > 0) onReport(await report());
  }
  const last = await report();
  await deliver?.(last);
  if (last.complete && access !== 'read')
    for (const { responder, replies } of sides) if (isRemote(responder)) await replies.forget(prompts);
  return last;
}
