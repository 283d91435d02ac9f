// A protocol's trial, step by step, as the rig's screen will show it.

import { begin, isRunning } from "../actions.js";
import { button, facts, fieldsOf, form, quiet } from "../controls.js";
import { h } from "../dom.js";
import { problemText } from "../problems.js";
import { current } from "../queries.js";
import { chosen, edit, live } from "../store.js";
import * as words from "../words.js";
import { description, fileOptions } from "./start.js";

const sessionsOfStudy = () => current("described")?.sessions ?? [];

function wanted() {
  const { protocol, place } = chosen.preview;
  return { protocol, place: live.experiments?.studies.includes(protocol) ? Number(place) : 1 };
}

/** Angles grow more slowly than distances on a flat screen. */
const flat = (degrees) => (Math.tan((degrees * Math.PI) / 180) * 180) / Math.PI;

function screen(preview, step) {
  const [width, height] = [preview.width_deg, preview.height_deg].map((size) => 2 * flat(size / 2));
  const grey = Math.round(255 * preview.background ** (1 / 2.2));
  const ink = grey > 150 ? "black" : "white";
  const mark = step.fixation_deg / 2;
  const item = ({ texture, x, y, ...size }) =>
    h("image", {
      href: preview.pictures[texture],
      x: flat(x) - size.width / 2,
      y: -flat(y) - size.height / 2,
      ...size,
    });
  return h(
    "svg",
    {
      class: "screen",
      viewBox: `${-width / 2} ${-height / 2} ${width} ${height}`,
      role: "img",
      "aria-label": `The screen in the step ${step.name}`,
    },
    h("rect", {
      x: -width / 2,
      y: -height / 2,
      width,
      height,
      fill: `rgb(${grey},${grey},${grey})`,
    }),
    h("g", {}, step.items.map(item)),
    mark > 0 && h("path", { d: `M${-mark},0H${mark}M0,${-mark}V${mark}`, stroke: ink }),
  );
}

function duration({ frames, asked_ms, until }, refresh_hz) {
  if (frames === null) return `until ${until}`;
  const [shown, asked] = [(1000 * frames) / refresh_hz, asked_ms].map((ms) =>
    Number(ms.toFixed(1)),
  );
  return `${shown} ms, ${words.count(frames, "frame")}${shown === asked ? "" : ` (${asked} ms asked)`}`;
}

function stepFigure(preview, step, before) {
  const degrees = (value) => `${value.toFixed(2)}°`;
  const lines = [
    step.after_error && "Only after an error.",
    ...step.items.map(
      ({ texture, x, y, width, height }) =>
        `${preview.labels[texture]}: ${degrees(width)} × ${degrees(height)} at ${degrees(x)}, ${degrees(y)}`,
    ),
    step.text && `“${step.text}”`,
  ];
  return h(
    "figure",
    { class: "step" },
    screen(preview, step),
    h(
      "figcaption",
      {},
      h("p", {}, `${before + 1}. ${step.name}: ${duration(step, preview.refresh_hz)}`),
      lines.filter(Boolean).map((line) => quiet(line)),
    ),
  );
}

function result(preview) {
  const { name, trials, seconds, refresh_hz, width_deg, height_deg, track } = preview;
  const levels =
    track &&
    ` Its track chooses ${track.setting} from ${track.levels.map(words.short).join(", ")}; this is the first.`;
  return [
    h("h2", {}, name, live.status?.simulated && " (simulated screen)"),
    preview.obstacle
      ? problemText({
          ...preview.obstacle,
          cause: `It would not start now. ${preview.obstacle.cause}`,
        })
      : h("p", { class: "good" }, "The screen and devices can run it."),
    facts("large", [
      ["length", "Length", `about ${words.minutes(seconds)}`],
      ["trials", "Trials", trials],
      ["screen", "Screen", `${width_deg.toFixed(1)}° × ${height_deg.toFixed(1)}°`],
      ["refresh", "Refresh", `${words.short(refresh_hz)} Hz`],
    ]),
    quiet(`One trial: ${words.factors(preview.factors)}.`, levels, " Durations include ramps."),
    h(
      "div",
      { class: "tiles" },
      preview.steps.map((step, before) => stepFigure(preview, step, before)),
    ),
  ];
}

export function previewView() {
  const fields = fieldsOf("preview");
  const { protocols = [], studies = [] } = live.experiments ?? {};
  const sessions = sessionsOfStudy().map((name, before) => [String(before + 1), name]);
  const preview = current("preview");
  const isChosen = JSON.stringify(preview?.arguments) === JSON.stringify(wanted());
  return [
    form(
      { class: "card" },
      () => begin("preview", wanted()),
      h("h2", {}, "Preview a trial"),
      fields.select("Protocol or study", "protocol", fileOptions([...protocols, ...studies]), {
        required: true,
        onchange: ({ target }) => edit("preview", { protocol: target.value, place: "1" }),
      }),
      description(chosen.preview.protocol),
      sessions.length > 0 && fields.select("Session", "place", sessions),
      button("Show", null, { class: "main", disabled: isRunning("preview") }),
    ),
    h(
      "section",
      { class: "card", "aria-label": "The trial" },
      isChosen ? result(preview) : quiet("Choose a protocol, and press Show. Nothing is stored."),
    ),
  ];
}
