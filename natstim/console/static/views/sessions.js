// Stored sessions: finding them, marking them, and their reports and exports.

import { begin, isRunning, perform } from "../actions.js";
import { button, cell, fieldsOf, quiet, table, tick, unseen } from "../controls.js";
import { h } from "../dom.js";
import { chosen, edit, failed, live, reset } from "../store.js";
import * as words from "../words.js";
import { canResume } from "./alerts.js";
import { askRemark } from "./remark.js";

const PAGE_ROWS = 50;
const STATES = ["finished", "unfinished", "cut off", "set aside", "on the display"];
const FORMATS = [
  ["csv", "CSV"],
  ["dictionary", "Data dictionary"],
  ["bids", "BIDS"],
  ["mat", "MATLAB"],
  ["stimuli", "Stimuli"],
  ["bundle", "Bundle"],
];

/** The session on the display has the display's counts, which are the newer. */
function allSessions() {
  const running = !failed.status && live.status?.busy && live.status.session;
  return (live.sessions?.list ?? []).map((session) =>
    session.id === running?.id ? { ...running, note: session.note, running: true } : session,
  );
}

function stateOf({ running, set_aside, cut_off, finished }) {
  if (running) return "on the display";
  if (set_aside) return "set aside";
  if (cut_off) return "cut off";
  return finished ? "finished" : "unfinished";
}

const folded = (text) => text.normalize("NFKC").trim().toLowerCase();

function matching(sessions) {
  const { protocol, state } = chosen.filter;
  const [subject, id] = [chosen.filter.subject, chosen.filter.id].map(folded);
  return sessions.filter(
    (session) =>
      (!subject || folded(session.subject).includes(subject)) &&
      (!protocol || session.protocol === protocol) &&
      (!state || stateOf(session) === state) &&
      session.id.startsWith(id),
  );
}

function setTicks(sessions, on) {
  const ticked = new Set(chosen.list.ticked);
  for (const { id } of sessions) ticked[on ? "add" : "delete"](id);
  edit("list", { ticked: [...ticked] });
}

const download = (kind, sessions) =>
  begin("download", {
    kind,
    sessions: sessions.map(({ id }) => id),
    anonymize: Boolean(chosen.list.anonymize),
  });

function rowButtons(session) {
  const { id, answered, finished, set_aside, running } = session;
  const making = { disabled: isRunning("download") };
  return [
    !finished &&
      !set_aside &&
      !running &&
      button("Resume", () => begin("resume", { session: id }), { disabled: !canResume() }),
    answered > 0 && !set_aside && button("Report", () => download("report", [session]), making),
    answered > 0 && button("CSV", () => download("csv", [session]), making),
    button("Note", () => askRemark("note", session)),
    set_aside
      ? button("Take back", () => perform("set_aside", { session: id, reason: "" }))
      : button("Set aside", () => askRemark("reason", session)),
  ];
}

function row(session, isTicked) {
  const { subject, protocol, study, answered, trials, dropped_frames, set_aside, note } = session;
  const below = (text, className = "quiet") => text && h("div", { class: className }, text);
  const label = `Tick ${words.who(session)}, session ${words.shortId(session)}`;
  return h(
    "tr",
    { key: session.id },
    cell(
      "",
      tick("", isTicked, (on) => setTicks([session], on), { "aria-label": label }),
    ),
    cell("quiet began", words.date(session.created), below(words.shortId(session))),
    cell("text", subject, below(session.simulated && "simulated")),
    cell("text", protocol, below(study)),
    cell(
      "number",
      `${answered} of ${trials}`,
      below(dropped_frames > 0 && `${dropped_frames} dropped`, "quiet warn"),
    ),
    cell(
      "text",
      h("span", { class: session.cut_off && "warn" }, stateOf(session)),
      below(set_aside),
      below(note && `Note: ${note}`),
    ),
    cell("buttons", h("div", {}, rowButtons(session))),
  );
}

function filters(sessions) {
  const fields = fieldsOf("filter");
  const protocols = [...new Set(sessions.map(({ protocol }) => protocol))].sort();
  return h(
    "div",
    { class: "filters", role: "search", oninput: () => edit("list", { pages: 1 }) },
    fields.text("Subject", "subject", { type: "search" }),
    fields.select("Protocol", "protocol", [["", "any"], ...protocols]),
    fields.select("State", "state", [["", "any"], ...STATES]),
    fields.text("Session", "id", { type: "search", placeholder: "start of its id" }),
  );
}

function toolbar(ticked, unlisted) {
  const disabled = !ticked.length || isRunning("download");
  const them = words.count(ticked.length, "session");
  return h(
    "div",
    { class: "row toolbar inline-fields" },
    h(
      "span",
      { id: "ticked", class: unlisted ? "warn" : "quiet", role: "status" },
      `${ticked.length} ticked`,
      unlisted > 0 && `, ${unlisted} outside this filter`,
    ),
    button("Untick all", () => edit("list", { ticked: [] }), { disabled: !ticked.length }),
    h(
      "div",
      { class: "row controls" },
      button(`Report on ${them}`, () => download("report", ticked), {
        id: "report",
        class: "main",
        disabled,
      }),
      fieldsOf("list").select("Format", "format", FORMATS),
      tick(
        "Anonymize",
        chosen.list.anonymize || chosen.list.format === "bundle",
        (anonymize) => edit("list", { anonymize }),
        {
          disabled: chosen.list.format === "bundle",
          title: "Exports get pseudonyms, and no notes or free text. Reports keep the ids.",
        },
      ),
      button(`Export ${them}`, () => download(chosen.list.format, ticked), {
        id: "export",
        disabled,
      }),
    ),
  );
}

function emptyList(sessions) {
  if (!live.sessions)
    return quiet(failed.sessions ? "The list needs the logger." : "Reading the list…");
  if (!sessions.length) return quiet("No sessions are stored yet. Start one under Run.");
  return h(
    "div",
    { class: "row" },
    quiet("No session matches these filters."),
    button("Clear the filters", () => reset("filter")),
  );
}

function list(listed, ids) {
  const shown = listed.slice(0, PAGE_ROWS * chosen.list.pages);
  const all = tick(
    "",
    listed.every(({ id }) => ids.has(id)),
    (on) => setTicks(listed, on),
    { "aria-label": `Tick all ${listed.length} that match` },
  );
  const headings = [
    all,
    "Began",
    "Subject",
    "Protocol",
    ["Trials", "number"],
    "State",
    unseen("Actions"),
  ];
  return h(
    "div",
    { class: "stack" },
    table(
      { "aria-label": "Sessions" },
      headings,
      shown.map((session) => row(session, ids.has(session.id))),
    ),
    h(
      "div",
      { class: "row" },
      h(
        "p",
        { id: "listed", class: "quiet" },
        `Showing ${shown.length} of ${words.count(listed.length, "session")}, newest first.`,
      ),
      shown.length < listed.length &&
        button("Show more", () => edit("list", { pages: chosen.list.pages + 1 })),
    ),
  );
}

export function sessionsView() {
  const sessions = allSessions();
  const listed = matching(sessions);
  const ids = new Set(chosen.list.ticked);
  const isTicked = ({ id }) => ids.has(id);
  const ticked = sessions.filter(isTicked);
  return h(
    "section",
    { class: "card", "aria-label": "Stored sessions" },
    filters(sessions),
    toolbar(ticked, ticked.length - listed.filter(isTicked).length),
    live.sessions &&
      failed.sessions &&
      h("p", { class: "warn" }, "This list may be out of date, since the logger cannot be read."),
    listed.length ? list(listed, ids) : emptyList(sessions),
  );
}
