// Asking the rig to do something, and seeing to the jobs that have ended.

import { request } from "./api.js";
import { refresh } from "./queries.js";
import { changed, choose, chosen, edit, live, refusal, subscribe } from "./store.js";

export const isRunning = (slot) => live.jobs?.[slot]?.state === "running";

/** Resolves to whether it worked. If not, the store has why. */
async function attempt(work) {
  try {
    await work();
    return true;
  } catch (problem) {
    refusal.problem = problem;
    return false;
  } finally {
    refresh();
    changed();
  }
}

export const dismiss = (job) => attempt(() => request("dismiss", { job: job.id }));
export const cancel = (job) => attempt(() => request("cancel", { job: job.id }));

/** Takes old errors and questions off the page: of the jobs that are `outdated`, or else of all. */
export function clearProblems(outdated = () => true) {
  refusal.problem = null;
  for (const job of Object.values(live.jobs ?? {})) {
    if (job.state === "failed" && outdated(job)) dismiss(job);
  }
  changed();
}

/** If the action raises a question, `onSuccess` is called once that has been answered. */
export async function perform(action, body, onSuccess) {
  clearProblems();
  refusal.retry = (given) => perform(action, { ...body, ...given }, onSuccess);
  const succeeded = await attempt(() => request(action, body));
  if (succeeded) onSuccess?.();
  return succeeded;
}

/** Begins long work. How it ends comes through `live.jobs`, even after a reload. */
export function begin(action, given = {}) {
  if (["start", "resume"].includes(action)) choose({ askedIn: chosen.view });
  return perform("begin", { action, arguments: given, tab: chosen.tab });
}

export function save(job) {
  return attempt(async () => {
    const href = URL.createObjectURL(
      await request("result", { job: job.id }, (reply) => reply.blob()),
    );
    Object.assign(document.createElement("a"), { href, download: job.file }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    await request("dismiss", { job: job.id });
  });
}

function showStarted(job) {
  // The next observer must inherit nothing but the protocol. What was typed meanwhile stays.
  for (const [name, blank] of Object.entries({ subject: "", seed: "", corpus: "", new: false })) {
    if (chosen.start[name] === job.arguments[name]) edit("start", { [name]: blank });
  }
  if (chosen.view === chosen.askedIn) choose({ view: "run" });
  dismiss(job);
}

const seen = new Set();

subscribe(() => {
  for (const [slot, job] of Object.entries(live.jobs ?? {})) {
    if (job.state !== "done" || job.tab !== chosen.tab || seen.has(job.id)) continue;
    seen.add(job.id);
    if (job.file) save(job);
    else if (slot === "session") showStarted(job);
  }
});
