import { useCall } from '../host/use-call';
import { figure } from '../ui/format';
import { BaseTag, PatchTag } from '../ui/tags';

const HEIGHT = 56;

/** One row's values before and after the patch. */
export function RowPicture(input: { id: string; tensor: string; row: number }) {
  const { data, error } = useCall('changedRow', input);
  if (error) return <p className="bad words">{error}</p>;
  if (!data) return <span className="skeleton" />;
  const { before, after } = data;
  const largest = [...(before ?? []), ...after].reduce<number>(
    (most, value) => Math.max(most, Math.abs(value ?? 0)),
    1e-30,
  );
  const line = (values: readonly (number | null)[]): string =>
    values.map((value, i) => `${i},${((0.5 - (value ?? 0) / (2 * largest)) * HEIGHT).toFixed(1)}`).join(' ');
  const length = (values: readonly (number | null)[]): string =>
    figure(Math.sqrt(values.reduce<number>((sum, value) => sum + (value ?? 0) ** 2, 0)));
  return (
    <figure className="row-picture">
      <svg
        viewBox={`0 0 ${after.length} ${HEIGHT}`}
        height={HEIGHT}
        preserveAspectRatio="none"
        role="img"
        aria-label="The row's values"
      >
        <polyline points={line(after)} stroke="var(--patched-mark)" />
        {before && <polyline points={line(before)} stroke="var(--base-mark)" opacity={0.75} />}
      </svg>
      <figcaption className="row muted">
        {before ? (
          <>
            <BaseTag /> length {length(before)} <PatchTag hash={undefined} /> length {length(after)}
          </>
        ) : (
          'Only the new values are known without the checkpoint.'
        )}
      </figcaption>
    </figure>
  );
}
