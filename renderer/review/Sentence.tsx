/** Short quotations are tokens as a rule, whose leading space must show and must not end a line. */
export const Sentence = ({ text }: { text: string }) =>
  text.split(/("(?:[^"\\]|\\.)*")/).map((part, i) =>
    i % 2 === 1 && part.length <= 26 ? (
      <code key={i} className="quoted">
        {part}
      </code>
    ) : (
      part
    ),
  );
