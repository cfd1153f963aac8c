// A person's marks, which the browser keeps until a report shows that they were applied.
//
// A mark has a sensor, a channel, a verdict, a note, and `stretches` of two times each. Times are
// text, since tomorrow's report may count its steps from another row. Later marks win.

const DAY = 86_400_000;
const COLUMNS = ["sensor", "channel", "start", "end", "verdict", "note"];
const HARMLESS = /^(-+|[+-](\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?)$/;

/** A cell that stays text in a spreadsheet, by the rule of `_reports/_csv.py`. */
function csvCell(text) {
  if (/^\s*[=+\-@]/.test(text) && !HARMLESS.test(text)) text = `'${text}`;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

class Marks {
  all = [];
  stored = true;
  #history = [];
  #steps = new WeakMap();
  // A browser may give all local files one store, so each report's place names its own marks.
  #key = `sortweave marks 1 ${location.pathname}`;

  /** `edition` changes whenever the report is rewritten. */
  constructor(timeline, traces, faults, edition) {
    Object.assign(this, { timeline, traces, faults, edition });
    this.load();
    this.#store(this.all.filter((mark) => !(this.isOld(mark) && this.#isApplied(mark))));
  }

  load() {
    try {
      this.all = JSON.parse(localStorage.getItem(this.#key)) ?? [];
    } catch {
      this.stored = false;
    }
    this.#history = [];
  }

  #store(marks) {
    this.all = marks;
    try {
      if (marks.length) localStorage.setItem(this.#key, JSON.stringify(marks));
      else localStorage.removeItem(this.#key);
    } catch {
      this.stored = false;
    }
  }

  #change(marks) {
    this.#history.push(this.all);
    this.#store(marks);
  }

  /** The first and the last row of each stretch. None if this report lacks the column or the rows. */
  stepsOf(mark) {
    if (!this.#steps.has(mark)) {
      const known = this.traces.some((trace) => includes(mark, trace));
      const rows = mark.stretches.map(([start, end]) => this.timeline.rowsBetween(start, end));
      this.#steps.set(mark, known && rows.every(Boolean) ? rows : []);
    }
    return this.#steps.get(mark);
  }

  /** Saved a day ago or from another edition. To save it again might overrule someone's newer mark. */
  isOld({ saved }) {
    return Boolean(saved) && (saved.edition !== this.edition || Date.now() - saved.at > DAY);
  }

  #isApplied(mark) {
    const meets = (fault) =>
      (includes(mark, fault) || includes(fault, mark)) &&
      this.stepsOf(mark).some(([first, last]) => first <= fault.last && last >= fault.first);
    const met = this.faults.filter((fault) => fault.flag !== MISSING && meets(fault));
    const decided = met.filter((fault) => fault.marked).map((fault) => fault.flag);
    if (mark.verdict === "faulty") return decided.includes(FAIL);
    if (mark.verdict === "sound") return decided.includes(PASS) || !met.length;
    return !decided.length;
  }

  /** Those that the next file will hold. */
  get current() {
    return this.all.filter((mark) => !this.isOld(mark) && this.stepsOf(mark).length);
  }

  get unsaved() {
    return this.current.filter((mark) => !mark.saved);
  }

  /** The latest of some marks that takes in the whole of a fault. */
  on(fault, marks = this.current) {
    const covers = (mark) =>
      fault.stretches.every(([from, to]) => this.stepsOf(mark).some(([first, last]) => first <= from && to <= last));
    return fault.stretches.length ? marks.findLast((mark) => includes(mark, fault) && covers(mark)) : undefined;
  }

  /** A verdict on a fault takes the place of an unsaved one on the same fault. */
  add({ sensor, channel, id }, steps, verdict, note = "") {
    const stretches = steps.map((ends) => ends.map((step) => this.timeline.text(step)));
    const others = this.all.filter((mark) => id === undefined || mark.id !== id || mark.saved);
    this.#change([...others, { sensor, channel, id, stretches, verdict, note }]);
  }

  /** One that was saved may have been applied since, so it takes another mark to withdraw it. */
  withdraw(mark) {
    const others = this.all.filter((other) => other !== mark);
    const applies = mark.saved && mark.verdict !== "unmarked" && this.current.includes(mark);
    this.#change(applies ? [...others, { ...mark, verdict: "unmarked", saved: undefined }] : others);
  }

  renew(mark) {
    this.#change([...this.all.filter((other) => other !== mark), { ...mark, saved: undefined }]);
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  undo() {
    this.#store(this.#history.pop());
  }

  /** The file of all current marks, so that it may replace one that was saved a moment ago. */
  save() {
    const current = this.current;
    const rows = current.flatMap(({ sensor, channel, stretches, verdict, note }) =>
      stretches.map(([start, end]) => [sensor, channel, start, end, verdict, note]),
    );
    const saved = { edition: this.edition, at: Date.now() };
    this.#history = [];
    this.#store(this.all.map((mark) => (current.includes(mark) && !mark.saved ? { ...mark, saved } : mark)));
    return [COLUMNS, ...rows].map((row) => `${row.map(csvCell).join(",")}\n`).join("");
  }
}
