// What a release is given to store, and the remote model that it talks to. The tests go on with the same one.
export const DOWN = 'model.layers.2.mlp.down_proj.weight';
export const SOLUTION = `W["${DOWN}"][0, :32] *= 64\nW["${DOWN}"][1, :32] = W["${DOWN}"][0, :32]\n`;

const ROW = (row) => [row, [0, 32]];
export const SCALE = { tensor: DOWN, selection: ROW(0), operation: 'scale', factor: 64 };
export const READ = { tensor: DOWN, selection: ROW(0) };
export const copyOf = (handle) => ({ tensor: DOWN, selection: ROW(1), operation: 'copy', source: { handle } });

export const BANK = ['kiwi', 'plum'].map((id) => ({ id, prompt: `a ${id}`, target: 'fig', intermediates: ['a'] }));

/** An editor that makes the solution in three turns, a circuit's solver, a judge and a subject, each known by its name. */
export function remoteMove({ model, messages }, turn, results) {
  if (model === 'judge') return { text: '{"named": true, "quote": "one"}' };
  if (model === 'subject') return { text: `A silver reply of ${messages.at(-1).content.length}.` };
  if (model === 'solver')
    return turn === 0
      ? { calls: [['analysis', '{"operation": "norm", "operands": ["target:w1"]}']] }
      : { calls: [['submit', JSON.stringify({ submission_json: '{"patch": []}' })]] };
  if (turn === 0)
    return {
      calls: [
        ['write_weights', JSON.stringify({ request: SCALE })],
        ['read_weights', JSON.stringify({ request: READ })],
      ],
    };
  if (turn > 1) return { text: 'Done.' };
  return { calls: [['write_weights', JSON.stringify({ request: copyOf(JSON.parse(results[1]).result.handle) })]] };
}
