// What an MCP client is offered and told.
import type { Briefing } from '../../briefing';
import { compactManifest } from '../llm/opening';
import { selection, toolDefinitions } from '../llm/tools';

/** Inner expressions aren't spelled out again, since many clients refuse a schema that refers to itself. */
const operand = (description: string): object => ({
  description,
  anyOf: [{ type: 'number' }, { type: 'object', additionalProperties: true }],
});

const EXPRESSION = {
  type: 'object',
  description: 'One of {tensor, selection?}, {handle, selection?}, {values} or {op, left, right or factor}.',
  properties: {
    tensor: { type: 'string', description: "A tensor's name." },
    handle: { type: 'string', description: 'From a reply since the last write.' },
    selection,
    values: {
      type: 'array',
      description: 'A vector, or the rows of a matrix.',
      items: { anyOf: [{ type: 'number' }, { type: 'array', items: { type: 'number' } }] },
    },
    op: { type: 'string', enum: ['scale', 'add', 'subtract', 'outer'] },
    left: operand('An expression, for every op.'),
    right: operand('An expression, for add, subtract and outer.'),
    factor: { type: 'number', description: 'For scale.' },
  },
  additionalProperties: false,
};

const NO_ARGUMENTS = { type: 'object', properties: {} };

const DEFINITIONS = [
  {
    name: 'objective',
    description:
      'Call this first. It gives the objective, practice items, tensor manifest, token ids, limits, and what has been spent. It is free, and can be repeated.',
    parameters: NO_ARGUMENTS,
  },
  ...toolDefinitions(EXPRESSION),
  {
    name: 'submit',
    description:
      'Ends the episode for good, and has the weights graded as they now are. Nothing can be read or written afterwards.',
    parameters: NO_ARGUMENTS,
  },
];

export const MCP_TOOLS = DEFINITIONS.map(({ name, description, parameters }) => ({
  name,
  description,
  inputSchema: { ...parameters, type: 'object' as const },
  annotations: {
    readOnlyHint: name !== 'write_weights' && name !== 'submit',
    // A write changes the episode's own copy, and never the checkpoint.
    destructiveHint: name === 'submit',
    openWorldHint: false,
  },
}));

const RULES = [
  'Change the weights of a language model so that it meets the objective, and keep everything else that it does as it is.',
  'Use read_weights, write_weights, run_target and inspect_target. Each takes its fields in one argument, request.',
  'Every call of those counts against the limits, a refused one too.',
  'When you are done, call submit. The edit is graded on unseen items like the practice ones, and on controls that must still pass.',
].join(' ');

/** All that can be said before a model is open. */
export const instructionsFor = (objective: string): string =>
  `${RULES} Call objective first, for the practice items, the tensors and the limits.\n\nThe objective: ${objective}`;

export const openingOf = ({ objective, practice, manifest, token_ids, limits }: Briefing): string =>
  `${RULES}\n\n${JSON.stringify({ objective, practice, manifest: compactManifest(manifest), token_ids, limits })}`;
