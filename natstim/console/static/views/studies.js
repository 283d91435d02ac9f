// A study: who has done what, enrolling, and starting someone's next session.

import { begin, perform } from "../actions.js";
import { button, cell, fieldsOf, form, quiet, table, unseen } from "../controls.js";
import { h } from "../dom.js";
import { problemText } from "../problems.js";
import { current } from "../queries.js";
import { chosen, edit, failed, live, reset } from "../store.js";
import * as words from "../words.js";
import { canStart, fileOptions } from "./start.js";

/** A simulated rig has simulated observers, and any other has people. */
const isHere = (person) => person.simulated === live.status?.simulated;

function field([name, kind]) {
  const fields = fieldsOf("participant");
  if (Array.isArray(kind))
    return fields.select(name, name, [["", "Choose…"], ...new Set([...kind, "n/a"])], {
      required: true,
    });
  return fields.text(name, name, { required: true, placeholder: `${kind}, or n/a` });
}

function enrolment({ study, fields, people }) {
  const { subject } = chosen.study;
  const isKnown = people.some(
    (person) => isHere(person) && person.subject === subject.trim().normalize(),
  );
  const submit = () => {
    const given = Object.fromEntries(
      Object.keys(fields).map((name) => [name, chosen.participant[name] ?? ""]),
    );
    perform("enrol", { study, subject, fields: given }, () => {
      edit("study", { subject: "" });
      reset("participant");
    });
  };
  return form(
    { id: "enrol", class: "stack" },
    submit,
    h("h2", {}, "Enrol a participant"),
    fieldsOf("study").text("Subject", "subject", { required: true }),
    isKnown && h("p", { class: "warn" }, `${subject} is enrolled already.`),
    Object.entries(fields).map(field),
    button(isKnown ? "Replace their fields" : "Enrol", null, { class: "main" }),
  );
}

function place({ protocol, session }) {
  const state = !session
    ? "to do"
    : session.finished
      ? `done ${words.date(session.created)}`
      : `${session.answered} of ${session.trials} trials`;
  return h(
    "li",
    {},
    `${protocol}: `,
    h("span", { class: session?.finished ? "good" : "quiet" }, state),
  );
}

function row(study, person) {
  const { number, subject, simulated, fields, places, next } = person;
  const recorded = Object.entries(fields).map(
    ([name, value]) => `${name} ${value === "" ? "n/a" : value}`,
  );
  const verb = next && places[next - 1].session ? "Resume" : "Start";
  const start = () => begin("start", { protocol: study, subject });
  return h(
    "tr",
    { key: `${simulated} ${subject}` },
    cell("number", number),
    cell(
      "text",
      subject,
      simulated && " (simulated)",
      h("div", { class: "quiet" }, recorded.join(", ")),
    ),
    cell("text", h("ol", {}, places.map(place))),
    cell(
      "buttons",
      next
        ? isHere(person) && button(`${verb} session ${next}`, start, { disabled: !canStart() })
        : "finished",
    ),
  );
}

function participants({ study, people }) {
  if (!people.length) return quiet("Nobody is enrolled yet.");
  const headings = [["No.", "number"], "Subject", "Sessions, in their order", unseen("Next")];
  return [
    table(
      { "aria-label": "Participants" },
      headings,
      people.map((person) => row(study, person)),
    ),
    quiet(`${people.filter(({ next }) => !next).length} of ${people.length} have finished.`),
  ];
}

export function studiesView() {
  const study = current("participants");
  const { name } = chosen.study;
  return [
    h(
      "div",
      { class: "card" },
      fieldsOf("study").select("Study", "name", fileOptions(live.experiments?.studies)),
      quiet(study?.description),
      study && enrolment(study),
    ),
    h(
      "section",
      { class: "card", "aria-label": "Participants" },
      h("h2", {}, "Who has done what"),
      name && failed.participants && problemText(failed.participants),
      study
        ? participants(study)
        : !name &&
            quiet("Choose a study. To offer your own, name its file when you start the console."),
    ),
  ];
}
