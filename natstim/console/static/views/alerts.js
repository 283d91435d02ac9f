// What needs attention whichever view is open: the services, the disk, and sessions cut off.

import { begin, isRunning } from "../actions.js";
import { button, quiet } from "../controls.js";
import { h } from "../dom.js";
import { problemText } from "../problems.js";
import { failed, live } from "../store.js";
import { count, who } from "../words.js";
import { askRemark } from "./remark.js";

const MOST_CUT_OFF = 2;
const WITHOUT = {
  stimgen: "No new session can be made until it is back.",
  display: "If it has ended, so has its session, and no answer is lost.",
  logger: "A running session waits for it, and no answer is lost.",
};

const faults = () => Object.entries(failed.health ? {} : (live.health?.faults ?? {}));

export function lights() {
  const each = faults().map(([service, fault]) =>
    h("li", { class: fault && "warn" }, fault ? `${service} down` : service),
  );
  return h("ul", { id: "health", "aria-label": "Health" }, each);
}

export const canResume = () => !failed.status && !live.status?.busy && !isRunning("session");

function cutOff(session) {
  const text = `The session of ${who(session)} was cut off after ${session.answered} of ${session.trials} trials.`;
  return h(
    "div",
    { key: session.id, class: "row cut-off" },
    problemText({ cause: text }),
    button("Resume", () => begin("resume", { session: session.id }), { disabled: !canResume() }),
    button("Set aside", () => askRemark("reason", session)),
  );
}

function serviceFaults() {
  const down = faults().filter(([, fault]) => fault);
  if (!down.length) return false;
  const names = new Intl.ListFormat("en").format(down.map(([service]) => service));
  const advice =
    down.length === 1 ? WITHOUT[down[0][0]] : "See that the rig is running, connected and paired.";
  const detail = down.map(([, fault]) => fault).join("\n");
  return problemText({
    cause: `No answer from ${names} on the rig ${live.health.address}. ${advice}`,
    detail,
  });
}

/** The Run view says this itself. */
function heldUp(view) {
  const { state, session, reason } = (!failed.status && live.status) || {};
  return (
    view !== "run" &&
    state === "waiting" &&
    problemText({ cause: `The session of ${who(session)} is held up.`, detail: reason })
  );
}

export function alerts(view) {
  const running = !failed.status && live.status?.busy && live.status.session?.id;
  const all = (live.sessions?.list ?? []).filter(({ id, cut_off }) => cut_off && id !== running);
  const more = all.length - MOST_CUT_OFF;
  const isFull = !failed.storage && live.storage?.full;
  return h(
    "section",
    { id: "alerts", "aria-label": "Alerts", "aria-live": "assertive" },
    failed.health ? problemText(failed.health) : serviceFaults(),
    isFull &&
      problemText({ cause: "The rig's disk is full. No trial starts until some space is freed." }),
    heldUp(view),
    more > 0 &&
      quiet(
        `${count(all.length, "session")} were cut off. Sessions lists them all; these are the latest.`,
      ),
    all.slice(0, MOST_CUT_OFF).map(cutOff),
  );
}
