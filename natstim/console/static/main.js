// Draws the page from the store, whenever that changes.

import { clearProblems } from "./actions.js";
import { button } from "./controls.js";
import { h, patch } from "./dom.js";
import { keepingFocus } from "./focus.js";
import { choose, chosen, subscribe } from "./store.js";
import { alerts, lights } from "./views/alerts.js";
import { galleryView } from "./views/gallery.js";
import { liveCard } from "./views/live.js";
import { previewView } from "./views/preview.js";
import { remarkDialog } from "./views/remark.js";
import { rigView } from "./views/rig.js";
import { sessionsView } from "./views/sessions.js";
import { startForm } from "./views/start.js";
import { studiesView } from "./views/studies.js";
import { tray } from "./views/tray.js";

const VIEWS = {
  run: ["Run", () => [startForm(), liveCard()]],
  studies: ["Studies", studiesView],
  preview: ["Preview", previewView],
  sessions: ["Sessions", sessionsView],
  gallery: ["Gallery", galleryView],
  rig: ["Rig", rigView],
};

function tab([view, [title]]) {
  const show = () => {
    clearProblems(() => false);
    choose({ view });
  };
  return button(title, show, { "aria-current": view === chosen.view && "page" });
}

function page() {
  const { view } = chosen;
  return [
    h(
      "header",
      {},
      h("h1", {}, "natstim"),
      h("nav", { "aria-label": "Views" }, Object.entries(VIEWS).map(tab)),
      lights(),
    ),
    alerts(view),
    h("main", { key: view, tabindex: 0 }, h("div", { id: view, class: "view" }, VIEWS[view][1]())),
    tray(),
    chosen.remark && remarkDialog(),
  ];
}

subscribe(() => keepingFocus(() => patch(document.body, page())));
choose({});
