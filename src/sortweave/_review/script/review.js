// The buttons, the keys and the start. Each button names its own key, in aria-keyshortcuts.

const ACTIONS = {
  next: () => move(1),
  previous: () => move(-1),
  accept: () => rule("faulty"),
  reject: () => rule("sound"),
  withdraw,
  mark: toggleMarking,
  save,
  undo: () => {
    marks.undo();
    refresh("Undone.");
  },
  earlier: () => plot.pan(-0.25),
  later: () => plot.pan(0.25),
  "zoom-in": () => plot.zoom(2),
  "zoom-out": () => plot.zoom(0.5),
  "zoom-all": () => plot.zoom(0),
  "zoom-fault": () => plot.showSteps(picked.first, picked.last),
  "zoom-part": showNextPart,
};
const FIELD_KEYS = { "/": "filter-sensor", g: "sensor" };
const SAME_KEYS = { "=": "+", _: "-" }; // with or without Shift
const LIST_KEYS = { ArrowDown: "j", ArrowUp: "k" };

function onKey(event) {
  const { target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") return plot.selecting ? toggleMarking() : $("faults").focus();
  if (event.key === "Enter" && target.matches("#stretch select")) return addStretch(event);
  const typing = target.matches("#stretch :is(input, select)");
  if (typing || (target.matches("select, .scroll") && event.key.startsWith("Arrow"))) return;
  const key = (target === $("faults") && LIST_KEYS[event.key]) || SAME_KEYS[event.key] || event.key;
  const button = document.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}" i]`);
  if (button) button.click();
  else if (FIELD_KEYS[key]) $(FIELD_KEYS[key]).focus();
  else return;
  event.preventDefault();
}

function start() {
  const sensors = traces.map((trace) => trace.sensor);
  const flags = distinct(faults.map((fault) => GRADES[fault.flag]));
  $("sensor").append(...options(sensors));
  $("filter-sensor").append(...options(sensors));
  $("filter-kind").append(...options(faults.map((fault) => fault.kind).sort()));
  $("filter-grade").append(
    ...options(Object.values(GRADES).filter((grade) => flags.includes(grade))),
  );

  for (const [id, action] of Object.entries(ACTIONS)) $(id).onclick = action;
  $("filters").onchange = filterFaults;
  $("sensor").onchange = $("channel").onchange = lookAtChosen;
  $("totals").onchange = $("start").oninput = $("end").oninput = refreshPlot;
  $("stretch").onsubmit = addStretch;
  $("faults").onscroll = ({ target: list }) => {
    if (list.scrollTop + 2 * list.clientHeight > list.scrollHeight)
      listUpTo(list.children.length + PAGE);
  };
  for (const strip of document.querySelectorAll("#overview svg")) {
    strip.onclick = lookAtOverview;
    strip.classList.add("live");
  }
  plot.addEventListener("view", tellThinning);
  plot.addEventListener("stretch", takeDragged);
  addEventListener("keydown", onKey);
  addEventListener("storage", () => {
    marks.load(); // another tab has changed them
    refresh();
  });
  addEventListener("beforeunload", (event) => {
    if (!marks.stored && marks.unsaved.length) event.preventDefault();
  });

  $("review").hidden = $("overview-hint").hidden = false;
  filterFaults();
}

start();
