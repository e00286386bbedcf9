// The flags of a remote model, for each command that has one.
import { type Command, InvalidArgumentError, Option } from '@commander-js/extra-typings';
import { APIS } from '../llm/endpoint';
import { flagGroup, wholeNumber } from './options';

export const amount =
  (what: string, most: number) =>
  (text: string): number => {
    if (/^(\d+(\.\d*)?|\.\d+)(e-?\d+)?$/.test(text) && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Expected ${what}.`);
  };

export const share = amount('a number from 0 to 1', 1);

export const dollars = amount('US dollars, as in 2.50', 1e6);

const temperature = (text: string): number | 'none' => (text === 'none' ? text : amount('0 to 2, or none', 2)(text));

function oneWord(text: string): string {
  if (/^[\w-]{1,40}$/.test(text)) return text.toLowerCase();
  throw new InvalidArgumentError('Expected one word, such as low, medium or high.');
}

/** `role` names the flags of its server and API. `outputTokens` describes the default length of a reply. */
export const withRemoteOptions = flagGroup((command: Command, role: string, outputTokens: string) =>
  command
    .option(`--${role}-url <url>`, 'its server (default: OPENAI_BASE_URL, or OpenAI)')
    .addOption(
      new Option(
        `--${role}-api <api>`,
        'Chat Completions or Responses (default: chat, unless the model needs responses)',
      ).choices(APIS),
    )
    .option('--key-env <name>', 'the variable that holds its key (default: INTRAWEIGHT_EDITOR_KEY, or OPENAI_API_KEY)')
    .option('--effort <effort>', 'its reasoning effort, such as low', oneWord)
    .option('--temperature <t>', '0 to 2, or none to send none (default: 0 for chat, none for responses)', temperature)
    .option('--max-output-tokens <n>', `tokens a reply (default: ${outputTokens})`, wholeNumber(1, 1e6))
    .option('--retries <n>', 'further tries of a request that may work later (default: 5)', wholeNumber(0, 100))
    .option(
      '--timeout <seconds>',
      `how long to wait for a reply (default: ${role === 'solver' ? 900 : 600})`,
      wholeNumber(1, 86_400),
    )
    .option('--input-price <usd>', 'for a million input tokens; without prices, the cost is unknown', dollars)
    .option('--cached-price <usd>', 'for a million cached input tokens (default: the input price)', dollars)
    .option(
      '--cache-write-price <usd>',
      'for a million tokens written to the cache (default: 1.25 times the input price)',
      dollars,
    )
    .option('--output-price <usd>', 'for a million output tokens', dollars),
);
