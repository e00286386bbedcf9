/** A plain sentence for each measure of a place that has no room for them beside the figures. */
export const Meanings = ({ of }: { of: readonly (readonly [name: string, meaning: string])[] }) => (
  <details className="meanings">
    <summary>What these mean</summary>
    {of.map(([name, meaning]) => (
      <p key={name}>
        <strong>{name}.</strong> {meaning}
      </p>
    ))}
  </details>
);
