import { ArrowUp, ChevronLeft, ChevronRight, type LucideIcon, Redo2, Undo2, ZoomIn, ZoomOut } from 'lucide-react';
import type { ComponentProps } from 'react';
import { report } from '../state/app';

interface Props extends Omit<ComponentProps<'button'>, 'onClick'> {
  icon?: LucideIcon;
  /** For a button that shows only its icon. */
  label?: string;
  look?: 'primary' | 'plain' | 'quiet';
  /** It takes every click of a double click. By default, that is a button whose icon means one step. */
  repeats?: boolean;
  /** If it throws or rejects, the user is told. */
  onClick?: () => unknown;
}

const STEPS = [ChevronLeft, ChevronRight, ArrowUp, Undo2, Redo2, ZoomIn, ZoomOut];

export const attempt = (job: (() => unknown) | undefined): void => void (async () => job?.())().catch(report);

export function Button({
  icon: Icon,
  label,
  look = label ? 'quiet' : 'plain',
  repeats = Icon && STEPS.includes(Icon),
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
      data-repeats={repeats || undefined}
      onClick={() => attempt(onClick)}
      {...rest}
    >
      {Icon && <Icon size={14} aria-hidden />}
      {children}
    </button>
  );
}
