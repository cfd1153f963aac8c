// What the parts of the page share. Names and reasons only ever enter it as text.

const GRADES = { [FAIL]: "fail", [SUSPECT]: "suspect", [MISSING]: "missing", [PASS]: "rejected" };
const RULINGS = { faulty: "accepted", sound: "rejected", unmarked: "withdrawn" };
const PAGE = 100; // faults are listed so many at a time

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const { faults } = data.facts;
const timeline = new (data.facts.timeline.runs ? DatedTimeline : NumberedTimeline)(
  data.facts.timeline,
);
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
const spanText = (first, last) =>
  distinct([first, last].map((step) => timeline.shortText(step))).join(" to ");

/** Bring the whole page up to date. */
function refresh(status) {
  if (status !== undefined) $("status").textContent = status;
  refreshList();
  refreshFault();
  refreshMarks();
  refreshPlot();
}
