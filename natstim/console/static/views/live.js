// The session on the display, and its controls.

import { begin, isRunning, perform } from "../actions.js";
import { button, facts, quiet, textures } from "../controls.js";
import { h } from "../dom.js";
import { failed, live } from "../store.js";
import * as words from "../words.js";
import { accuracy, tracks } from "./scores.js";

/** The display's session, with what the logger knows better: its marks, or that it was erased. */
function sessionShown({ session, busy }) {
  if (!session || busy || !live.sessions) return session;
  const stored = live.sessions.list.find(({ id }) => id === session.id);
  return stored && { ...session, set_aside: stored.set_aside, cut_off: stored.cut_off };
}

function stateOf(status, session) {
  if (failed.status || !status.state) return "unknown";
  if (session?.set_aside) return "set aside";
  return status.state === "idle" && session && !session.finished ? "cut off" : status.state;
}

function reasonOf(status, session, state) {
  if (state === "unknown")
    return session && "The display does not answer. This is what it last said.";
  if (state === "set aside") return `Set aside: ${session.set_aside}`;
  if (status.state === "idle")
    return session && "The display was restarted before this session was finished.";
  if (state === "waiting" && failed.storage)
    return "Waiting for the logger. The session goes on when it is back.";
  return (
    status.reason ||
    (state === "running" && status.awaiting_observer && "Waiting for the observer's press.")
  );
}

function buttons(status, session, state) {
  const busy = state !== "unknown" && status.busy;
  const moving = busy && state !== "paused";
  const open = session && !session.finished && !["unknown", "set aside"].includes(state);
  return h(
    "div",
    { class: "row controls" },
    button("Pause", () => perform("pause"), { disabled: !moving }),
    button("Resume", () => begin("resume", { session: session.id }), {
      disabled: !open || moving || isRunning("session"),
    }),
    button("Stop", () => perform("stop"), { disabled: state === "unknown" || !status.occupied }),
  );
}

function miniature(session) {
  if (failed.miniature || live.miniature?.session !== session.id) return false;
  const { number, phase, factors, pictures, labels } = live.miniature;
  return textures(
    { id: "miniature" },
    pictures,
    labels,
    `Trial ${number}, ${phase}: ${words.factors(factors)}`,
  );
}

function details(status, session, state) {
  const { answered, trials, dropped_frames, broken_fixations } = session;
  const began = status.resumed_after
    ? `resumed after ${words.count(status.resumed_after, "trial")}`
    : "from its first trial";
  return h(
    "div",
    { id: "details", class: state === "unknown" && "stale" },
    h("progress", { "aria-label": "Trials answered", max: trials, value: answered }),
    facts("large", [
      ["count", "Trials", `${answered} of ${trials}`],
      [
        "left",
        "Time left",
        status.busy && status.seconds_left ? words.minutes(status.seconds_left) : "–",
      ],
      ["dropped", "Dropped frames", dropped_frames, dropped_frames > 0 && "warn"],
      ["broken", "Broken fixations", broken_fixations, broken_fixations > 0 && "warn"],
    ]),
    facts("small", [
      [
        "session",
        "Session",
        words.shortId(session) + (status.state === "idle" ? "" : `, ${began}`),
      ],
      ["corpus", "Corpus", session.corpus],
      ["seed", "Seed", session.seed],
      ...(session.study ? [["study", "Study", session.study]] : []),
    ]),
    h("div", { class: "halves" }, accuracy(session), status.trial > 0 && miniature(session)),
    tracks(session),
  );
}

export function liveCard() {
  const status = live.status ?? {};
  const session = sessionShown(status);
  const state = stateOf(status, session);
  const title = session
    ? words.who(session)
    : `No session${status.simulated ? " (simulated rig)" : ""}`;
  return h(
    "section",
    { id: "live", class: "card", "aria-label": "The session on the display" },
    h(
      "div",
      { class: "row" },
      h("h2", { id: "who" }, title),
      h("span", { id: "state", class: "badge", "data-state": state, role: "status" }, state),
      buttons(status, session, state),
    ),
    h(
      "p",
      { id: "reason", class: ["waiting", "failed"].includes(state) && "warn" },
      reasonOf(status, session, state),
    ),
    session && details(status, session, state),
    quiet(status.rig),
  );
}
