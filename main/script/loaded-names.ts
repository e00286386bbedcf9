/** The files that a script gives to `load` or `patch` by a literal name. It is pure, so the page can use it too. */
export const namesLoadedBy = (script: string): Set<string> =>
  new Set(
    Array.from(
      script.matchAll(/\b(?:load|patch)\(\s*(?:(?:name|file)\s*=\s*)?(["'])([^"'\n]+)\1\s*\)/g),
      (match) => match[2]!,
    ),
  );
