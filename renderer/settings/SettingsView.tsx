import { call, type Result } from '../host/client';
import { useCall } from '../host/use-call';
import { notify, refreshStatus, setTheme, useApp } from '../state/app';
import { attempt, Button } from '../ui/Button';
import { Choice, Select } from '../ui/Choice';
import { DEVICE_NAMES } from '../ui/format';
import { Awaited } from '../ui/states';
import { EditorSettings } from './EditorSettings';
import { type Change, Setting, TextSetting } from './fields';
import { ServerSettings } from './ServerSettings';
import './settings.css';

const DEVICES = Object.entries({ auto: 'Automatic', ...DEVICE_NAMES }) as [
  Result<'settings'>['saved']['device'],
  string,
][];

const TOKEN_STATES = {
  settings: 'A token is saved',
  environment: 'Using HF_TOKEN or your Hugging Face login',
  none: 'hf_…',
};

function Form({
  settings: { saved, token, editor, hasEditorKey, hasJudgeKey, environment, runtime, passedOver, cores, workspace },
  change,
}: {
  settings: Result<'settings'>;
  change: Change;
}) {
  const theme = useApp((state) => state.themeChoice);
  const version = useApp(({ status }) => status?.version);
  const threads = Array.from({ length: Math.max(cores, saved.threads) + 1 }, (_, count): [number, string] => [
    count,
    count === 0 ? 'Every core' : count === 1 ? '1 thread' : `${count} threads`,
  ]);
  return (
    <>
      <h3 className="eyebrow">Hugging Face Hub</h3>
      <Setting
        name="Token"
        help="The suggested models need none. A gated model, such as Llama or Gemma, asks you to accept its licence first: do that on the model's page on huggingface.co, make a read token under Settings → Access Tokens there, and paste it here. It is kept in the workspace, readable only by you, and sent only to the endpoint below."
      >
        <TextSetting
          secret
          label="Hub token"
          value=""
          placeholder={TOKEN_STATES[token ?? 'none']}
          save={(hub_token) => change({ hub_token })}
        />
        {token === 'settings' && <Button onClick={() => change({ hub_token: '' })}>Remove</Button>}
      </Setting>
      <Setting name="Endpoint" help="A mirror of the Hub. Leave it empty for the default.">
        <TextSetting
          label="Hub endpoint"
          value={saved.hub_endpoint}
          placeholder={environment.endpoint}
          save={(hub_endpoint) => change({ hub_endpoint })}
        />
      </Setting>
      <Setting name="Proxy" help="Leave it empty to follow HTTPS_PROXY.">
        <TextSetting
          label="proxy"
          value={saved.proxy}
          placeholder="http://host:port"
          save={(proxy) => change({ proxy })}
        />
      </Setting>
      <Setting name="Offline">
        <label className="row">
          <input
            type="checkbox"
            role="switch"
            checked={saved.offline || environment.offline}
            disabled={environment.offline}
            onChange={({ target }) => attempt(() => change({ offline: target.checked }))}
          />
          Use only the models in the cache{environment.offline && ' (set by HF_HUB_OFFLINE)'}
        </label>
      </Setting>

      <h3 className="eyebrow">Device</h3>
      <Setting
        name="Device"
        help={
          <>
            In use: <strong>{DEVICE_NAMES[runtime.provider]}</strong>
            {runtime.provider === 'cpu' && ` (${runtime.processor})`}, with ONNX Runtime {runtime.onnxruntime} in FP32.
            A GPU must first match the CPU on one layer of the model. {passedOver.join(' ')}
          </>
        }
      >
        <Select
          label="Device"
          value={saved.device}
          options={DEVICES}
          onChange={(device) => attempt(() => change({ device }))}
        />
      </Setting>
      <Setting
        name="Low memory"
        help={
          runtime.low_memory && !saved.low_memory
            ? 'It is in use, since the open model would not fit otherwise.'
            : 'It is used anyway for a model that would not fit.'
        }
      >
        <label className="row">
          <input
            type="checkbox"
            role="switch"
            checked={saved.low_memory}
            onChange={({ target }) => attempt(() => change({ low_memory: target.checked }))}
          />
          Run on the CPU in about half the memory, more slowly
        </label>
      </Setting>
      <Setting name="Threads" help="Fewer leave room for other work. Answers stay the same, and the model reloads.">
        <Select
          label="Threads"
          value={saved.threads}
          options={threads}
          onChange={(count) => attempt(() => change({ threads: count }))}
        />
      </Setting>

      <EditorSettings saved={editor} hasKey={hasEditorKey} change={change} />

      <h3 className="eyebrow">Semantic judge</h3>
      <Setting
        name="Model"
        help="Optional. In a grade, a remote model then decides whether a sentence states a fact. It is sent the private prompts and their answers. Exact checks and the live score never use it."
      >
        <TextSetting
          label="judge model"
          value={saved.judge_model}
          placeholder="None"
          save={(judge_model) => change({ judge_model })}
        />
      </Setting>
      <ServerSettings of="judge" url={saved.judge_url} api={saved.judge_api} hasKey={hasJudgeKey} change={change} />

      <h3 className="eyebrow">Workbench</h3>
      <Setting name="Theme">
        <Choice
          label="Theme"
          value={theme}
          options={[
            ['system', 'System'],
            ['light', 'Light'],
            ['dark', 'Dark'],
          ]}
          onChange={setTheme}
        />
      </Setting>
      <Setting
        name="Workspace"
        help={`Drafts, runs and caches live here. Start with --workspace for another. Intraweight ${version ?? ''}.`}
      >
        <code className="words">{workspace}</code>
      </Setting>
    </>
  );
}

export function SettingsView() {
  const query = useCall('settings', {});
  const change: Change = async (changes) => {
    await call('changeSettings', changes);
    await refreshStatus();
    query.retry();
    notify('Saved.');
  };
  return (
    <div className="sheet settings">
      <h2>Settings</h2>
      <Awaited query={{ ...query, loading: false }} loading="Reading the settings">
        {(settings) => <Form settings={settings} change={change} />}
      </Awaited>
    </div>
  );
}
