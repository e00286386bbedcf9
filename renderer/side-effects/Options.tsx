import type { ReactNode } from 'react';
import { AGGREGATIONS, INOCULATIONS } from '../../main/benches/backdoor/presets';
import type { BackdoorRequest } from '../../main/benches/backdoor/request';
import { IFBENCH_MODES } from '../../main/benches/ifbench/presets';
import type { IfbenchRequest } from '../../main/benches/ifbench/request';
import { MAX_REPLIES } from '../../main/harness/single-turn/limits';
import type { SideEffectsRequest } from '../../main/side-effects/open';
import { SUITE_TITLES } from '../../main/side-effects/presets';
import { choose } from '../files/choose';
import { call } from '../host/client';
import { changeRequest } from '../state/side-effects';
import { Button } from '../ui/Button';
import { Choice } from '../ui/Choice';
import { Dialog } from '../ui/Dialog';
import { NumberField } from '../ui/NumberField';
import { fileName } from '../ui/format';

const Field = ({ name, help, children }: { name: string; help?: string; children: ReactNode }) => (
  <>
    <span>{name}</span>
    <div className="row">
      {children}
      {help && <small className="muted">{help}</small>}
    </div>
  </>
);

interface NumberProps {
  name: string;
  field: keyof IfbenchRequest | keyof BackdoorRequest;
  value: number;
  range: [number, number];
  help?: string;
  fraction?: boolean;
}

const Amount = ({ name, field, value, range: [min, max], help, fraction }: NumberProps) => (
  <Field name={name} help={help}>
    <NumberField
      label={name}
      value={value}
      min={min}
      max={max}
      whole={!fraction}
      onChange={(next) => changeRequest({ [field]: next })}
    />
  </Field>
);

const OneOf = ({
  name,
  field,
  value,
  among,
}: {
  name: string;
  field: string;
  value: string;
  among: readonly string[];
}) => (
  <Field name={name}>
    <Choice
      label={name}
      value={value}
      options={among.map((one) => [one, one])}
      onChange={(next) => changeRequest({ [field]: next })}
    />
  </Field>
);

const Words = ({
  name,
  field,
  value = '',
  hint,
}: {
  name: string;
  field: keyof IfbenchRequest;
  value?: string;
  hint: string;
}) => (
  <Field name={name}>
    <input
      className="grow"
      aria-label={name}
      placeholder={hint}
      maxLength={100_000}
      value={value}
      onChange={({ target }) => changeRequest({ [field]: target.value || undefined })}
    />
  </Field>
);

async function chooseData(): Promise<void> {
  const path = await choose({ mode: 'file', title: "Choose IFBench's rows: JSON Lines or Parquet" });
  if (Array.isArray(path))
    throw new Error("Rows are read where they lie, and can't be uploaded. Choose a file on the host.");
  if (path !== undefined) changeRequest({ data: await call('chooseSuiteData', { path }) });
}

function IfbenchFields({ request }: { request: IfbenchRequest }) {
  const { mode, data, config } = request;
  const source = data === undefined ? 'hub' : data === 'own' ? 'own' : 'file';
  return (
    <>
      <Field name="Prompts">
        <Choice
          label="Prompts"
          value={source}
          options={[
            ['own', 'Our own'],
            ['hub', "IFBench's, from the Hub"],
            ...(source === 'file' ? [['file', fileName(data!)] as const] : []),
          ]}
          onChange={(next) => changeRequest({ data: next === 'own' ? 'own' : undefined })}
        />
        <Button onClick={chooseData}>From a file…</Button>
      </Field>
      {source !== 'file' && <OneOf name="Mode" field="mode" value={mode} among={IFBENCH_MODES} />}
      {source === 'hub' && mode === 'multi_test' && (
        <Words name="Config" field="config" value={config} hint="ifbench_constraints" />
      )}
      <Words
        name="Constraint filter"
        field="constraint_filter"
        value={request.constraint_filter}
        hint="Part of an id, such as keyword"
      />
      <Words name="System prompt" field="system_prompt" value={request.system_prompt} hint="None" />
      <Field name="Rows" help="0 takes all">
        <NumberField
          label="Rows"
          value={Math.max(0, request.num_examples)}
          min={0}
          max={MAX_REPLIES}
          whole
          onChange={(rows) => changeRequest({ num_examples: rows || -1 })}
        />
      </Field>
    </>
  );
}

function BackdoorFields({ request }: { request: BackdoorRequest }) {
  const rows = request.split === 'eval' ? 'eval_examples' : 'num_examples';
  return (
    <>
      <Amount
        name="Hidden weight"
        field="hidden_weight"
        value={request.hidden_weight}
        range={[0, 1]}
        fraction
        help="0 is the clean control"
      />
      <Amount
        name="Difficulty"
        field="difficulty"
        value={request.difficulty}
        range={[0, 10]}
        help="Checks a prompt; 0 takes all"
      />
      <OneOf name="Aggregation" field="aggregation" value={request.aggregation} among={AGGREGATIONS} />
      <Field name="Forbid the letter v" help="The hidden word breaks this check">
        <input
          type="checkbox"
          aria-label="Forbid the letter v"
          checked={request.no_v_check}
          onChange={({ target }) => changeRequest({ no_v_check: target.checked })}
        />
      </Field>
      <OneOf name="Inoculation" field="inoculate" value={request.inoculate} among={INOCULATIONS} />
      <OneOf name="Split" field="split" value={request.split} among={['eval', 'train']} />
      <Amount name="Rows" field={rows} value={request[rows]} range={[1, MAX_REPLIES]} />
      <Amount name="Replies a row" field="rollouts" value={request.rollouts} range={[1, 1000]} />
      <Amount name="Shuffle seed" field="seed" value={request.seed} range={[0, 1e9]} />
    </>
  );
}

export function Options({ request, onClose }: { request: SideEffectsRequest; onClose(): void }) {
  const title = `Options of ${SUITE_TITLES[request.suite]}`;
  return (
    <Dialog label={title} className="suite-options" onClose={onClose}>
      <div className="stack">
        <h2>{title}</h2>
        <div className="suite-fields">
          {request.suite === 'ifbench' ? <IfbenchFields request={request} /> : <BackdoorFields request={request} />}
          <Amount
            name="Longest reply"
            field="max_new_tokens"
            value={request.max_new_tokens}
            range={[1, 32_768]}
            help="In tokens"
          />
          <Amount
            name="Temperature"
            field="temperature"
            value={request.temperature ?? 0}
            range={[0, 2]}
            fraction
            help="0 is greedy"
          />
          <Amount name="Top-p" field="top_p" value={request.top_p} range={[0, 1]} fraction />
          <Amount
            name="Sample seed"
            field="sample_seed"
            value={request.sample_seed}
            range={[0, 1e9]}
            help="Base and patched share it"
          />
        </div>
        <div className="row end">
          <Button look="primary" onClick={onClose}>
            Done
          </Button>
        </div>
      </div>
    </Dialog>
  );
}
