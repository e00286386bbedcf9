import { formatCount } from '../../main/common/text';
import type { Result } from '../host/client';
import { attempt } from '../ui/Button';
import { Choice } from '../ui/Choice';
import { type Change, Setting, TextSetting } from './fields';
import { ServerSettings } from './ServerSettings';

type Saved = Result<'settings'>['editor'];
type Amount = Extract<keyof Saved, `${string}_price` | `${string}_spend`>;

function dollarsIn(text: string): number | null {
  if (text === '') return null;
  if (/^\$?(\d+\.?\d*|\.\d+)$/.test(text)) return Number(text.replace('$', ''));
  throw new Error('Expected US dollars, as in 2.50.');
}

function countIn(text: string, most: number, example: number): number | null {
  if (text === '') return null;
  const count = Number(text.replaceAll(',', ''));
  if (Number.isInteger(count) && count >= 1 && count <= most) return count;
  throw new Error(`Expected a whole number up to ${formatCount(most)}, as in ${example}.`);
}

export function EditorSettings({ saved, hasKey, change }: { saved: Saved; hasKey: boolean; change: Change }) {
  const text = (name: 'editor_model' | 'editor_effort', label: string, placeholder: string) => (
    <TextSetting
      fieldId={name.replace('_', '-')}
      label={label}
      value={saved[name]}
      placeholder={placeholder}
      save={(value) => change({ [name]: value })}
    />
  );
  const amount = (name: Amount, label: string, placeholder: string) => (
    <TextSetting
      label={label}
      value={String(saved[name] ?? '')}
      placeholder={placeholder}
      save={async (value) => change({ [name]: dollarsIn(value) })}
    />
  );
  return (
    <>
      <h3 className="eyebrow">LLM editor</h3>
      <Setting
        name="Model"
        help="Optional. The Agent view can then let it play a task. It is sent the task and what its tools return, and never a private item."
      >
        {text('editor_model', 'editor model', 'None')}
      </Setting>
      <ServerSettings of="editor" url={saved.editor_url} api={saved.editor_api} hasKey={hasKey} change={change} />
      <Setting name="Reasoning effort">
        {text('editor_effort', 'reasoning effort', "The server's default, or low, medium, high")}
      </Setting>
      <Setting name="Tokens a reply" help="Reasoning counts towards this, so a high effort may need more.">
        <TextSetting
          label="tokens a reply"
          value={String(saved.editor_max_output_tokens ?? '')}
          placeholder="4,096, as in IWIBench"
          save={async (value) => change({ editor_max_output_tokens: countIn(value, 1e6, 16_000) })}
        />
      </Setting>
      <Setting
        name="Timeout"
        help="In seconds. A request whose server is silent for this long is given up and sent again."
      >
        <TextSetting
          label="timeout"
          value={String(saved.editor_timeout ?? '')}
          placeholder="600"
          save={async (value) => change({ editor_timeout: countIn(value, 86_400, 120) })}
        />
      </Setting>
      <Setting
        name="Manifest"
        help="It is sent again in every turn. The full one is IWIBench's, and the compact one lists each layer's tensors once."
      >
        <Choice
          label="Manifest"
          value={saved.editor_manifest}
          options={[
            ['full', 'Full'],
            ['compact', 'Compact'],
          ]}
          onChange={(editor_manifest) => attempt(() => change({ editor_manifest }))}
        />
      </Setting>
      <Setting name="Input price">{amount('editor_input_price', 'input price', 'Unknown')}</Setting>
      <Setting name="Cached price">{amount('editor_cached_price', 'cached price', 'The input price')}</Setting>
      <Setting name="Cache write price">
        {amount('editor_cache_write_price', 'cache write price', '1.25 times the input price')}
      </Setting>
      <Setting
        name="Output price"
        help="Each is in US dollars for a million tokens. Without them, the cost is unknown."
      >
        {amount('editor_output_price', 'output price', 'Unknown')}
      </Setting>
      <Setting
        name="Spending limit"
        help="In US dollars for each rollout here. It stops before a request could go past this, and can go on later."
      >
        {amount('editor_max_spend', 'spending limit', 'None')}
      </Setting>
    </>
  );
}
