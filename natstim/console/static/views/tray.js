// The foot of the window, always in sight: progress, errors, questions and files to save.

import { begin, cancel, clearProblems, dismiss, save } from "../actions.js";
import { button } from "../controls.js";
import { h } from "../dom.js";
import { problemText, REMEDIES } from "../problems.js";
import { chosen, failed, live, refusal } from "../store.js";

function underWay(job) {
  return h(
    "div",
    { key: job.id, class: "row job" },
    h("span", {}, job.title, h("span", { class: "quiet" }, job.stage && ` · ${job.stage}`)),
    h("progress", { "aria-label": job.title, max: 1, value: job.fraction }),
    button("Cancel", () => cancel(job)),
  );
}

/** An error, or a question whose answer calls `retry` with the arguments that confirm it. */
function renderProblem(key, problem, retry, close) {
  const { answer, given } = REMEDIES[problem.remedy] ?? {};
  return h(
    "div",
    { key, class: answer ? "row question" : "row", role: "alert", tabindex: -1 },
    problemText(problem),
    answer && button(answer, () => retry(given), { class: "main" }),
    button(answer ? "No" : "Dismiss", close),
  );
}

function renderFailedJob(job) {
  const retry = (given) => begin(job.action, { ...job.arguments, ...given });
  return renderProblem(`${job.id} failed`, job.problem, retry, () => dismiss(job));
}

/** The tab that asked for a file saves it unasked. This is for any other, or for a second try. */
function ready(job) {
  const text = job.tab === chosen.tab ? `Saving ${job.file}` : `${job.file} is ready.`;
  return h(
    "div",
    { key: `${job.id} ready`, class: "row" },
    h("p", {}, text),
    button("Save", () => save(job)),
    button("Discard", () => dismiss(job)),
  );
}

function entry(job) {
  if (job.state === "running") return underWay(job);
  return job.state === "failed" ? renderFailedJob(job) : job.file && ready(job);
}

export function tray() {
  return h(
    "section",
    { id: "tray", "aria-label": "Progress and errors" },
    !chosen.remark &&
      refusal.problem &&
      renderProblem("refusal", refusal.problem, refusal.retry, () => clearProblems()),
    Object.values(failed.jobs ? {} : (live.jobs ?? {})).map(entry),
  );
}
