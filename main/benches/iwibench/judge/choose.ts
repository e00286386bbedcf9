import { chooseRemoteJudge, type JudgeChoice } from '../../../harness/llm/choose-judge';
import type { Workspace } from '../../../harness/workspace/workspace';
import { SemanticJudge } from './semantic-judge';

export async function chooseJudge(workspace: Workspace, choice: JudgeChoice): Promise<SemanticJudge | undefined> {
  const remote = await chooseRemoteJudge(workspace, choice);
  return remote && new SemanticJudge(remote, workspace);
}
