/** A density on the screen is painted on a canvas under the axes, which is several times faster than
 * a heat map. */
import type { Theme } from "../lib/theme";
import { highestOf, type Image } from "./chart";
import { PALETTES } from "./palette";

const channelsOf = (colour: string) =>
  [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16));

export function paintImage(canvas: HTMLCanvasElement, image: Image, theme: Theme) {
  const stops = PALETTES[theme].density.map(channelsOf);
  const scale = (stops.length - 1) / (highestOf(image) || 1);
  const pixels = new ImageData(image.x.length, image.y.length);
  [...image.z]
    .reverse()
    .flat()
    .forEach((density, pixel) => {
      const position = density * scale;
      const [low = [], high = low] = stops.slice(Math.floor(position));
      const mixed = low.map(
        (level, channel) => level + (position % 1) * ((high[channel] ?? 0) - level),
      );
      pixels.data.set([...mixed, 255], 4 * pixel);
    });
  Object.assign(canvas, { width: pixels.width, height: pixels.height });
  canvas.getContext("2d", { willReadFrequently: true })?.putImageData(pixels, 0, 0);
}
