import type { Curve } from "../protocol";
import { html, percent, svg } from "./dom";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [300, 150, 38, 16, 18, 22];

/** Occupancy as steps against one quantity, with the present point marked. */
export function chart(title: string, curve: Curve, now: number, occupancy: number): HTMLElement {
  const most = curve.at(-1)?.[0] ?? 1;
  const x = (value: number): number => LEFT + (value / most) * (WIDTH - LEFT - RIGHT);
  const y = (fraction: number): number => TOP + (1 - fraction) * (HEIGHT - TOP - BOTTOM);
  // A value holds for all that rounds up to it.
  const steps = curve.map(([value, fraction], at) => `${at ? "V" : `M${x(0)} `}${y(fraction)}H${x(value)}`);
  const label = `${now}: ${percent(occupancy)}`;
  const drawing = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `Occupancy by ${title}. Now at ${label}.` },
    ...[0, 0.5, 1].flatMap((level) => [
      svg("path", { class: "grid", d: `M${LEFT} ${y(level)}H${x(most)}` }),
      svg("text", { x: LEFT - 6, y: y(level) + 4, "text-anchor": "end" }, percent(level)),
    ]),
    ...[0.25, 0.5, 0.75, 1].map((part) =>
      svg("text", { x: x(most * part), y: HEIGHT - 6, "text-anchor": "middle" }, String(most * part)),
    ),
    svg("path", { class: "curve", d: steps.join("") }),
    svg("circle", { cx: x(now), cy: y(occupancy), r: 4 }),
    svg(
      "text",
      { class: "now", x: x(now), y: y(occupancy) - 8, "text-anchor": now > most / 2 ? "end" : "start" },
      label,
    ),
  );
  return html("figure", {}, html("figcaption", {}, `By ${title}`), drawing);
}
