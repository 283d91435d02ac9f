// The rig itself: its self-test, its calibration, its disk and backups.

import { begin, isRunning } from "../actions.js";
import { lineChart } from "../chart.js";
import { button, cell, facts, quiet, table } from "../controls.js";
import { h } from "../dom.js";
import { problemText } from "../problems.js";
import { current } from "../queries.js";
import { failed, live } from "../store.js";
import * as words from "../words.js";

const card = (id, title, ...content) =>
  h("section", { id, class: "card", "aria-label": title }, h("h2", {}, title), ...content);

function findings({ date, findings }) {
  const faults = findings.filter(({ outcome }) => outcome === "fail").map(({ part }) => part);
  const rig = live.status?.simulated ? "simulated rig" : "rig";
  const verdict = faults.length
    ? `The ${rig} failed its check: ${faults.join(", ")}.`
    : `The ${rig} passed.`;
  const rows = findings.map(({ part, outcome, detail }) =>
    h(
      "tr",
      {},
      cell({ pass: "good", fail: "warn" }[outcome], outcome),
      cell("", part),
      cell("text quiet", detail),
    ),
  );
  return [
    h(
      "p",
      { id: "verdict", class: faults.length ? "warn" : "good", role: "status" },
      verdict,
      h("span", { class: "quiet" }, ` ${words.date(date)}`),
    ),
    table({ "aria-label": "Findings" }, ["Result", "Part", "Found"], rows),
  ];
}

function check() {
  const result = current("check");
  const isBusy = !failed.status && live.status?.busy;
  return card(
    "check",
    "Check",
    h(
      "div",
      { class: "row" },
      button("Check the rig", () => begin("check"), {
        class: "main",
        disabled: isBusy || isRunning("check"),
      }),
      quiet(
        isBusy
          ? "The check needs the screen, which a session has."
          : "It shows a pattern and plays tones, so do it before the observer sits down.",
      ),
    ),
    result && findings(result),
  );
}

function calibration() {
  if (failed.calibration) return problemText(failed.calibration);
  if (!live.calibration) return false;
  const { date, days, simulated, summary, curve } = live.calibration;
  if (!curve) return quiet("This screen has no calibration, so its luminances are not known.");
  const age =
    days < -1
      ? "dated in the future: check the clocks"
      : `${words.count(Math.max(days, 0), "day")} old`;
  return [
    h("p", {}, `${words.date(date)}, ${age}`, simulated && " (simulated)"),
    lineChart({
      label: "Luminance against drive level",
      points: curve,
      xName: "drive level",
      yName: "cd/m²",
    }),
    quiet(summary),
  ];
}

function storage() {
  if (failed.storage) return problemText(failed.storage);
  if (!live.storage) return false;
  const { database_mb, free_mb, full } = live.storage;
  const size = (mb) => (mb < 1000 ? `${mb} MB` : `${(mb / 1000).toFixed(1)} GB`);
  return [
    facts("large", [
      ["free", "Free", size(free_mb), full && "warn"],
      ["database", "Database", size(database_mb)],
    ]),
    button("Back up", () => begin("backup"), { disabled: isRunning("backup") }),
    quiet(
      "The copy arrives as a download, and holds every participant's data. Keep it on another disk.",
    ),
  ];
}

export const rigView = () => [
  h(
    "div",
    { class: "stack" },
    card("storage", "Disk", storage()),
    card("calibration", "Calibration", calibration()),
  ),
  h(
    "div",
    { class: "stack" },
    check(),
    quiet(live.health && `Rig ${live.health.address}. `, live.status?.rig),
  ),
];
