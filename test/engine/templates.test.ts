import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { endOfTurn, openFolder } from '../../main/model/open';
import { withFiles } from '../support/checkpoints';
import { copyOfTiny, fixture, readJson } from '../support/files';

const { messages, tokens, rendered } = readJson(fixture('templates.json'));

/** A tiny checkpoint with these files for its template. Its literal text gets no BOS. */
function open(files, settings = {}) {
  const folder = copyOfTiny('qwen3');
  rmSync(join(folder, 'chat_template.jinja'));
  const config = { ...readJson(folder, 'tokenizer_config.json'), ...settings };
  return openFolder(withFiles({ 'tokenizer_config.json': config, ...files }, folder));
}

test.each(rendered)('%j renders as in transformers', async (chat_template, expected) => {
  const { tokenizer } = await open({}, { ...tokens, chat_template });
  expect(tokenizer.conversation(messages)).toBe(expected);
});

test('the date that a template is given is that of its clock', async () => {
  const { tokenizer } = await open({ 'chat_template.jinja': '{{ date_string }}, {{ strftime_now("%d %b %Y") }}' });
  expect(tokenizer.chat('')).toBe('26 Jul 2024, 26 Jul 2024');
});

test.each([
  ['{{ strftime_now("%s") }}', /strftime_now does not support %s/],
  ['{{ "a".zfill(3) }}', /zfill is not a function that is supported/],
  ['{{ "a" | wordwrap }}', /wordwrap/],
])('%s is refused by name', async (chat_template, message) => {
  const { tokenizer } = await open({}, { chat_template });
  expect(() => tokenizer.encodeChat('a')).toThrow(message);
});

describe('the template', () => {
  const named = (...names) => names.map((name) => ({ name, template: `named ${name}` }));
  const processor = { 'chat_template.json': { chat_template: 'of the processor' } };

  test.each([
    ['in the folder', { 'additional_chat_templates/default.jinja': 'in the folder', 'chat_template.jinja': 'x' }, 'x'],
    ['in its file', { 'chat_template.jinja': 'in its file', 'additional_chat_templates/rag.jinja': 'x' }, 'x'],
    ['in the config', processor, 'in the config'],
    ['named default', processor, named('tool_use', 'default')],
    ['of the processor', processor, undefined],
  ])('is the one %s', async (expected, files, chat_template) =>
    expect((await open(files, { chat_template })).tokenizer.chat('a')).toBe(expected),
  );

  test.each([
    [{}, named('tool_use')],
    [{ 'additional_chat_templates/rag.jinja': 'x' }, undefined],
  ])('is not done without, where several have names and none is the default', async (files, chat_template) => {
    const { tokenizer } = await open(files, { chat_template });
    expect(() => tokenizer.encodeChat('a')).toThrow(/none named "default".*--raw/);
  });
});

describe('the end of a turn', () => {
  const END = '<|end|>';
  const turns = (turn, last = '') =>
    `{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}${turn}{% endfor %}${last}`;
  // These follow the vocabulary, in this order.
  const additional_special_tokens = ['<|start|>', END];

  test.each([
    ['is the first of the stop tokens, as on Qwen', turns(`${END}\n`), ['end', 1], END],
    ['is the last of them, as on Gemma', turns(`${END}\n`), [1, 'end'], END],
    ['is not the end of the text that follows it', turns(`${END}\n`, '{{ eos_token }}'), [1, 'end'], END],
    ['may follow a space', turns(' {{ eos_token }}'), ['end', 1, 7], '</s>'],
    ['need not be a stop token', turns(END), [1], END],
    ['may be written only between turns', turns(`{% if not loop.last %}${END}{% endif %}`), [1, 'end', 7], END],
    ["is the tokenizer's own where the template writes none", turns('\n'), [7, 1, 'end'], '</s>'],
    ["is the tokenizer's own where there is no template", undefined, [7, 1, 'end'], '</s>'],
    ["is the tokenizer's own where the template takes no answers", '{{ raise_exception("no") }}', [7, 1], '</s>'],
    ["is the first stop token where the tokenizer's own stops nothing", undefined, ['end', 7], END],
  ])('%s', async (_, chat_template, stops, expected) => {
    const end = Object.keys(readJson(fixture('tiny', 'qwen3', 'tokenizer.json')).model.vocab).length + 1;
    const eos_token_id = stops.map((id) => (id === 'end' ? end : id));
    const model = await open(
      { 'generation_config.json': { eos_token_id } },
      { chat_template, additional_special_tokens },
    );
    expect([model.tokenizer.find(END), endOfTurn(model)]).toEqual([end, expected]);
  });

  test('is an error where nothing names one', async () => {
    const model = await open({ 'generation_config.json': {} }, { eos_token: null });
    expect(() => endOfTurn(model)).toThrow(/names no token that ends an answer/);
  });
});
