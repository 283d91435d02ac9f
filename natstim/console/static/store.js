// All of the page's state. Views are functions of it, and keep none of their own.

const UNSET = {
  tab: crypto.randomUUID(),
  view: "run",
  askedIn: "run",
  start: { protocol: "", subject: "", corpus: "", seed: "", new: false },
  accuracy: { factor: "model" },
  study: { name: "", subject: "" },
  participant: {},
  preview: { protocol: "", place: "1" },
  filter: { subject: "", protocol: "", state: "", id: "" },
  list: { ticked: [], pages: 1, format: "csv", anonymize: false },
  remark: null,
  gallery: {
    model: "ica",
    reference: "natural",
    patch_size: "5",
    corpus: "",
    seed: "1",
    manipulations: [],
    morph: 1,
  },
};

/** What the experimenter has chosen or typed. Only they change it, and it survives a reload. */
export const chosen = { ...UNSET, ...JSON.parse(sessionStorage.getItem("chosen")) };

/** The latest reply to each query, and why a query that failed did. Only queries.js writes them. */
export const live = {};
export const failed = {};

/** Why the latest action was refused, if it was, and how to repeat it with more arguments. */
export const refusal = { problem: null, retry: null };

const listeners = [];
let due = false;

export const subscribe = (listener) => listeners.push(listener);

/** Tells the listeners once, however many changes come together. */
export function changed() {
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    for (const listener of listeners) listener();
  });
}

export function choose(changes) {
  Object.assign(chosen, changes);
  sessionStorage.setItem("chosen", JSON.stringify(chosen));
  changed();
}

/** Changes some fields of one part of `chosen`. */
export const edit = (part, fields) => choose({ [part]: { ...chosen[part], ...fields } });

export const reset = (part) => choose({ [part]: UNSET[part] });
