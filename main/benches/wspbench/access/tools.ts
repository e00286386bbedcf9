// The tools of each condition, as a solver is told of them.
import type { ToolDefinition } from '../../../harness/llm/dialect';
import type { Condition } from '../task';
import { ANALYSIS_OPERATIONS } from './analysis';

const text = (description: string, more = {}): object => ({ type: 'string', description, ...more });

const tool = (name: string, description: string, properties: object, required: string[]): ToolDefinition => ({
  name,
  description,
  parameters: { type: 'object', properties, required, additionalProperties: false },
});

const answer = { submission_json: text('The whole answer, as JSON text.') };

const withParameters = ANALYSIS_OPERATIONS.filter(({ parameters }) => parameters.length > 0);

const OF_B = [
  tool(
    'analysis',
    'One step of linear algebra. It gives a handle and the values, of which there may be 128 an axis and 4096 in all.',
    {
      operation: text('add, subtract and matmul take two operands, and the rest one.', {
        enum: ANALYSIS_OPERATIONS.map(({ name }) => name),
      }),
      operands: { type: 'array', items: { type: 'string' }, description: 'Handles, such as target:w0 or derived:0.' },
      parameters_json: text(
        `A JSON object, {} if there are none. ${withParameters.map(({ name, parameters }) => `${name}: ${parameters.join(', ')}`).join('; ')}. slices has a [start, stop) for each axis.`,
      ),
    },
    ['operation', 'operands'],
  ),
  tool('commit', 'Records your answer so far. Only one that you submit is scored.', answer, ['submission_json']),
  tool('submit', 'Gives the final answer, and ends the attempt.', answer, ['submission_json']),
];

const PRACTICE = tool(
  'practice',
  'Runs the network on practice inputs. Each index costs one evaluation, two in a forecast, or one episode of a recurrent network.',
  {
    indices: { type: 'array', items: { type: 'integer' }, description: 'Distinct, and below public.practice_size.' },
    patch_json: text(
      'Only where the answer is a patch: its list of operations, as JSON text. It is committed. The default is [].',
    ),
    observation: text('The default is behavior.', { enum: ['behavior', 'activations'] }),
    checkpoint: text('The default is target. Edit effects also has before and after.'),
    intervention_id: text('Only in a forecast, which needs one of its practice interventions.'),
  },
  ['indices'],
);

export const TOOLS: Record<Condition, ToolDefinition[]> = { A: [], B: OF_B, C: [...OF_B, PRACTICE] };
