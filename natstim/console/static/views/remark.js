// The dialog that asks for a session's note, or for why it is set aside.

import { clearProblems, perform } from "../actions.js";
import { button, fieldsOf, form, quiet } from "../controls.js";
import { h } from "../dom.js";
import { problemText } from "../problems.js";
import { choose, chosen, refusal } from "../store.js";
import { shortId, who } from "../words.js";

const KINDS = {
  reason: {
    action: "set_aside",
    label: "Reason",
    confirm: "Set aside",
    maxlength: 1000,
    help: "Reports then leave it out, and exports mark it. Nothing is deleted, and you can take it back.",
  },
  note: {
    action: "set_note",
    label: "Note",
    confirm: "Save the note",
    maxlength: 10_000,
    help: "It is kept with the session.",
  },
};

export function askRemark(kind, session) {
  clearProblems();
  const title = `${who(session)}, session ${shortId(session)}`;
  const text = kind === "note" ? session.note : "";
  choose({ remark: { kind, session: session.id, title, text, originalText: text } });
}

function close() {
  clearProblems();
  choose({ remark: null });
}

export function remarkDialog() {
  const { kind, session, title, text, originalText } = chosen.remark;
  const { action, label, confirm, help, maxlength } = KINDS[kind];
  const precondition = kind === "note" && { expected_note: originalText };
  const submit = () => perform(action, { session, [kind]: text, ...precondition }, close);
  const needed = kind === "reason" && { required: true, pattern: ".*\\S.*" };
  return h(
    "dialog",
    { "aria-label": title, onclose: close },
    form(
      { class: "card" },
      submit,
      h("h2", {}, title),
      fieldsOf("remark").text(label, "text", { maxlength, ...needed }),
      quiet(help),
      h("div", { role: "alert" }, refusal.problem && problemText(refusal.problem)),
      h("div", { class: "row" }, button(confirm, null, { class: "main" }), button("Cancel", close)),
    ),
  );
}
