// The review: its list of faults, its buttons and its keys. Text only ever enters the page as text.

const GRADES = { [FAIL]: "fail", [SUSPECT]: "suspect", [MISSING]: "missing", [PASS]: "rejected" };
const RULINGS = { faulty: "accepted", sound: "rejected", unmarked: "withdrawn" };
const PAGE = 100; // faults are listed so many at a time

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const { faults } = data.facts;
const timeline = new (data.facts.timeline.runs ? DatedTimeline : NumberedTimeline)(data.facts.timeline);
const traces = data.traces.map((packed) => new Trace(packed));
const marks = new Marks(timeline, traces, faults, `${data.edition} ${document.lastModified}`);
const plot = new Plot($("plot"), timeline, traces);

let picked = null; // the fault in view, if any
let part = -1; // which of its stretches was last zoomed to
let listed = []; // the faults that pass the filters

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const distinct = (values) => [...new Set(values)];
const options = (texts) => distinct(texts).map((text) => new Option(text, text));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const spanText = (first, last) => distinct([first, last].map((step) => timeline.shortText(step))).join(" to ");

// The list of faults

/** What a person has made of a fault, here or in a mark that was applied; or "". */
function rulingOn(fault, current = marks.current) {
  const mark = marks.on(fault, current);
  if (mark) return RULINGS[mark.verdict];
  return fault.marked ? RULINGS[fault.flag === PASS ? "sound" : "faulty"] : "";
}

function filterFaults() {
  const [sensor, kind, grade] = ["sensor", "kind", "grade"].map((name) => $(`filter-${name}`).value);
  const current = marks.current;
  const isOpen = (fault) => fault.stretches.length && ["", "withdrawn"].includes(rulingOn(fault, current));
  listed = faults.filter(
    (fault) =>
      (!sensor || fault.sensor === sensor || fault.sensor === "*") &&
      (!kind || fault.kind === kind) &&
      (!grade || GRADES[fault.flag] === grade) &&
      (!$("filter-ongoing").checked || fault.ongoing) &&
      (!$("filter-open").checked || isOpen(fault)),
  );
  if ($("order").value === "latest") listed.sort((a, b) => b.last - a.last);
  $("faults").replaceChildren();
  listUpTo(PAGE);
  const sensorsTrace = traces.find((trace) => trace.sensor === sensor);
  pick(listed[0] ?? null, listed.length ? undefined : sensorsTrace);
}

function listUpTo(count) {
  for (const fault of listed.slice($("faults").children.length, count)) {
    const facts = [`#${fault.id}`, GRADES[fault.flag], fault.kind, fault.ongoing && "still going on"];
    const item = element(
      "li",
      { id: `fault-${fault.id}`, role: "option", className: `flag-${fault.flag}`, onclick: () => pick(fault) },
      element("em", { textContent: rulingOn(fault) }),
      element("strong", {}, columnName(fault)),
      element("small", {}, facts.filter(Boolean).join(" · ")),
      element("small", {}, spanText(fault.first, fault.last)),
    );
    $("faults").append(item);
  }
}

function move(by) {
  const next = listed[picked ? listed.indexOf(picked) + by : 0];
  if (next) pick(next);
}

function pick(fault, trace) {
  picked = fault;
  part = -1;
  if (fault) {
    // A fault of the whole network is shown at the sensor that the list is filtered by.
    const { channel } = traces[fault.trace];
    trace ??= traces.find((each) => each.sensor === $("filter-sensor").value && each.channel === channel);
    trace ??= traces[fault.trace];
    // A counter that leaps or falls shows it in its totals.
    $("totals").checked = fault.stretches.some(([first]) => hasNoRise(trace, first)) || fault.kind === "spike";
    plot.showSteps(fault.first, fault.last);
    listUpTo(listed.indexOf(fault) + PAGE / 2);
    revealInList($(`fault-${fault.id}`));
  }
  look(trace ?? plot.trace ?? traces[0]);
}

