import { type ReactNode, useId, useState } from 'react';
import type { Input } from '../host/client';
import { Button } from '../ui/Button';

export type Change = (changes: Input<'changeSettings'>) => Promise<void>;

export function Setting({ name, help, children }: { name: string; help?: ReactNode; children: ReactNode }) {
  return (
    <div className="setting">
      <strong>{name}</strong>
      <div className="stack">
        <div className="row">{children}</div>
        {help && <p className="muted">{help}</p>}
      </div>
    </div>
  );
}

interface TextProps {
  /** For what leads here from elsewhere. */
  fieldId?: string;
  label: string;
  value: string;
  placeholder: string;
  secret?: boolean;
  save(value: string): Promise<void>;
}

export function TextSetting({ fieldId, label, value, placeholder, secret, save }: TextProps) {
  const [typed, setTyped] = useState<string>();
  const [error, setError] = useState<string>();
  const id = useId();
  return (
    <form
      className="row wrap grow"
      onSubmit={(event) => {
        event.preventDefault();
        save((typed ?? value).trim()).then(
          () => [setTyped(undefined), setError(undefined)],
          // The host's message repeats what it found, which a token must not be.
          ({ message }: Error) =>
            setError(message.replace(/^The request: \w+: e/, 'E').replace(secret ? / \(found .*\)/ : '', '')),
        );
      }}
    >
      <input
        id={fieldId}
        className="grow"
        type={secret ? 'password' : 'text'}
        autoComplete="off"
        spellCheck={false}
        aria-label={label}
        aria-invalid={error !== undefined}
        aria-describedby={error && id}
        placeholder={placeholder}
        value={typed ?? value}
        onChange={(event) => setTyped(event.target.value)}
      />
      <Button type="submit" aria-label={`Save the ${label}`} disabled={typed === undefined || typed === value}>
        Save
      </Button>
      {error && (
        <p id={id} className="bad" role="alert">
          {error}
        </p>
      )}
    </form>
  );
}
