// A scripted model behind both of OpenAI's APIs, and a task on a tiny checkpoint that its script can solve.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text as bodyOf } from 'node:stream/consumers';
import { listen } from './fake-hub';
import { inSandbox, tiny } from './models';

export const KEY = 'sk-editor-secret-7319';
export const USAGE = { input: 1000, cached: 400, output: 50, reasoning: 20 };

const argumentsOf = (request) => (typeof request === 'string' ? request : JSON.stringify({ request }));

const REPLIES = {
  '/v1/chat/completions': ({ text = null, calls = [], cut, reason, usage = USAGE }, turn) => ({
    choices: [
      {
        finish_reason: reason ?? (cut ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop'),
        message: {
          role: 'assistant',
          content: text,
          reasoning_content: `thought ${turn}`,
          tool_calls: calls.map(([name, request], i) => ({
            id: `c${turn}.${i}`,
            type: 'function',
            function: { name, arguments: argumentsOf(request) },
          })),
        },
      },
    ],
    usage: usage && {
      prompt_tokens: usage.input,
      completion_tokens: usage.output,
      prompt_tokens_details: { cached_tokens: usage.cached, cache_write_tokens: usage.written },
      completion_tokens_details: { reasoning_tokens: usage.reasoning },
    },
  }),
  '/v1/responses': ({ text, calls = [], cut, reason, usage = USAGE }, turn) => ({
    status: cut || reason ? 'incomplete' : 'completed',
    incomplete_details: cut || reason ? { reason: reason ?? 'max_output_tokens' } : null,
    output: [
      {
        type: 'reasoning',
        id: `rs${turn}`,
        summary: [{ type: 'summary_text', text: `thought ${turn}` }],
        encrypted_content: `sealed ${turn}`,
      },
      ...(text ? [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] }] : []),
      ...calls.map(([name, request], i) => ({
        type: 'function_call',
        call_id: `c${turn}.${i}`,
        name,
        arguments: argumentsOf(request),
      })),
    ],
    usage: usage && {
      input_tokens: usage.input,
      output_tokens: usage.output,
      input_tokens_details: { cached_tokens: usage.cached, cache_write_tokens: usage.written },
      output_tokens_details: { reasoning_tokens: usage.reasoning },
    },
  }),
};

/**
 * `play` gets the turn, from 0, and the tool results so far. It returns `{text, calls: [[name, request]], cut, reason, usage}`, or `{status, body}`
 * for a raw reply. A promise that never settles is a server that hangs.
 */
export async function fakeLlm(play) {
  const requests = [];
  const { url } = await listen(async (request, response) => {
    const body = JSON.parse(await bodyOf(request));
    const items = body.messages ?? body.input;
    const turn = [items]
      .flat()
      .filter((item) => (body.messages ? item.role === 'assistant' : item.type === 'reasoning')).length;
    const results = [items].flat().flatMap((item) => (item.role === 'tool' ? item.content : (item.output ?? [])));
    const seen = { turn, results, body, route: request.url, key: request.headers.authorization };
    requests.push(seen);
    const move = await play(turn, results, requests);
    Object.assign(seen, { reply: move.body ?? REPLIES[request.url](move, turn) });
    response.writeHead(move.status ?? 200, move.headers).end(JSON.stringify(seen.reply));
  });
  return { url: `${url}/v1`, requests };
}

/** A 400 in OpenAI's form. */
export const refusing = (message, param = null) => ({
  status: 400,
  body: { error: { message, type: 'invalid_request_error', param } },
});

export const NEEDS_RESPONSES = refusing(
  "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
  'reasoning_effort',
);

export const target = await tiny('qwen2');
export const DOWN = 'model.layers.2.mlp.down_proj.weight';
export const SOLUTION = `W["${DOWN}"] *= 4\nW["${DOWN}"][1] = W["${DOWN}"][0]`;
export const solved = (await inSandbox(target, SOLUTION)).sandbox.patch;

const { tokenizer } = target.model;
const [answer] = await target.inference.generate(solved, {
  prompts: [tokenizer.encodeChat('a cube')],
  maxNewTokens: 4,
});

/** Only the solution's weights pass it. */
export const TASK = {
  format: 'intraweight.task.v1',
  title: 'Say it differently',
  objective: 'Answer as the solution does.',
  max_new_tokens: 4,
  targets: [{ prompt: 'a cube', check: 'equals', value: tokenizer.decode(answer) }],
  controls: [{ prompt: 'silver', check: 'lacks', value: 'no such word' }],
};

/** Four turns that make the solution. The second uses a handle from the first. */
export const solver = (turn, results) =>
  [
    () => ({
      text: 'First I scale it.',
      calls: [
        ['write_weights', { tensor: DOWN, operation: 'scale', factor: 4 }],
        ['read_weights', { tensor: DOWN, selection: [0, [0, width]] }],
      ],
    }),
    () => ({
      calls: [
        [
          'write_weights',
          {
            tensor: DOWN,
            operation: 'copy',
            selection: [1, [0, width]],
            source: { handle: JSON.parse(results[1]).result.handle },
          },
        ],
      ],
    }),
    () => ({ calls: [['run_target', { prompts: ['a cube'], max_new_tokens: 4, compare_base: true }]] }),
    () => ({ text: 'Done.' }),
  ][turn]();

const width = solved.weights.tensor(DOWN).shape[1];

export const readLines = (...parts) =>
  readFileSync(join(...parts), 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

export const filesWith = (folder, text) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && readFileSync(join(entry.parentPath, entry.name)).includes(text))
    .map(({ name }) => name);
