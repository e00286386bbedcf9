import type { LucideIcon } from 'lucide-react';
import type { ComponentProps } from 'react';
import { report } from '../state/app';

interface Props extends Omit<ComponentProps<'button'>, 'onClick'> {
  icon?: LucideIcon;
  /** For a button that shows only its icon. */
  label?: string;
  look?: 'primary' | 'plain' | 'quiet';
  /** If it throws or rejects, the user is told. */
  onClick?: () => unknown;
}

export const attempt = (job: (() => unknown) | undefined): void => void (async () => job?.())().catch(report);

export function Button({
  icon: Icon,
  label,
  look = label ? 'quiet' : 'plain',
  onClick,
  children,
  className = '',
  ...rest
}: Props) {
  return (
    <button
      type="button"
      className={`button ${look} ${children ? '' : 'square'} ${className}`}
      aria-label={label}
      title={label}
      onClick={() => attempt(onClick)}
      {...rest}
    >
      {Icon && <Icon size={14} aria-hidden />}
      {children}
    </button>
  );
}
