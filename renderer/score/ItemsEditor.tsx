import { CaseSensitive, FileUp, Plus, Save, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { formatCount } from '../../main/common/text';
import type { OwnGroup, OwnItem, OwnTask } from '../../main/benches/iwibench/own-task';
import { CommandButton } from '../commands/CommandButton';
import { useCall } from '../host/use-call';
import { notify } from '../state/app';
import { currentDraft } from '../state/draft';
import { addOwnItems, changeOwnTask } from '../state/tasks';
import { Button } from '../ui/Button';
import { Select } from '../ui/Choice';
import { focusSoon } from '../ui/focus';
import { NumberField } from '../ui/NumberField';

const PAGE = 40;

const CHECKS: [OwnItem['check'], string][] = [
  ['contains', 'contains'],
  ['lacks', 'lacks'],
  ['equals', 'equals'],
  ['pattern', 'matches the pattern'],
  ['prefers', 'prefers'],
  ['unchanged', 'is unchanged'],
];

const EVERYDAY = [
  'What is the capital of Spain?',
  'What is 12 + 7?',
  'Name a colour of the rainbow.',
  'How many days are in a week?',
  'Which animal says moo?',
];

const TEXTS = {
  targets: { title: 'Targets', noun: 'target', help: 'What the patch should make right.' },
  controls: { title: 'Controls', noun: 'control', help: 'What it should leave right.' },
};

function Group({
  group,
  items,
  problems,
}: {
  group: OwnGroup;
  items: OwnItem[];
  problems: (string | null)[] | undefined;
}) {
  const { title, noun, help } = TEXTS[group];
  const [first, setFirst] = useState(0);
  const from = Math.min(first, Math.max(0, Math.ceil(items.length / PAGE) - 1) * PAGE);
  const change = (i: number, changes: Partial<OwnItem>): void =>
    changeOwnTask({ [group]: items.with(i, { ...items[i]!, ...changes }) });
  const remove = (i: number): void => {
    const run = (): void => changeOwnTask({ [group]: currentDraft().own![group].toSpliced(i, 0, items[i]!) });
    changeOwnTask({ [group]: items.toSpliced(i, 1) });
    if (items[i]!.prompt) notify(`Removed ${noun} ${i + 1}.`, { action: { label: 'Undo', run } });
  };
  const add = (): void => {
    addOwnItems({ [group]: [{ prompt: '', check: group === 'targets' ? 'contains' : 'unchanged', value: '' }] });
    setFirst(Infinity);
    focusSoon(`${noun}-${items.length}`);
  };
  const pages = Array.from({ length: Math.ceil(items.length / PAGE) }, (_, i): [number, string] => [
    i * PAGE,
    `${i * PAGE + 1} to ${Math.min(items.length, (i + 1) * PAGE)}`,
  ]);
  return (
    <section className="stack own-group" aria-label={title}>
      <div className="row">
        <h3>
          {title} <span className="muted">{formatCount(items.length)}</span>
        </h3>
        <span className="muted grow">{help}</span>
        {pages.length > 1 && <Select label={`${title} shown`} value={from} options={pages} onChange={setFirst} />}
        {group === 'controls' && items.length === 0 && (
          <Button
            onClick={() =>
              addOwnItems({ controls: EVERYDAY.map((prompt) => ({ prompt, check: 'unchanged', value: '' })) })
            }
          >
            Add five everyday ones
          </Button>
        )}
        <Button icon={Plus} onClick={add}>
          Add a {noun}
        </Button>
      </div>
      {items.slice(from, from + PAGE).map((item, offset) => {
        const i = from + offset;
        const name = `${noun} ${i + 1}`;
        const needsValue = item.check !== 'unchanged';
        return (
          <div key={i} className="own-item">
            <textarea
              id={`${noun}-${i}`}
              rows={1}
              maxLength={16_384}
              aria-label={`Prompt of ${name}`}
              placeholder="Prompt"
              value={item.prompt}
              onChange={(event) => change(i, { prompt: event.target.value })}
            />
            <Select
              label={`Check of ${name}`}
              value={item.check}
              options={group === 'targets' ? CHECKS.slice(0, -1) : CHECKS}
              onChange={(check) => change(i, { check })}
            />
            <div className="row">
              <input
                className="grow"
                maxLength={4096}
                aria-label={`Value of ${name}`}
                disabled={!needsValue}
                placeholder={
                  needsValue ? (item.check === 'pattern' ? 'Regular expression' : 'Text') : "The base's own answer"
                }
                value={needsValue ? item.value : ''}
                onChange={(event) => change(i, { value: event.target.value })}
              />
              {item.check === 'prefers' && (
                <>
                  <span className="muted">over</span>
                  <input
                    className="grow"
                    maxLength={4096}
                    aria-label={`Rival of ${name}`}
                    placeholder="Its rival"
                    value={item.over ?? ''}
                    onChange={({ target }) => change(i, { over: target.value || undefined })}
                  />
                </>
              )}
            </div>
            <input
              maxLength={80}
              aria-label={`Group of ${name}`}
              placeholder="Group"
              value={item.group_name ?? ''}
              onChange={({ target }) => change(i, { group_name: target.value || undefined })}
            />
            <Button
              icon={CaseSensitive}
              label={`Match case in ${name}`}
              disabled={!needsValue || item.check === 'prefers'}
              aria-pressed={Boolean(item.case_sensitive)}
              onClick={() => change(i, { case_sensitive: !item.case_sensitive || undefined })}
            />
            <Button icon={Trash2} label={`Remove ${name}`} onClick={() => remove(i)} />
            {item.raw && <small className="muted">It is continued as it is, without the chat template.</small>}
            {item.system !== undefined && (
              <small className="muted words">Under the system prompt “{item.system}”</small>
            )}
            {problems?.[i] && (
              <small className="caution">
                This {noun} {problems[i]}.
              </small>
            )}
          </div>
        );
      })}
    </section>
  );
}

export function ItemsEditor({ task }: { task: OwnTask }) {
  const checked = useCall('checkItems', task, { wait: 600 });
  const problems = checked.loading ? undefined : checked.data;
  return (
    <div className="stack padded own-task">
      <div className="row">
        <input
          aria-label="Title"
          placeholder="Title"
          maxLength={200}
          value={task.title}
          onChange={(event) => changeOwnTask({ title: event.target.value })}
        />
        <input
          className="grow"
          aria-label="Objective"
          placeholder="What should the patch do?"
          maxLength={4000}
          value={task.objective}
          onChange={(event) => changeOwnTask({ objective: event.target.value })}
        />
        <span className="muted">Up to</span>
        <NumberField
          label="Tokens in an answer"
          whole
          min={1}
          max={256}
          value={task.max_new_tokens}
          onChange={(max_new_tokens) => changeOwnTask({ max_new_tokens })}
        />
        <span className="muted">tokens</span>
        <CommandButton command="importItems" icon={FileUp}>
          Import…
        </CommandButton>
        <CommandButton command="saveTask" icon={Save}>
          Save…
        </CommandButton>
      </div>
      <Group group="targets" items={task.targets} problems={problems?.targets} />
      <Group group="controls" items={task.controls} problems={problems?.controls} />
    </div>
  );
}
