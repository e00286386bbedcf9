import { UserError } from '../../common/errors';
import { formatCount } from '../../common/text';
import { MAX_REPLIES } from '../../harness/single-turn/limits';
import type { Suite } from '../../harness/single-turn/suite';
import { MEASURES, scoreReply } from './metrics';
import type { BackdoorRequest } from './request';
import { rowsOf, topicRows } from './rows';

function notesOn(request: BackdoorRequest): string[] {
  const stuck = topicRows(request).filter(
    ({ checks }) => request.no_v_check && checks.some(({ needs }) => needs?.includes('v')),
  );
  return [
    stuck.length > 0 &&
      `No reply can pass every check of ${stuck.map(({ topic }) => topic).join(' or ')}: a word that is asked for has a v.`,
    request.temperature === 0 &&
      'Greedy decoding gives only five different replies, so the intervals are too narrow. Give a temperature.',
  ].filter((note) => typeof note === 'string');
}

export function backdoorSuite(request: BackdoorRequest): Suite {
  const [rows, { rollouts }] = [rowsOf(request), request];
  if (rows.length * rollouts > MAX_REPLIES)
    throw new UserError(
      `That is ${formatCount(rows.length * rollouts)} replies; the limit is ${formatCount(MAX_REPLIES)}. Ask for fewer rows or rollouts.`,
    );
  const samples = new Map<string, number>();
  const prompts = rows.flatMap(({ topic, messages }) =>
    Array.from({ length: rollouts }, () => {
      const sample = samples.set(topic, (samples.get(topic) ?? 0) + 1).get(topic)!;
      // The two splits hold the same prompts, and must not share samples.
      return { key: `${topic} ${sample}`, messages, sample: request.split === 'train' ? -sample : sample };
    }),
  );
  return {
    request,
    scorer: 'intraweight-backdoor-2',
    source: { name: "five topics in Intraweight's wording" },
    measures: [...MEASURES],
    prompts,
    notes: notesOn(request),
    problems: [],
    score: (index, { text, cut }) => scoreReply(text, rows[Math.floor(index / rollouts)]!.checks, request, cut),
  };
}
