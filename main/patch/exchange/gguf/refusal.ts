import { UserError } from '../../../common/errors';

/** For what llama.cpp would run or tokenize in another way. `has` names it, and `only` says what llama.cpp does. */
export const unwritable = (has: string, only: string): UserError =>
  new UserError(`This model can't be written as GGUF. It has ${has}; ${only}. Export a checkpoint instead.`);
