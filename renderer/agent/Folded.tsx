import './tool-call.css';

export const Folded = ({ summary, text }: { summary: string; text: string }) => (
  <details className="folded">
    <summary>{summary}</summary>
    <code className="words">{text}</code>
  </details>
);