function hasNoRise(trace, step) {
  return Number.isNaN(trace.points.rises?.[trace.within(step, step)[0]]);
}

/** Unlike scrollIntoView, it leaves the page itself where it is. */
function revealInList(item) {
  const [own, list] = [item, $("faults")].map((each) => each.getBoundingClientRect());
  $("faults").scrollTop += Math.min(own.top - list.top, 0) || Math.max(own.bottom - list.bottom, 0);
}

// The column in view

function look(trace) {
  if (picked && !includes(picked, trace)) picked = null;
  plot.trace = trace;
  $("sensor").value = trace.sensor;
  const channels = traces.filter((each) => each.sensor === trace.sensor).map((each) => each.channel);
  $("channel").replaceChildren(...options(channels));
  $("channel").value = trace.channel;
  $("channel").hidden = !trace.channel;
  $("totals-label").hidden = trace.kind !== "counter";
  const scope = $("scope").selectedIndex;
  $("scope").replaceChildren(...scopes().map((each) => new Option(columnName(each))));
  $("scope").selectedIndex = plot.selecting ? scope : 0;
  refresh();
}

function lookAtChosen() {
  const own = traces.filter((trace) => trace.sensor === $("sensor").value);
  look(own.find((trace) => trace.channel === $("channel").value) ?? own[0]);
}

/** A click in the overview opens the fault that lies there, or else the readings. */
function lookAtOverview({ currentTarget: strip, clientX }) {
  const box = strip.getBoundingClientRect();
  const stepAt = (x) => clamp(Math.floor(((x - box.left) / box.width) * timeline.size), 0, timeline.size - 1);
  const [first, last] = [stepAt(clientX - 4), stepAt(clientX + 4)];
  const own = JSON.parse(strip.dataset.traces).map((number) => traces[number]);
  const fault = listed.find((each) => each.first <= last && each.last >= first && own.some((trace) => includes(each, trace)));
  const channel = (fault ? traces[fault.trace] : plot.trace).channel;
  pick(fault ?? null, own.find((trace) => trace.channel === channel) ?? own[0]);
  if (!fault) plot.showSteps(first, last);
  $("viewer").scrollIntoView({ block: "nearest" });
}

function showNextPart() {
  part = (part + 1) % picked.stretches.length;
  plot.showSteps(...picked.stretches[part]);
  refresh(`Stretch ${part + 1} of ${picked.stretches.length}: ${spanText(...picked.stretches[part])}.`);
}

function tellThinning() {
  const [first, last] = plot.steps;
  const held = (trace) => trace.within(first, last).reduce((start, stop) => stop - start);
  const lacks = (trace) => held(trace) <= last - first;
  const kept = "each bin keeps its lowest and highest reading and its gravest flag.";
  let text = "";
  if (lacks(plot.trace)) text = `Thinned to keep the file small: ${kept}`;
  else if (held(plot.trace) > MOST_POINTS) text = `Thinned until you zoom in: ${kept}`;
  else if (plot.trace.neighbors.some((number) => lacks(traces[number]))) text = `The neighbours are thinned: ${kept}`;
  $("thinned").textContent = text;
}

// Marking

function rule(verdict) {
  marks.rule(picked, verdict);
  refresh(`Fault #${picked.id} ${RULINGS[verdict]}.`);
}

function withdraw() {
  const mark = marks.on(picked);
  // A mark on more than this fault, or one that was applied, is overruled just here.
  if (mark?.id !== picked.id) return rule("unmarked");
  marks.withdraw(mark);
  refresh(`Your mark on fault #${picked.id} is withdrawn.`);
}

/** The columns that a stretch may be marked in. */
function scopes() {
  const { sensor, channel } = plot.trace;
  const channels = distinct(traces.map((trace) => trace.channel)).length > 1 ? [channel, "*"] : [channel];
  return [sensor, "*"].flatMap((each) => channels.map((channel) => ({ sensor: each, channel })));
}

