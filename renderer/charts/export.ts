// Downloads of a figure, named after its title.
import { download } from '../files/download';

const PNG_SCALE = 2;

const nameOf = (title: string, extension: string): string =>
  `${
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, '-')
      .slice(0, 80)
      .replace(/^-|-$/g, '') || 'figure'
  }.${extension}`;

/** `svg` must stand alone and state its width and height, as what `heatmapSvg` gives does. */
export async function exportPicture(title: string, svg: string, format: 'png' | 'svg'): Promise<void> {
  const blob = new Blob([svg], { type: 'image/svg+xml' });
  if (format === 'svg') return download(nameOf(title, format), blob);
  const image = Object.assign(new Image(), { src: URL.createObjectURL(blob) });
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  const canvas = new OffscreenCanvas(PNG_SCALE * image.naturalWidth, PNG_SCALE * image.naturalHeight);
  canvas.getContext('2d')!.drawImage(image, 0, 0, canvas.width, canvas.height);
  download(nameOf(title, format), await canvas.convertToBlob({ type: 'image/png' }));
}

/** Without a byte order mark, Excel misreads tokens that aren't ASCII. */
export const exportCsv = (title: string, csv: string): void =>
  download(nameOf(title, 'csv'), new Blob(['\ufeff', csv], { type: 'text/csv' }));
