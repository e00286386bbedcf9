// Failures in the shape that OpenAI's clients read.
import { messageOf, UserError } from '../../common/errors';

/** A refusal that names the field at fault, and has the code by which clients know it. */
export class ChatRefusal extends UserError {
  constructor(
    message: string,
    readonly param: string | null,
    readonly code: string | null = null,
    readonly status = 400,
  ) {
    super(message);
  }
}

export function chatFailure(status: number, error: unknown) {
  const { param = null, code = status === 401 ? 'invalid_api_key' : null } = error instanceof ChatRefusal ? error : {};
  return {
    error: { message: messageOf(error), type: status < 500 ? 'invalid_request_error' : 'server_error', param, code },
  };
}
