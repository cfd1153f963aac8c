// The list of faults, and its filters.

/** What a person has made of a fault, here or in a mark that was applied; or "". */
function rulingOn(fault, current = marks.current) {
  const mark = marks.on(fault, current);
  if (mark) return RULINGS[mark.verdict];
  return fault.marked ? RULINGS[fault.flag === PASS ? "sound" : "faulty"] : "";
}

function filterFaults() {
  const [sensor, kind, grade] = ["sensor", "kind", "grade"].map(
    (name) => $(`filter-${name}`).value,
  );
  const current = marks.current;
  const isOpen = (fault) =>
    fault.stretches.length && ["", "withdrawn"].includes(rulingOn(fault, current));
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
    const facts = [
      `#${fault.id}`,
      GRADES[fault.flag],
      fault.kind,
      fault.ongoing && "still going on",
    ];
    const item = element(
      "li",
      {
        id: `fault-${fault.id}`,
        role: "option",
        className: `flag-${fault.flag}`,
        onclick: () => pick(fault),
      },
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
    trace ??= traces.find(
      (each) => each.sensor === $("filter-sensor").value && each.channel === channel,
    );
    trace ??= traces[fault.trace];
    // A counter that leaps or falls shows it in its totals.
    $("totals").checked =
      fault.stretches.some(([first]) => hasNoRise(trace, first)) || fault.kind === "spike";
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

function refreshList() {
  const current = marks.current;
  [...$("faults").children].forEach((item, i) => {
    item.ariaSelected = listed[i] === picked;
    item.firstChild.textContent = rulingOn(listed[i], current);
  });
  const place = listed.indexOf(picked);
  $("faults").setAttribute("aria-activedescendant", picked ? `fault-${picked.id}` : "");
  $("count").textContent = picked
    ? `${place + 1} of ${listed.length.toLocaleString("en")}`
    : counted(listed.length, "fault");
  $("previous").disabled = place < 1;
  $("next").disabled = place === listed.length - 1;
}
