export * from '../../main/common/colours';

/** A colour of the theme, for drawing where CSS doesn't reach. The build shortens `#ffffff`, and Monaco needs it whole. */
export const themeColour = (name: string): string =>
  getComputedStyle(document.documentElement)
    .getPropertyValue(`--${name}`)
    .trim()
    .replace(/^#(.)(.)(.)$/, '#$1$1$2$2$3$3');
