// Textures of any model, size and manipulation, beside their reference.

import { begin, isRunning } from "../actions.js";
import { button, fieldsOf, form, quiet, textures, tick } from "../controls.js";
import { h } from "../dom.js";
import { chosen, edit, live, subscribe } from "../store.js";

const show = () => begin("stimulus", chosen.gallery);
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const sameButMorph = (settings) =>
  Boolean(settings) && same({ ...settings, morph: 0 }, { ...chosen.gallery, morph: 0 });

// The pictures follow the slider, one request at a time.
let followed = "";
subscribe(() => {
  const job = live.jobs?.gallery;
  if (job?.state !== "done" || job.tab !== chosen.tab || job.id === followed) return;
  if (sameButMorph(job.arguments) && job.arguments.morph !== chosen.gallery.morph) {
    followed = job.id;
    show();
  }
});

function nextSeed() {
  const { seed } = chosen.gallery;
  if (/^\d+$/.test(seed.trim())) edit("gallery", { seed: String(BigInt(seed) + 1n) });
  show();
}

function settings() {
  const { corpora = [], models = [], imported = {}, manipulations = {} } = live.catalogue ?? {};
  const fields = fieldsOf("gallery");
  const { morph, manipulations: ticked } = chosen.gallery;
  const sizes = (name) => imported[name].map((size) => `${size}×${size}`).join(", ");
  const options = models.map((name) => [
    name,
    Object.hasOwn(imported, name) ? `${name} (imported, ${sizes(name)})` : name,
  ]);
  const toggle = (name) => (on) =>
    fields.set(
      "manipulations",
      Object.keys(manipulations).filter((each) => (each === name ? on : ticked.includes(each))),
    );
  const slide = ({ target }) => fields.set("morph", target.valueAsNumber);
  const disabled = isRunning("gallery");
  return form(
    { class: "card" },
    show,
    h(
      "div",
      { class: "pair" },
      fields.select("Model", "model", options),
      fields.select("Reference", "reference", ["natural", ...options]),
    ),
    h(
      "div",
      { class: "pair" },
      fields.text("Patch size", "patch_size", { inputmode: "numeric" }),
      fields.text("Seed", "seed", { inputmode: "numeric" }),
    ),
    fields.select("Corpus", "corpus", [["", "default"], ...corpora]),
    fields.text(`Morph: ${Math.round(64 * morph)} of 64 tiles`, "morph", {
      type: "range",
      min: 0,
      max: 1,
      step: 1 / 64,
      oninput: slide,
    }),
    h(
      "div",
      { class: "row" },
      button("Show", null, { class: "main", disabled }),
      button("Next seed", nextSeed, { disabled }),
    ),
    h(
      "fieldset",
      {},
      h("legend", {}, "Manipulations"),
      Object.entries(manipulations).map(([name, title]) =>
        tick(name, ticked.includes(name), toggle(name), { title }),
      ),
    ),
  );
}

/** Never beside other settings than its own, except while it is catching up with the slider. */
function picture() {
  const result = live.gallery;
  if (
    !sameButMorph(result?.arguments) ||
    !["running", "done"].includes(live.jobs?.gallery?.state)
  ) {
    return quiet("Press Show for the textures of these settings. A model is fitted on first use.");
  }
  const { pictures, labels, log_densities, condition, corpus } = result;
  const { patch_size: size, seed, morph } = result.arguments;
  const named = labels.map(
    (label, place) =>
      label + (log_densities.length ? `, log density ${log_densities[place].toFixed(1)}` : ""),
  );
  const caption = `${size}×${size} patches of ${corpus}, ${condition}, seed ${seed}, morph ${morph}. This screen is not calibrated.`;
  return textures({ class: morph !== chosen.gallery.morph && "stale" }, pictures, named, caption);
}

export const galleryView = () => [
  settings(),
  h("section", { class: "card", "aria-label": "Textures" }, picture()),
];
