import type { PlotlyHTMLElement } from "plotly.js";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useStore } from "../lib/store";
import { theme } from "../lib/theme";
import type { Range } from "../lib/types";
import type { Chart } from "./chart";
import { CONFIG, figureOf, MARGIN, plotly } from "./plotly";

/** The ranges that the axes were drawn with. */
export interface Viewport {
  x: Range;
  y: Range;
}

export interface PlotProps {
  chart: Chart;
  /** Drawn at once. Other plots wait their turn, one to a frame, so that dragging stays smooth. */
  urgent?: boolean;
  /** Laid over the plotting area, where it moves without a redraw. */
  overlay?: (viewport: Viewport) => ComponentChildren;
  onPick?: (id: number) => void;
  onZoom?: (range: Range | undefined) => void;
}

const waiting = new Map<HTMLElement, () => void>();
let turnPlanned = false;

function planTurn() {
  if (turnPlanned || !waiting.size) return;
  turnPlanned = true;
  requestAnimationFrame(() =>
    setTimeout(() => {
      turnPlanned = false;
      for (const [element, draw] of [...waiting].slice(0, 1)) {
        waiting.delete(element);
        draw();
      }
      planTurn();
    }),
  );
}

function listen(plot: PlotlyHTMLElement, props: { current: PlotProps }) {
  plot.on("plotly_click", ({ points: [point] }) => {
    if (typeof point?.customdata === "number") props.current.onPick?.(point.customdata);
  });
  plot.on("plotly_doubleclick", () => props.current.onZoom?.(undefined));
  plot.on("plotly_relayout", ({ "xaxis.range[0]": low, "xaxis.range[1]": high }) => {
    if (low !== undefined && high !== undefined) props.current.onZoom?.([low, high]);
  });
}

export function Plot(given: PlotProps) {
  const host = useRef<HTMLDivElement>(null);
  const props = useRef(given);
  props.current = given;
  const [size, setSize] = useState<{ width: number; height: number }>();
  const [viewport, setViewport] = useState<Viewport>();
  const colours = useStore(theme);

  useLayoutEffect(() => {
    const element = host.current as HTMLElement;
    const observer = new ResizeObserver(() =>
      setSize({ width: element.clientWidth, height: element.clientHeight }),
    );
    observer.observe(element);
    return () => {
      observer.disconnect();
      waiting.delete(element);
      plotly.then((Plotly) => Plotly.purge(element));
    };
  }, []);

  useLayoutEffect(() => {
    const element = host.current as HTMLElement;
    if (!size?.width) return;
    const draw = async () => {
      const Plotly = await plotly;
      if (!element.isConnected) return;
      const isNew = !element.firstChild;
      const { data, layout } = figureOf(given.chart, colours);
      const plot = await Plotly.react(element, data, { ...layout, ...size }, CONFIG);
      if (!element.isConnected) return;
      if (isNew) listen(plot, props);
      if (props.current.overlay)
        setViewport({ x: plot.layout.xaxis.range as Range, y: plot.layout.yaxis.range as Range });
      element.dispatchEvent(new Event("drawn", { bubbles: true }));
    };
    if (given.urgent) return void draw();
    waiting.set(element, draw);
    planTurn();
  }, [given.chart, colours, size]);

  const inset = `${MARGIN.t}px ${MARGIN.r}px ${MARGIN.b}px ${MARGIN.l}px`;
  return (
    <>
      <div ref={host} class={given.onPick ? "plot pickable" : "plot"} />
      {viewport && (
        <div class="overlay" style={{ inset }}>
          {given.overlay?.(viewport)}
        </div>
      )}
    </>
  );
}
