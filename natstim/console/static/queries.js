// Keeps the store live: what is asked of the rig, with which arguments, and how often.

import { request } from "./api.js";
import { changed, chosen, failed, live, subscribe } from "./store.js";

const RETRY_MS = 2000;

const inView = (...views) => views.includes(chosen.view);
const resultOf = (slot) => ({
  action: "result",
  wants: () =>
    inView(slot === "check" ? "rig" : slot) &&
    live.jobs?.[slot]?.state === "done" && { job: live.jobs[slot].id },
});

/**
 * `wants` gives a query's arguments, or something false while no view needs it. The query is
 * repeated when they or the value of `follows` change, after each action, and `every` so many ms.
 */
const QUERIES = {
  health: { every: 2000 },
  status: { every: 500 },
  jobs: { every: 500 },
  storage: { every: 3000 },
  experiments: {},
  sessions: {
    every: 1000,
    wants: () => ({ known: live.sessions?.revision ?? "" }),
    follows: () => live.status?.state,
  },
  catalogue: { every: 5000, wants: () => inView("run", "gallery") && {} },
  calibration: { every: 5000, wants: () => inView("rig") && {} },
  described: {
    action: "describe",
    wants() {
      const name = { run: chosen.start.protocol, preview: chosen.preview.protocol }[chosen.view];
      return name && { name };
    },
  },
  scores: {
    wants: () =>
      inView("run") &&
      live.status?.session && { session: live.status.session.id, factor: shownFactor() },
    follows: () => live.status?.session?.answered,
  },
  miniature: {
    wants: () => inView("run") && live.status?.trial && {},
    follows: () => [live.status?.session?.id, live.status?.trial],
  },
  participants: {
    every: 10_000,
    wants: () => inView("studies") && chosen.study.name && { study: chosen.study.name },
    follows: () => live.sessions?.revision,
  },
  preview: resultOf("preview"),
  gallery: resultOf("gallery"),
  check: resultOf("check"),
};

/** The factor by which accuracy is shown: the one chosen, if this session has it. */
export function shownFactor() {
  const { factors } = live.status.session;
  return (
    [chosen.accuracy.factor, "model"].find((name) => factors.includes(name)) ??
    factors[0] ??
    "model"
  );
}

/** Asks one thing at a time, so that a slow rig gets no queue and replies keep their order. */
class Query {
  constructor(name, { action = name, every, wants = () => ({}), follows = () => null }) {
    Object.assign(this, { name, action, every, wants, follows });
  }

  async ask() {
    const wanted = this.wants();
    const signature = JSON.stringify([wanted, this.follows()]);
    if (this.busy || signature === this.signature) return;
    this.signature = signature;
    clearTimeout(this.timer);
    if (!wanted) return;
    this.busy = true;
    const before = JSON.stringify(failed[this.name]);
    const isNew = await this.fetch(wanted);
    this.busy = false;
    if (isNew || before !== JSON.stringify(failed[this.name])) changed();
    const delay = this.every ?? (failed[this.name] && RETRY_MS);
    if (delay) this.timer = setTimeout(() => this.repeat(), delay);
    this.ask();
  }

  /** A failure leaves the last reply in place. A reply of null means that nothing has changed. */
  async fetch(wanted) {
    try {
      const text = await request(this.action, wanted, (reply) => reply.text());
      delete failed[this.name];
      const stamp = JSON.stringify(wanted) + text;
      if (text === "null" || stamp === this.stamp) return false;
      Object.assign(this, { stamp, answered: wanted });
      live[this.name] = JSON.parse(text);
      return true;
    } catch (problem) {
      failed[this.name] = problem;
      return false;
    }
  }

  repeat() {
    this.signature = null;
    this.ask();
  }
}

const queries = Object.fromEntries(
  Object.entries(QUERIES).map(([name, how]) => [name, new Query(name, how)]),
);

/** A query's reply, but only if it answers what is wanted now. */
export function current(name) {
  const { answered, wants } = queries[name];
  return JSON.stringify(answered) === JSON.stringify(wants()) ? live[name] : undefined;
}

export function refresh() {
  for (const query of Object.values(queries)) query.repeat();
}

subscribe(() => Object.values(queries).forEach((query) => query.ask()));
