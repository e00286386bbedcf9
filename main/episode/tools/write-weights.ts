import { applyWrite, parseWrite } from '../../patch/operation';
import type { PreparedCall, ToolState } from './tool';

export function writeWeights(
  input: unknown,
  state: ToolState,
): PreparedCall<{ tensor: string; revision: number; selected_parameters: number }> {
  const write = parseWrite(input);
  return {
    cost: {},
    run() {
      const { undo, selected } = applyWrite(write, state);
      return { tensor: undo.tensor.name, revision: state.wrote(), selected_parameters: selected };
    },
  };
}
