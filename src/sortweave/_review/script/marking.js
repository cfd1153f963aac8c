// Ruling on a fault, marking a stretch, and saving.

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
  const channels =
    distinct(traces.map((trace) => trace.channel)).length > 1 ? [channel, "*"] : [channel];
  return [sensor, "*"].flatMap((each) => channels.map((channel) => ({ sensor: each, channel })));
}

function toggleMarking() {
  plot.selecting = !plot.selecting;
  $("mark").ariaPressed = plot.selecting;
  $("stretch").hidden = !plot.selecting;
  $("stretch").reset();
  $("problem").textContent = "";
  [$("start").placeholder, $("end").placeholder] = plot.steps.map((step) =>
    timeline.shortText(step),
  );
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
    const readable = [$("start").value, $("end").value || $("start").value].every((text) =>
      timeline.parse(text),
    );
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
  if (marks.isOld(mark))
    state = "saved earlier, but not applied or since overruled; it will not be saved again";
  if (!steps.length) state = "this report has no such readings; it will not be saved";
  const button = (text, action) => element("button", { onclick: action }, text);
  const changing = (change) => () => {
    change(mark);
    refresh("");
    $("faults").focus({ preventScroll: true }); // its button has gone
  };
  const show = () => {
    pick(
      null,
      includes(mark, plot.trace) ? plot.trace : traces.find((trace) => includes(mark, trace)),
    );
    plot.showSteps(steps[0][0], steps.at(-1)[1]);
    $("viewer").scrollIntoView({ block: "nearest" });
  };
  return element(
    "li",
    { className: "row" },
    element(
      "span",
      {},
      element("strong", {}, mark.verdict),
      ` ${facts.filter(Boolean).join(" · ")} (${state})`,
    ),
    steps.length && button("Show", show),
    steps.length &&
      marks.isOld(mark) &&
      button(
        "Mark again",
        changing((old) => marks.renew(old)),
      ),
    button(
      marks.current.includes(mark) ? "Withdraw" : "Forget",
      changing((old) => marks.withdraw(old)),
    ),
  );
}

function refreshMarks() {
  $("marks").replaceChildren(...marks.all.map(markItem).reverse());
  const [all, unsaved] = [marks.current.length, marks.unsaved.length];
  $("tally").textContent = all
    ? `${counted(all, "mark")}, ${unsaved ? `${unsaved} not saved` : "saved"}`
    : "No marks to save";
  $("save").disabled = !all;
  $("save").classList.toggle("unsaved", unsaved > 0);
  $("undo").disabled = !marks.canUndo;
  $("no-storage").hidden = marks.stored;
}
