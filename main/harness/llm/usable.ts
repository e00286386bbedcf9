// Whether a reply is the model's own answer, and so may be scored.
import { formatCount, quote } from '../../common/text';
import type { Reply } from './dialect';
import type { Failure } from './failure';

/** Gemini's come bare or after `content_filter: `. `refusal` is Anthropic's classifier, and not the model's own words. */
const FILTERED = /content.filter|safety|recitation|prohibited|blocklist|spii|sensitive|guardrail|^refusal$/i;
const MALFORMED = /malformed|function_call_filter|unexpected_tool_call|too_many_tool_calls/i;
const BROKEN = /error|abort|cancel|timeout|insufficient_system_resource|^(?:other|language|incomplete)$/i;
const CONTEXT = /context_window|model_length/i;

/** A reply that was cut off with so much of it reasoning never had room for its answer. */
const MOSTLY = 0.9;

/** Some servers leave a model's reasoning in its text. */
const answerOf = (text: string): string => text.replace(/^[^]*<\/think>|<think>[^]*$/g, '').trim();

/** Contexts come in powers of two, less or plus a few special tokens. */
export const isContextSize = (tokens: number): boolean =>
  tokens >= 1020 && Math.abs(tokens - 2 ** Math.round(Math.log2(tokens))) <= 4;

export const showsReasoning = ({ text, reasoning, usage, items }: Reply): boolean =>
  reasoning !== '' ||
  typeof usage?.reasoning_tokens === 'number' ||
  /<\/?(?:think|reasoning)>/.test(text) ||
  /"(?:extra_content|reasoning_details|thinking_blocks|encrypted_content)":(?!null|\[\])/.test(JSON.stringify(items));

export interface Cap {
  /** The most tokens that were allowed, if that is known. */
  tokens?: number;
  /** It is a rule of the task, so a model that uses it up has failed by itself. */
  isBudget?: boolean;
}

export function failureIn({ text, calls, usage, finish_reason }: Reply, cap: Cap): Failure | undefined {
  const reason = finish_reason ?? '';
  const [ending, output] = [`(${quote(reason)})`, usage?.output_tokens];
  const hasCalls = calls.length > 0;
  if (MALFORMED.test(reason) || (reason === 'tool_calls' && !hasCalls))
    return { kind: 'malformed_call', found: `The server couldn't read the model's tool call ${ending}` };
  if (FILTERED.test(reason))
    return { kind: 'content_filter', found: `The provider's content filter stopped the reply ${ending}` };
  if (BROKEN.test(reason)) return { kind: 'unavailable', found: `The server broke off the reply ${ending}` };
  const isCut = reason === 'length';
  const isBelowCap = usage !== null && usage.output_tokens < (cap.tokens ?? Infinity);
  if (CONTEXT.test(reason) || (isCut && isBelowCap && isContextSize(usage.input_tokens + usage.output_tokens)))
    return { kind: 'context_full', found: `The model's context was full before its reply ended ${ending}` };
  if (hasCalls || (isCut && cap.isBudget && usage && !isBelowCap)) return undefined;
  if (isCut && (answerOf(text) === '' || (usage?.reasoning_tokens ?? 0) > MOSTLY * (output ?? 0))) {
    const tokens = output || cap.tokens;
    const limit = tokens ? `the limit of ${formatCount(tokens)} tokens` : 'the token limit';
    return { kind: 'reasoning_limit', found: `The model was still reasoning when it reached ${limit}` };
  }
  // A model that ends its turn without a word has still written the token that ends it.
  if (text.trim() === '' && (reason !== 'stop' || output === 0))
    return { kind: 'empty_reply', found: `The server sent an empty reply${reason ? ` ${ending}` : ''}` };
  return undefined;
}
