// A person's marks, which the browser keeps until a report shows that they were applied.
//
// A mark has a sensor, a channel, a verdict, a note, and `stretches` of two times each. Times are
// text, since tomorrow's report may count its steps from another row. Later marks win. One on a
// fault also has its `id`, and may have `spared` rows, which follow it in the file.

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
      fault.stretches.every(([from, to]) =>
        this.stepsOf(mark).some(([first, last]) => first <= from && to <= last),
      );
    return fault.stretches.length
      ? marks.findLast((mark) => includes(mark, fault) && covers(mark))
      : undefined;
  }

  #texts(ends) {
    return ends.map((step) => this.timeline.text(step));
  }

  addStretch({ sensor, channel }, ends, verdict, note) {
    this.#change([
      ...this.all,
      { sensor, channel, stretches: [this.#texts(ends)], verdict, note, spared: [] },
    ]);
  }

  /** It takes the place of an unsaved verdict on the same fault. */
  rule(fault, verdict) {
    const { sensor, channel, id } = fault;
    const stretches = fault.stretches.map((ends) => this.#texts(ends));
    if (fault.until) stretches.at(-1)[1] = fault.until; // its mark also covers rows to come
    const spared = verdict === "faulty" ? [] : this.#failuresWithin(fault);
    const earlier = this.on(
      fault,
      this.unsaved.filter((mark) => mark.id === id),
    );
    const others = this.all.filter((mark) => mark !== earlier);
    this.#change([...others, { sensor, channel, id, stretches, verdict, note: "", spared }]);
  }

  /** Rows that restore other faults which lie within a group's, such as one dead sensor's. */
  #failuresWithin(group) {
    const stands = (fault) => fault.flag === FAIL && (group.flag !== FAIL || fault.marked);
    const rows = [];
    for (const fault of this.faults.filter(
      (each) => each !== group && includes(group, each) && stands(each),
    )) {
      for (const [from, to] of fault.stretches) {
        for (const [first, last] of group.stretches.filter(
          ([first, last]) => first <= to && last >= from,
        )) {
          const shared = this.#texts([Math.max(from, first), Math.min(to, last)]);
          rows.push([
            fault.sensor,
            fault.channel,
            ...shared,
            fault.marked ? "faulty" : "unmarked",
            "",
          ]);
        }
      }
    }
    return rows;
  }

  /** One that was saved may have been applied since, so it takes another mark to withdraw it. */
  withdraw(mark) {
    const others = this.all.filter((other) => other !== mark);
    const applies = mark.saved && mark.verdict !== "unmarked" && this.current.includes(mark);
    this.#change(
      applies ? [...others, { ...mark, verdict: "unmarked", saved: undefined }] : others,
    );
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
    const rows = current.flatMap(({ sensor, channel, stretches, verdict, note, spared }) => [
      ...stretches.map(([start, end]) => [sensor, channel, start, end, verdict, note]),
      ...spared,
    ]);
    const saved = { edition: this.edition, at: Date.now() };
    this.#history = [];
    this.#store(
      this.all.map((mark) => (current.includes(mark) && !mark.saved ? { ...mark, saved } : mark)),
    );
    return [COLUMNS, ...rows].map((row) => `${row.map(csvCell).join(",")}\n`).join("");
  }
}
