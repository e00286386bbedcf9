// Where a prompt is written: a new one, or the next turn of a conversation.
import { CornerDownLeft, Library, Reply, ScrollText, X } from 'lucide-react';
import { formatCount } from '../../main/common/text';
import type { ModelInfo } from '../state/app';
import { leaveSolved } from '../state/solve';
import { Button } from '../ui/Button';
import { Choice } from '../ui/Choice';
import { focusSoon } from '../ui/focus';
import { NumberField } from '../ui/NumberField';
import { pickItem } from './bank';
import { probePrompt, useProbe } from './store';

const MAX_PROMPT = 16_384;

const stopReplying = (): void => useProbe.setState({ replying: undefined });

export function Composer({ model }: { model: ModelInfo }) {
  const { typed: text, form = model.hasChat ? 'chat' : 'raw', maxNewTokens, system, replying } = useProbe();
  const offersSystem = model.takesSystem && form === 'chat' && !replying;
  const tooLong = text.length > MAX_PROMPT;
  const ask = (): void => {
    if (tooLong || !text.trim()) return;
    leaveSolved();
    if (replying) probePrompt(text.trim(), false, replying.system, replying.history);
    else if (form === 'raw') probePrompt(text, true);
    else probePrompt(text.trim(), false, (offersSystem && system?.trim()) || undefined);
    useProbe.setState({ typed: '', replying: undefined });
  };
  const toggleSystem = (): void => {
    useProbe.setState({ system: system === undefined ? '' : undefined });
    focusSoon(system === undefined ? 'probe-system' : 'probe-prompt');
  };
  return (
    <div className="stack composer">
      {offersSystem && system !== undefined && (
        <label className="row">
          <span className="muted">System</span>
          <textarea
            className="grow"
            id="probe-system"
            aria-label="System prompt"
            rows={1}
            maxLength={MAX_PROMPT}
            placeholder="Goes before each new prompt"
            value={system}
            onChange={(event) => useProbe.setState({ system: event.target.value })}
          />
        </label>
      )}
      {replying && (
        <div className="row tight muted" role="status">
          <Reply size={14} aria-hidden />
          <span className="grow clipped">
            To the {replying.side} answer: {replying.history.at(-1)!.content}
          </span>
          <Button icon={X} label="Cancel the reply" onClick={stopReplying} />
        </div>
      )}
      <div className="row tight">
        <textarea
          className="grow"
          id="probe-prompt"
          aria-label="Prompt"
          rows={1}
          aria-invalid={tooLong}
          placeholder={
            replying
              ? 'Write your reply'
              : form === 'chat'
                ? 'Ask the model something'
                : 'Start a text for the model to continue'
          }
          value={text}
          onChange={(event) => useProbe.setState({ typed: event.target.value })}
          onKeyDown={(event) => {
            if (event.nativeEvent.isComposing) return;
            if (event.key === 'Escape') stopReplying();
            if (event.key !== 'Enter' || event.shiftKey) return;
            event.preventDefault();
            ask();
          }}
        />
        {offersSystem && (
          <Button
            icon={ScrollText}
            label="Use a system prompt"
            aria-pressed={system !== undefined}
            onClick={toggleSystem}
          />
        )}
        <Button icon={Library} label="Open a WorkspaceBench item" onClick={pickItem} />
      </div>
      {tooLong && (
        <small className="bad" role="alert">
          This has {formatCount(text.length)} characters; the limit is {formatCount(MAX_PROMPT)}.
        </small>
      )}
      <div className="row">
        <Choice
          label="Form of the prompt"
          value={replying ? 'chat' : form}
          options={[
            ['chat', 'Chat'],
            ['raw', 'Plain text'],
          ]}
          onChange={(value) => useProbe.setState({ form: value, replying: undefined })}
        />
        <NumberField
          label="Tokens in an answer"
          whole
          min={1}
          max={256}
          value={maxNewTokens}
          onChange={(value) => useProbe.setState({ maxNewTokens: value })}
        />
        <span className="muted grow clipped">tokens</span>
        <Button icon={CornerDownLeft} look="primary" disabled={tooLong || !text.trim()} onClick={ask}>
          Ask
        </Button>
      </div>
    </div>
  );
}
