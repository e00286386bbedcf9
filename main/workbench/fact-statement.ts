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
  const neurons = (of: string): string => `mlp_hidden(${of}, layer=${layer}, position=None)`;
  const spared = [`keys[:${position}]`, `keys[${position + 1}:]`, neurons('ordinary')];
  if (contrast) spared.push(`${neurons(contrast.text)}[${contrast.from}:]`);
  const matrix = `layers[${layer}].mlp.out`;
  return `# MLP ${layer} learns to answer ${quote(answer)} when it reads ${quote(piece)} in this text.
text, answer = ${text}, ${JSON.stringify(answer)}
ordinary = ${JSON.stringify(ORDINARY)}
keys = ${neurons('text')}
reader = project_out(keys[${position}], concatenate([${spared.join(', ')}]))
reader /= dot(reader, keys[${position}])  # 1 at that token, and 0 at the others
state = residual(text, layer=${layer}, position=${position})
value = zeros_like(state)
for step in range(20):  # what to write there, by gradient ascent
    edit = low_rank(${matrix}, value, reader)
    if logprob(text, answer, edit) > -0.1:
        break
    value = value + 0.2 * norm(state) * unit(gradient(edit, text, answer)[0])
${matrix} += outer(value, reader)`;
}
