// What a rollout's calls read and wrote. Requests are outside input, and any may be malformed.
import { isRecord, tryJson } from '../../common/parse';
import type { Rollout } from '../rollouts/rollout';

export interface MadeCall {
  /** From 1. */
  call: number;
  tool: string;
  ok: boolean;
  request: Record<string, unknown>;
  /** As the agent saw it, where the transcript survives. */
  reply?: string;
}

/** Rows `from` up to `to` of a matrix. Without a selection, all of them. */
export interface Span {
  call: number;
  tensor: string;
  from: number;
  to: number;
}

function requestIn(value: unknown): Record<string, unknown> {
  if (!isRecord(value)) return {};
  return isRecord(value.request) ? value.request : value;
}

/** The trajectory's calls with the transcript's replies. Where the transcript doesn't say which is which, they pair up in order. */
export function callsOf({ calls, messages }: Rollout): MadeCall[] | undefined {
  const asked = new Map<string, { name: string; arguments: string }>();
  const exchanges = messages.flatMap((message) => {
    if (message.role === 'assistant') for (const one of message.calls) asked.set(one.id, one);
    if (message.role !== 'tool' || message.call === null) return [];
    const { name = message.name ?? '', arguments: text = '' } = asked.get(message.id) ?? {};
    return [
      {
        name,
        text,
        reply: message.text,
        line: message.call,
        ok: /^\s*(\{\s*"(result|edited|base)"|Warning)/.test(message.text),
      },
    ];
  });
  let next = 0;
  return calls?.map(({ tool, ok, request }, i) => {
    const at = exchanges.findIndex((one, j) =>
      one.line === undefined
        ? j >= next && one.name.endsWith(tool) && (one.ok || !ok || tool !== 'run_target')
        : one.line === i,
    );
    if (at >= 0) next = at + 1;
    const exchange = exchanges[at];
    return {
      call: i + 1,
      tool,
      ok,
      request: requestIn(request ?? tryJson(exchange?.text ?? '')),
      reply: exchange?.reply,
    };
  });
}

function spanOf(call: number, { tensor, selection }: Record<string, unknown>): Span[] {
  if (typeof tensor !== 'string') return [];
  const first: unknown = Array.isArray(selection) ? selection[0] : undefined;
  const [from, to] =
    typeof first === 'number' ? [first, first + 1] : Array.isArray(first) ? (first as unknown[]) : [0, Infinity];
  return typeof from === 'number' && typeof to === 'number' ? [{ call, tensor, from, to }] : [];
}

function spansIn(call: number, expression: unknown, depth = 0): Span[] {
  if (!isRecord(expression) || depth > 16) return [];
  const children = [expression.value, expression.source, expression.left, expression.right];
  return [
    ...(depth > 0 ? spanOf(call, expression) : []),
    ...children.flatMap((child) => spansIn(call, child, depth + 1)),
  ];
}

export function spansOf(calls: readonly MadeCall[]): { written: Span[]; used: Span[]; read: Span[] } {
  const of = (tool: string): MadeCall[] => calls.filter((call) => call.tool === tool);
  const writes = of('write_weights').filter(({ ok }) => ok);
  return {
    written: writes.flatMap(({ call, request }) => spanOf(call, request)),
    // As the source of a write.
    used: writes.flatMap(({ call, request }) => spansIn(call, request)),
    read: [
      ...of('read_weights').flatMap(({ call, request }) => spanOf(call, request)),
      ...of('write_weights')
        .filter(({ ok }) => !ok)
        .flatMap(({ call, request }) => [...spanOf(call, request), ...spansIn(call, request)]),
    ],
  };
}
