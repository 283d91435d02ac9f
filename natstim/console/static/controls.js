// The controls and small parts that views share.

import { clearProblems } from "./actions.js";
import { h } from "./dom.js";
import { chosen, edit } from "./store.js";

/** With no `act`, it submits its form. A disabled one can keep the focus, unlike a native one. */
export function button(label, act, { disabled = false, ...attributes } = {}) {
  const onclick = (event) => (disabled ? event.preventDefault() : void act?.());
  return h(
    "button",
    {
      type: act ? "button" : "submit",
      "aria-disabled": disabled && "true",
      onclick,
      ...attributes,
    },
    label,
  );
}

export function form(attributes, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h("form", { ...attributes, onsubmit }, ...children);
}

/** Controls for the fields of one part of `chosen`. */
export function fieldsOf(part) {
  // A change outdates an error about these very values, but not one that comes while typing ahead.
  const isAboutThese = (job) =>
    Object.entries(chosen[part]).every(
      ([name, value]) => String(job.arguments[name]) === String(value),
    );
  const set = (name, value) => {
    clearProblems(isAboutThese);
    edit(part, { [name]: value });
  };
  const bound = (name) => ({
    value: chosen[part][name] ?? "",
    oninput: ({ target }) => set(name, target.value),
  });
  const labelled = (label, name, tag, attributes, ...children) => {
    const id = `${part}-${name}`;
    return h(
      "div",
      { class: "field" },
      h("label", { for: id }, label),
      h(tag, { id, ...bound(name), ...attributes }, ...children),
    );
  };
  return {
    set,
    text: (label, name, attributes = {}) =>
      labelled(label, name, "input", { autocomplete: "off", ...attributes }),
    /** An option is a value, or a value and its label. What was chosen stays, even once it is gone. */
    select(label, name, options, attributes = {}) {
      const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
      const value = attributes.value ?? chosen[part][name] ?? "";
      if (!pairs.some(([offered]) => offered === value))
        pairs.push([value, `${value} (not on offer)`]);
      const described = pairs.map(([value, text]) => h("option", { key: value, value }, text));
      return labelled(label, name, "select", attributes, described);
    },
  };
}

export function tick(label, checked, toggle, attributes = {}) {
  const box = h("input", {
    type: "checkbox",
    checked,
    onchange: ({ target }) => toggle(target.checked),
    ...attributes,
  });
  return label ? h("label", { class: "tick", title: attributes.title }, box, label) : box;
}

export const quiet = (...content) => h("p", { class: "quiet" }, ...content);

/** Pairs of a name and its value, each with an id and perhaps a class. */
export const facts = (className, entries) =>
  h(
    "dl",
    { class: className },
    entries.map(([id, name, value, kind]) =>
      h("div", {}, h("dt", {}, name), h("dd", { id, class: kind }, value)),
    ),
  );

/** A heading is its text, or its text and its class. */
export function table(attributes, headings, rows) {
  const cells = headings.map((heading) => {
    const [text, className] = [heading].flat();
    return h("th", { scope: "col", class: className }, text);
  });
  return h("table", attributes, h("thead", {}, h("tr", {}, cells)), h("tbody", {}, rows));
}

export const cell = (className, ...content) => h("td", { class: className }, ...content);

export const unseen = (text) => h("span", { class: "unseen" }, text);

export function textures(attributes, pictures, labels, caption) {
  const each = pictures.map((src, place) =>
    h(
      "div",
      { class: "quiet" },
      h("img", { src, alt: `Texture: ${labels[place]}` }),
      labels[place],
    ),
  );
  return h(
    "figure",
    attributes,
    h("div", { class: "textures" }, each),
    h("figcaption", { class: "quiet" }, caption),
  );
}
