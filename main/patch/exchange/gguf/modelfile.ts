// Ollama's Modelfile. Its templates are Go's and not Jinja, so one is made from what the model's template writes around messages.
import type { ChatMessage, Tokenizer } from '../../../model/tokenizer';

/** What comes before a user's message, by the role before it, and what comes before the other roles and at the end. */
interface Joints {
  start: string;
  afterAnswer: string;
  beforeAnswer: string;
  end: string;
  /** Absent where the template takes no system message. */
  system?: { before: string; after: string };
}

const ROLES: Record<string, string> = { s: 'system', u: 'user', a: 'assistant' };

/** The texts around the messages of a conversation, given by its roles' initials, if each message is written once and in order. */
function around(tokenizer: Tokenizer, initials: string): string[] | undefined {
  const messages: ChatMessage[] = [...initials].map((role, i) => ({ role: ROLES[role]!, content: `Zyxwv${i}q` }));
  try {
    const text = tokenizer.conversation(messages);
    const isInOrder = text.match(/Zyxwv\dq/g)?.join() === messages.map(({ content }) => content).join();
    return isInOrder ? text.split(/Zyxwv\dq/) : undefined;
  } catch {
    // The template refuses these roles.
    return undefined;
  }
}

/** Only if they also give the template's text for conversations of other lengths. */
function jointsOf(tokenizer: Tokenizer): Joints | undefined {
  const [start, beforeAnswer, afterAnswer, end] = around(tokenizer, 'uau') ?? [];
  if (end === undefined) return undefined;
  const [before, after] = around(tokenizer, 'su') ?? [];
  const turn = [beforeAnswer, afterAnswer];
  const gives = (initials: string, ...texts: (string | undefined)[]): boolean =>
    JSON.stringify(around(tokenizer, initials)) === JSON.stringify(texts);
  if (!gives('u', start, end) || !gives('uauau', start, ...turn, ...turn, end)) return undefined;
  const joints = { start: start!, beforeAnswer: beforeAnswer!, afterAnswer: afterAnswer!, end };
  if (after === undefined) return joints;
  if (!gives('su', before, after, end) || !gives('suau', before, after, ...turn, end)) return undefined;
  return { ...joints, system: { before: before!, after } };
}

/** Letters, digits, spaces and signs, but no quote or backslash. Nothing else passes through Ollama's parser as it is. */
const UNSAFE = /["\\]|[^\p{L}\p{N}\p{P}\p{S} ]/gu;

/** The model's text as a string in Go, where it can neither act as a template nor end the Modelfile's quotes. */
function literal(text: string): string {
  const escaped = text.replace(UNSAFE, (character) => {
    const code = character.codePointAt(0)!.toString(16);
    return character === '\n' ? '\\n' : code.length > 4 ? `\\U${code.padStart(8, '0')}` : `\\u${code.padStart(4, '0')}`;
  });
  return text && `{{ "${escaped}" }}`;
}

function templateOf({ start, afterAnswer, beforeAnswer, end, system }: Joints): string {
  const opening = system
    ? `{{ if .System }}${literal(system.before)}{{ .System }}${literal(system.after)}{{ else }}${literal(start)}{{ end }}`
    : literal(start);
  return [
    `{{- $last := "none" }}${opening}`,
    '{{- range .Messages }}',
    `{{- if eq .Role "user" }}{{ if eq $last "assistant" }}${literal(afterAnswer)}{{ end }}{{ .Content }}{{ $last = .Role }}`,
    `{{- else if eq .Role "assistant" }}${literal(beforeAnswer)}{{ .Content }}{{ $last = .Role }}`,
    '{{- end }}{{ end }}',
    `{{- if eq $last "user" }}${literal(end)}{{ end }}`,
  ].join('\n');
}

const NO_TEMPLATE =
  "The chat template can't be put in Ollama's terms, so the Modelfile has none. Add a TEMPLATE to it. llama.cpp is not affected.";

export function modelfileOf(
  file: string,
  tokenizer: Tokenizer,
  { stops, repetitionPenalty }: { stops: readonly string[]; repetitionPenalty: number },
): { text: string; warnings: string[] } {
  const { chatTemplate } = tokenizer;
  const joints = chatTemplate ? jointsOf(tokenizer) : undefined;
  const template = chatTemplate ? joints && templateOf(joints) : '{{ .Prompt }}';
  const lines = [
    `FROM ./${file}`,
    ...(template ? [`TEMPLATE """${template}"""`] : []),
    // A parameter has no escapes. The GGUF file names these tokens by id, so one that can't be spelt here is left out.
    ...stops.filter((stop) => stop.trim() && !stop.match(UNSAFE)).map((stop) => `PARAMETER stop "${stop}"`),
    // Ollama would otherwise use 1.1.
    `PARAMETER repeat_penalty ${repetitionPenalty}`,
  ];
  return { text: `${lines.join('\n')}\n`, warnings: template ? [] : [NO_TEMPLATE] };
}