function toggleMarking() {
  plot.selecting = !plot.selecting;
  $("mark").ariaPressed = plot.selecting;
  $("stretch").hidden = !plot.selecting;
  $("stretch").reset();
  $("problem").textContent = "";
  [$("start").placeholder, $("end").placeholder] = plot.steps.map((step) => timeline.shortText(step));
  $(plot.selecting ? "start" : "mark").focus();
  refresh();
}

const typedRows = () => timeline.rowsBetween($("start").value, $("end").value || $("start").value);

function takeDragged({ detail: rows }) {
  [$("start").value, $("end").value] = rows?.map((step) => timeline.text(step)) ?? ["", ""];
  $("problem").textContent = rows ? "" : "No row lies there.";
  $("add").focus({ preventScroll: true });
  refresh();
}

function addStretch(event) {
  event.preventDefault();
  const rows = typedRows();
  if (!rows) {
    const readable = [$("start").value, $("end").value || $("start").value].every((text) => timeline.parse(text));
    $("problem").textContent = readable
      ? `No row lies from the first time to the second. The rows run from ${spanText(0, timeline.size - 1)}.`
      : `Write each time like ${timeline.shortText(plot.steps[0])}.`;
    return;
  }
  const [scope, verdict] = [scopes()[$("scope").selectedIndex], $("verdict").value];
  marks.addStretch(scope, rows, verdict, $("note").value.trim());
  if (rows[0] < plot.steps[0] || rows[1] > plot.steps[1]) plot.showSteps(...rows);
  toggleMarking();
  refresh(`${columnName(scope)}, ${spanText(...rows)}: ${verdict}.`);
}

function save() {
  const href = URL.createObjectURL(new Blob([marks.save()], { type: "text/csv" }));
  element("a", { href, download: "marks.csv" }).click();
  refresh("Saved. Now run: sortweave update FOLDER --marks marks.csv");
}

function markItem(mark) {
  const steps = marks.stepsOf(mark);
  const when = distinct([mark.stretches[0][0], mark.stretches.at(-1)[1]]).join(" to ");
  const parts = mark.stretches.length > 1 && `${mark.stretches.length} stretches`;
  const facts = [mark.id !== undefined && `#${mark.id}`, columnName(mark), when, parts, mark.note];
  let state = mark.saved ? "saved" : "not saved";
  if (marks.isOld(mark)) state = "saved earlier, but not applied or since overruled; it will not be saved again";
  if (!steps.length) state = "this report has no such readings; it will not be saved";
  const button = (text, action) => element("button", { onclick: action }, text);
  const changing = (change) => () => {
    change(mark);
    refresh("");
    $("faults").focus({ preventScroll: true }); // its button has gone
  };
  const show = () => {
    pick(null, includes(mark, plot.trace) ? plot.trace : traces.find((trace) => includes(mark, trace)));
    plot.showSteps(steps[0][0], steps.at(-1)[1]);
    $("viewer").scrollIntoView({ block: "nearest" });
  };
  return element(
    "li",
    { className: "row" },
    element("span", {}, element("strong", {}, mark.verdict), ` ${facts.filter(Boolean).join(" · ")} (${state})`),
    steps.length && button("Show", show),
    steps.length && marks.isOld(mark) && button("Mark again", changing((old) => marks.renew(old))),
    button(marks.current.includes(mark) ? "Withdraw" : "Forget", changing((old) => marks.withdraw(old))),
  );
}

// Bringing the page up to date

function refresh(status) {
  if (status !== undefined) $("status").textContent = status;
  refreshList();
  refreshFault();
  refreshMarks();
  refreshPlot();
}

