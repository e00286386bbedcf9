// Scales that people with any common colour blindness can read: blue against orange, with lightness carrying the size.

export interface Ramp {
  stops: string[];
  /** 256 colours as canvas pixels, and then the colour of NaN. */
  pixels: Uint32Array;
  /** For each, the ink that can be read on it. */
  inks: string[];
}

/** It is on no scale. */
export const NAN_COLOUR = '#ff00ff';

const channelsOf = (colour: string): number[] => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));

function ramp(...stops: string[]): Ramp {
  const channels = stops.map(channelsOf);
  const bytes = new Uint8ClampedArray(257 * 4).fill(255);
  bytes.set(channelsOf(NAN_COLOUR), 256 * 4);
  for (let i = 0; i < 256; i++) {
    const place = (i / 255) * (stops.length - 1);
    const low = Math.min(stops.length - 2, Math.floor(place));
    channels[low]!.forEach((from, c) => (bytes[4 * i + c] = from + (channels[low + 1]![c]! - from) * (place - low)));
  }
  const luminance = (i: number): number =>
    [0.2126, 0.7152, 0.0722].reduce((sum, weight, c) => sum + weight * (bytes[4 * i + c]! / 255) ** 2.2, 0);
  return {
    stops,
    pixels: new Uint32Array(bytes.buffer),
    inks: Array.from({ length: 257 }, (_, i) => (luminance(i) > 0.18 ? '#000' : '#fff')),
  };
}

const RAMPS = {
  light: {
    diverging: ramp('#123f82', '#3f84c8', '#a9cdea', '#f7f7f5', '#f8cf97', '#dd7f22', '#83380a'),
    sequential: ramp('#f7f8fa', '#b9d6ee', '#5c9bd3', '#2461ab', '#0d2f66'),
    behindText: ramp('#f7f8fa', '#c3dcf1', '#74aee2'),
  },
  dark: {
    diverging: ramp('#bfe0ff', '#559be0', '#27507f', '#171b22', '#7a4a1c', '#e0912f', '#ffe1ad'),
    sequential: ramp('#171b22', '#21416a', '#326fb3', '#72b0ec', '#dceeff'),
    behindText: ramp('#1c212a', '#24466f', '#2c6ab3'),
  },
};

export const rampOf = (kind: keyof typeof RAMPS.light, dark: boolean): Ramp => RAMPS[dark ? 'dark' : 'light'][kind];

/** `share` runs from 0 to 1. */
const placeOf = (share: number): number =>
  share <= 0 ? 0 : share < 1 ? (255 * share + 0.5) | 0 : share >= 1 ? 255 : 256;

export const pixelAt = ({ pixels }: Ramp, share: number): number => pixels[placeOf(share)]!;

export const inkAt = ({ inks }: Ramp, share: number): string => inks[placeOf(share)]!;

export const fillAt = ({ pixels }: Ramp, share: number): string =>
  `rgb(${new Uint8Array(pixels.buffer, 4 * placeOf(share), 3).join()})`;
