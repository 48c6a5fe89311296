/** Things to drag on a plot. Each has a field or a slider elsewhere that does the same by keyboard. */
import { clamp } from "../lib/numbers";
import type { Range } from "../lib/types";
import type { Viewport } from "./Plot";

const shareOf = (value: number, [low, high]: Range) => (value - low) / (high - low);
const valueAt = (share: number, [low, high]: Range) => low + clamp(share, [0, 1]) * (high - low);
const percent = (share: number) => `${100 * share}%`;

function dragging(viewport: Viewport, onMove: (x: number, y: number) => void) {
  const move = (event: PointerEvent) => {
    const handle = event.currentTarget as HTMLElement;
    const box = handle.closest(".overlay")?.getBoundingClientRect();
    if (!box || !handle.hasPointerCapture(event.pointerId)) return;
    onMove(
      valueAt((event.clientX - box.left) / box.width, viewport.x),
      valueAt((box.bottom - event.clientY) / box.height, viewport.y),
    );
  };
  return {
    onPointerMove: move,
    onPointerDown: (event: PointerEvent) => {
      event.preventDefault();
      (event.currentTarget as HTMLElement).setPointerCapture(event.pointerId);
      move(event);
    },
  };
}

interface CursorProps {
  viewport: Viewport;
  x: number;
  onMove?: (x: number) => void;
  /** Veils what lies to the left. */
  cut?: boolean;
}

export function Cursor({ viewport, x, onMove, cut }: CursorProps) {
  const share = shareOf(x, viewport.x);
  return (
    <>
      {cut && <div class="veil" style={{ width: percent(clamp(share, [0, 1])) }} />}
      {share >= 0 && share <= 1 && (
        <div
          class={`cursor ${cut ? "cut" : ""} ${onMove ? "movable" : ""}`}
          style={{ left: percent(share) }}
          {...(onMove && dragging(viewport, onMove))}
        />
      )}
    </>
  );
}

interface PinProps {
  viewport: Viewport;
  x: number;
  y: number;
  onMove: (x: number, y: number) => void;
}

export function Pin({ viewport, x, y, onMove }: PinProps) {
  const place = (value: number, range: Range) => percent(clamp(shareOf(value, range), [0, 1]));
  return (
    <div class="pin-field" {...dragging(viewport, onMove)}>
      <div class="pin" style={{ left: place(x, viewport.x), bottom: place(y, viewport.y) }} />
    </div>
  );
}
