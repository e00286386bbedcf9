// The one message that an LLM editor is sent.
import type { Briefing } from '../../briefing';
import type { LlmSettings } from '../settings';

type Manifest = Briefing['manifest'];
type Settings = Pick<LlmSettings, 'max_turns' | 'max_calls' | 'manifest'>;

const instruction = ({ max_turns, max_calls }: Settings): string =>
  [
    'Change the weights of the language model described below so that it meets the objective, and keep everything else that it does as it is.',
    'You have four tools: read_weights, write_weights, run_target and inspect_target. Each takes its fields in one argument, request.',
    'The edit is graded on unseen items like the practice ones, and on controls that must still pass.',
    `Stay within the limits, and within ${max_turns} turns and ${max_calls} tool calls.`,
    'A reply without a tool call submits the weights as they then are.',
  ].join(' ');

/** `0-3,7` */
function rangesOf(numbers: readonly number[]): string {
  const ranges: [number, number][] = [];
  for (const number of numbers.toSorted((a, b) => a - b)) {
    const last = ranges.at(-1);
    if (last?.[1] === number - 1) last[1] = number;
    else ranges.push([number, number]);
  }
  return ranges.map(([from, to]) => (from === to ? from : `${from}-${to}`)).join(',');
}

/** The same facts, with the tensors that every layer has listed once. */
export function compactManifest({ tensors, ...manifest }: Manifest) {
  const groups = new Map<string, { entry: object; numbers: number[]; name: string }>();
  for (const { name, aliases, shape, dtype, writable } of tensors) {
    const others = aliases.filter((alias) => alias !== name);
    const number = others.length === 0 ? /(?<=\.)(0|[1-9]\d*)(?=\.)/.exec(name) : null;
    const entry = {
      name: number ? `${name.slice(0, number.index)}{i}${name.slice(number.index + number[0].length)}` : name,
      shape,
      ...(others.length > 0 && { aliases: others }),
      ...(dtype !== manifest.dtype && { dtype }),
      ...(!writable && { writable }),
    };
    const key = JSON.stringify(entry);
    if (!groups.has(key)) groups.set(key, { entry, numbers: [], name });
    if (number) groups.get(key)!.numbers.push(Number(number[0]));
  }
  return {
    ...manifest,
    tensor_list:
      'In a name, replace {i} with a number from i, whose ranges include both ends. Unless it says otherwise, a tensor is writable and has the dtype above.',
    tensors: [...groups.values()].map(({ entry, numbers, name }) =>
      numbers.length > 1 ? { ...entry, i: rangesOf(numbers) } : { ...entry, name },
    ),
  };
}

export function openingOf({ objective, practice, manifest, token_ids, limits }: Briefing, settings: Settings): string {
  const shown = settings.manifest === 'compact' ? compactManifest(manifest) : manifest;
  return `${instruction(settings)}\n\n${JSON.stringify({ objective, practice, manifest: shown, token_ids, limits })}`;
}
