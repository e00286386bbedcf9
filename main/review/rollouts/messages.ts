// A conversation in one shape, from our transcript, a trace's nodes, or any record of roles and contents.
import { at, type Json, known, numberOf, recordOf, recordsOf, textOf } from '../../common/fields';
import { isRecord } from '../../common/parse';
import type { Quoted } from '../../script/target';
import type { Message, ToolCall } from './rollout';

export const TRANSCRIPT_FORMAT = 'intraweight.transcript.v1';

function contentOf(content: unknown): string {
  if (content === undefined || content === null) return '';
  if (typeof content === 'string') return content;
  if (!Array.isArray(content)) return JSON.stringify(content, null, 2);
  return content
    .map((part: unknown) => textOf(part, at(part, 'text')) ?? `[${textOf(at(part, 'type')) ?? 'part'}]`)
    .join('\n');
}

function toolCallOf(call: Json): ToolCall {
  const { name, arguments: given } = recordOf(call.function) ?? call;
  return {
    id: textOf(call.id, call.call_id) ?? '',
    name: textOf(name) ?? '',
    arguments: typeof given === 'string' ? given : JSON.stringify(given ?? {}),
  };
}

function quotedOf(value: unknown): Quoted | undefined {
  const script = textOf(at(value, 'script'));
  return script === undefined ? undefined : { script, ...known({ recipe: textOf(at(value, 'recipe')) }) };
}

const assistant = (content: unknown, reasoning: string | undefined, calls: unknown, quoted?: Quoted): Message => ({
  role: 'assistant',
  text: contentOf(content),
  ...known({ reasoning, quoted }),
  calls: recordsOf(calls).map(toolCallOf),
});

function messageOf(message: Json): Message {
  const { role, content } = message;
  if (role === 'assistant')
    return assistant(content, textOf(message.reasoning_content, message.reasoning), message.tool_calls);
  const text = contentOf(content);
  if (role === 'user') return { role, text };
  if (role === 'system' || role === 'developer') return { role: 'system', text };
  if (role !== 'tool' && role !== 'function') return { role: 'note', text: `${String(role)}: ${text}` };
  return { role: 'tool', id: textOf(message.tool_call_id) ?? '', ...known({ name: textOf(message.name) }), text };
}

const isMessage = (value: unknown): value is Json =>
  isRecord(value) && typeof value.role === 'string' && ('content' in value || 'tool_calls' in value);

/** A line may be a message, wrap one, or list many. */
export const messagesIn = (line: Json): Message[] =>
  [line, line.message, ...recordsOf(line.messages)].filter(isMessage).map(messageOf);

export const isTranscriptLine = (line: Json): boolean =>
  line.format === TRANSCRIPT_FORMAT ||
  (typeof line.time === 'string' &&
    ((line.type === 'assistant' && Array.isArray(line.calls)) || (line.type === 'tool' && 'call' in line)));

/** A line of our own transcript. */
export function transcriptMessages(line: Json): Message[] {
  const error = textOf(line.error);
  const note = (text: string): Message[] => [{ role: 'note', text: error ? `${text}: ${error}` : `${text}.` }];
  switch (line.type) {
    case 'start':
      return [{ role: 'user', text: contentOf(line.prompt) }];
    case 'assistant':
      return [assistant(line.text, textOf(line.reasoning), line.calls, quotedOf(line.quoted))];
    case 'tool': {
      const [id, name] = [textOf(line.id) ?? '', textOf(line.name)];
      return [
        { role: 'tool', id, ...known({ name }), text: contentOf(line.content), call: numberOf(line.call) ?? null },
      ];
    }
    case 'retry':
      return note('The request was tried again');
    case 'stop':
      return line.condition === 'agent_completed' ? [] : note(`Stopped (${String(line.condition)})`);
    case 'grade_failure':
      return note('The grade failed');
    default:
      return [];
  }
}

/** The branch that ends at the last node. Nodes that name no parent at all are a plain list. */
export function traceMessages(trace: Json): Message[] {
  const nodes: unknown[] = Array.isArray(trace.nodes) ? trace.nodes : [];
  const parentOf = (i: number): number | undefined => numberOf(at(nodes[i], 'parent'));
  const isTree = nodes.some((_, i) => parentOf(i) !== undefined);
  const branch = new Set<number>();
  for (let i = nodes.length - 1; nodes[i] !== undefined && !branch.has(i); i = isTree ? (parentOf(i) ?? -1) : i - 1)
    branch.add(i);
  const messages = [...branch].toReversed().flatMap((i) => messagesIn(recordOf(nodes[i]) ?? {}));
  if (messages.length === 0) return [];
  if (branch.size < nodes.length)
    messages.push({ role: 'note', text: `Messages on other branches, not shown: ${nodes.length - branch.size}.` });
  for (const error of Array.isArray(trace.errors) ? (trace.errors as unknown[]) : []) {
    const text = textOf(error, at(error, 'message')) ?? JSON.stringify(error);
    messages.push({ role: 'note', text: `Stopped (${textOf(trace.stop_condition) ?? 'error'}): ${text}` });
  }
  return messages;
}
