import { chooseJudgeClient, type JudgeChoice } from '../../../harness/llm/choose-judge';
import type { Workspace } from '../../../harness/workspace/workspace';
import type { SemanticJudge } from './semantic-judge';

export async function chooseJudge(workspace: Workspace, choice: JudgeChoice): Promise<SemanticJudge | undefined> {
  const client = await chooseJudgeClient(workspace, choice);
  return client && new (await import('./semantic-judge')).SemanticJudge(client, workspace);
}
