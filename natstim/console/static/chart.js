// A small line chart.

import { h } from "./dom.js";
import { short } from "./words.js";

const [WIDTH, HEIGHT] = [300, 150];
const PLOT = { left: 50, right: 290, top: 10, bottom: 118 };

function scale(values, from, to, transform = (value) => value) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const span = transform(most) - transform(least);
  const place = (value) =>
    from + (to - from) * (span ? (transform(value) - transform(least)) / span : 0.5);
  return { place, ends: [...new Set([least, most])] };
}

/** `points` are [x, y]. `marks` has a class for each point's dot, and `level` is a dashed line. */
export function lineChart({
  label,
  points,
  xName,
  yName,
  marks = [],
  level = null,
  logarithmic = false,
}) {
  const x = scale(
    points.map(([x]) => x),
    PLOT.left + 5,
    PLOT.right,
  );
  const heights = [...points.map(([, y]) => y), ...(level === null ? [] : [level])];
  const y = scale(heights, PLOT.bottom - 5, PLOT.top, logarithmic ? Math.log : undefined);
  const text = (x, y, anchor, content, transform) =>
    h("text", { x, y, "text-anchor": anchor, transform }, content);
  const middle = (PLOT.top + PLOT.bottom) / 2;
  return h(
    "svg",
    { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
    h("path", { class: "axes", d: `M${PLOT.left},${PLOT.top}V${PLOT.bottom}H${PLOT.right}` }),
    level !== null &&
      h("path", { class: "level", d: `M${PLOT.left},${y.place(level)}H${PLOT.right}` }),
    h("polyline", { points: points.map(([a, b]) => `${x.place(a)},${y.place(b)}`).join(" ") }),
    h(
      "g",
      {},
      marks.map((kind, at) =>
        h("circle", {
          class: kind,
          r: 2.4,
          cx: x.place(points[at][0]),
          cy: y.place(points[at][1]),
        }),
      ),
    ),
    h(
      "g",
      {},
      x.ends.map((value) => text(x.place(value), PLOT.bottom + 14, "middle", short(value))),
    ),
    h(
      "g",
      {},
      y.ends.map((value) => text(PLOT.left - 4, y.place(value) + 4, "end", short(value))),
    ),
    text((PLOT.left + PLOT.right) / 2, HEIGHT - 6, "middle", xName),
    text(12, middle, "middle", yName, `rotate(-90 12 ${middle})`),
  );
}
