// How a view looks while it has nothing to show.
import { CircleAlert, type LucideIcon } from 'lucide-react';
import { Component, type ReactNode } from 'react';
import { formatBytes, formatCount } from '../../main/common/text';
import type { Progress } from '../../main/common/work';
import { Button } from './Button';

export function Empty({
  icon: Icon,
  title,
  children,
  actions,
}: {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
  actions?: ReactNode;
}) {
  return (
    <div className="state">
      <Icon size={22} aria-hidden />
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {actions && <div className="row">{actions}</div>}
    </div>
  );
}

export const Spinner = () => <span className="spinner" aria-hidden />;

export function Loading({ children }: { children: ReactNode }) {
  return (
    <div className="state" role="status">
      <Spinner />
      <p>{children}</p>
    </div>
  );
}

export function Failure({
  title = "That didn't work",
  message,
  retry,
  actions,
}: {
  title?: string;
  message: string;
  retry?: () => unknown;
  actions?: ReactNode;
}) {
  return (
    <div className="state failure" role="alert">
      <CircleAlert size={22} aria-hidden />
      <strong>{title}</strong>
      <p>{message}</p>
      <div className="row">
        {retry && <Button onClick={retry}>Try again</Button>}
        {actions}
      </div>
    </div>
  );
}

export function ProgressBar({ progress: { label, done, total, unit } }: { progress: Progress }) {
  const format = unit === 'bytes' ? formatBytes : formatCount;
  return (
    <div className="progress">
      <div className="row spread">
        <span className="clipped" title={label}>
          {label}
        </span>
        {done !== undefined && unit && (
          <span className="muted figure">
            {unit === 'percent' ? `${done}%` : total ? `${format(done)} of ${format(total)}` : format(done)}
          </span>
        )}
      </div>
      <progress aria-label={label} value={total ? done : undefined} max={total} />
    </div>
  );
}

interface AwaitedProps<Data, Input> {
  query: { data?: Data; input?: Input; error?: string; loading: boolean; retry(): void };
  loading: string;
  children(data: Data, input: Input): ReactNode;
}

/** A query's result, with its loading and error states. An older result stays up until the new one arrives. */
export function Awaited<Data, Input>({ query, loading, children }: AwaitedProps<Data, Input>) {
  if (query.error) return <Failure message={query.error} retry={query.retry} />;
  if (query.data === undefined) return <Loading>{loading}</Loading>;
  return (
    <div className="awaited" aria-busy={query.loading}>
      {children(query.data, query.input!)}
    </div>
  );
}

/** Keeps a fault in one view from blanking the page. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError = (error: Error) => ({ error });

  override render() {
    const { error } = this.state;
    if (!error) return this.props.children;
    return (
      <Failure
        title="This view failed"
        message={`${error.message} Your draft is safe.`}
        retry={() => location.reload()}
      />
    );
  }
}
