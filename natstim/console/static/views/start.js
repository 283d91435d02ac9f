// The form that starts a session.

import { begin, isRunning } from "../actions.js";
import { button, fieldsOf, form, quiet, tick } from "../controls.js";
import { h } from "../dom.js";
import { problemText } from "../problems.js";
import { current } from "../queries.js";
import { chosen, failed, live } from "../store.js";

export const canStart = () =>
  Boolean(live.status) && !failed.status && !live.status.busy && !isRunning("session");

/** A file's name comes before its folder, which a narrow list cuts off. */
export function fileOptions(names = []) {
  const label = (name) => name.replace(/^(.+)[\\/](.+)$/, "$2 (in $1)");
  return [["", "Choose…"], ...names.map((name) => [name, label(name)])];
}

/** Of the protocol or study that is chosen in this view. */
export function description(name) {
  if (name && failed.described && !failed.health) return problemText(failed.described);
  return quiet(current("described")?.description);
}

export function startForm() {
  const fields = fieldsOf("start");
  return form(
    { id: "start", class: "card" },
    () => begin("start", chosen.start),
    h("h2", {}, "Start a session"),
    fields.select("Protocol", "protocol", fileOptions(live.experiments?.protocols), {
      required: true,
    }),
    description(chosen.start.protocol),
    fields.text("Subject", "subject", { required: true }),
    h(
      "div",
      { class: "pair" },
      fields.select("Corpus", "corpus", [["", "default"], ...(live.catalogue?.corpora ?? [])]),
      fields.text("Seed", "seed", { inputmode: "numeric", placeholder: "fresh" }),
    ),
    tick("Begin anew, whatever this subject has done", chosen.start.new, (on) =>
      fields.set("new", on),
    ),
    button("Start", null, { class: "main", disabled: !canStart() }),
  );
}
