// The statements that change one answer through one MLP: a rank-one edit in the manner of ROME, short enough to read.
import { quote } from '../common/text';

export interface Fact {
  layer: number;
  /** The token that the edit reads, and its text. */
  position: number;
  piece: string;
  /** The prompt, as a script writes it. */
  text: string;
  answer: string;
  /** Another prompt to leave alone, from the position at which it differs. */
  contrast?: { text: string; from: number };
}

/** Its tokens stand for the many that the edit must not fire on. */
const ORDINARY =
  'In 1903, Marie Curie moved from a small town in Poland to work near the River Thames. What is the name of the bridge? It is known as one of the oldest in Canada, and Tom said that she plays tennis there.';

export function factStatement({ layer, position, piece, text, answer, contrast }: Fact): string {
  const neurons = (of: string): string => `mlp_hidden(${of}, ${layer}, position=None)`;
  const spared = [`keys[:${position}], keys[${position + 1}:]`, neurons(JSON.stringify(ORDINARY))];
  if (contrast) spared.push(`${neurons(contrast.text)}[${contrast.from}:]`);
  const matrix = `layers[${layer}].mlp.out`;
  return `# MLP ${layer} answers ${quote(answer)} when it reads ${quote(piece)}.
text = ${text}
answer = ${JSON.stringify(answer)}
keys = ${neurons('text')}
key = keys[${position}]
# The reader gives 1 for that key, and about 0 for these.
spared = concatenate([
    ${spared.join(',\n    ')},
])
ridge = 0.01 * dot(key, key) * eye(len(spared))
reader = key - solve(spared @ spared.T + ridge, spared @ key) @ spared
reader /= dot(reader, key)
# Gradient ascent finds the value to write.
state = residual(text, ${layer}, position=${position})
value = zeros_like(state)
for step in range(20):
    edit = low_rank(${matrix}, value, reader)
    if logprob(text, answer, edit) > -0.1:
        break
    uphill = unit(gradient(edit, text, answer)[0])
    value = value + 0.2 * norm(state) * uphill
${matrix} += outer(value, reader)`;
}
