/** The files that a script loads by a literal name. It is pure, so the page can use it too. */
export const namesLoadedBy = (script: string): Set<string> =>
  new Set(Array.from(script.matchAll(/\bload\(\s*(?:name\s*=\s*)?(["'])([^"'\n]+)\1\s*\)/g), (match) => match[2]!));
