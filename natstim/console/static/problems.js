// Errors in the page's own words, with its own ways out.

import { h } from "./dom.js";

/** For each remedy: advice, or else a question with its answer and the argument that gives it. */
export const REMEDIES = {
  again: { advice: "Start another session?", answer: "Start another", given: { again: true } },
  new: {
    advice: "Begin a new session? To finish that one as it was, resume it under Sessions.",
    answer: "Begin a new session",
    given: { new: true },
  },
  corpus: {
    advice: "Use them anyway, for this session only?",
    answer: "Use the built-in pictures",
    given: { corpus: "builtin" },
  },
  "changed-rig": {
    advice: "Put it back as it was, or go on with the change on record?",
    answer: "Go on with the changed rig",
    given: { changed_rig: true },
  },
  "new-subject": {
    advice: "Is this a new person?",
    answer: "It is a new person",
    given: { new_subject: true },
  },
  "changed-study": {
    advice: "Change it back, or continue with the change on record?",
    answer: "Continue with the change",
    given: { changed_study: true },
  },
  "replace-fields": {
    advice: "Replace the stored values?",
    answer: "Replace them",
    given: { replace_fields: true },
  },
  "note-conflict": { advice: "Copy your text, cancel, and open the note again." },
  "skip-damaged": { advice: "Run natstim verify in a terminal." },
  stop: { advice: "Stop it first, under Run." },
  "set-aside": { advice: "Take it back under Sessions, or start a new session." },
  fields: { advice: "Fill them in under Studies." },
  narrow: { advice: "Tick fewer sessions, or export CSV." },
  wait: { advice: "Try again when its light at the top is green." },
};

export function problemText({ cause, remedy, detail }) {
  const text = [cause, REMEDIES[remedy]?.advice].filter(Boolean).join(" ");
  return h(
    "div",
    { class: "problem" },
    h("p", {}, text),
    detail && h("details", {}, h("summary", {}, "Details"), detail),
  );
}
