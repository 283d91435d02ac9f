// How the observer is doing: accuracy by a factor, and the course of each adaptive track.

import { lineChart } from "../chart.js";
import { cell, fieldsOf, quiet, table } from "../controls.js";
import { h } from "../dom.js";
import { current, shownFactor } from "../queries.js";
import { live } from "../store.js";
import * as words from "../words.js";

const PHASES = { training: "Training", attention: "Attention", test: "Test" };

function score(tally) {
  if (!tally) return cell("number", "–");
  return cell(
    "number",
    `${Math.round((100 * tally.correct) / tally.scored)}% `,
    h("span", { class: "quiet" }, `of ${tally.scored}`),
  );
}

function levelName(factor, level) {
  if (factor === "model" && level === "natural") return "catch trials";
  return level === "" ? "none" : words.short(level);
}

export function accuracy(session) {
  const factor = shownFactor();
  const levels = current("scores")?.levels ?? [];
  const phases = Object.keys(PHASES).filter((phase) => levels.some((each) => each.phases[phase]));
  const rows = levels.map((each) =>
    h(
      "tr",
      {},
      cell("text", levelName(factor, each.level)),
      phases.map((phase) => score(each.phases[phase])),
    ),
  );
  return h(
    "div",
    { class: "stack inline-fields" },
    fieldsOf("accuracy").select(
      "Accuracy by",
      "factor",
      session.factors.length ? session.factors : [factor],
      { value: factor },
    ),
    rows.length
      ? table(
          { id: "accuracy", "aria-label": "Accuracy" },
          [factor, ...phases.map((phase) => [PHASES[phase], "number"])],
          rows,
        )
      : quiet("No scored answers yet."),
  );
}

function course({ setting, factors, levels, correct, estimate }) {
  const name = words.factors(factors);
  const result = estimate === null ? "No estimate yet" : `Estimate ${words.short(estimate)}`;
  const chart =
    levels.length > 0 &&
    lineChart({
      label: `The ${setting} of each trial, for ${name}`,
      points: levels.map((level, before) => [before + 1, level]),
      marks: correct.map((right) => (right ? "right" : "wrong")),
      level: estimate,
      logarithmic: [...levels, estimate ?? 1].every((level) => level > 0),
      xName: "trial",
      yName: setting,
    });
  return h(
    "figure",
    { class: "track" },
    chart,
    h(
      "figcaption",
      { class: "quiet" },
      `${name}. ${result}, after ${words.count(levels.length, "trial")}.`,
    ),
  );
}

export function tracks(session) {
  const all = live.scores?.session === session.id ? live.scores.tracks : [];
  return (
    all.length > 0 &&
    h(
      "div",
      { class: "stack" },
      h("div", { class: "tiles" }, all.map(course)),
      quiet("Filled dots were right, and open ones wrong. The dashed line is the estimate."),
    )
  );
}