function refreshList() {
  const current = marks.current;
  [...$("faults").children].forEach((item, i) => {
    item.ariaSelected = listed[i] === picked;
    item.firstChild.textContent = rulingOn(listed[i], current);
  });
  const place = listed.indexOf(picked);
  $("faults").setAttribute("aria-activedescendant", picked ? `fault-${picked.id}` : "");
  $("count").textContent = picked ? `${place + 1} of ${listed.length.toLocaleString("en")}` : counted(listed.length, "fault");
  $("previous").disabled = place < 1;
  $("next").disabled = place === listed.length - 1;
}

function refreshFault() {
  const ruling = picked ? rulingOn(picked) : "";
  // A silent fault has no readings to rule on, and those of a rejected one are no longer flagged.
  const open = picked?.stretches.length && picked.flag !== PASS;
  $("accept").disabled = !open || ruling === "accepted";
  $("reject").disabled = !open || ruling === "rejected";
  $("withdraw").disabled = !ruling || ruling === "withdrawn";
  for (const id of ["accept", "reject", "withdraw"]) $(id).hidden = !picked?.stretches.length;
  $("zoom-fault").disabled = !picked;
  $("zoom-part").disabled = !(picked?.stretches.length > 1);
  if (picked) {
    const parts = picked.stretches.length > 1 && `${picked.stretches.length} stretches`;
    const facts = [GRADES[picked.flag], spanText(picked.first, picked.last), parts, picked.ongoing && "still going on"];
    const decided = marks.on(picked) ? `${ruling} by you` : picked.marked && "decided by a mark";
    $("title").textContent = `#${picked.id} ${columnName(picked)}: ${picked.kind}`;
    $("reason").textContent = picked.reason;
    $("when").textContent = [...facts, decided].filter(Boolean).join(" · ");
  } else {
    const own = faults.filter((fault) => fault.flag !== PASS && includes(fault, plot.trace));
    $("title").textContent = columnName(plot.trace);
    $("reason").textContent = `It has ${own.length ? counted(own.length, "fault") : "no fault"}.`;
    $("when").textContent = `The rows run from ${spanText(0, timeline.size - 1)}.`;
  }
}

function refreshMarks() {
  $("marks").replaceChildren(...marks.all.map(markItem).reverse());
  const [all, unsaved] = [marks.current.length, marks.unsaved.length];
  $("tally").textContent = all ? `${counted(all, "mark")}, ${unsaved ? `${unsaved} not saved` : "saved"}` : "No marks to save";
  $("save").disabled = !all;
  $("save").classList.toggle("unsaved", unsaved > 0);
  $("undo").disabled = !marks.canUndo;
  $("no-storage").hidden = marks.stored;
}

function refreshPlot() {
  const own = marks.current.filter((mark) => includes(mark, plot.trace));
  plot.bands = own.map((mark) => ({ steps: marks.stepsOf(mark), color: VERDICT_COLORS[mark.verdict], outlined: true }));
  if (picked && !marks.on(picked)) {
    const steps = picked.stretches.length ? picked.stretches : [[picked.first, picked.last]];
    plot.bands.push({ steps, color: FLAG_COLORS[picked.flag] });
  }
  if (plot.selecting && typedRows()) plot.bands.push({ steps: [typedRows()], color: "#0072b2", outlined: true });
  plot.totals = $("totals").checked;
  plot.redraw();
}

// Buttons and keys. Each button names its own key, in aria-keyshortcuts.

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
  $("filter-grade").append(...options(Object.values(GRADES).filter((grade) => flags.includes(grade))));

  for (const [id, action] of Object.entries(ACTIONS)) $(id).onclick = action;
  $("filters").onchange = filterFaults;
  $("sensor").onchange = $("channel").onchange = lookAtChosen;
  $("totals").onchange = $("start").oninput = $("end").oninput = refreshPlot;
  $("stretch").onsubmit = addStretch;
  $("faults").onscroll = ({ target: list }) => {
    if (list.scrollTop + 2 * list.clientHeight > list.scrollHeight) listUpTo(list.children.length + PAGE);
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
