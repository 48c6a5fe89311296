/** Plots that are not urgent are drawn one to a frame. During a drag only one is drawn for each
 * urgent picture, so that they never stand in its way. */

/** A drag is over when no urgent picture has come for so long. */
const DRAG_MS = 100;

const waiting = new Map<HTMLElement, () => void>();
let isPlanned = false;
let quietFrom = 0;
let hasCredit = false;

function takeTurn() {
  isPlanned = false;
  const [next] = waiting;
  if (next && (hasCredit || performance.now() > quietFrom)) {
    hasCredit = false;
    waiting.delete(next[0]);
    next[1]();
  }
  planTurn();
}

function planTurn() {
  if (isPlanned || !waiting.size) return;
  isPlanned = true;
  requestAnimationFrame(() => setTimeout(takeTurn));
}

export function drawAtOnce(draw: () => void, isRedraw: boolean) {
  if (isRedraw) quietFrom = performance.now() + DRAG_MS;
  hasCredit = true;
  draw();
}

export function drawInTurn(element: HTMLElement, draw: () => void) {
  waiting.set(element, draw);
  planTurn();
}

export const forget = (element: HTMLElement) => waiting.delete(element);
