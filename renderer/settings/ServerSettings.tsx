import { attempt, Button } from '../ui/Button';
import { Choice } from '../ui/Choice';
import { type Change, Setting, TextSetting } from './fields';

interface Props {
  of: 'editor' | 'judge';
  url: string;
  api: 'chat' | 'responses' | '';
  hasKey: boolean;
  change: Change;
}

/** Where a remote model is, and how to reach it. */
export const ServerSettings = ({ of, url, api, hasKey, change }: Props) => (
  <>
    <Setting name="Server" help="Any that is compatible with OpenAI's. Leave it empty for OPENAI_BASE_URL, or OpenAI.">
      <TextSetting
        label={`${of} server`}
        value={url}
        placeholder="http://localhost:8080/v1"
        save={(value) => change({ [`${of}_url`]: value })}
      />
    </Setting>
    <Setting name="API" help="Automatic is Chat Completions, unless the model needs Responses.">
      <Choice
        label={`The ${of}'s API`}
        value={api}
        options={[
          ['', 'Automatic'],
          ['chat', 'Chat Completions'],
          ['responses', 'Responses'],
        ]}
        onChange={(value) => attempt(() => change({ [`${of}_api`]: value }))}
      />
    </Setting>
    <Setting name="Key" help="It is kept like the Hub token, and sent only to this server.">
      <TextSetting
        secret
        label={`${of} key`}
        value=""
        placeholder={hasKey ? 'A key is saved' : 'None'}
        save={(value) => change({ [`${of}_key`]: value })}
      />
      {hasKey && (
        <Button aria-label={`Remove the ${of} key`} onClick={() => change({ [`${of}_key`]: '' })}>
          Remove
        </Button>
      )}
    </Setting>
  </>
);
