// The calls that solve for an edit, as a script writes them.
import type { Fact } from './fact';
import type { Prompt } from './keys';
import type { Lesson } from './teach';

/** About what the workbench's editor shows of a line. */
const WIDTH = 80;

const literal = (text: string): string => JSON.stringify(text);

function promptText({ prompt, raw, system, start }: Prompt, gap = ' '): string {
  if (raw) return literal(prompt);
  return `chat(${literal(prompt)}${system === undefined ? '' : `, system=${literal(system)}`})${start ? `${gap}+ ${literal(start)}` : ''}`;
}

/** On one line if that is short, and otherwise a line for each. */
function listed(open: string, items: readonly string[], close: string, indent = ''): string {
  const short = open + items.join(', ') + close;
  if (indent.length + short.length <= WIDTH && !short.includes('\n')) return short;
  return `${open}\n${items.map((item) => `${indent}    ${item},\n`).join('')}${indent}${close}`;
}

interface Extras {
  keep?: readonly Prompt[];
  layer?: number;
  steps?: number;
}

const extrasOf = ({ keep = [], layer, steps }: Extras): string[] => [
  ...(layer === undefined ? [] : [`layer=${layer}`]),
  ...(keep.length === 0
    ? []
    : [
        listed(
          'keep=[',
          keep.map((one) => promptText(one)),
          ']',
          '    ',
        ),
      ]),
  ...(steps === undefined ? [] : [`steps=${steps}`]),
];

export const callText = {
  fact: ({ prompt, subject, to }: Fact, extras: Extras = {}): string =>
    listed(
      'edit_fact(',
      [
        promptText(prompt, promptText(prompt).length > WIDTH - 20 ? '\n    ' : ' '),
        `subject=${literal(subject)}`,
        `to=${literal(to)}`,
        ...extrasOf(extras),
      ],
      ')',
    ),
  facts: (facts: readonly Fact[]): string =>
    listed(
      'edit_facts([',
      facts.map(({ prompt, subject, to }) => `(${promptText(prompt)}, ${literal(subject)}, ${literal(to)})`),
      '])',
    ),
  teach(lessons: readonly Lesson[], extras: Extras = {}): string {
    const pairs = lessons.map(({ prompt, answer }) => `(${promptText(prompt)}, ${literal(answer)})`);
    return listed('teach(', [listed('[', pairs, ']', '    '), ...extrasOf(extras)], ')');
  },
};
