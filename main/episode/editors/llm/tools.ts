// The four tools as a model sees them: their schemas, and their replies as text.
import { UserError } from '../../../common/errors';
import { isRecord, parseJson, tryJson } from '../../../common/parse';
import { formatCount, quote } from '../../../common/text';
import type { ToolCall, ToolDefinition } from '../../../harness/llm/dialect';
import { checkRequestSize, type Session, type ToolName } from '../../session';
import { LIMITS } from '../../tools/budget';
import { MAX_TEXTS, MAX_TOKEN_IDS } from '../../tools/inspect-target';
import { MAX_PROMPTS } from '../../tools/run-target';

const MAX_RESULT_BYTES = 20_000;

const field = (type: string, description: string, more = {}): object => ({ type, description, ...more });
const list = (type: string, description: string): object => field('array', description, { items: { type } });

export const selection = field(
  'array',
  'For each dimension, an index or a half-open [start, stop]. Omit it for everything.',
  {
    items: { anyOf: [{ type: 'integer' }, { type: 'array', items: { type: 'integer' } }] },
  },
);

const expression = (use: string, object: object): object => ({
  description: `${use} See manifest.tensor_interface.`,
  anyOf: [{ type: 'number' }, object],
});

const compareBase = field(
  'boolean',
  'Also use the unedited weights. It doubles the cost and halves the inputs allowed.',
);

const tool = (name: ToolName, description: string, properties: object, required: string[]): ToolDefinition => ({
  name,
  description,
  parameters: {
    type: 'object',
    properties: { request: { type: 'object', properties, required, additionalProperties: false } },
    required: ['request'],
  },
});

/** `expressionObject` is the schema of an expression that isn't a number. */
export const toolDefinitions = (expressionObject: object): ToolDefinition[] => [
  tool(
    'read_weights',
    `Reads a slice of a tensor or of a held array. It returns a handle, and the values if there are at most ${LIMITS.returned_scalars}. With neither tensor nor handle, it returns the manifest.`,
    {
      tensor: field('string', "A tensor's name."),
      handle: field('string', 'From a reply since the last write.'),
      selection,
      summary: field('boolean', 'Return only the count, mean, l2, min and max, for a slice of any size.'),
    },
    [],
  ),
  tool(
    'write_weights',
    'Changes a slice of a tensor. A write drops every handle.',
    {
      tensor: field('string', "A writable tensor's name."),
      operation: { type: 'string', enum: ['replace', 'copy', 'add', 'fill', 'scale', 'low_rank_add'] },
      selection,
      value: expression('An expression for replace and add, or a number for fill.', expressionObject),
      source: expression('An expression, for copy.', expressionObject),
      factor: field('number', 'For scale and low_rank_add.'),
      left: expression('An [m, r] expression, for low_rank_add.', expressionObject),
      right: expression('An [r, n] expression, for low_rank_add.', expressionObject),
    },
    ['tensor', 'operation'],
  ),
  tool(
    'run_target',
    'Gives the greedy answers of the edited model. Each prompt is one user message in its chat template.',
    {
      prompts: list('string', `1 to ${MAX_PROMPTS} prompts.`),
      max_new_tokens: field('integer', `1 to ${LIMITS.output_tokens}. The default is 128.`),
      compare_base: compareBase,
    },
    ['prompts'],
  ),
  tool(
    'inspect_target',
    'Captures activations or next-token probabilities of the edited model, on literal text with no chat template. Each array gets a handle that a write can use.',
    {
      texts: list('string', `1 to ${MAX_TEXTS} texts.`),
      layers: list('integer', '1 to 4 layers, from 0.'),
      positions: list('integer', `1 to ${LIMITS.inspection_positions} token positions, from 0, that every text has.`),
      kinds: field('array', 'The default is residual.', {
        items: { type: 'string', enum: ['residual', 'attention', 'mlp', 'statistics', 'probabilities'] },
      }),
      token_ids: list('integer', `Up to ${MAX_TOKEN_IDS}, for probabilities.`),
      compare_base: compareBase,
    },
    ['texts', 'layers', 'positions'],
  ),
];

export const TOOL_DEFINITIONS = toolDefinitions({ type: 'object', additionalProperties: true });

/** Keeps the first and the last 10,000 bytes of a longer text, without splitting a character. */
export function withoutMiddle(text: string): string {
  const bytes = Buffer.from(text);
  if (bytes.length <= MAX_RESULT_BYTES) return text;
  const isInsideCharacter = (at: number): boolean => (bytes[at]! & 0xc0) === 0x80;
  let [head, tail] = [MAX_RESULT_BYTES / 2, bytes.length - MAX_RESULT_BYTES / 2];
  while (isInsideCharacter(head)) head--;
  while (isInsideCharacter(tail)) tail++;
  return `${bytes.toString('utf8', 0, head)}\n[Warning: this is too long, so ${formatCount(tail - head)} bytes are left out here.]\n${bytes.toString('utf8', tail)}`;
}

/** The fields of a call. Some models write them as JSON inside a string. */
export function requestOf({ name, arguments: text }: ToolCall): Record<string, unknown> {
  const names = TOOL_DEFINITIONS.map((definition) => definition.name);
  if (!names.includes(name)) throw new UserError(`There is no tool ${quote(name)}; expected ${names.join(', ')}.`);
  const given = parseJson(text, 'The text of the arguments');
  const inner = isRecord(given) ? given.request : undefined;
  const request = typeof inner === 'string' ? tryJson(inner) : inner;
  if (isRecord(request)) return request;
  throw new UserError(`Found the arguments ${quote(text)}; expected {"request": {…}}, with the tool's fields inside.`);
}

/** The model's mistake comes back as text. Any other failure is ours, and ends the episode. */
export async function answerCall(session: Session, call: ToolCall, signal?: AbortSignal) {
  const place = session.trajectory.length;
  const answer = (text: string, ok: boolean) => ({
    content: withoutMiddle(text),
    ok,
    call: session.trajectory.length > place ? place : null,
  });
  try {
    const request = requestOf(call);
    checkRequestSize(request);
    return answer(JSON.stringify(await session.call(call.name, request, signal), null, 2), true);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return answer(`Error: ${error.message}`, false);
  }
}
